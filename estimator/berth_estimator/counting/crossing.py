"""Binds copies under caps whose domains cross, such as zones and capacity types.

Binding stops for good once the only domains that may take a copy have no room in common. An unlucky order
gets there early. Finding the unluckiest is a search of every order, so a few likely ones are played out, and
the one that binds fewest is the answer.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from heapq import nsmallest
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from berth_estimator.cluster.labels import Counts, distinct
from berth_estimator.counting.laps import Budget
from berth_estimator.counting.play import play
from berth_estimator.filters.cap import Cap

#: How many corners are looked at for one with no room. How many of those are starved, and of the others.
MAX_CORNERS, MAX_EMPTY, MAX_POOR = 256, 12, 6
#: An order is passed over if it cannot have its way within this share of the fewest copies so far.
WORTH_PLAYING = 0.99
#: Once this many steps are spent, no further order is begun.
SEARCH_STEPS = 1200

#: One domain of each spread.
_Corner = tuple[int, ...]


class _Order(NamedTuple):
    cells: Counts
    #: The room in each cell that is not used until nothing else is allowed.
    saved: Counts | None = None


def fill_unluckily(room: Counts, caps: list[Cap], budget: Budget) -> Counts:
    caps = sorted(caps, key=lambda cap: (cap.compared is None, -len(cap.held)))
    fewest, to_beat, enough = None, int(room.sum()) + 1, max(0, budget.steps - SEARCH_STEPS)

    def may_be_fewer(at_least: int) -> bool:
        return fewest is None or at_least < to_beat * WORTH_PLAYING

    for cells, saved in _unlucky_orders(room, caps, may_be_fewer):
        placed = np.zeros_like(room)
        for offered in (room,) if saved is None else (room - saved, room):
            in_order = [cap.after(placed).among(cells) for cap in caps]
            placed[cells] += play((offered - placed).take(cells), in_order, to_beat - placed.sum(), budget)
        if budget.steps <= 0:
            return placed if fewest is None else fewest
        if placed.sum() < to_beat:
            fewest, to_beat = placed, int(placed.sum())
        if not budget.spend_setting_up(room, caps) or budget.steps < enough:
            break
    return room if fewest is None else fewest


def _unlucky_orders(room: Counts, caps: list[Cap], may_be_fewer: Callable[[int], bool]) -> Iterator[_Order]:
    """`may_be_fewer` is asked about the copies that are bound before an order has its way."""
    fullness = np.sum([cap.held.take(cap.domain_of) for cap in caps], axis=0)
    spreads = [cap for cap in caps if cap.compared is not None]
    domains = np.array([cap.domain_of for cap in spreads])
    for corner, copies in _poorest_corners(room, spreads) if len(spreads) > 1 else ():
        at_least = max(cap.to_reach(domain, copies) for cap, domain in zip(spreads, corner, strict=True))
        if not may_be_fewer(at_least):
            continue
        # Use the corner up, and then keep its domains waiting until they alone may take a copy.
        shared = np.equal(domains.T, corner).sum(axis=1)
        outside = shared < len(spreads)
        yield _Order(cells := np.lexsort((-room, -fullness, shared, outside)))
        if copies and may_be_fewer(at_least):  # the cells that must outlast it may have run out with it
            yield _Order(cells, (room + 3) // 4 * outside)
    # A cell whose domains are shared with many others shuts out the most.
    rivals = np.sum([np.bincount(c.domain_of).take(c.domain_of) * (c.domain_of > 0) for c in caps], axis=0)
    yield _Order(np.lexsort((room, -fullness, -rivals)))
    yield _Order(np.lexsort((-room, -rivals, -fullness)))


def _poorest_corners(room: Counts, spreads: list[Cap]) -> Iterator[tuple[_Corner, int]]:
    """Those with the least room, and that room."""
    examples, corner_of = distinct([cap.domain_of for cap in spreads])
    domains = [cap.domain_of.take(examples) for cap in spreads]
    room_in, totals = np.bincount(corner_of, room).astype(np.int64), [cap.totals(room) for cap in spreads]
    around = np.sum([each.take(its) for each, its in zip(totals, domains, strict=True)], axis=0)
    first, *others = [
        (tuple([its.item(corner) for its in domains]), room_in.item(corner))
        for corner in np.lexsort((around, room_in))[:MAX_POOR]
    ]
    yield first  # starving an empty one may fail, and is given up sooner if there is a count to beat

    # A domain that is in few of these corners is in many empty ones.
    columns = [its.tolist() for its in domains]
    of_each, met = max(2, round(MAX_CORNERS ** (1 / len(spreads)))), set(zip(*columns, strict=True))
    sparsest = [[domain for domain, _ in Counter(each).most_common()[::-1][:of_each]] for each in columns]
    empty = (corner for corner in islice(product(*sparsest), MAX_CORNERS) if corner not in met)
    for corner in nsmallest(MAX_EMPTY, empty, lambda corner: sum(map(np.ndarray.item, totals, corner))):
        yield corner, 0
    yield from others
