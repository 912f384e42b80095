"""Room kept back on every node while a burst of pods of mixed sizes is on its way.

Such pods arrive in any order, and small ones that come early spread over the nodes and strand
the large. So the last of each node is not offered until they have landed.
"""

import numpy as np

from berth_contract.shape import Shape
from berth_estimator.cluster.labels import Counts
from berth_estimator.cluster.nodes import NodeTable

#: Fewer assumed pods than this land much as foreseen.
BURST = 3
#: The most of a node that is kept back. A pod of this size or more is not held back at all.
SHARE = 1 / 8
#: Pods that cannot be traced to their reservation are never seen to land, so a burst ends by the clock.
SECONDS = 10.0

_RESOURCES = ("cpu", "memory")


class Headroom:
    def __init__(self, table: NodeTable, now: float) -> None:
        self._table = table
        self._now = self._until = now
        self._on_their_way = 0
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

    def count(self, pods: int) -> None:
        self._on_their_way += pods

    def kept_from(self, shape: Shape) -> dict[str, Counts | int]:
        """Equal pods, or pods for one node, pack alike in any order."""
        in_burst = self._now < self._until and self._on_their_way >= BURST
        if not in_burst or self._sizes == {_size(shape)} or np.count_nonzero(self._table.real) < 2:
            return {}
        return {name: self._kept(name, shape.requests[name]) for name in _RESOURCES if name in shape.requests}

    def _kept(self, resource: str, own: int) -> Counts | int:
        largest = max(own, self._largest[resource])
        if largest < self._table.smallest[resource] * SHARE:
            return largest  # the same on every node
        most = self._table.size[resource] * SHARE
        return (np.minimum(most, float(largest)) * (float(own) < most)).astype(np.int64)


def _size(shape: Shape) -> tuple[int, ...]:
    return tuple([shape.requests.get(resource, 0) for resource in _RESOURCES])
