"""Pods that are not bound yet, assumed onto the nodes where kube-scheduler would put them.

They lie on top of the cluster's tables and never change them, so there can be several such layers at once.
"""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from berth_contract.shape import Shape
from berth_estimator.cluster.labels import Counts, Mask, widened
from berth_estimator.cluster.nodes import goes_into
from berth_estimator.cluster.pod_index import PodIndex
from berth_estimator.cluster.pods import traits_of
from berth_estimator.cluster.tables import Tables
from berth_estimator.counting.fit import Fit
from berth_estimator.counting.scoring import likeliest_nodes
from berth_estimator.counting.scraps import scraps_for
from berth_estimator.filters.holds import Hold, Holds
from berth_estimator.filters.view import Spares, View
from berth_kube.quantity import Resources

#: More pods than any cluster may have. Bounds the work for nodes that claim endless room.
MAX_ASSUMED = 200_000
#: The most that one `settle` spends in vain on pods that had no node, in looks at their requests.
RETRY_BUDGET = 6400
COST_OF_A_COUNT = 50

#: Asked between the steps of long work: whether to leave the rest for the next call.
Pause = Callable[[], bool]


def never() -> bool:
    return False


@dataclass(eq=False, slots=True)
class _Group:
    """Like pods."""

    shape: Shape
    wanted: int
    #: How many of those have a real node, and how many have none at all.
    on_real: int = 0
    missing: int = 0
    #: Each lot is some distinct rows, the copies on each, what a copy draws, and their seats in the index.
    lots: list[tuple[Counts, Counts, Resources, list[int]]] = field(default_factory=list)
    holds: list[Hold] = field(default_factory=list)


