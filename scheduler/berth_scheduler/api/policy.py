"""PropagationPolicies and ClusterPropagationPolicies, and the annotations that Berth reads from them."""

from collections.abc import Callable, Mapping
from contextlib import suppress

from msgspec.structs import replace

from berth_contract.demand import MAX_COUNT
from berth_kube.flags import boolean
from berth_kube.model import Model, Object, Resource
from berth_kube.selectors import LabelSelector
from berth_scheduler.api.binding import DEFAULT_SCHEDULER, Suspension
from berth_scheduler.api.placement import Placement

POLICIES = Resource("policy.karmada.io/v1alpha1", "PropagationPolicy", "propagationpolicies")
CLUSTER_POLICIES = Resource(
    "policy.karmada.io/v1alpha1", "ClusterPropagationPolicy", "clusterpropagationpolicies"
)
FEDERATED_QUOTAS = Resource("policy.karmada.io/v1alpha1", "FederatedResourceQuota", "federatedresourcequotas")
PREFIX = "berth.scheduling/"
REQUIRE_ROOM = PREFIX + "require-room"
MIN_REPLICAS = PREFIX + "min-replicas-per-cluster"
PARTIAL = PREFIX + "partial"
MAX_SURGE = PREFIX + "max-surge"
REBALANCE = PREFIX + "rebalance"
PREEMPT = PREFIX + "preempt"


class ResourceSelector(Model, frozen=True):
    api_version: str
    kind: str
    namespace: str = ""
    name: str = ""
    label_selector: LabelSelector | None = None


class _SchedulePriority(Model, frozen=True):
    priority_class_name: str = ""


class PolicySpec(Model, frozen=True):
    resource_selectors: tuple[ResourceSelector, ...] = ()
    placement: Placement = Placement()
    priority: int = 0
    preemption: str = "Never"
    schedule_priority: _SchedulePriority = _SchedulePriority()
    scheduler_name: str = DEFAULT_SCHEDULER
    suspension: Suspension = Suspension()


class PolicyObject(Object, frozen=True):
    spec: PolicySpec = PolicySpec()


class Options(Model, frozen=True):
    require_room: bool = False
    min_per_cluster: int = 0
    partial: bool = False
    #: A count, or a percentage with its sign. Empty if not given.
    max_surge: str = ""
    rebalance: bool = False
    preempts: bool = False


class Policy(Model, frozen=True):
    spec: PolicySpec = PolicySpec()
    #: The options that it sets, by field.
    stated: tuple[tuple[str, object], ...] = ()
    #: What is wrong with it. Its bindings report this, and stay where they are.
    fault: str = ""

    def options(self, defaults: Options) -> Options:
        return replace(defaults, **dict(self.stated)) if self.stated else defaults


def _switch(text: str) -> bool:
    try:
        return boolean(text)
    except ValueError:
        raise ValueError('"true" or "false"') from None


def _count(text: str) -> int:
    if not (text.isascii() and text.isdecimal() and len(text) <= 10 and int(text) <= MAX_COUNT):
        raise ValueError("a whole number")
    return int(text)


def _surge(text: str) -> str:
    with suppress(ValueError):
        if _count(text.removesuffix("%")):
            return text
    raise ValueError('a count or a percentage above 0, such as "2" or "25%"')


#: By annotation, the option that it sets and its reader, which raises with what it expects.
_OPTIONS: dict[str, tuple[str, Callable[[str], object]]] = {
    REQUIRE_ROOM: ("require_room", _switch),
    MIN_REPLICAS: ("min_per_cluster", _count),
    PARTIAL: ("partial", _switch),
    MAX_SURGE: ("max_surge", _surge),
    REBALANCE: ("rebalance", _switch),
    PREEMPT: ("preempts", _switch),
}


def policy_of(found: PolicyObject) -> Policy:
    try:
        return Policy(found.spec, _stated(found.metadata.annotations))
    except ValueError as error:
        return Policy(found.spec, fault=str(error))


def policy_defaults(text: str) -> Options:
    """Such as `partial=true,max-surge=2`. Raises ValueError."""
    pairs = [each.partition("=") for each in text.split(",") if each.strip()]
    annotations = {PREFIX + name.strip().removeprefix(PREFIX): value for name, _, value in pairs}
    if unknown := sorted(annotations.keys() - _OPTIONS.keys()):
        known = ", ".join(name.removeprefix(PREFIX) for name in _OPTIONS)
        raise ValueError(f"{unknown[0].removeprefix(PREFIX)!r} is not one of {known}")
    return Policy(stated=_stated(annotations)).options(Options())


def _stated(annotations: Mapping[str, str]) -> tuple[tuple[str, object], ...]:
    stated = []
    for name, (field, read) in _OPTIONS.items():
        if name in annotations:
            try:
                stated.append((field, read(text := annotations[name].strip())))
            except ValueError as expected:
                raise ValueError(f"{name} must be {expected}, not {text[:32]!r}") from None
    return tuple(stated)


def unreadable_policy(_key: str, _last_good: Policy | None, fault: str) -> Policy:
    return Policy(fault=fault)
