"""A policy's placement. Fields are declared in the order in which Karmada serialises them."""

from enum import Enum
from functools import cached_property, lru_cache
from itertools import chain

import msgspec

from berth_kube.model import Model
from berth_kube.selectors import LabelSelector, Requirement, Selector, Toleration, matches
from berth_scheduler.api.cluster import Cluster

_GO_ESCAPES = str.maketrans({char: f"\\u{ord(char):04x}" for char in "<>&\u2028\u2029"})


class _Memoising(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True, dict=True):
    """A placement is shared by every binding of its policy, so what follows from it is worked out once."""


class Strategy(Enum):
    DUPLICATED = "Duplicated"
    STATIC = "static weights"
    DYNAMIC = "dynamic weights"
    AGGREGATED = "Aggregated"

    @property
    def follows_room(self) -> bool:
        return self in (Strategy.DYNAMIC, Strategy.AGGREGATED)


class FieldSelector(Model, frozen=True):
    match_expressions: tuple[Requirement, ...] = ()

    def matches(self, cluster: Cluster) -> bool:
        return all(_field_matches(each, cluster) for each in self.match_expressions)


class Affinity(_Memoising, frozen=True):
    """A `clusterAffinity`, or a term of `clusterAffinities` or of its overflow."""

    affinity_name: str = ""
    label_selector: LabelSelector | None = None
    field_selector: FieldSelector | None = None
    cluster_names: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    overflow_affinities: tuple["Affinity", ...] = ()

    def matches(self, cluster: Cluster) -> bool:
        return (
            self.admits_name(cluster.name)
            and matches(self._selector, cluster.labels)
            and (self.field_selector is None or self.field_selector.matches(cluster))
        )

    def admits_name(self, name: str) -> bool:
        return name not in self.exclude and (not self.cluster_names or name in self._names)

    def could_be_named(self, name: str) -> bool:
        """Whether any tier could hold a cluster of which nothing but the name is known."""
        return any(each.admits_name(name) for each in (self, *self.overflow_affinities))

    def tier(self, cluster: Cluster) -> int | None:
        """0 for the term itself, else the place of the first overflow that matches."""
        if self.matches(cluster):
            return 0
        return next((n for n, each in enumerate(self.overflow_affinities, 1) if each.matches(cluster)), None)

    @cached_property
    def _selector(self) -> Selector:
        return self.label_selector.compile() if self.label_selector else ()

    @cached_property
    def _names(self) -> frozenset[str]:
        return frozenset(self.cluster_names)


EVERYWHERE = Affinity()


class SpreadConstraint(Model, frozen=True):
    spread_by_field: str = ""
    spread_by_label: str = ""
    max_groups: int = 0
    min_groups: int = 0


class StaticWeight(Model, frozen=True):
    target_cluster: Affinity
    weight: int


class WeightPreference(Model, frozen=True):
    static_weight_list: tuple[StaticWeight, ...] = ()
    dynamic_weight: str = ""


class ReplicaScheduling(Model, frozen=True):
    replica_scheduling_type: str = ""
    replica_division_preference: str = ""
    weight_preference: WeightPreference | None = None


class GroupBy(Model, frozen=True):
    group_by_label_key: str


class WorkloadAffinity(Model, frozen=True):
    affinity: GroupBy | None = None
    anti_affinity: GroupBy | None = None


class Placement(_Memoising, frozen=True):
    cluster_affinity: Affinity | None = None
    cluster_affinities: tuple[Affinity, ...] = ()
    cluster_tolerations: tuple[Toleration, ...] = ()
    spread_constraints: tuple[SpreadConstraint, ...] = ()
    replica_scheduling: ReplicaScheduling | None = None
    workload_affinity: WorkloadAffinity | None = None

    @cached_property
    def text(self) -> str:
        """Byte for byte what Karmada writes in the applied-placement annotation."""
        return msgspec.json.encode(self, order="deterministic").decode().translate(_GO_ESCAPES)

    @cached_property
    def terms(self) -> tuple[Affinity, ...]:
        return self.cluster_affinities or (self.cluster_affinity or EVERYWHERE,)

    @cached_property
    def strategy(self) -> Strategy:
        """Raises ValueError for one that is unknown."""
        given = self.replica_scheduling
        if given is None or given.replica_scheduling_type == "Duplicated":
            return Strategy.DUPLICATED
        if given.replica_scheduling_type not in ("", "Divided"):
            raise ValueError(f"unknown replicaSchedulingType {given.replica_scheduling_type[:64]!r}")
        if given.replica_division_preference == "Aggregated":
            return Strategy.AGGREGATED
        if given.replica_division_preference not in ("", "Weighted"):
            raise ValueError(f"unknown replicaDivisionPreference {given.replica_division_preference[:64]!r}")
        return (
            Strategy.DYNAMIC
            if given.weight_preference and given.weight_preference.dynamic_weight
            else Strategy.STATIC
        )

    @property
    def static_weights(self) -> tuple[StaticWeight, ...]:
        preference = self.replica_scheduling and self.replica_scheduling.weight_preference
        return preference.static_weight_list if preference else ()

    def static_weight_of(self, cluster: Cluster) -> int:
        rules = chain(self._weights_by_name.get(cluster.name, ()), self._weights_by_name.get(None, ()))
        return max((each.weight for each in rules if each.target_cluster.matches(cluster)), default=0)

    @cached_property
    def _weights_by_name(self) -> dict[str | None, list[StaticWeight]]:
        """Under None are those that name no cluster."""
        found: dict[str | None, list[StaticWeight]] = {}
        for rule in self.static_weights:
            for name in rule.target_cluster.cluster_names or (None,):
                found.setdefault(name, []).append(rule)
        return found

    def term_named(self, name: str) -> Affinity | None:
        return next((term for term in self.cluster_affinities if term.affinity_name == name), None)

    def admits_name(self, name: str) -> bool:
        return any(term.could_be_named(name) for term in self.terms)

    def could_choose(self, cluster: Cluster) -> bool:
        return any(term.tier(cluster) is not None for term in self.terms)


@lru_cache(maxsize=4096)
def parse_placement(text: bytes | str) -> Placement:
    return msgspec.json.decode(text, type=Placement)


def _field_matches(requirement: Requirement, cluster: Cluster) -> bool:
    if requirement.operator not in ("In", "NotIn", "Exists", "DoesNotExist"):
        return False
    if requirement.key != "zone":
        return requirement.accepts(
            {"provider": cluster.provider, "region": cluster.region}.get(requirement.key) or None
        )
    quantifier = any if requirement.operator in ("In", "Exists") else all
    return quantifier(map(requirement.accepts, cluster.zones))