class AssumedPods:
    """Changes are noted as they come, and carried out by `settle`, so an idle layer costs little."""

    def __init__(self, tables: Tables, on_fault: Callable[[Exception], None]) -> None:
        #: The real nodes together with the elastic ones, if there are any. Pods overflow onto those.
        self.with_elastic: Mask | None = None
        self._tables = tables
        self._table = tables.nodes
        self._on_fault = on_fault
        self._index = PodIndex(tables.namespaces)
        self._taken: dict[str, Counts] = {}
        self._takers: dict[str, int] = {}
        self._held: Holds[_Group] = Holds()
        self._outbid: dict[_Group, None] = {}
        self._left: dict[str, Counts] = {}
        self._spare: Spares = {}
        self._left_at = self._rows = 0
        self._groups: dict[Hashable, _Group] = {}
        self._on_row: dict[int, set[_Group]] = {}
        # Dictionaries as ordered sets: first come, first seated.
        self._unseated: dict[_Group, None] = {}
        self._short_of_real_room: dict[_Group, None] = {}
        self._to_retry: deque[_Group] = deque()
        self._drawn_on: set[int] = set()
        self._replaced: set[int] = set()
        self._room_grew = False
        self._scraps: list[tuple[str, Counts, Counts]] = []
        self._scraps_are_stale = False

    def view(self, nodes: Mask, kept_back: Mapping[str, Counts | int] = {}) -> View:
        if self._left_at != self._table.version:
            self._left, self._left_at = {}, self._table.version
            self._spare.clear()
        return View(
            self._tables, nodes, self._taken, self._left, self._spare, self._index, self._held, kept_back
        )

    def widest_view(self) -> View:
        return self.view(self._table.real if self.with_elastic is None else self.with_elastic)

    def put(self, key: Hashable, shape: Shape, wanted: int) -> None:
        self.drop(key)
        if wanted > 0:
            self._groups[key] = group = _Group(shape, min(wanted, MAX_ASSUMED))
            self._unseated[group] = None

    def drop(self, key: Hashable) -> None:
        if group := self._groups.pop(key, None):
            self._room_grew |= bool(group.lots)
            self._scraps_are_stale = True
            self._lift(group)
            self._unseated.pop(group, None)
            self._outbid.pop(group, None)

    def waiting(self) -> list[tuple[Shape, int]]:
        """The pods that have no node to be assumed onto."""
        return [(group.shape, group.missing) for group in self._short_of_real_room if group.missing]

    def has_real_node(self, key: Hashable) -> bool:
        group = self._groups.get(key)
        return bool(group and group.lots and group.on_real)

    def room_grew(self) -> None:
        self._room_grew = True

    def pod_bound(self, row: int) -> None:
        self._scraps_are_stale = True
        if row in self._on_row:
            self._drawn_on.add(row)

    def spent(self, stock: str, index: int | None) -> None:
        self._outbid.update(dict.fromkeys(self._held.holders(stock, index)))

    def node_removed(self, row: int) -> None:
        self._scraps_are_stale = True
        if row in self._on_row:
            self._replaced.add(row)

    def set_elastic(self, with_elastic: Mask | None) -> None:
        if with_elastic is not None or self.with_elastic is not None:
            self.with_elastic = with_elastic
            self._room_grew = True

    def settle(self, pause: Pause = never) -> bool:
        """Whether it has finished. Until it has, the view shows room that is taken."""
        if self._rows != len(self._table.real):
            self._rows = len(self._table.real)
            self._taken = {name: widened(column, self._rows) for name, column in self._taken.items()}
        while self._outbid:
            group, _ = self._outbid.popitem()
            self._lift(group)
            self._unseated[group] = None
        if not (self._unseated or self._room_grew or self._to_retry or self._scraps_are_stale):
            return True
        self._release_scraps()
        self._scraps_are_stale = True
        self._replaced |= self._overdrawn()
        while self._replaced:
            for group in list(self._on_row.get(self._replaced.pop(), ())):
                self._lift(group)
                self._unseated[group] = None
            if pause():
                return False
        if not self._retry(pause):
            return False
        for group in list(self._unseated):
            del self._unseated[group]
            self._seat(group)
            if self._unseated and pause():
                return False
        self._set_scraps_aside()
        return True

    @contextmanager
    def supposing(self, without: Mapping[Hashable, int], also: Iterable[tuple[Shape, int]]) -> Iterator[None]:
        """Lifts so many pods of some groups and adds others, and then puts everything back as it was."""
        lifted = {
            group: group.wanted - pods for key, pods in without.items() if (group := self._groups.get(key))
        }
        were = [(list(group.lots), group.holds, group in self._short_of_real_room) for group in lifted]
        added = [*((group.shape, rest) for group, rest in lifted.items()), *also]
        extra = [_Group(shape, min(wanted, MAX_ASSUMED)) for shape, wanted in added if wanted > 0]
        try:
            for group in lifted:
                self._lift(group)
            if lifted:
                self._set_scraps_aside()
            for group in extra:
                self._seat(group)
            yield
        finally:
            for group in extra:
                self._lift(group)
            for group, (lots, holds, short) in zip(lifted, were, strict=True):
                self._hold(group, holds)
                for rows, copies, draws, _ in lots:
                    self._occupy(group, rows, copies, draws)
                if short:
                    self._short_of_real_room[group] = None
            self._scraps_are_stale = bool(lifted)

    def _retry(self, pause: Pause) -> bool:
        """Offers new room to the groups that are short of it. The next `settle` goes on where this stops."""
        if self._room_grew and not self._to_retry:
            self._room_grew = False
            self._to_retry.extend(self._short_of_real_room)
        budget, roomiest = RETRY_BUDGET, None
        while self._to_retry and budget > 0:
            group = self._to_retry.popleft()
            roomiest = roomiest or self.widest_view().roomiest()
            if group not in self._short_of_real_room or goes_into(roomiest, group.shape.requests) < 1:
                budget -= 1
                continue
            before = group.on_real, -group.missing
            self._lift(group)
            self._seat(group)
            if (group.on_real, -group.missing) <= before:
                budget -= COST_OF_A_COUNT
                roomiest = None  # those before it may have used the room up
            elif pause():
                return False
        return True

    def _overdrawn(self) -> set[int]:
        """The rows where a real pod has taken room that was assumed, which must now be found elsewhere."""
        if not self._drawn_on:
            return set()
        rows, self._drawn_on = np.array(list(self._drawn_on)), set()
        overdrawn = np.zeros(len(rows), np.bool_)
        for name in self._taken.keys() & self._table.free.keys():
            overdrawn |= self._table.free[name].take(rows) < self._taken[name].take(rows)
        return set(rows[overdrawn].tolist())

    def _set_scraps_aside(self) -> None:
        self._release_scraps()
        self._scraps_are_stale = False
        if self._on_row and self._short_of_real_room:
            short = islice(self._short_of_real_room, RETRY_BUDGET)
            unseated = ((group.shape, group.missing) for group in short if group.missing)
            for scrap in scraps_for(unseated, self.view(self._table.real)):
                self._take(*scrap)
                self._scraps.append(scrap)

    def _release_scraps(self) -> None:
        while self._scraps:
            self._give_back(*self._scraps.pop())

    def _seat(self, group: _Group) -> None:
        try:
            group.on_real = self._seat_on(group, self._table.real, group.wanted)
            group.missing = group.wanted - group.on_real
            if group.missing:
                self._short_of_real_room[group] = None
                if self.with_elastic is not None:
                    group.missing -= self._seat_on(group, self.with_elastic, group.missing)
        except Exception as error:  # pods that cannot be counted hold nothing, and stop no other count
            self._lift(group)
            self._on_fault(error)

    def _seat_on(self, group: _Group, nodes: Mask, wanted: int) -> int:
        fit = Fit(group.shape, self.view(nodes))
        rows, copies = likeliest_nodes(fit, wanted)
        if len(rows):
            self._hold(group, [hold for take in fit.found.takers for hold in take(rows, copies)])
            self._occupy(group, rows, copies, fit.found.draws)
        return sum(copies.tolist())

    def _occupy(self, group: _Group, rows: Counts, copies: Counts, draws: Resources) -> None:
        seats = self._index.seat_all(traits_of(group.shape), rows.repeat(copies))
        group.lots.append((rows, copies, draws, seats))
        for name, amount in draws.items():
            self._take(name, rows, amount * copies)
        for row in rows.tolist():
            self._on_row.setdefault(row, set()).add(group)

    def _hold(self, group: _Group, holds: list[Hold]) -> None:
        group.holds += holds
        self._held.add(group, holds)

    def _lift(self, group: _Group) -> None:
        if group.holds:
            self._held.add(group, group.holds, -1)
            group.holds = []
        self._short_of_real_room.pop(group, None)
        for rows, copies, draws, seats in group.lots:
            for name, amount in draws.items():
                self._give_back(name, rows, amount * copies)
            self._index.vacate(traits_of(group.shape), seats)
            for row in rows.tolist():
                if others := self._on_row.get(row):
                    others.discard(group)
                    if not others:
                        del self._on_row[row]
        group.lots.clear()

    def _take(self, name: str, rows: Counts, amounts: Counts) -> None:
        if name not in self._taken:
            self._taken[name], self._takers[name] = np.zeros(self._rows, np.int64), 0
        self._taken[name][rows] += amounts
        self._takers[name] += 1
        self._spare.pop(name, None)
        if name in self._left:
            self._left[name][rows] -= amounts

    def _give_back(self, name: str, rows: Counts, amounts: Counts) -> None:
        self._taken[name][rows] -= amounts
        self._takers[name] -= 1
        self._spare.pop(name, None)
        if not self._takers[name]:
            del self._taken[name], self._takers[name]
            self._left.pop(name, None)
        elif name in self._left:
            self._left[name][rows] += amounts
