"""A limit on the copies in each topology domain, for rules by which copies constrain one another."""

from dataclasses import dataclass

import numpy as np

from berth_estimator.cluster.labels import Counts

_PLENTY = 2**40


@dataclass(frozen=True)
class Cap:
    """Each domain may hold `skew` more than the emptiest of `compared`, or than 0 without those."""

    cause: str
    remedy: str
    #: Each node's domain. Domain 0, the nodes without the key, is not capped.
    domain_of: Counts
    held: Counts
    skew: int = 1
    compared: Counts | None = None

    def allowance(self, held: Counts, coming: Counts | int = 0) -> Counts:
        """What each domain may still take, if the others take what is `coming` as soon as they may."""
        level = 0 if self.compared is None else (held + coming).take(self.compared).min()
        allowed: Counts = np.maximum(level + self.skew - held, 0)
        allowed[0] = _PLENTY
        return allowed

    def admits(self, room: Counts) -> int:
        """The copies that would fit under this cap alone."""
        offered = self._offered(room)
        return int(np.minimum(offered, self.allowance(self.held, offered)).sum())

    def on_each_node(self, room: Counts) -> Counts | None:
        """What each node may take, if no copy on any other node can change that."""
        nodes = np.flatnonzero(room)
        if not has_one_each(self.domain_of.take(nodes)):
            return None
        now, at_best = self.allowance(self.held), self.allowance(self.held, self._offered(room))
        return np.minimum(room, now.take(self.domain_of)) if np.array_equal(now, at_best) else None

    def repeats(self, held: Counts, gained: Counts) -> int:
        """How many more times the domains can gain what they just have, in the same order."""
        if self.compared is None:
            return times(self.allowance(held), gained)
        # The level must keep pace with the fastest domain, so a slower one lasts only as long as its lead.
        held, pace, gained = held.take(self.compared), gained[1:].max(initial=0), gained.take(self.compared)
        return times(held - gained - held.min(), pace - gained)

    def _offered(self, room: Counts) -> Counts:
        return np.bincount(self.domain_of, room, len(self.held)).astype(np.int64)


def times(stock: Counts, cost: Counts) -> int:
    """How often `cost` can be paid from `stock`."""
    return max(0, int((stock[cost > 0] // cost[cost > 0]).min(initial=_PLENTY)))


def has_one_each(domain: Counts) -> bool:
    return bool(np.bincount(domain).max() == 1)
