"""What a ResourceClaim or its template asks for, in `resource.k8s.io/v1`."""

from berth_kube.model import Model
from berth_kube.quantity import Quantities
from berth_kube.selectors import Toleration


class _Cel(Model, frozen=True):
    expression: str = ""


class DeviceSelector(Model, frozen=True):
    cel: _Cel = _Cel()


class _CapacityRequests(Model, frozen=True):
    requests: Quantities = {}


class ExactRequest(Model, frozen=True):
    """A request's `exactly`, or one of its `firstAvailable`. Only the latter has a name."""

    name: str = ""
    device_class_name: str = ""
    selectors: tuple[DeviceSelector, ...] = ()
    allocation_mode: str = "ExactCount"
    count: int = 1
    admin_access: bool = False
    tolerations: tuple[Toleration, ...] = ()
    capacity: _CapacityRequests | None = None


class DeviceRequest(Model, frozen=True):
    name: str = ""
    exactly: ExactRequest | None = None
    first_available: tuple[ExactRequest, ...] = ()

    @property
    def alternatives(self) -> tuple[ExactRequest, ...]:
        return (self.exactly,) if self.exactly else self.first_available


class DeviceConstraint(Model, frozen=True):
    #: Each is `request` or `request/alternative`. None at all means every request.
    requests: tuple[str, ...] = ()
    match_attribute: str = ""


class DeviceClaim(Model, frozen=True):
    requests: tuple[DeviceRequest, ...] = ()
    constraints: tuple[DeviceConstraint, ...] = ()
