"""How many copies of a pod can be bound when the copies constrain one another.

Anti-affinity to itself allows one copy in each domain; topology spread allows each domain
`maxSkew` more than the emptiest. We bind copies in bulk, only ever as kube-scheduler could, until
none is allowed. So the count is exact whenever the order of binding does not matter. Where it
does, each step takes an unlucky order, so that the count errs low.

The problem shrinks by turns: like nodes merge into cells, and a cap on single cells becomes their room.
What is left is one cap, which is solved outright, or caps that cross.
"""

import numpy as np

from berth_estimator.cluster.labels import Counts, distinct, narrowed
from berth_estimator.counting.crossing import fill_unluckily
from berth_estimator.counting.laps import Budget, Laps
from berth_estimator.counting.wide import fill_widely
from berth_estimator.filters.cap import Cap, ration


def fill(room: Counts, caps: list[Cap], preference: np.ndarray | None = None) -> Counts:
    """The copies that each node ends with. Among like nodes, higher `preference` goes first."""
    if not caps or not room.any():
        return room
    nodes = np.flatnonzero(room > 0)
    if preference is not None:
        nodes = nodes.take(np.argsort(-preference.take(nodes)))
    placed = np.zeros_like(room)
    placed[nodes] = _fill(room.take(nodes), [cap.among(nodes) for cap in caps], Budget())
    return placed


def _fill(room: Counts, caps: list[Cap], budget: Budget) -> Counts:
    if not caps:
        return room
    if len(caps) == 1:
        (cap,) = caps
        return ration(room, cap.domain_of, cap.allowance(cap.held, cap.totals(room)))
    if singling := [cap for cap in caps if cap.has_one_each()]:
        finest = min(singling, key=lambda cap: cap.compared is not None)
        return _level_by_level(room, finest, [cap for cap in caps if cap is not finest], budget)
    examples, cell_of = distinct([cap.domain_of for cap in caps])
    if len(examples) == len(room):
        placed = fill_widely(room, caps, budget)
        return fill_unluckily(room, caps, budget) if placed is None else placed
    in_cells = np.bincount(cell_of, room).astype(np.int64)
    return ration(room, cell_of, _fill(in_cells, [cap.among(examples) for cap in caps], budget))


def _level_by_level(room: Counts, finest: Cap, others: list[Cap], budget: Budget) -> Counts:
    """Until its emptiest domain gains a copy, a cap on single cells is only a limit on their room."""
    caps, placed = [finest, *others], np.zeros_like(room)
    laps, now = Laps(room, caps), caps
    while True:
        held, level = now[0].held, finest.level(now[0].held)
        offers = np.minimum(room - placed, finest.allowance(held).take(finest.domain_of))
        if not len(cells := np.flatnonzero(offers > 0)):
            return placed
        if finest.compared is not None:  # serving the fullest first starves the one that sets the pace
            fullness = held.take(finest.domain_of.take(cells))
            cells = cells.take(np.argsort(narrowed(fullness.max() - fullness), kind="stable"))
        placed[cells] += _fill(offers.take(cells), [cap.among(cells) for cap in now[1:]], budget)
        if finest.level(finest.held + finest.totals(placed)) == level or not budget.spend_round(room, caps):
            return placed
        now = [cap.after(placed) for cap in caps]
        state = b"".join(cap.allowance(cap.held).tobytes() for cap in now if cap.compared is not None)
        if (further := laps.skip(state, placed.copy())) is not None:
            placed, now = further, [cap.after(further) for cap in caps]
