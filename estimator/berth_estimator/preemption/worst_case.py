"""The room that taking replicas is sure to make, when the member chooses which of a workload's pods go."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from berth_estimator.cluster.labels import Counts

#: Of all but one partly taken workload, every choice of pods is tried. With more choices than this, none is.
MOST_CHOICES = 64

#: By the victim's place in the list, the replicas taken.
Taken = Mapping[int, int]


class Holding(NamedTuple):
    """One victim's pods."""

    rows: Counts
    #: On each of those nodes.
    pods: Counts
    #: The least that any one of them takes, of each resource in question.
    size: Counts

    @property
    def replicas(self) -> int:
        return int(self.pods.sum())


class Nodes(NamedTuple):
    """Resources are along the first axis."""

    free: Counts
    wanted: Counts
    #: The most copies that each node may take, whatever it has free.
    ceiling: Counts
    #: The copies that fit. `having` counts them.
    total: int = 0

    def copies(self, free: Counts, rows: Counts) -> Counts:
        """`free` is that of `rows`."""
        by_resources = np.minimum.reduce(free // self.wanted[:, None])
        copies: Counts = np.minimum(np.maximum(by_resources, 0), self.ceiling.take(rows))
        return copies

    def having(self, free: Counts) -> "Nodes":
        return self._replace(free=free, total=int(self.copies(free, np.arange(len(self.ceiling))).sum()))

    def without(self, holding: Holding, pods: Counts) -> "Nodes":
        free = self.free.copy()
        free[:, holding.rows] += holding.size[:, None] * pods
        return self._replace(free=free, total=self.total + int(self.gain(holding, pods).sum()))

    def gain(self, holding: Holding, pods: Counts) -> Counts:
        """On each of its nodes."""
        before = self.free.take(holding.rows, axis=1)
        after = before + holding.size[:, None] * pods
        return self.copies(after, holding.rows) - self.copies(before, holding.rows)


def fewest_for(nodes: Nodes, holding: Holding, more: int) -> int | None:
    """How many of its replicas must go for `more` copies to fit. None if all would not do."""
    if more <= 0:
        return 0
    if nodes.gain(holding, holding.pods).sum() < more:
        return None
    # Playing the member: the most pods that it can remove while yielding each number of copies, or fewer.
    gains = np.array(
        [nodes.gain(holding, np.minimum(holding.pods, n)) for n in range(holding.pods.max() + 1)]
    )
    in_vain = np.zeros(more, np.int64)
    for on_node, pods in zip(gains.T.tolist(), holding.pods.tolist(), strict=True):
        before = in_vain.copy()
        for yielded, removed in {
            gain: n for n, gain in enumerate(on_node[: pods + 1]) if gain < more
        }.items():
            np.maximum(in_vain[yielded:], before[: more - yielded] + removed, out=in_vain[yielded:])
    return int(in_vain[-1]) + 1


def is_enough(nodes: Nodes, holdings: Sequence[Holding], taken: Taken, total: int) -> bool:
    """Whether `total` copies are sure to fit. False too if that would take too long to tell."""
    if not (partly := [(holdings[place], count) for place, count in taken.items() if count]):
        return nodes.total >= total
    *others, (last, count) = sorted(partly, key=lambda each: len(each[0].rows))
    if sum(len(holding.rows) for holding, _ in others) > MOST_CHOICES:
        return False
    outcomes = list(islice(_outcomes(nodes, others), MOST_CHOICES + 1))
    needed = (fewest_for(each, last, total - each.total) for each in outcomes)
    return len(outcomes) <= MOST_CHOICES and all(each is not None and each <= count for each in needed)


def _outcomes(nodes: Nodes, partly: Sequence[tuple[Holding, int]]) -> Iterator[Nodes]:
    if not partly:
        yield nodes
        return
    (holding, count), *rest = partly
    for pods in _choices(holding.pods.tolist(), count):
        yield from _outcomes(nodes.without(holding, np.array(pods)), rest)


def _choices(most: list[int], count: int) -> Iterator[list[int]]:
    if not most:
        yield []
        return
    for first in range(max(0, count - sum(most[1:])), min(most[0], count) + 1):
        for rest in _choices(most[1:], count - first):
            yield [first, *rest]
