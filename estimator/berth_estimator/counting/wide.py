"""Caps that cross in so many domains that orders of binding cannot be played out a copy at a time."""

import numpy as np

from berth_estimator.cluster.labels import Counts, distinct
from berth_estimator.counting.laps import Budget, Laps
from berth_estimator.filters.cap import Cap, ration

#: A cap with more domains than this is wide.
WIDE = 24
#: The bound is near an unlucky order's count if each corner has room in this share of the wide cap's domains.
DENSE = 0.55


def fill_widely(room: Counts, caps: list[Cap], budget: Budget) -> Counts | None:
    """None where playing is quick, or there is no better way."""
    if len(room) <= WIDE:
        return None
    widest, *others = sorted(caps, key=_width, reverse=True)
    if _width(widest) <= WIDE:
        return None
    if (sure := _in_any_order(room, widest, others)) is not None:
        budget.steps = 0  # no order need pass through this state, so there is no going on from it
        return sure
    return _in_rounds(room, caps, budget) if _width(others[-1]) > WIDE else None


def _width(cap: Cap) -> int:
    return int(np.count_nonzero(np.bincount(cap.domain_of)))


def _in_any_order(room: Counts, widest: Cap, others: list[Cap]) -> Counts | None:
    """No order binds fewer, since a spread's emptiest domain is always allowed.

    So binding cannot stop until some corner, one domain of each other spread, has had all that the widest cap
    alone would let it take.
    """
    width, corners = _width(widest), 1
    for cap in others:
        if cap.compared is None or not cap.skew:
            return None
        corners *= len(cap.compared)
    if len(room) < DENSE * width * corners:
        return None
    _, corner_of = distinct([cap.domain_of for cap in others])
    size = len(widest.held)
    offered = np.bincount(corner_of * size + widest.domain_of, room, corners * size).astype(np.int64)
    gains = [np.minimum(each, widest.allowance(widest.held, each)) for each in offered.reshape(corners, size)]
    if min(map(np.count_nonzero, gains)) < DENSE * width:
        return None
    cells, placed = _shuffled(len(room)), np.empty_like(room)
    placed[cells] = ration(room.take(cells), widest.domain_of.take(cells), min(gains, key=np.sum))
    return placed


def _in_rounds(room: Counts, caps: list[Cap], budget: Budget) -> Counts:
    """Each round binds what every cap allows as it stands. Where wide caps cross, any order soon stops."""
    cells = _shuffled(len(room))
    room, caps = room.take(cells), [cap.among(cells) for cap in caps]
    placed, laps = np.zeros_like(room), Laps(room, caps)
    while budget.spend_round(room, caps):
        allowances = [cap.allowance(cap.held + cap.totals(placed)) for cap in caps]
        further = laps.skip(b"".join(each.tobytes() for each in allowances), placed)
        if further is None:
            further = placed + _level(room - placed, caps, allowances, budget)
        if np.array_equal(further, placed):
            break
        placed = further
    in_place = np.empty_like(placed)
    in_place[cells] = placed
    return in_place


def _level(room: Counts, caps: list[Cap], allowances: list[Counts], budget: Budget) -> Counts:
    """Spends the allowances until no cell has some of each."""
    placed, cells = np.zeros_like(room), np.flatnonzero(room)
    while True:
        for cap, allowance in zip(caps, allowances, strict=True):
            cells = cells[allowance.take(cap.domain_of.take(cells)) > 0]
        if not len(cells) or not budget.spend_round(cells, caps):
            return placed
        served, copies = cells, room.take(cells) - placed.take(cells)
        for cap, allowance in zip(caps, allowances, strict=True):
            copies = ration(copies, cap.domain_of.take(served), allowance)
            served, copies = served[copies > 0], copies[copies > 0]
        placed[served] += copies
        for cap, allowance in zip(caps, allowances, strict=True):
            np.subtract.at(allowance, cap.domain_of.take(served), copies)
        cells = cells[placed.take(cells) < room.take(cells)]


def _shuffled(size: int) -> Counts:
    """Always the same. In the order of their domains, cells would all compete for the first."""
    return np.random.default_rng(0).permutation(size)
