"""How much of each resource a pod takes, as kube-scheduler and ResourceQuota count it."""

from collections.abc import Callable

from msgspec.structs import replace

from berth_kube.pods import Container, ContainerStatus, PodSpec, PodStatus, ResourceRequirements
from berth_kube.quantity import Resources, add, parse_all, raise_to

NO_STATUS = PodStatus()
NO_DEFAULTS = ResourceRequirements()


def requests(spec: PodSpec, status: PodStatus = NO_STATUS) -> Resources:
    """Includes the pod's slot, as the resource `pods`."""
    running = {each.name: each for each in status.container_statuses + status.init_container_statuses}

    def of(container: Container) -> Resources:
        resizable = container.is_sidecar or container not in spec.init_containers
        return _while_resizing(
            container.resources, running.get(container.name) if resizable else None, status
        )

    total = _peak(spec, of)
    if spec.resources and spec.resources.requests:
        pod_level = _while_resizing(spec.resources, status, status)
        total.update({name: pod_level.get(name, 0) for name in spec.resources.requests})
    if spec.overhead:
        add(total, parse_all(spec.overhead))
    total["pods"] = 1
    return total


def limits(spec: PodSpec) -> Resources:
    total = _peak(spec, lambda container: parse_all(container.resources.limits))
    if spec.resources:
        total.update(parse_all(spec.resources.limits))
    return add(total, {name: amount for name, amount in parse_all(spec.overhead).items() if name in total})


def admitted(spec: PodSpec, defaults: ResourceRequirements = NO_DEFAULTS) -> PodSpec:
    """Fills in what the API server does when a template becomes a pod. `defaults` is the LimitRange's."""

    def filled(container: Container) -> Container:
        given = container.resources
        wanted = {**defaults.requests, **given.limits, **given.requests}
        return replace(container, resources=ResourceRequirements(wanted, {**defaults.limits, **given.limits}))

    containers, init_containers = (
        tuple(map(filled, spec.containers)),
        tuple(map(filled, spec.init_containers)),
    )
    pod_level = spec.resources
    if pod_level:
        summed = {name for each in containers + init_containers for name in each.resources.requests}
        summed &= {"cpu", "memory"}  # huge pages are never overcommitted, so their request is their limit
        implied = {name: limit for name, limit in pod_level.limits.items() if name not in summed}
        pod_level = replace(pod_level, requests=implied | pod_level.requests)
    return replace(spec, containers=containers, init_containers=init_containers, resources=pod_level)


def _peak(spec: PodSpec, of: Callable[[Container], Resources]) -> Resources:
    """The most in use at once. Init containers run alone, but beside the sidecars started before them."""
    running: Resources = {}
    starting: Resources = {}
    for container in spec.init_containers:
        if container.is_sidecar:
            add(running, of(container))
        else:
            raise_to(starting, add(of(container), running))
    for container in spec.containers:
        add(running, of(container))
    return raise_to(running, starting)


def _while_resizing(
    wanted: ResourceRequirements, actual: ContainerStatus | PodStatus | None, pod: PodStatus
) -> Resources:
    """A pod being resized holds the larger of its sizes, unless the node has refused the new one."""
    if actual is None or actual.resources is None:
        return parse_all(wanted.requests)
    if wanted.requests == actual.resources.requests == actual.allocated_resources:
        return parse_all(wanted.requests)
    held = raise_to(parse_all(actual.resources.requests), parse_all(actual.allocated_resources))
    if any(each.type == "PodResizePending" and each.reason == "Infeasible" for each in pod.conditions):
        return held
    return raise_to(held, parse_all(wanted.requests))
