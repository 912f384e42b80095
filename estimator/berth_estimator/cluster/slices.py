"""What is kept of a ResourceSlice. A device's attributes and capacities become labels."""

import sys
from typing import Any, NamedTuple

from berth_estimator.cluster.sites import Reach, only_node, reach_of
from berth_kube.model import Labels, Model, Object
from berth_kube.quantity import Quantity, parse
from berth_kube.selectors import NodeSelector, Taint, untolerated

# The other labels are `attributes/<domain>/<name>` and `capacity/<domain>/<name>`. The first letter of such a
# label's value is its type: bool, int, string, version, quantity (in thousandths), or ? for any other.
DRIVER = "(driver)"
#: The keys of those, with spaces between.
FIELDS = "(fields)"
TAINTED = "(tainted)"
#: Several claims can have it at once.
SHAREABLE = "(shareable)"
#: It overlaps other devices.
PARTITION = "(partition)"


class _Capacity(Model, frozen=True):
    value: Quantity = 0


class _Reachable(Model, frozen=True):
    node_name: str = ""
    node_selector: NodeSelector | None = None

    @property
    def reach(self) -> Reach:
        return only_node(self.node_name) if self.node_name else reach_of(self.node_selector)


class _Device(_Reachable, frozen=True):
    name: str = ""
    attributes: dict[str, dict[str, Any]] = {}
    capacity: dict[str, _Capacity] = {}
    taints: tuple[Taint, ...] = ()
    allow_multiple_allocations: bool = False
    consumes_counters: tuple[Model, ...] = ()


class _Pool(Model, frozen=True):
    name: str = ""
    generation: int = 0


class _SliceSpec(_Reachable, frozen=True):
    driver: str = ""
    pool: _Pool = _Pool()
    per_device_node_selection: bool = False
    devices: tuple[_Device, ...] = ()


class ResourceSlice(Object, frozen=True):
    spec: _SliceSpec = _SliceSpec()


class Device(NamedTuple):
    key: str
    labels: Labels
    reach: Reach


class SliceRecord(NamedTuple):
    pool: str
    generation: int
    devices: tuple[Device, ...]


def slice_record(found: ResourceSlice) -> SliceRecord:
    spec = found.spec
    pool, reach = f"{spec.driver}/{spec.pool.name}", spec.reach
    devices = [
        Device(
            f"{pool}/{each.name}",
            _labels(spec.driver, each),
            each.reach if spec.per_device_node_selection else reach,
        )
        for each in spec.devices
    ]
    return SliceRecord(pool, spec.pool.generation, tuple(devices))


def quantity_value(quantity: Quantity) -> str:
    return f"q{parse('cpu', quantity)}"


def _labels(driver: str, device: _Device) -> Labels:
    def key(field: str, name: str) -> str:
        return f"{field}/{name}" if "/" in name else f"{field}/{driver}/{name}"

    labels = {key("attributes", name): _attribute_value(each) for name, each in device.attributes.items()}
    labels |= {key("capacity", name): quantity_value(each.value) for name, each in device.capacity.items()}
    labels |= {FIELDS: " ".join(sorted(labels)), DRIVER: driver}
    marks = {
        TAINTED: untolerated(device.taints, ()),
        SHAREABLE: device.allow_multiple_allocations,
        PARTITION: device.consumes_counters,
    }
    labels |= {mark: "" for mark, holds in marks.items() if holds}
    return {sys.intern(key): sys.intern(value) for key, value in labels.items()}


def _attribute_value(attribute: dict[str, Any]) -> str:
    for kind in ("bool", "int", "string", "version"):
        if (value := attribute.get(kind)) is not None:
            return f"{kind[0]}{value}"
    return f"?{attribute}"
