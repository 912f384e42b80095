"""What one replica of a binding, or one set of its components, takes in each cluster."""

from collections.abc import Collection, Iterable, Mapping

from berth_contract.demand import Demand, Question
from berth_kube.model import Resource
from berth_scheduler.api.binding import Binding
from berth_scheduler.api.cluster import Cluster
from berth_scheduler.api.override import Override
from berth_scheduler.workloads.overrides import Overrides
from berth_scheduler.workloads.patching import COUNT_IS_SET
from berth_scheduler.workloads.templates import Workload
from berth_scheduler.workloads.variants import Pods, Sources, Variants

#: A binding is looked at several times while it is decided and written, and seldom after.
REMEMBERED = 512


class Workloads:
    """It reads the mappings as they are when asked, except that it must be told when overrides change.

    Whatever takes a binding raises ValueError if its requirements cannot be read.
    """

    def __init__(
        self,
        by_identity: Mapping[str, Workload],
        clusters: Mapping[str, Cluster] = {},
        overrides: Mapping[str, Override] = {},
        claims: Mapping[str, bytes] = {},
        withheld: Collection[Resource] = (),
    ) -> None:
        self._by_identity = by_identity
        self._clusters = clusters
        self._overrides = overrides
        self._sources = Sources(Overrides(overrides), claims, withheld)
        self._is_indexed = True
        self._recent: dict[str, Variants] = {}

    @property
    def sources(self) -> Sources:
        if not self._is_indexed:
            self._sources, self._is_indexed = (
                self._sources._replace(overrides=Overrides(self._overrides)),
                True,
            )
        return self._sources

    def overrides_changed(self) -> None:
        self._is_indexed = False
        self._recent.clear()

    def of(self, binding: Binding) -> Workload | None:
        found = self._by_identity.get(binding.resource.identity)
        return found if found and (not found.uid or binding.resource.uid in ("", found.uid)) else None

    def variants(self, binding: Binding) -> Variants:
        key, workload = binding.key, self.of(binding)
        known = self._recent.get(key)
        if known is None or not known.is_current(binding, workload):
            if len(self._recent) >= REMEMBERED:
                del self._recent[next(iter(self._recent))]
            known = self._recent[key] = Variants(binding, workload, self.sources)
        return known

    def at(self, binding: Binding, cluster: str) -> Pods:
        return self.variants(binding).at(self._clusters.get(cluster) or Cluster(cluster))

    def declared_in(self, binding: Binding, clusters: Iterable[str]) -> dict[str, Demand]:
        variants = self.variants(binding)
        return {name: variants.at(self._clusters.get(name) or Cluster(name)).declared for name in clusters}

    def pods(self, binding: Binding, cluster: str) -> Demand:
        """By the workload's templates after overrides, or failing that by the binding's requirements."""
        return self.at(binding, cluster).demand

    def may_be_held_back(self, binding: Binding) -> bool:
        """False only if no suspension or failing override keeps its pods from any cluster. It is quick."""
        workload, suspension = self.of(binding), binding.suspension
        if suspension.dispatching or suspension.dispatching_on_clusters.cluster_names:
            return True
        return workload is not None and (workload.suspended or bool(self._overrides))

    def has_overridden_count(self, binding: Binding) -> bool:
        return bool(self._overrides) and any(
            remark.startswith(COUNT_IS_SET)
            for cluster in self._clusters
            for remark in self.at(binding, cluster).not_judged
        )

    def question(self, binding: Binding, cluster: str) -> Question:
        placed = binding.units(binding.targets).get(cluster, 0)
        return Question(self.pods(binding, cluster), binding.resource.identity, placed)
