"""What a namespace will admit: ResourceQuota, and the LimitRange defaults that it is charged with."""

from typing import NamedTuple, TypeVar

from berth_contract.demand import Shapes
from berth_contract.shape import Shape
from berth_estimator.fitting.reasons import Limit
from berth_kube import footprint
from berth_kube.model import Labels, Model, Object
from berth_kube.pods import ResourceRequirements
from berth_kube.quantity import Quantities, Resources, add, parse, parse_all, scarcest
from berth_kube.selectors import Requirement, Selector, matches

T = TypeVar("T")

_HAVE_LIMITS = ("cpu", "memory", "ephemeral-storage")
#: A pod that is silent on one of these is refused by any quota that tracks it.
_MUST_BE_GIVEN = ("requests.cpu", "requests.memory", "limits.cpu", "limits.memory")


class _Scope(Model, frozen=True):
    scope_name: str = ""
    operator: str = "Exists"
    values: tuple[str, ...] = ()


class _ScopeSelector(Model, frozen=True):
    match_expressions: tuple[_Scope, ...] = ()


class _QuotaSpec(Model, frozen=True):
    hard: Quantities = {}
    scopes: tuple[str, ...] = ()
    scope_selector: _ScopeSelector = _ScopeSelector()


class _QuotaStatus(Model, frozen=True):
    hard: Quantities = {}
    used: Quantities = {}


class ResourceQuota(Object, frozen=True):
    spec: _QuotaSpec = _QuotaSpec()
    status: _QuotaStatus = _QuotaStatus()


class _LimitRangeItem(Model, frozen=True):
    type: str = ""
    default: Quantities = {}
    default_request: Quantities = {}


class _LimitRangeSpec(Model, frozen=True):
    limits: tuple[_LimitRangeItem, ...] = ()


class LimitRange(Object, frozen=True):
    spec: _LimitRangeSpec = _LimitRangeSpec()


class Quota(NamedTuple):
    name: str
    scopes: Selector
    left: Resources


def quota_record(quota: ResourceQuota) -> Quota:
    left: Resources = {}
    for name, hard in (quota.status.hard or quota.spec.hard).items():
        resource = name.removeprefix("requests.").removeprefix("limits.")
        amount = parse(resource, hard) - parse(resource, quota.status.used.get(name, 0))
        if name in _HAVE_LIMITS or name.startswith("hugepages-"):
            name = f"requests.{name}"
        name = "pods" if name == "count/pods" else name
        left[name] = min(amount, left.get(name, amount))
    scopes = [_Scope(name) for name in quota.spec.scopes] + list(quota.spec.scope_selector.match_expressions)
    return Quota(
        quota.metadata.name, tuple(Requirement(s.scope_name, s.operator, s.values) for s in scopes), left
    )


def limit_range_record(limit_range: LimitRange) -> ResourceRequirements:
    defaults = ResourceRequirements({}, {})
    for item in limit_range.spec.limits:
        if item.type == "Container":
            defaults.requests.update(item.default | item.default_request)
            defaults.limits.update(item.default)
    parse_all(defaults.requests), parse_all(defaults.limits)  # a bad quantity is the LimitRange's fault
    return defaults


