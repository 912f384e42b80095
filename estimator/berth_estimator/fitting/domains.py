"""How many copies of a pod can be bound when the copies constrain one another.

Anti-affinity to itself allows one copy in each domain; topology spread allows each domain
`maxSkew` more than the emptiest. We bind copies in bulk, only ever as kube-scheduler could, until
none is allowed. So the count is exact whenever the order of binding does not matter. Where it
does, each step takes an unlucky order, so that the count errs low.
"""

from dataclasses import dataclass

import numpy as np

from berth_estimator.fitting.labels import Counts

#: Work is bounded: past this many rounds, what has been bound so far is the answer.
MAX_ROUNDS = 256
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
        offered = np.bincount(self.domain_of, room, len(self.held)).astype(np.int64)
        return int(np.minimum(offered, self.allowance(self.held, offered)).sum())


def fill(room: Counts, caps: list[Cap], preference: np.ndarray | None = None) -> Counts:
    """The copies that each node ends with. Among like nodes, higher `preference` goes first."""
    nodes = np.flatnonzero(room)
    if not len(nodes):
        return room
    if preference is not None:
        nodes = nodes[np.argsort(-preference.take(nodes))]
    caps = sorted(caps, key=lambda cap: (cap.compared is not None, -len(cap.held)))

    # Nodes that share all their domains are interchangeable, and become one cell.
    cell_of = np.zeros(len(nodes), np.int64)
    for cap in caps:
        _, members, cell_of = np.unique(
            cell_of * len(cap.held) + cap.domain_of.take(nodes), return_index=True, return_inverse=True
        )
    cells = _Groups(cell_of, len(members))
    cell_room = cells.totals(room.take(nodes))
    domains = [cap.domain_of.take(nodes.take(members)) for cap in caps]

    outcomes = [
        _fill_cells(cell_room, caps, domains, order) for order in _unlucky_orders(cell_room, caps, domains)
    ]
    placed = np.zeros_like(room)
    placed[nodes] = cells.ration(room.take(nodes), min(outcomes, key=np.sum))
    return placed


def _unlucky_orders(room: Counts, caps: list[Cap], domains: list[Counts]) -> list[Counts]:
    """Orders in which to serve cells. Serving the fullest first starves the domain that sets the pace."""
    if len(caps) == 1:
        return [np.arange(len(room))]
    fullness = np.sum([cap.held.take(domain) for cap, domain in zip(caps, domains, strict=True)], axis=0)
    # A cell whose domains are shared with many others shuts out the most.
    rivals = np.sum([np.bincount(domain).take(domain) * (domain > 0) for domain in domains], axis=0)
    return [np.lexsort((-room, -rivals, -fullness)), np.lexsort((room, -fullness, -rivals))]


def _fill_cells(room: Counts, caps: list[Cap], domains: list[Counts], order: Counts) -> Counts:
    groups = [_Groups(domain, len(cap.held), order) for cap, domain in zip(caps, domains, strict=True)]
    placed = np.zeros_like(room)
    seen: dict[bytes, Counts] = {}
    for _ in range(MAX_ROUNDS):
        held = [cap.held + group.totals(placed) for cap, group in zip(caps, groups, strict=True)]
        allowances = [cap.allowance(each) for cap, each in zip(caps, held, strict=True)]
        offers = room - placed
        for group, allowance in zip(groups, allowances, strict=True):
            offers *= allowance.take(group.group_of) > 0
        if not offers.any():
            break

        # The same allowances as in an earlier round: all that was bound since can be bound again.
        state = b"".join(allowance.tobytes() for allowance in allowances)
        if (earlier := seen.pop(state, None)) is not None:
            lap = placed - earlier
            if laps := ((room - placed)[lap > 0] // lap[lap > 0]).min():
                placed = placed + lap * laps
                seen.clear()
                continue
        seen[state] = placed

        for group, allowance in zip(groups[:-1], allowances, strict=False):
            offers = group.ration(offers, allowance)
        # The coarsest rule is solved outright, rising level by level as far as the offers go.
        placed = placed + groups[-1].ration(offers, caps[-1].allowance(held[-1], groups[-1].totals(offers)))
    return placed


class _Groups:
    """Items sorted into groups, and within each group into the order in which they are served."""

    def __init__(self, group_of: Counts, size: int, order: Counts | None = None) -> None:
        self.group_of = group_of
        self._size = size
        order = np.arange(len(group_of)) if order is None else order
        self._order = order.take(np.argsort(group_of.take(order), kind="stable"))
        self._sorted = group_of.take(self._order)
        self._group_start = np.searchsorted(self._sorted, self._sorted)

    def totals(self, amounts: Counts) -> Counts:
        return np.bincount(self.group_of, amounts, self._size).astype(np.int64)

    def ration(self, wanted: Counts, allowance: Counts) -> Counts:
        """Serves each item in turn until its group's allowance is spent."""
        queue = wanted.take(self._order)
        ahead = np.cumsum(queue) - queue
        left = allowance.take(self._sorted) - (ahead - ahead.take(self._group_start))
        served = np.empty_like(wanted)
        served[self._order] = np.minimum(np.maximum(left, 0), queue)
        return served
