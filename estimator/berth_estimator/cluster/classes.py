"""What is kept of a PriorityClass and of a RuntimeClass."""

from berth_kube.model import Labels, Model, Object
from berth_kube.quantity import Quantities, parse_all
from berth_kube.selectors import Toleration


class PriorityClass(Object, frozen=True):
    value: int = 0
    global_default: bool = False


class PriorityRecord(Model, frozen=True):
    value: int
    is_default: bool


class _Overhead(Model, frozen=True):
    pod_fixed: Quantities = {}


class _Scheduling(Model, frozen=True):
    node_selector: Labels = {}
    tolerations: tuple[Toleration, ...] = ()


class RuntimeClass(Object, frozen=True):
    overhead: _Overhead = _Overhead()
    scheduling: _Scheduling = _Scheduling()


class RuntimeRecord(Model, frozen=True):
    overhead: Quantities
    node_selector: Labels
    tolerations: tuple[Toleration, ...]


def priority_record(found: PriorityClass) -> PriorityRecord:
    return PriorityRecord(found.value, found.global_default)


def runtime_record(found: RuntimeClass) -> RuntimeRecord:
    parse_all(found.overhead.pod_fixed)  # a bad quantity is the class's fault
    return RuntimeRecord(
        found.overhead.pod_fixed, found.scheduling.node_selector, found.scheduling.tolerations
    )
