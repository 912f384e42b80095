"""The gRPC messages. `generated/` comes from the .proto files: run `make proto`.

`client` is betterproto's rendering, with grpclib stubs. `server` is the protobuf runtime's, whose
parser is strict and fast enough to face the network.
"""

KARMADA_SERVICE = "github.com.karmada_io.karmada.pkg.estimator.service.Estimator"
BERTH_SERVICE = "berth.v1.Capacity"
MAX_MESSAGE_BYTES = 4 * 1024 * 1024
