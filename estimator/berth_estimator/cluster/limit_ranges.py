"""What is kept of a LimitRange."""

from typing import NamedTuple

from berth_kube.model import Model, Object
from berth_kube.pods import ResourceRequirements
from berth_kube.quantity import Quantities, Resources, parse, parse_all


class _LimitRangeItem(Model, frozen=True):
    type: str = ""
    default: Quantities = {}
    default_request: Quantities = {}
    min: Quantities = {}
    max: Quantities = {}
    max_limit_request_ratio: Quantities = {}


class _LimitRangeSpec(Model, frozen=True):
    limits: tuple[_LimitRangeItem, ...] = ()


class LimitRange(Object, frozen=True):
    spec: _LimitRangeSpec = _LimitRangeSpec()


class Bounds(NamedTuple):
    #: Container, Pod or PersistentVolumeClaim.
    type: str
    least: Resources
    most: Resources
    #: The most that a limit may be for each 1,000 requested.
    ratio: Resources


class LimitRangeRecord(NamedTuple):
    #: For each container.
    defaults: ResourceRequirements
    bounds: tuple[Bounds, ...]


def limit_range_record(limit_range: LimitRange) -> LimitRangeRecord:
    defaults, bounds = ResourceRequirements({}, {}), []
    for item in limit_range.spec.limits:
        if item.type == "Container":  # a server has filled these gaps already, but a file has not
            defaults.limits.update(item.max | item.default)
            defaults.requests.update(item.min | item.max | item.default | item.default_request)
        ratio = {name: parse("cpu", amount) for name, amount in item.max_limit_request_ratio.items()}
        if item.min or item.max or ratio:
            bounds.append(Bounds(item.type, parse_all(item.min), parse_all(item.max), ratio))
    parse_all(defaults.requests), parse_all(defaults.limits)  # a bad quantity is the LimitRange's fault
    return LimitRangeRecord(defaults, tuple(bounds))
