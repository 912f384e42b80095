"""How many copies of a pod can be bound when the copies constrain one another.

Anti-affinity to itself allows one copy in each domain; topology spread allows each domain
`maxSkew` more than the emptiest. We bind copies in bulk, only ever as kube-scheduler could, until
none is allowed. So the count is exact whenever the order of binding does not matter. Where it
does, each step takes an unlucky order, so that the count errs low.
"""

import numpy as np

from berth_estimator.cluster.labels import Counts
from berth_estimator.filters.cap import Cap, has_one_each, times

#: Work is bounded: past this many rounds, what has been bound so far is the answer.
MAX_ROUNDS = 256
#: Where domains cross, the first rounds go in small steps, since that is when an order can be unlucky.
CAREFUL_ROUNDS = 8


def fill(room: Counts, caps: list[Cap], preference: np.ndarray | None = None) -> Counts:
    """The copies that each node ends with. Among like nodes, higher `preference` goes first."""
    if not caps or not room.any():
        return room
    for cap in caps:
        if (capped := cap.on_each_node(room)) is not None:
            return fill(capped, [other for other in caps if other is not cap], preference)
    nodes = np.flatnonzero(room)
    if preference is not None:
        nodes = nodes[np.argsort(-preference.take(nodes))]
    caps = sorted(caps, key=lambda cap: (cap.compared is not None, -len(cap.held)))

    wanted, domains = room.take(nodes), [cap.domain_of.take(nodes) for cap in caps]
    placed = np.zeros_like(room)
    if any(map(has_one_each, domains)):
        placed[nodes] = _fill_unluckily(wanted, caps, domains)
        return placed

    # Nodes that share all their domains are interchangeable, and become one cell.
    cell_of = np.zeros(len(nodes), np.int64)
    for cap, domain in zip(caps, domains, strict=True):
        _, members, cell_of = np.unique(
            cell_of * len(cap.held) + domain, return_index=True, return_inverse=True
        )
    cells = _Groups(cell_of, len(members))
    filled = _fill_unluckily(cells.totals(wanted), caps, [domain.take(members) for domain in domains])
    placed[nodes] = cells.ration(wanted, filled)
    return placed


def _fill_unluckily(room: Counts, caps: list[Cap], domains: list[Counts]) -> Counts:
    """Serving the fullest cells first starves the domain that sets the pace."""
    shared = [domain for domain in domains if not has_one_each(domain)]
    if len(caps) == 1 or (len(shared) < 2 and all(cap.compared is None for cap in caps[:-1])):
        return _fill_cells(room, caps, domains, np.arange(len(room)))  # every order ends alike
    fullness = np.sum([cap.held.take(domain) for cap, domain in zip(caps, domains, strict=True)], axis=0)
    # A cell whose domains are shared with many others shuts out the most.
    rivals = np.sum([np.bincount(domain).take(domain) * (domain > 0) for domain in domains], axis=0)
    orders = _descending(fullness, rivals, room), _descending(rivals, fullness, -room)
    return min((_fill_cells(room, caps, domains, order) for order in orders), key=np.sum)


def _fill_cells(room: Counts, caps: list[Cap], domains: list[Counts], order: Counts) -> Counts:
    groups = [_Groups(domain, len(cap.held), order) for cap, domain in zip(caps, domains, strict=True)]

    def bind(offers: Counts) -> Counts:
        for group, allowance in zip(groups[:-1], allowances, strict=False):
            offers = group.ration(offers, allowance)
        # The coarsest rule is solved outright, rising level by level as far as the offers go.
        return groups[-1].ration(offers, caps[-1].allowance(held[-1], groups[-1].totals(offers)))

    placed = np.zeros_like(room)
    in_play = [np.flatnonzero(group.totals(room)) for group in groups]
    seen: dict[bytes, Counts] = {}
    for number in range(MAX_ROUNDS):
        held = [cap.held + group.totals(placed) for cap, group in zip(caps, groups, strict=True)]
        allowances = [cap.allowance(each) for cap, each in zip(caps, held, strict=True)]
        offers = room - placed
        for group, allowance in zip(groups[:-1], allowances, strict=False):
            offers *= allowance.take(group.group_of) > 0
        allowed_now = offers * (allowances[-1].take(domains[-1]) > 0)
        if not allowed_now.any():
            break

        # The same allowances as in an earlier round: all that was bound since may be bound again.
        state = b"".join(each.take(rows).tobytes() for each, rows in zip(allowances, in_play, strict=True))
        if (earlier := seen.pop(state, None)) is not None:
            lap = placed - earlier
            gains = [group.totals(lap) for group in groups]
            if laps := min(times(room - placed, lap), *map(Cap.repeats, caps, held, gains)):
                placed = placed + lap * laps
                seen.clear()
                continue
        seen[state] = placed

        # Domains that are ahead must offer too, or the level rises by only one skew a round.
        in_bulk = number >= CAREFUL_ROUNDS or all(group.has_one_each for group in groups[:-1])
        bound = bind(offers if in_bulk else allowed_now)
        placed = placed + (bound if bound.any() else bind(allowed_now))
    return placed


def _descending(*keys: Counts) -> Counts:
    return np.lexsort([_narrowed(key.max() - key) for key in reversed(keys)])


def _narrowed(values: Counts) -> np.ndarray:
    """numpy sorts 16-bit numbers in linear time."""
    return values.astype(np.uint16) if values.max() < 2**16 else values


class _Groups:
    """Items sorted into groups, and within each group into the order in which they are served."""

    def __init__(self, group_of: Counts, size: int, order: Counts | None = None) -> None:
        self.group_of = group_of
        self._size = size
        sizes = np.bincount(group_of)
        self.has_one_each = bool(sizes.max() == 1)
        if not self.has_one_each:
            order = np.arange(len(group_of)) if order is None else order
            self._order = order.take(np.argsort(_narrowed(group_of.take(order)), kind="stable"))
            self._sorted = group_of.take(self._order)
            self._group_start = (np.cumsum(sizes) - sizes).take(self._sorted)

    def totals(self, amounts: Counts) -> Counts:
        return np.bincount(self.group_of, amounts, self._size).astype(np.int64)

    def ration(self, wanted: Counts, allowance: Counts) -> Counts:
        """Serves each item in turn until its group's allowance is spent."""
        if self.has_one_each:
            return np.minimum(wanted, allowance.take(self.group_of))
        queue = wanted.take(self._order)
        ahead = np.cumsum(queue) - queue
        left = allowance.take(self._sorted) - (ahead - ahead.take(self._group_start))
        served = np.empty_like(wanted)
        served[self._order] = np.minimum(np.maximum(left, 0), queue)
        return served
