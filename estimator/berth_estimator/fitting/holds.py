"""Room held for pods that are not bound yet, on the nodes where kube-scheduler would put them."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from berth_contract.shape import Shape
from berth_estimator.fitting.debts import Debts
from berth_estimator.fitting.fit import Fit
from berth_estimator.fitting.labels import Counts, Mask
from berth_estimator.fitting.nodes import NodeTable, goes_into
from berth_estimator.fitting.occupants import Occupants
from berth_estimator.fitting.records import profile_of

#: More pods than any cluster may have. Bounds the work for nodes that claim endless room.
MAX_HELD = 200_000


@dataclass(eq=False, slots=True)
class _Hold:
    shape: Shape
    wanted: int
    #: How many of those have no node.
    missing: int = 0
    #: Each lot is some distinct rows, the copies on each, and their seats.
    lots: list[tuple[Counts, Counts, list[int]]] = field(default_factory=list)


class Holds:
    """Changes are noted as they come, and carried out by `settle`, before the next count."""

    def __init__(self, table: NodeTable, occupants: Occupants) -> None:
        self._table = table
        self._occupants = occupants
        self._holds: dict[Hashable, _Hold] = {}
        self._on_row: dict[int, set[_Hold]] = {}
        # Dictionaries as ordered sets: first come, first seated.
        self._unseated: dict[_Hold, None] = {}
        self._short_of_real_room: dict[_Hold, None] = {}
        self._drawn_on: set[int] = set()
        self._room_grew = False
        self._debts = Debts(table, occupants)
        self._debts_are_stale = False

    def put(self, key: Hashable, shape: Shape, wanted: int) -> None:
        self.drop(key)
        if wanted > 0:
            self._holds[key] = hold = _Hold(shape, min(wanted, MAX_HELD))
            self._unseated[hold] = None

    def drop(self, key: Hashable) -> None:
        if hold := self._holds.pop(key, None):
            self._room_grew |= bool(hold.lots)
            self._debts_are_stale = True
            self._lift(hold)
            self._unseated.pop(hold, None)

    def room_grew(self) -> None:
        self._room_grew = True

    def pod_bound(self, row: int) -> None:
        self._debts_are_stale = True
        if row in self._on_row:
            self._drawn_on.add(row)

    def clear_row(self, row: int) -> None:
        self._debts.release()
        self._debts_are_stale = True
        for hold in list(self._on_row.get(row, ())):
            self._lift(hold)
            self._unseated[hold] = None

    def settle(self) -> None:
        if not (self._unseated or self._room_grew or self._debts_are_stale):
            return
        self._debts.release()
        if self._drawn_on:
            # A real pod has taken room that was held, so the hold must find it elsewhere.
            rows, self._drawn_on = np.array(list(self._drawn_on)), set()
            overdrawn = np.any([column.take(rows) < 0 for column in self._table.free.values()], axis=0)
            for row in rows[overdrawn].tolist():
                self.clear_row(row)
        waiting = list(self._unseated)
        if self._room_grew and self._short_of_real_room:
            roomiest = self._table.roomiest(self._table.real | self._table.elastic)
            waiting[:0] = [hold for hold in self._short_of_real_room if goes_into(roomiest, hold.shape) > 0]
        self._unseated.clear()
        self._room_grew = False
        for hold in waiting:
            self._lift(hold)
            self._seat(hold)
        self._collect_debts()

    @contextmanager
    def supposing(self, without: list[Hashable], also: list[tuple[Shape, int]]) -> Iterator[None]:
        """Lifts some holds and adds others, and afterwards puts everything back as it was."""
        lifted = [hold for key in without if (hold := self._holds.get(key))]
        were = [(list(hold.lots), hold in self._short_of_real_room) for hold in lifted]
        extra = [_Hold(shape, min(wanted, MAX_HELD)) for shape, wanted in also]
        try:
            for hold in lifted:
                self._lift(hold)
            if lifted:
                self._collect_debts()
            for hold in extra:
                self._seat(hold)
            yield
        finally:
            for hold in extra:
                self._lift(hold)
            for hold, (lots, short) in zip(lifted, were, strict=True):
                for rows, copies, _ in lots:
                    self._occupy(hold, rows, copies)
                if short:
                    self._short_of_real_room[hold] = None
            self._debts_are_stale = bool(lifted)

    def _collect_debts(self) -> None:
        self._debts.release()
        self._debts_are_stale = False
        if self._on_row and self._short_of_real_room:
            self._debts.collect(
                (hold.shape, hold.missing) for hold in self._short_of_real_room if hold.missing
            )

    def _seat(self, hold: _Hold) -> None:
        hold.missing = hold.wanted - self._seat_on(hold, self._table.real, hold.wanted)
        if hold.missing:
            self._short_of_real_room[hold] = None
            if self._table.elastic.any():
                hold.missing -= self._seat_on(hold, self._table.real | self._table.elastic, hold.missing)

    def _seat_on(self, hold: _Hold, nodes: Mask, wanted: int) -> int:
        fit = Fit(hold.shape, self._table, self._occupants, nodes)
        if not fit.count:
            return 0
        emptiness = self._table.emptiness()
        room = fit.placed(emptiness)
        rows = np.flatnonzero(room > 0)
        if len(rows) > wanted:
            rows = rows.take(np.argpartition(emptiness.take(rows), -wanted)[-wanted:])
        copies = np.minimum(room.take(rows), wanted)
        if copies.sum() > wanted:
            # Every place for a copy, scored by how empty its node would be after it. The best are taken.
            node = np.repeat(np.arange(len(rows)), copies)
            nth = np.arange(1, len(node) + 1) - (np.cumsum(copies) - copies).take(node)
            after = emptiness.take(rows).take(node) - nth * self._table.share(rows, hold.shape.requests).take(
                node
            )
            copies = np.bincount(node.take(np.argpartition(after, -wanted)[-wanted:]), minlength=len(rows))
            rows, copies = rows[copies > 0], copies[copies > 0]
        self._occupy(hold, rows, copies)
        return min(fit.count, wanted)

    def _occupy(self, hold: _Hold, rows: Counts, copies: Counts) -> None:
        self._table.hold(rows, hold.shape.requests, copies)
        hold.lots.append(
            (rows, copies, self._occupants.seat_all(profile_of(hold.shape), np.repeat(rows, copies)))
        )
        for row in rows.tolist():
            self._on_row.setdefault(row, set()).add(hold)

    def _lift(self, hold: _Hold) -> None:
        self._short_of_real_room.pop(hold, None)
        for rows, copies, seats in hold.lots:
            self._table.hold(rows, hold.shape.requests, -copies)
            self._occupants.vacate(profile_of(hold.shape), seats)
            for row in rows.tolist():
                if others := self._on_row.get(row):
                    others.discard(hold)
                    if not others:
                        del self._on_row[row]
        hold.lots.clear()
