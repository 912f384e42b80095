"""ResourceQuota: how many more pods a namespace will admit."""

from collections.abc import Iterable

from berth_contract.demand import Shapes
from berth_contract.shape import Shape
from berth_estimator.admission.claims import SharedClaims, usage_of_each_copy
from berth_estimator.cluster.quotas import HAVE_LIMITS, Quota
from berth_estimator.cluster.tables import Tables
from berth_estimator.limit import Limit
from berth_kube import footprint
from berth_kube.model import Labels
from berth_kube.quantity import Resources, add, scarcest
from berth_kube.selectors import matches

#: A pod that is silent on one of these is refused by any quota that tracks it.
_MUST_BE_GIVEN = ("requests.cpu", "requests.memory", "limits.cpu", "limits.memory")

#: Usage, by the scopes of the pods that make it.
_Charged = dict[tuple[tuple[str, str], ...], Resources]


class Charges:
    """The usage of pods that are coming, and so are not yet in any quota's `status.used`."""

    def __init__(self) -> None:
        # Pods by namespace. They are turned into usage only once a quota has to be asked.
        self._unbilled: dict[str, dict[Shape, int]] = {}
        self._billed: dict[str, _Charged] = {}
        self.shared_claims = SharedClaims()

    def add(self, shapes: Iterable[tuple[Shape, int]], times: int = 1) -> None:
        for shape, pods in shapes:
            if shape.storage.coming:
                self.shared_claims.add(shape, pods * times)
            unbilled = self._unbilled.setdefault(shape.namespace, {})
            unbilled[shape] = unbilled.get(shape, 0) + pods * times
            if not unbilled[shape]:
                del unbilled[shape]
            if not unbilled:
                del self._unbilled[shape.namespace]
            elif unbilled.get(shape, 0) < 0:  # it has been billed, and must not be kept until the next time
                self.within(shape.namespace)

    def within(self, namespace: str) -> _Charged:
        charged = self._billed.pop(namespace, {})
        for shape, pods in self._unbilled.pop(namespace, {}).items():
            add(charged.setdefault(tuple(_scopes(shape).items()), {}), _usage(shape), pods)
        if charged := {scopes: usage for scopes, usage in charged.items() if any(usage.values())}:
            self._billed[namespace] = charged
        return charged


def quota_room(tables: Tables, namespace: str, shapes: Shapes, charges: Charges) -> tuple[int, Limit] | None:
    """How many times `shapes` would be admitted, or None if no quota applies."""
    quotas = tables.quotas.by_namespace.get(namespace)
    if not quotas:
        return None
    charged = charges.within(namespace)
    described = [(shape, pods, _scopes(shape)) for shape, pods in shapes]
    # Without LimitRanges we cannot tell whether a pod that states no request will be given one.
    knows_defaults = tables.limit_ranges.readable is not False
    claimed, own_claims = charges.shared_claims.usage(tables, namespace, [shape for shape, _ in shapes])
    verdicts = []
    for quota in quotas.values():
        wanted: Resources = {}
        for shape, pods, scopes in described:
            if matches(quota.scopes, scopes):
                add(wanted, _usage(shape), pods)
                if knows_defaults and (missing := _unstated(shape, quota)):
                    cause = f"quota {quota.name} requires {missing}"
                    return 0, Limit(cause, f"set {missing} on every container")
        left = add(dict(quota.left), claimed, -1)
        for charged_scopes, usage in charged.items():
            if matches(quota.scopes, dict(charged_scopes)):
                add(left, usage, -1)
        times, name = scarcest(left, {name: amount for name, amount in wanted.items() if name in quota.left})
        if short := [name for name in own_claims if name in quota.left and left[name] < 0]:
            times, name = 0, short[0]
        if name:
            limit = Limit(f"quota {quota.name}: {name}", f"raise {name} in quota {quota.name}")
            verdicts.append((max(0, times), limit))
    return min(verdicts, default=None)


def _unstated(shape: Shape, quota: Quota) -> str:
    if shape.labels is None or shape.spec.resources:
        return ""
    containers = shape.spec.containers + shape.spec.init_containers
    for name in _MUST_BE_GIVEN:
        side, _, resource = name.partition(".")
        if name in quota.left and any(resource not in getattr(each.resources, side) for each in containers):
            return name
    return ""


def _usage(shape: Shape) -> Resources:
    # Karmada's requirements say nothing of limits, but a limit is never below its request.
    limits = shape.requests if shape.labels is None else footprint.limits(shape.spec)
    return (
        {f"requests.{name}": amount for name, amount in shape.requests.items()}
        | {f"limits.{name}": amount for name, amount in limits.items() if name in HAVE_LIMITS}
        | {"pods": 1}
        | usage_of_each_copy(shape)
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
