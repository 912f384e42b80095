"""A limit on the copies in each topology domain, for rules by which copies constrain one another."""

from dataclasses import dataclass, replace

import numpy as np

from berth_estimator.cluster.labels import Counts, narrowed

PLENTY = 2**40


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

    def among(self, nodes: Counts) -> "Cap":
        return Cap(self.cause, self.remedy, self.domain_of.take(nodes), self.held, self.skew, self.compared)

    def after(self, placed: Counts) -> "Cap":
        return replace(self, held=self.held + self.totals(placed))

    def totals(self, on_each_node: Counts) -> Counts:
        return np.bincount(self.domain_of, on_each_node, len(self.held)).astype(np.int64)

    def has_one_each(self) -> bool:
        """Whether no two nodes share a domain that is capped."""
        return bool(np.bincount(self.domain_of)[1:].max(initial=0) <= 1)

    def level(self, held: Counts) -> int:
        return 0 if self.compared is None else int(held.take(self.compared).min())

    def allowance(self, held: Counts, coming: Counts | int = 0) -> Counts:
        """What each domain may still take, if the others take what is `coming` as soon as they may."""
        allowed: Counts = np.maximum(self.level(held + coming) + self.skew - held, 0)
        allowed[0] = PLENTY
        return allowed

    def admits(self, room: Counts) -> int:
        """The copies that would fit under this cap alone."""
        offered = self.totals(room)
        return int(np.minimum(offered, self.allowance(self.held, offered)).sum())

    def to_reach(self, domain: int, copies: int) -> int:
        """The fewest copies in all with which one domain can have gained so many."""
        behind = self.held[domain] + copies - self.skew - self.held
        return copies if self.compared is None else int(np.maximum(behind.take(self.compared), 0).sum())

    def repeats(self, held: Counts, gained: Counts) -> int:
        """How many more times the domains can gain what they just have, in the same order."""
        if self.compared is None:
            return times(self.allowance(held), gained)
        # The level must keep pace with the fastest domain, so a slower one lasts only as long as its lead.
        held, pace, gained = held.take(self.compared), gained[1:].max(initial=0), gained.take(self.compared)
        return times(held - gained - held.min(), pace - gained)


def times(stock: Counts, cost: Counts) -> int:
    """How often `cost` can be paid from `stock`."""
    return max(0, int((stock[cost > 0] // cost[cost > 0]).min(initial=PLENTY)))


def ration(wanted: Counts, group_of: Counts, allowance: Counts) -> Counts:
    """Serves each item in turn until its group's allowance is spent."""
    order = np.argsort(narrowed(group_of), kind="stable")
    queue, groups, sizes = wanted.take(order), group_of.take(order), np.bincount(group_of)
    ahead = np.cumsum(queue) - queue
    left = allowance.take(groups) - (ahead - ahead.take((np.cumsum(sizes) - sizes).take(groups)))
    served = np.empty_like(wanted)
    served[order] = np.minimum(np.maximum(left, 0), queue)
    return served
