"""What is kept of a LimitRange."""

from berth_kube.model import Model, Object
from berth_kube.pods import ResourceRequirements
from berth_kube.quantity import Quantities, parse_all


class _LimitRangeItem(Model, frozen=True):
    type: str = ""
    default: Quantities = {}
    default_request: Quantities = {}


class _LimitRangeSpec(Model, frozen=True):
    limits: tuple[_LimitRangeItem, ...] = ()


class LimitRange(Object, frozen=True):
    spec: _LimitRangeSpec = _LimitRangeSpec()


def limit_range_record(limit_range: LimitRange) -> ResourceRequirements:
    defaults = ResourceRequirements({}, {})
    for item in limit_range.spec.limits:
        if item.type == "Container":
            defaults.requests.update(item.default | item.default_request)
            defaults.limits.update(item.default)
    parse_all(defaults.requests), parse_all(defaults.limits)  # a bad quantity is the LimitRange's fault
    return defaults
