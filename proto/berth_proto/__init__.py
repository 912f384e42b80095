"""The gRPC messages. `generated/` comes from the .proto files: run `make proto`.

Calls to a stock estimator use betterproto's rendering, with grpclib stubs. The estimator and Berth's
stream use the protobuf runtime's, whose parser is strict and fast.
"""

KARMADA_SERVICE = "github.com.karmada_io.karmada.pkg.estimator.service.Estimator"
BERTH_SERVICE = "berth.v1.Capacity"
MAX_MESSAGE_BYTES = 4 * 1024 * 1024
