"""Counts whole sets of components by first-fit, for real nodes and for resource models alike.

Where a set lands depends on every set before it, so this is a loop, and its step is made cheap: a node's
room is one integer, with a field for each resource and a guard bit above each field. One subtraction takes
every resource at once, and clears a guard if that resource is short.
"""

from collections.abc import Sequence
from typing import NamedTuple

#: After this many sets in a row on the same nodes, it pays to take more of them in bulk.
_STREAK = 16


class Component(NamedTuple):
    replicas: int
    #: The columns of a node's row that one replica draws on, and by how much.
    columns: Sequence[int]
    amounts: Sequence[int]
    #: The nodes that it may use, in order of preference.
    nodes: Sequence[int]


class _Cursor:
    """Room only shrinks, so each component stays on the first node that may still take it."""

    __slots__ = ("ahead", "lots", "node", "one", "replicas", "whole")

    def __init__(self, component: Component, shifts: list[int]) -> None:
        self.replicas, columns, amounts, nodes = component
        self.one = sum(amount << shifts[column] for column, amount in zip(columns, amounts, strict=True))
        self.whole = self.one * self.replicas
        #: Powers of two, largest first, with what so many replicas draw.
        self.lots = [(1 << bit, self.one << bit) for bit in reversed(range(self.replicas.bit_length()))]
        self.ahead = iter(nodes)
        self.node = next(self.ahead)


def count_sets(free: Sequence[Sequence[int]], components: Sequence[Component], most: int) -> int:
    """Packs sets into `free`, a row for each node, until one fails or there are `most`."""
    if not all(component.nodes for component in components):
        return 0
    rooms, shifts, guards = _as_integers(free, components)
    cursors = [_Cursor(component, shifts) for component in components]
    sets = moved_at = 0
    while sets < most:
        for cursor in cursors:
            if (left := rooms[cursor.node] - cursor.whole) & guards == guards:
                rooms[cursor.node] = left
            elif _spill(rooms, guards, cursor):
                moved_at = sets
            else:
                return sets
        sets += 1
        if sets > moved_at + _STREAK:
            moved_at = sets = sets + _repeat(rooms, guards, cursors, most - sets)
    return sets


def _as_integers(
    free: Sequence[Sequence[int]], components: Sequence[Component]
) -> tuple[list[int], list[int], int]:
    """Each node's room, where each column's field starts, and the guard bits."""
    largest = max(each.replicas * amount for each in components for amount in each.amounts)
    rooms, shifts, guards = [0] * len(free), [], 0
    for column in zip(*free, strict=True):
        shifts.append(shift := guards.bit_length())
        guard = 2 << max(largest, *column).bit_length()  # a bit to spare, for `_repeat` to overshoot
        guards |= guard << shift
        rooms = [
            room | (guard + amount if amount > 0 else guard) << shift
            for room, amount in zip(rooms, column, strict=True)
        ]
    return rooms, shifts, guards


def _spill(rooms: list[int], guards: int, cursor: _Cursor) -> bool:
    """Fills the cursor's node and moves on, until every replica has a node. False if nodes run out."""
    waiting, node = cursor.replicas, cursor.node
    while True:
        if ((room := rooms[node]) - cursor.one) & guards == guards:
            for replicas, drawn in cursor.lots:
                if replicas <= waiting and (left := room - drawn) & guards == guards:
                    room = left
                    waiting -= replicas
            rooms[node] = room
            if not waiting:
                cursor.node = node
                return True
        if (node := next(cursor.ahead, -1)) < 0:
            return False


def _repeat(rooms: list[int], guards: int, cursors: list[_Cursor], most: int) -> int:
    """Takes 1, 2, 4 and more sets from the cursors' nodes, for as long as they fit."""
    drawn = dict.fromkeys((cursor.node for cursor in cursors), 0)
    for cursor in cursors:
        drawn[cursor.node] += cursor.whole
    taken, lot = 0, 1
    while taken + lot <= most and all(
        (rooms[n] - each * lot) & guards == guards for n, each in drawn.items()
    ):
        for node, each in drawn.items():
            rooms[node] -= each * lot
        taken, lot = taken + lot, lot * 2
    return taken
