"""Rows of labels held as columns, so that a selector never seen before is a few vector operations."""

from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from berth_kube.model import Labels
from berth_kube.selectors import Requirement, Selector

Mask = NDArray[np.bool_]
Counts = NDArray[np.int64]
Array = TypeVar("Array", bound=NDArray[Any])

#: Columns are built on first use. Past this many, the least recently used is dropped.
MAX_COLUMNS = 128


def widened(array: Array, size: int) -> Array:
    return np.concatenate([array, np.zeros(size - len(array), array.dtype)])  # type: ignore[return-value]


def narrowed(values: Counts) -> NDArray[Any]:
    """For sorting, which numpy does in linear time for 16-bit numbers. None may be negative."""
    return values.astype(np.uint16) if values.max(initial=0) < 2**16 else values


def distinct(columns: list[Counts]) -> tuple[Counts, Counts]:
    """A row of each combination of these codes, and the number of each row's combination."""
    combined, size = np.zeros(len(columns[0]), np.int64), 1
    for codes in columns:
        if size * (width := int(codes.max(initial=0)) + 1) >= 2**62:
            combined, size = np.unique(combined, return_inverse=True)[1], len(combined)
        combined, size = combined * width + codes, size * width
    _, examples, numbers = np.unique(narrowed(combined), return_index=True, return_inverse=True)
    return examples, numbers


class LabelColumn:
    """One label key. Each row holds a code for its value, or 0 if it lacks the key."""

    def __init__(self, values: list[str | None]) -> None:
        self.code_of: dict[str | None, int] = {None: 0}
        self.codes: Counts = np.array([self.encode(value) for value in values], np.int64)

    def encode(self, value: str | None) -> int:
        return self.code_of.setdefault(value, len(self.code_of))

    def where(self, accepts: Callable[[str | None], bool]) -> Mask:
        return np.array([accepts(value) for value in self.code_of]).take(self.codes)

    def satisfying(self, requirement: Requirement) -> Mask:
        if requirement.operator not in ("In", "NotIn"):
            match requirement.operator:
                case "Exists":
                    return self.codes > 0
                case "DoesNotExist":
                    return self.codes < 1
            return self.where(requirement.accepts)
        codes = [code for value in requirement.values if (code := self.code_of.get(value))]
        if len(codes) == 1:
            listed: Mask = self.codes == codes[0]
        else:
            is_listed = np.zeros(len(self.code_of), np.bool_)
            is_listed[codes] = True
            listed = is_listed.take(self.codes)
        return listed if requirement.operator == "In" else ~listed


class LabelTable:
    """Rows are reused. One that is not in use has no labels, and callers mask it out."""

    def __init__(self, remembered: int = 0) -> None:
        """The rows that meet so many requirements are `remembered`, until any label changes."""
        self.rows: list[Labels] = []
        self._unused: list[int] = []
        self._columns: dict[str, LabelColumn] = {}
        self._keys: Counter[str] = Counter()
        self._blank = LabelColumn([])
        self._meeting = lru_cache(remembered)(self._find_meeting)

    def __len__(self) -> int:
        return len(self.rows)

    def add(self, labels: Labels) -> int:
        if not self._unused:
            self._grow()
        row = self._unused.pop()
        self.relabel(row, labels)
        return row

    def remove(self, row: int) -> None:
        self.relabel(row, {})
        self._unused.append(row)

    def relabel(self, row: int, labels: Labels) -> None:
        self._meeting.cache_clear()
        old, self.rows[row] = self.rows[row], labels
        for key in labels:
            self._keys[key] += 1
        for key in old:
            self._keys[key] -= 1
            if not self._keys[key]:
                del self._keys[key]
                self._columns.pop(key, None)
        for key in self._columns.keys() & (old.keys() | labels.keys()):
            column = self._columns[key]
            column.codes[row] = column.encode(labels.get(key))
            if len(column.code_of) > 2 * len(self.rows):  # mostly values that are long gone
                del self._columns[key]

    def column(self, key: str) -> LabelColumn:
        if key not in self._keys:
            return self._blank
        column = self._columns.pop(key, None) or LabelColumn([labels.get(key) for labels in self.rows])
        self._columns[key] = column
        if len(self._columns) > MAX_COLUMNS:
            del self._columns[next(iter(self._columns))]
        return column

    def select(self, selector: Selector) -> Mask:
        """A new array, which the caller may change."""
        if not selector:
            return np.ones(len(self.rows), np.bool_)
        selected = self._meeting(selector[0]).copy()
        for requirement in selector[1:]:
            selected &= self._meeting(requirement)
        return selected

    def _find_meeting(self, requirement: Requirement) -> Mask:
        return self.column(requirement.key).satisfying(requirement)

    def _grow(self) -> None:
        old = len(self.rows)
        size = old + max(8, old // 32)  # spare rows cost time in every estimate, so there are few
        self.rows += [{}] * (size - old)
        self._unused = list(reversed(range(old, size)))
        for column in (self._blank, *self._columns.values()):
            column.codes = widened(column.codes, size)
