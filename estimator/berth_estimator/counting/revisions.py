"""Whether what a controller makes is what a question asks about."""

from functools import lru_cache

from msgspec.structs import replace

from berth_contract.demand import Demand
from berth_estimator.cluster.controllers import ControllerRecord
from berth_kube.pods import Container, PodSpec, ResourceRequirements
from berth_kube.quantity import Quantities, parse_all


def makes(controller: ControllerRecord | None, demand: Demand) -> bool:
    """False only if both templates are known, and differ in something that decides where a pod can run."""
    if (
        not controller or controller.kind == "Job" or len(demand.parts) != 1
    ):  # a Job's pods are never replaced
        return True
    return _are_alike(controller, demand)


@lru_cache(maxsize=1024)
def _are_alike(controller: ControllerRecord, demand: Demand) -> bool:
    template = demand.parts[0].template
    return template is None or _normal(template.spec) == _normal(controller.template.spec)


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
