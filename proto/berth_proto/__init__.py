"""The gRPC messages. `generated/` comes from the .proto files: run `make proto`.

Calls to a stock estimator use betterproto's rendering, with grpclib stubs. The estimator and Berth's
stream use the protobuf runtime's, whose parser is strict and fast.
"""

KARMADA_SERVICE = "github.com.karmada_io.karmada.pkg.estimator.service.Estimator"
BERTH_SERVICE = "berth.v1.Capacity"
SCHEDULER_SERVICE = "berth.v1.Scheduler"
MAX_MESSAGE_BYTES = 4 * 1024 * 1024

#: The metadata of `Scheduler.Attend`.
CLUSTER_KEY, HELD_KEY, REPLICA_KEY = "berth-cluster", "berth-held", "berth-replica"
#: For both ends of it. Pings find a dead peer, and keep a firewall from forgetting a stream that is idle.
ATTEND_OPTIONS = {
    "grpc.max_receive_message_length": MAX_MESSAGE_BYTES,
    "grpc.keepalive_time_ms": 10_000,
    "grpc.keepalive_timeout_ms": 5_000,
    "grpc.http2.ping_timeout_ms": 5_000,
    "grpc.http2.max_pings_without_data": 0,
    "grpc.http2.min_ping_interval_without_data_ms": 5_000,
}
