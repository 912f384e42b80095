"""Room owed to held pods that only other holds keep off a node.

Where a hold sits is a guess. When a bad guess leaves a large pod without a node, the scraps left
on other nodes are not free: the real pods may well pack better, and need them all.
"""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from berth_contract.shape import Shape
from berth_estimator.fitting.fit import Fit
from berth_estimator.fitting.labels import Counts
from berth_estimator.fitting.nodes import NodeTable, goes_into
from berth_estimator.fitting.occupants import Occupants

#: Bounds the work. Long before this many, there are no scraps left to take.
MAX_DEBTORS = 32


class Debts:
    def __init__(self, table: NodeTable, occupants: Occupants) -> None:
        self._table = table
        self._occupants = occupants
        self._taken: list[tuple[str, Counts, Counts]] = []

    def release(self) -> None:
        while self._taken:
            resource, rows, amounts = self._taken.pop()
            self._table.free[resource][rows] += amounts

    def collect(self, unseated: Iterable[tuple[Shape, int]]) -> None:
        """Takes what these pods need, as far as they would fit without holds, from wherever it is free."""
        table = self._table
        unheld = {name: column + table.held[name] for name, column in table.free.items()}
        roomiest = {name: int(column.max(initial=0, where=table.real)) for name, column in unheld.items()}
        hopeful = ((shape, pods) for shape, pods in unseated if goes_into(roomiest, shape) > 0)
        for shape, pods in islice(hopeful, MAX_DEBTORS):
            fit = Fit(shape, table, self._occupants, table.real)
            if fit.room.any():
                continue  # it is kept out by a rule, not by a lack of room
            room = np.min([unheld[name] // shape.requests[name] for name in fit.by_resource], axis=0)
            owed = min(pods, int(room.sum(where=fit.eligible & (room > 0))))
            for resource in fit.by_resource:
                rows = np.flatnonzero(fit.eligible & (table.free[resource] > 0))
                scraps = table.free[resource].take(rows)
                ahead = np.cumsum(scraps, dtype=float) - scraps
                amounts = np.clip(float(owed * shape.requests[resource]) - ahead, 0, scraps).astype(np.int64)
                table.free[resource][rows] -= amounts
                self._taken.append((resource, rows, amounts))
