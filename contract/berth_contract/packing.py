"""Counts whole sets of components by first-fit, for real nodes and for resource models alike."""

from collections.abc import Sequence
from operator import floordiv
from typing import NamedTuple


class Component(NamedTuple):
    replicas: int
    #: The columns of a node's row that one replica draws on, and by how much.
    columns: Sequence[int]
    amounts: Sequence[int]
    #: The nodes that it may use, in order of preference.
    nodes: Sequence[int]


def count_sets(free: list[list[int]], components: Sequence[Component], most: int) -> int:
    """Packs sets into `free`, a row for each node, until one fails or there are `most`.

    Room only shrinks, so each component keeps a cursor on the first node that may still take it.
    While no cursor moves every set lands alike, and those sets are taken in one step.
    """
    cursors = [0] * len(components)
    sets = 0
    while sets < most:
        before = cursors.copy()
        for position, component in enumerate(components):
            cursor = _pack(free, component, cursors[position])
            if cursor is None:
                return sets
            cursors[position] = cursor
        sets += 1
        if cursors == before:
            sets += _repeat(free, components, cursors, most - sets)
    return sets


def _pack(free: list[list[int]], component: Component, cursor: int) -> int | None:
    waiting, columns, amounts, nodes = component
    while cursor < len(nodes):
        row = free[nodes[cursor]]
        taken = min(waiting, *map(floordiv, map(row.__getitem__, columns), amounts))
        if taken > 0:
            for column, amount in zip(columns, amounts, strict=True):
                row[column] -= taken * amount
            waiting -= taken
            if not waiting:
                return cursor
        cursor += 1
    return None


def _repeat(free: list[list[int]], components: Sequence[Component], cursors: list[int], most: int) -> int:
    drawn: dict[tuple[int, int], int] = {}
    for (replicas, columns, amounts, nodes), cursor in zip(components, cursors, strict=True):
        for column, amount in zip(columns, amounts, strict=True):
            cell = nodes[cursor], column
            drawn[cell] = drawn.get(cell, 0) + replicas * amount
    times = min(most, *[free[node][column] // amount for (node, column), amount in drawn.items()])
    for (node, column), amount in drawn.items():
        free[node][column] -= times * amount
    return times
