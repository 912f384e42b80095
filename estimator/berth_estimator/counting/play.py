"""Plays out one order of binding, a cell at a time."""

import numpy as np

from berth_estimator.cluster.labels import Counts, Mask
from berth_estimator.counting.laps import Budget, Laps
from berth_estimator.filters.cap import PLENTY, Cap

#: So many of the last copies that a domain allows are bound singly, since each may open an unluckier cell.
ONE_BY_ONE = 4


class _Gate:
    """A cap as binding goes on. A set of cells is the bits of an integer, which is quick at any size."""

    def __init__(self, cap: Cap) -> None:
        self.domain_of: list[int] = cap.domain_of.tolist()
        self._cap = cap
        self._compared = set(() if cap.compared is None else cap.compared.tolist())
        self._cells: dict[int, int] = {}
        for cell, domain in enumerate(self.domain_of):
            self._cells[domain] = self._cells.get(domain, 0) | 1 << cell
        self.start(cap.held)

    def start(self, held: Counts) -> None:
        #: What each domain may still take. Negative for one that is further ahead than the skew.
        self.allowed = {0: PLENTY}
        allowed = (self._cap.level(held) + self._cap.skew - held).tolist()
        self.allowed.update((each, allowed[each]) for each in self._compared.union(self._cells) if each)
        self._rise()

    def take(self, cell: int, copies: int) -> bool:
        """Whether the level has risen."""
        domain = self.domain_of[cell]
        self.allowed[domain] -= copies
        if self.allowed[domain] <= 0:
            self.open &= ~self._cells[domain]
        self._emptiest.discard(domain)
        if self._emptiest or not self._compared:
            return False
        self._rise()
        return True

    def state(self) -> tuple[int, ...]:
        if not self._compared:
            return (self.open,)
        return tuple([max(0, self.allowed[domain]) for domain in self._cells])

    def _rise(self) -> None:
        skew, allowed = self._cap.skew, self.allowed
        if self._compared:
            rise = skew - max([allowed[domain] for domain in self._compared])
            self.allowed = allowed = {domain: each + rise for domain, each in allowed.items()}
        self._emptiest = {domain for domain in self._compared if allowed[domain] == skew}
        #: The cells whose domains may take a copy.
        self.open = sum([cells for domain, cells in self._cells.items() if allowed[domain] > 0])


def play(room: Counts, caps: list[Cap], enough: int, budget: Budget) -> Counts:
    """Always serves the first cell that is allowed, until none is or `enough` are bound."""
    gates, laps = [_Gate(cap) for cap in caps], Laps(room, caps)
    most, placed, total = room.tolist(), [0] * len(room), 0
    with_room = _as_bits(room > 0)
    while total < enough and budget.steps > 0:
        allowed = with_room
        for gate in gates:
            allowed &= gate.open
        if not allowed:
            break
        budget.steps -= len(gates)
        cell = (allowed & -allowed).bit_length() - 1
        allowance = min([gate.allowed[gate.domain_of[cell]] for gate in gates])
        copies = min(most[cell] - placed[cell], max(1, allowance - ONE_BY_ONE))
        placed[cell] += copies
        total += copies
        if placed[cell] == most[cell]:
            with_room ^= 1 << cell
        risen = [gate.take(cell, copies) for gate in gates]
        if not risen[0]:
            continue
        budget.steps -= len(room) // 200 + len(gates[0].allowed) // 5
        further = laps.skip((with_room, *[gate.state() for gate in gates]), placed.copy())
        if further is not None:
            budget.spend_round(room, caps)
            placed, total = further.tolist(), int(further.sum())
            with_room = _as_bits(further < room)
            for gate, cap in zip(gates, caps, strict=True):
                gate.start(cap.held + cap.totals(further))
    return np.array(placed)


def _as_bits(cells: Mask) -> int:
    return int.from_bytes(np.packbits(cells, bitorder="little").tobytes(), "little")
