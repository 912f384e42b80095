"""Whether what a controller makes is what a question asks about."""

from functools import lru_cache

from msgspec import to_builtins
from msgspec.structs import replace

from berth_contract.demand import Demand, Part
from berth_estimator.cluster.controllers import ControllerRecord
from berth_kube.pods import Container, PodSpec, ResourceRequirements
from berth_kube.quantity import Quantities, parse_all


def makes(controller: ControllerRecord | None, demand: Demand) -> bool:
    """False only if both templates are known, and differ in something that decides where a pod can run."""
    if not controller or len(demand.parts) != 1:
        return True
    return controller.kind == "Job" or _are_alike(controller, demand)  # a Job's pods are never replaced


def as_amended(controller: ControllerRecord | None, demand: Demand) -> Demand:
    """What the controller makes, if that is `demand` with something added. Otherwise `demand`.

    A member's webhook may have added it, and then its pods are as they should be. If instead it has just been
    taken out of the template, the controller will soon agree with the demand.
    """
    return _as_amended(controller, demand) if controller and not makes(controller, demand) else demand


@lru_cache(maxsize=1024)
def _are_alike(controller: ControllerRecord, demand: Demand) -> bool:
    template = demand.parts[0].template
    return template is None or _normal(template.spec) == _normal(controller.template.spec)


@lru_cache(maxsize=1024)
def _as_amended(controller: ControllerRecord, demand: Demand) -> Demand:
    asked, made = demand.parts[0].template, controller.template
    if asked and _is_within(*(to_builtins(_normal(each.spec)) for each in (asked, made))):
        return Demand(demand.namespace, (Part(template=made),))
    return demand


def _is_within(part: object, whole: object) -> bool:
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(key in whole and _is_within(value, whole[key]) for key, value in part.items())
    if isinstance(part, list | tuple) and isinstance(whole, list | tuple):
        rest = iter(whole)
        return all(any(_is_within(each, other) for other in rest) for each in part)
    return part == whole


def _normal(spec: PodSpec) -> PodSpec:
    """A server respells quantities, such as 0.5 as 500m."""

    def amounts(given: Quantities) -> Quantities:
        return dict(parse_all(given))

    def resources(given: ResourceRequirements) -> ResourceRequirements:
        return replace(given, requests=amounts(given.requests), limits=amounts(given.limits))

    def containers(given: tuple[Container, ...]) -> tuple[Container, ...]:
        return tuple(replace(each, resources=resources(each.resources)) for each in given)

    return replace(
        spec,
        containers=containers(spec.containers),
        init_containers=containers(spec.init_containers),
        resources=spec.resources and resources(spec.resources),
        overhead=amounts(spec.overhead),
    )
