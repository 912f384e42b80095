"""OverridePolicies and ClusterOverridePolicies, down to the changes that could decide where a pod fits."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import msgspec

from berth_kube.model import Labels, Model, Object, Resource
from berth_scheduler.api.placement import Affinity
from berth_scheduler.api.policy import ResourceSelector

OVERRIDES = Resource("policy.karmada.io/v1alpha1", "OverridePolicy", "overridepolicies")
CLUSTER_OVERRIDES = Resource("policy.karmada.io/v1alpha1", "ClusterOverridePolicy", "clusteroverridepolicies")
OVERRIDE_KINDS = (CLUSTER_OVERRIDES, OVERRIDES)
MAX_OPERATIONS = 10_000

Operator = Literal["add", "remove", "replace"]


class Operation(Model, frozen=True):
    """Of a JSON Patch."""

    operator: Operator
    path: str
    value: msgspec.Raw = msgspec.Raw(b"null")


class _Entries(Model, frozen=True):
    operator: Operator
    value: Labels = {}


class _Overriders(Model, frozen=True):
    labels_overrider: tuple[_Entries, ...] = ()
    annotations_overrider: tuple[_Entries, ...] = ()
    plaintext: tuple[Operation, ...] = ()


class _Rule(Model, frozen=True):
    target_cluster: Affinity | None = None
    overriders: _Overriders = _Overriders()


class _Spec(_Rule, frozen=True):
    """Its own `targetCluster` and `overriders` are the old way to write one rule."""

    resource_selectors: tuple[ResourceSelector, ...] = ()
    override_rules: tuple[_Rule, ...] = ()


class OverrideObject(Object, frozen=True):
    spec: _Spec = _Spec()


class Entry(NamedTuple):
    """A change to one of the object's own labels or annotations."""

    field: str
    operator: Operator
    key: str
    value: str


@dataclass(frozen=True, slots=True, eq=False)
class Rule:
    """Compared by identity, so that a run of rules is a cheap key."""

    #: Its policy, as messages name it.
    source: str
    #: None is every cluster.
    clusters: Affinity | None = None
    entries: tuple[Entry, ...] = ()
    operations: tuple[Operation, ...] = ()
    is_unreadable: bool = False


class Override(Model, frozen=True):
    #: With none, it selects everything in its scope.
    selectors: tuple[ResourceSelector, ...] = ()
    #: Those that change only images, commands, arguments or embedded files are left out.
    rules: tuple[Rule, ...] = ()


def override_of(found: OverrideObject) -> Override:
    spec, source = found.spec, _source(found.metadata.key)
    rules = [
        Rule(source, each.target_cluster, _entries(each.overriders), each.overriders.plaintext)
        for each in spec.override_rules or (spec,)
    ]
    if sum(len(each.entries) + len(each.operations) for each in rules) > MAX_OPERATIONS:
        raise ValueError(f"it has over {MAX_OPERATIONS} operations")
    return Override(spec.resource_selectors, tuple(each for each in rules if each.entries or each.operations))


def unreadable_override(key: str, last_good: Override | None, _fault: str) -> Override:
    return Override(last_good.selectors if last_good else (), (Rule(_source(key), is_unreadable=True),))


def _entries(overriders: _Overriders) -> tuple[Entry, ...]:
    fields = ("labels", overriders.labels_overrider), ("annotations", overriders.annotations_overrider)
    return tuple(
        Entry(field, each.operator, key, value)
        for field, changes in fields
        for each in changes
        for key, value in each.value.items()
    )


def _source(key: str) -> str:
    namespace, _, name = key.rpartition("/")
    return f"{OVERRIDES.kind if namespace else CLUSTER_OVERRIDES.kind} {name}"
