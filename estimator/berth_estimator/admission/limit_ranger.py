"""LimitRanger: defaults for each container, and then bounds on each container and on the pod."""

from msgspec.structs import replace

from berth_estimator.admission.review import Forbidden, Review
from berth_estimator.cluster.limit_ranges import Bounds
from berth_kube import footprint
from berth_kube.pods import Container, PodSpec, ResourceRequirements
from berth_kube.quantity import Resources, parse_all, show


def admit(spec: PodSpec, review: Review) -> PodSpec:
    table = review.tables.limit_ranges
    if table.readable is False:
        review.not_judged.append("LimitRanges, which may not be read")
    ranges = table.by_namespace.get(review.demand.namespace)
    if not ranges or not review.is_template:
        return spec
    for name in sorted(ranges):
        defaulted = _with_defaults(spec, ranges[name].defaults)
        if defaulted != spec:
            spec = defaulted
            _check_consistency(spec, name)
    for name in sorted(ranges):
        for bounds in ranges[name].bounds:
            if bounds.type == "Container":
                for container in spec.containers + spec.init_containers:
                    given = container.resources
                    _check_bounds(name, bounds, parse_all(given.requests), parse_all(given.limits))
            elif bounds.type == "Pod":
                bare = replace(spec, overhead={})
                _check_bounds(name, bounds, footprint.requests(bare), footprint.limits(bare))
    return spec


def _with_defaults(spec: PodSpec, defaults: ResourceRequirements) -> PodSpec:
    def filled(container: Container) -> Container:
        given = container.resources
        requests, limits = defaults.requests | given.requests, defaults.limits | given.limits
        return replace(container, resources=replace(given, requests=requests, limits=limits))

    containers, init_containers = map(filled, spec.containers), map(filled, spec.init_containers)
    return replace(spec, containers=tuple(containers), init_containers=tuple(init_containers))


def _check_consistency(spec: PodSpec, name: str) -> None:
    """The template was valid as written, but the API server validates the pod again with the defaults in."""

    def check(smaller: Resources, larger: Resources, problem: str, remedy: str) -> None:
        for resource, amount in smaller.items():
            if amount > larger.get(resource, amount):
                raise Forbidden(f"LimitRange {name}: {problem.format(resource)}", remedy.format(resource))

    for container in spec.containers + spec.init_containers:
        requests, limits = parse_all(container.resources.requests), parse_all(container.resources.limits)
        check(
            requests, limits, "its default {} limit is below the request", "set a {} limit on every container"
        )
    if spec.resources:
        summed = footprint.requests(replace(spec, resources=None, overhead={}))
        problem = "its default {} requests add up to more than the pod's"
        check(summed, parse_all(spec.resources.requests), problem, "set a {} request on every container")
        for container in spec.containers:
            limits, problem = parse_all(container.resources.limits), "its default {} limit is above the pod's"
            check(limits, parse_all(spec.resources.limits), problem, "set a {} limit on every container")


def _check_bounds(name: str, bounds: Bounds, requests: Resources, limits: Resources) -> None:
    def forbidden(rule: str, remedy: str) -> Forbidden:
        cause = f"LimitRange {name}: {rule} per {bounds.type.lower()}"
        return Forbidden(cause, f"{remedy}, or change LimitRange {name}")

    for resource, least in bounds.least.items():
        if requests.get(resource, -1) < least or limits.get(resource, least) < least:
            amount = f"{show(resource, least)} {resource}"
            raise forbidden(f"at least {amount}", f"request at least {amount}")
    for resource, most in bounds.most.items():
        if limits.get(resource, most + 1) > most or requests.get(resource, 0) > most:
            amount = f"{show(resource, most)} {resource}"
            raise forbidden(f"at most {amount}", f"set a limit of at most {amount}")
    for resource, ratio in bounds.ratio.items():
        request, limit = requests.get(resource, 0), limits.get(resource, 0)
        if not request or not limit or limit * 1000 > request * ratio:
            rule = f"a {resource} limit of at most {ratio / 1000:g} times the request"
            raise forbidden(rule, f"set {rule}")
