"""The fewest replicas that make room, for pods whose nodes do not bear on one another.

It takes whole workloads, the most useful first, and at each point tries to finish with part of one more. Then
it gives back whatever can be spared.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from berth_estimator.cluster.labels import Counts
from berth_estimator.preemption.worst_case import Holding, Nodes, Taken, fewest_for, is_enough

#: At each point, this many of the likeliest workloads are tried as the last.
FINISHERS = 3
#: With this few workloads, each is tried as the first and as the last.
FEW = 10


class Search:
    """`holdings` are in order of preference, which settles ties."""

    def __init__(self, nodes: Nodes, holdings: Sequence[Holding]) -> None:
        self._nodes = nodes
        self._holdings = holdings
        self._replicas = np.array([each.replicas for each in holdings])
        # One entry for each workload on each of its nodes.
        self._owner = np.repeat(np.arange(len(holdings)), [len(each.rows) for each in holdings])
        self._rows = np.concatenate([each.rows for each in holdings])
        self._pods = np.concatenate([each.pods for each in holdings])
        self._frees = np.array([each.size for each in holdings]).T[:, self._owner] * self._pods
        emptied = nodes.free.copy()
        for resource, amounts in zip(emptied, self._frees, strict=True):
            np.add.at(resource, self._rows, amounts)
        #: The nodes as they would be with every one of them gone.
        self.emptied = nodes.having(emptied)
        self._reachable = nodes.copies(emptied[:, self._rows], self._rows)
        self._at_first = self._prospects(nodes, np.arange(len(self._rows)))

    def fewest(self, total: int) -> Taken:
        """`total` copies must fit in `emptied`."""
        best: Taken = dict(enumerate(self._replicas.tolist()))
        for first in (None, *range(len(self._holdings))) if len(self._holdings) <= FEW else (None,):
            for found in self._finishes(total, first, sum(best.values())):
                best = min(best, found, key=_cost)
        return self._pared(best, total)

    def _finishes(self, total: int, first: int | None, most: int) -> Iterator[Taken]:
        nodes, whole = self._nodes, dict[int, int]()
        left, prospects = np.ones(len(self._holdings), np.bool_), self._at_first.copy()
        while sum(whole.values()) < most and left.any():
            if (more := total - nodes.total) <= 0:
                yield whole
                return
            gains, in_vain, progress = (np.bincount(self._owner, each, len(left)) for each in prospects)
            likely = np.where(
                left & (gains >= more),
                in_vain + (self._replicas - in_vain) * more / np.maximum(gains, 1),
                np.inf,
            )
            for place in np.argsort(likely, kind="stable")[: FEW if len(left) <= FEW else FINISHERS].tolist():
                if likely[place] < np.inf and (count := fewest_for(nodes, self._holdings[place], more)):
                    most = min(most, sum(whole.values()) + count)
                    yield whole | {place: count}
            if first is None:
                first = int(np.argmax(np.where(left, np.minimum(progress, more) / self._replicas, -1)))
            holding, left[first] = self._holdings[first], False
            whole, nodes, first = (
                whole | {first: holding.replicas},
                nodes.without(holding, holding.pods),
                None,
            )
            changed = np.zeros(len(nodes.ceiling), np.bool_)
            changed[holding.rows] = True
            entries = np.flatnonzero(changed.take(self._rows))
            prospects[:, entries] = self._prospects(nodes, entries)
        if nodes.total >= total:
            yield whole

    def _prospects(self, nodes: Nodes, entries: Counts) -> np.ndarray:
        """For each entry: the copies that it yields, its pods that yield none, and its progress."""
        before = nodes.free.take(self._rows.take(entries), axis=1)
        had, was = self._nearness(before, entries)
        has, now = self._nearness(before + self._frees.take(entries, axis=1), entries)
        return np.array([has - had, self._pods.take(entries) * (has == had), now - was])

    def _nearness(self, free: Counts, entries: Counts) -> tuple[Counts, np.ndarray]:
        """The copies that fit, and those with a part for the next. Squaring it favours finishing a node."""
        copies, wanted = self._nodes.copies(free, self._rows.take(entries)), self._nodes.wanted[:, None]
        part = np.add.reduce(np.minimum(np.maximum(free / wanted - copies, 0), 1)) / len(wanted)
        return copies, copies + part**2 * (copies < self._reachable.take(entries))

    def _pared(self, taken: Taken, total: int) -> Taken:
        holdings, nodes, pared = self._holdings, self._nodes, dict(taken)
        partly = {place: count for place, count in taken.items() if count < holdings[place].replicas}
        for place in taken.keys() - partly.keys():
            nodes = nodes.without(holdings[place], holdings[place].pods)
        for place in sorted(taken.keys() - self._needed_whole(nodes, partly, total), reverse=True):
            holding, low, high = holdings[place], 0, taken[place]
            with_it = nodes if place in partly else nodes.without(holding, -holding.pods)
            probe = high - 1
            while low < high:
                if is_enough(with_it, holdings, partly | {place: probe}, total):
                    high = probe
                else:
                    low = probe + 1
                probe = (low + high) // 2
            if high < taken[place]:
                nodes, partly[place], pared[place] = with_it, high, high
        return {place: count for place, count in pared.items() if count}

    def _needed_whole(self, nodes: Nodes, partly: Taken, total: int) -> set[int]:
        """Most cannot spare even one pod, and one choice of the member's shows it for all at once."""
        for place, count in partly.items():
            pods = self._holdings[place].pods
            nodes = nodes.without(self._holdings[place], np.clip(count - (pods.cumsum() - pods), 0, pods))
        free = nodes.free.take(self._rows, axis=1)
        lost = nodes.copies(free, self._rows) - nodes.copies(free - self._frees // self._pods, self._rows)
        return set(self._owner[lost > nodes.total - total].tolist()) - partly.keys()


def _cost(taken: Taken) -> tuple[int, int]:
    return sum(taken.values()), sum(place * count for place, count in taken.items())