class Quotas:
    def __init__(self) -> None:
        #: Without them we cannot tell whether a pod that states no request will be given one.
        self.knows_limit_ranges = True
        self._quotas: dict[str, dict[str, Quota]] = {}
        self._defaults: dict[str, dict[str, ResourceRequirements]] = {}
        # Promised pods by namespace. They are turned into charges only once a quota has to be asked.
        self._unbilled: dict[str, dict[Shape, int]] = {}
        self._charges: dict[str, dict[tuple[tuple[str, str], ...], Resources]] = {}

    def set_quota(self, key: str, _: Quota | None, new: Quota | None) -> None:
        _put(self._quotas, key, new)

    def set_limit_range(
        self, key: str, _: ResourceRequirements | None, new: ResourceRequirements | None
    ) -> None:
        _put(self._defaults, key, new)

    def defaults(self, namespace: str) -> ResourceRequirements:
        if namespace not in self._defaults:
            return footprint.NO_DEFAULTS
        ranges = [each for _, each in sorted(self._defaults[namespace].items(), reverse=True)]
        return ResourceRequirements(
            {name: amount for each in ranges for name, amount in each.requests.items()},
            {name: amount for each in ranges for name, amount in each.limits.items()},
        )

    def charge(self, shape: Shape, pods: int) -> None:
        """For pods that are coming but not yet in `status.used`. A negative number takes them off."""
        unbilled = self._unbilled.setdefault(shape.namespace, {})
        unbilled[shape] = unbilled.get(shape, 0) + pods
        if not unbilled[shape]:
            del unbilled[shape]
        if not unbilled:
            del self._unbilled[shape.namespace]

    def admits(self, namespace: str, shapes: Shapes) -> tuple[int, Limit] | None:
        """How many times `shapes` would be admitted, or None if no quota applies."""
        if namespace not in self._quotas:
            return None
        charges = self._billed(namespace)
        described = [(shape, pods, _scopes(shape)) for shape, pods in shapes]
        verdicts = []
        for quota in self._quotas[namespace].values():
            wanted: Resources = {}
            for shape, pods, scopes in described:
                if matches(quota.scopes, scopes):
                    add(wanted, _usage(shape), pods)
                    if missing := self._unstated(shape, quota):
                        return 0, Limit(
                            f"quota {quota.name} requires {missing}", f"set {missing} on every container"
                        )
            left = dict(quota.left)
            for charged_scopes, charged in charges.items():
                if matches(quota.scopes, dict(charged_scopes)):
                    add(left, charged, -1)
            times, name = scarcest(
                left, {name: amount for name, amount in wanted.items() if name in quota.left}
            )
            if name:
                verdicts.append(
                    (
                        max(0, times),
                        Limit(f"quota {quota.name}: {name}", f"raise {name} in quota {quota.name}"),
                    )
                )
        return min(verdicts, default=None)

    def _billed(self, namespace: str) -> dict[tuple[tuple[str, str], ...], Resources]:
        charges = self._charges.pop(namespace, {})
        for shape, pods in self._unbilled.pop(namespace, {}).items():
            add(charges.setdefault(tuple(_scopes(shape).items()), {}), _usage(shape), pods)
        if charges := {scopes: charged for scopes, charged in charges.items() if any(charged.values())}:
            self._charges[namespace] = charges
        return charges

    def _unstated(self, shape: Shape, quota: Quota) -> str:
        if shape.labels is None or shape.spec.resources or not self.knows_limit_ranges:
            return ""
        for name in _MUST_BE_GIVEN:
            side, _, resource = name.partition(".")
            containers = shape.spec.containers + shape.spec.init_containers
            if name in quota.left and any(
                resource not in getattr(each.resources, side) for each in containers
            ):
                return name
        return ""


def _put(by_namespace: dict[str, dict[str, T]], key: str, value: T | None) -> None:
    namespace, _, name = key.rpartition("/")
    named = by_namespace.setdefault(namespace, {})
    if value is None:
        named.pop(name, None)
    else:
        named[name] = value
    if not named:
        del by_namespace[namespace]


def _usage(shape: Shape) -> Resources:
    # Karmada's requirements say nothing of limits, but a limit is never below its request.
    limits = shape.requests if shape.labels is None else footprint.limits(shape.spec)
    return (
        {f"requests.{name}": amount for name, amount in shape.requests.items()}
        | {f"limits.{name}": amount for name, amount in limits.items() if name in _HAVE_LIMITS}
        | {"pods": 1}
    )


def _scopes(shape: Shape) -> Labels:
    """The quota scopes that such a pod is in, as labels for a scope selector to match."""
    spec = shape.spec
    stated = [name for name, amount in (shape.requests | footprint.limits(spec)).items() if amount]
    scopes = {
        "NotBestEffort" if "cpu" in stated or "memory" in stated else "BestEffort": "",
        "NotTerminating" if spec.active_deadline_seconds is None else "Terminating": "",
    }
    if spec.priority_class_name:
        scopes["PriorityClass"] = spec.priority_class_name
    for rules in (spec.affinity.pod_affinity, spec.affinity.pod_anti_affinity):
        for term in (*rules.required, *(each.pod_affinity_term for each in rules.preferred)):
            if term.namespaces or term.namespace_selector is not None:
                scopes["CrossNamespacePodAffinity"] = ""
    return scopes
