"""How much of each resource a pod takes, as kube-scheduler and ResourceQuota count it."""

from collections.abc import Callable

from msgspec.structs import replace

from berth_kube.pods import Container, ContainerStatus, PodSpec, PodStatus, ResourceRequirements
from berth_kube.quantity import HUGE, Quantities, Resources, add, parse_all, raise_to, show

NO_STATUS = PodStatus()


def requests(spec: PodSpec, status: PodStatus = NO_STATUS) -> Resources:
    """Includes the pod's slot, as the resource `pods`."""
    is_started = status.container_statuses or status.init_container_statuses
    total = _peak(spec, _held_by(spec, status) if is_started else _requested)
    if spec.resources and spec.resources.requests:
        pod_level = _while_resizing(spec.resources, status, status)
        total.update({name: pod_level.get(name, 0) for name in spec.resources.requests})
    if spec.overhead:
        add(total, parse_all(spec.overhead))
    total["pods"] = 1
    return (
        total if max(total.values()) <= HUGE else {name: min(amount, HUGE) for name, amount in total.items()}
    )


def limits(spec: PodSpec) -> Resources:
    total = _peak(spec, lambda container: parse_all(container.resources.limits))
    if spec.resources:
        total.update(parse_all(spec.resources.limits))
    return add(total, {name: amount for name, amount in parse_all(spec.overhead).items() if name in total})


def admitted(spec: PodSpec) -> PodSpec:
    """Fills in the requests that the API server does when a template becomes a pod, before any plugin."""
    for container in spec.containers + spec.init_containers:
        given = container.resources
        if given.limits and not given.limits.keys() <= given.requests.keys():
            containers, init_containers = map(_filled, spec.containers), map(_filled, spec.init_containers)
            spec = replace(spec, containers=tuple(containers), init_containers=tuple(init_containers))
            break
    if not spec.resources or not spec.resources.limits:
        return spec
    summed = _peak(spec, _requested)
    # Huge pages are never overcommitted, so their request is their limit.
    implied: Quantities = {name: show(name, summed[name]) for name in ("cpu", "memory") if name in summed}
    wanted = spec.resources.limits | implied | spec.resources.requests
    return replace(spec, resources=replace(spec.resources, requests=wanted))


def _filled(container: Container) -> Container:
    given = container.resources
    return replace(container, resources=replace(given, requests=given.limits | given.requests))


def _requested(container: Container) -> Resources:
    return parse_all(container.resources.requests)


def _held_by(spec: PodSpec, status: PodStatus) -> Callable[[Container], Resources]:
    running = {each.name: each for each in status.container_statuses + status.init_container_statuses}
    for each in spec.init_containers:
        if not each.is_sidecar:  # it runs once, and is never resized
            running.pop(each.name, None)
    return lambda container: _while_resizing(container.resources, running.get(container.name), status)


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
        running = add(running, of(container)) if running else of(container)
    return raise_to(running, starting) if starting else running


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
