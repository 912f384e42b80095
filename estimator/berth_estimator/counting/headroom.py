"""Room kept back on every node while a burst of pods of mixed sizes is on its way.

Such pods arrive in any order, and small ones that come early spread over the nodes and strand
the large. So the last of each node is not offered until they have landed.
"""

from collections import Counter

import numpy as np

from berth_contract.demand import Shapes
from berth_contract.shape import Shape
from berth_estimator.cluster.labels import Counts
from berth_estimator.cluster.nodes import CEILING, NodeTable

#: Fewer assumed pods than this land much as foreseen.
BURST = 3
#: The most of a node that is kept back as a rule. A pod of this size or more is not held back at all.
SHARE = 1 / 8
#: A burst is heavy once it has so many pods, and so many for each node.
HEAVY_PODS, HEAVY_PODS_A_NODE = 6, 1 / 8
#: The most of a node that is kept back then.
HEAVY_SHARE = 1 / 2
#: Pods that cannot be traced to their reservation are never seen to land, so a burst ends by the clock.
SECONDS = 10.0

_RESOURCES = ("cpu", "memory")


class Headroom:
    def __init__(self, table: NodeTable, now: float) -> None:
        self._table = table
        self._now = self._until = now
        self._on_their_way = 0
        # What those ask for: in all, and by the amount that one pod asks for.
        self._coming = dict.fromkeys(_RESOURCES, 0)
        self._coming_by_size = {resource: Counter[int]() for resource in _RESOURCES}
        # Since there were last none on their way: the largest requests, and up to two distinct sizes.
        self._largest = dict.fromkeys(_RESOURCES, 0)
        self._sizes: set[tuple[int, ...]] = set()

    def tick(self, now: float) -> bool:
        """Whether room has just come back."""
        lapsed = self._now < self._until <= now and self._on_their_way >= BURST
        self._now = now
        return lapsed

    def reserved(self, shape: Shape) -> None:
        if not self._on_their_way or self._until <= self._now:
            self._largest, self._sizes = dict.fromkeys(_RESOURCES, 0), set()
        self._until = self._now + SECONDS
        for resource, amount in zip(_RESOURCES, _size(shape), strict=True):
            self._largest[resource] = max(self._largest[resource], amount)
        if len(self._sizes) < 2:
            self._sizes.add(_size(shape))

    def count(self, shapes: Shapes, sign: int = 1) -> None:
        for shape, pods in shapes:
            self._on_their_way += sign * pods
            if sign < 0 and self._now < self._until:  # they are seen to land
                self._until = self._now + SECONDS
            for resource, amount in zip(_RESOURCES, _size(shape), strict=True):
                self._coming[resource] += sign * pods * amount
                (by_size := self._coming_by_size[resource])[amount] += sign * pods * amount
                if not by_size[amount]:
                    del by_size[amount]

    def kept_from(self, shape: Shape) -> dict[str, Counts | int]:
        """Equal pods, or pods for one node, pack alike in any order."""
        if self._on_their_way < BURST or self._until <= self._now or self._table.real_count < 2:
            return {}
        if len(self._sizes) == 1 and _size(shape) in self._sizes:
            return {}
        is_heavy = self._on_their_way >= max(HEAVY_PODS, HEAVY_PODS_A_NODE * self._table.real_count)
        keep, kept = self._kept_if_heavy if is_heavy else self._kept, {}
        for resource in _RESOURCES:
            if own := shape.requests.get(resource):
                kept[resource] = keep(resource, own)
        return kept

    def _kept_if_heavy(self, resource: str, own: int) -> Counts | int:
        table, kept, usual = self._table, float(self._largest[resource]), self._kept(resource, own)
        if isinstance(usual, int):
            return usual  # the nodes are so large that this is all of the largest pod
        if own >= kept:
            # Smaller pods are assumed around the larger, but if they come first they take the same nodes.
            smaller = self._coming[resource] - self._coming_by_size[resource][own]
            roomy = np.count_nonzero(
                table.real & (table.free.get(resource, table.zeros) >= min(own, CEILING))
            )
            kept = min(own / 2, smaller / max(1, int(roomy)))
        return np.maximum(np.minimum(table.size[resource] * HEAVY_SHARE, kept).astype(np.int64), usual)

    def _kept(self, resource: str, own: int) -> Counts | int:
        largest = max(own, self._largest[resource])
        if largest < self._table.smallest[resource] * SHARE:
            return largest  # the same on every node
        most = self._table.size[resource] * SHARE
        return (np.minimum(most, float(largest)) * (float(own) < most)).astype(np.int64)


def _size(shape: Shape) -> tuple[int, ...]:
    return shape.requests.get("cpu", 0), shape.requests.get("memory", 0)
