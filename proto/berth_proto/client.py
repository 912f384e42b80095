"""Messages and stubs for calling an estimator."""

from berth_proto.generated import berth_pb2 as berth
from berth_proto.generated.github.com.karmada_io.karmada.pkg.estimator import service as karmada

__all__ = ["berth", "karmada"]
