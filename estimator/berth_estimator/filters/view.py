"""What a filter looks at: the cluster's tables, and on top of them the pods that are assumed to be coming."""

from collections.abc import Callable, Mapping
from typing import Any

from berth_estimator.cluster.labels import Counts, Mask
from berth_estimator.cluster.pod_index import PodIndex
from berth_estimator.cluster.tables import Tables
from berth_estimator.filters.holds import Holds
from berth_estimator.filters.spare import Spare
from berth_kube.quantity import Resources

#: By resource, each with what was kept back from it and the version of the table.
Spares = dict[str, tuple[Spare, int, int]]


class View:
    __slots__ = ("_left", "_spare", "held", "indexes", "kept_back", "nodes", "table", "tables", "taken")

    def __init__(
        self,
        tables: Tables,
        nodes: Mask,
        taken: Mapping[str, Counts],
        left: dict[str, Counts],
        spare: Spares,
        assumed: PodIndex,
        held: Holds[Any],
        kept_back: Mapping[str, Counts | int] = {},
    ) -> None:
        self.tables = tables
        self.table = tables.nodes
        #: The rows in question: the real nodes, with or without some elastic ones.
        self.nodes = nodes
        #: On each node, what assumed pods take of each thing that a filter has put in `Constraints.draws`.
        self.taken = taken
        self.held = held
        # Results of `free` and of `spare`, which the maker of this view keeps current or clears.
        self._left = left
        self._spare = spare
        #: Of each resource, what is not offered during a burst.
        self.kept_back = kept_back
        self.indexes = (tables.bound.index, assumed) if assumed else (tables.bound.index,)

    def free(self, resource: str) -> Counts:
        """Must not be changed. Negative where a node is overdrawn."""
        if resource not in self.taken:
            return self.table.free.get(resource, self.table.zeros)
        if resource not in self._left:
            self._left[resource] = self.table.free.get(resource, self.table.zeros) - self.taken[resource]
        return self._left[resource]

    def spare(self, resource: str) -> Spare:
        """What is free and not kept back."""
        kept = self.kept_back.get(resource, 0)
        if not isinstance(kept, int) or resource not in self.table.free:
            return Spare(self.free(resource) - kept, self.table.zeros)
        known = self._spare.get(resource)
        if not known or known[1] != kept or known[2] != self.table.version:
            free = self.free(resource)
            spare = Spare(free - kept if kept else free, self.table.zeros)
            self._spare[resource] = known = spare, kept, self.table.version
        return known[0]

    def pods(self, on_each_node: Callable[[PodIndex, int], Counts]) -> Counts:
        """Sums a query of the index over bound and assumed pods."""
        first, *others = [on_each_node(index, len(self.nodes)) for index in self.indexes]
        return sum(others, first)

    def roomiest(self) -> Resources:
        """The most of each resource that is free on any one node."""
        return {name: int(self.free(name).max(initial=0, where=self.nodes)) for name in self.table.free}
