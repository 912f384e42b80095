"""What assumed pods hold apart from their nodes' resources: devices, volumes, capacity and attachments.

A stock is a name for some numbered things, such as slots of an inventory or rows of nodes.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from berth_estimator.cluster.labels import Counts

Holder = TypeVar("Holder", bound=Hashable)


class Hold(NamedTuple):
    stock: str
    #: By index.
    amounts: Mapping[int, int]


#: What copies hold, given their distinct rows and how many are on each.
Taker = Callable[[Counts, Counts], Iterable[Hold]]


def by_row(stock: str) -> Taker:
    """Notes how many copies are on each row."""
    return lambda rows, copies: [Hold(stock, dict(zip(rows.tolist(), copies.tolist(), strict=True)))]


class Holds(Generic[Holder]):
    def __init__(self) -> None:
        self._stocks: dict[str, dict[int, dict[Holder, int]]] = {}
        self._columns: dict[str, Counts] = {}

    def add(self, holder: Holder, holds: Iterable[Hold], times: int = 1) -> None:
        for stock, amounts in holds:
            held, column = self._stocks.setdefault(stock, {}), self._columns.get(stock)
            if column is not None and max(amounts, default=0) >= len(column):
                column = None
                del self._columns[stock]
            for index, amount in amounts.items():
                holders = held.setdefault(index, {})
                holders[holder] = holders.get(holder, 0) + amount * times
                if not holders[holder]:
                    del holders[holder]
                if not holders:
                    del held[index]
                if column is not None:
                    column[index] += amount * times
            if not held:
                del self._stocks[stock]
                self._columns.pop(stock, None)

    def indexes(self, stock: str) -> Collection[int]:
        return self._stocks.get(stock, {}).keys()

    def total(self, stock: str) -> int:
        return sum(sum(holders.values()) for holders in self._stocks.get(stock, {}).values())

    def holders(self, stock: str, index: int | None) -> Iterable[Holder]:
        held = self._stocks.get(stock, {})
        return held.get(index, ()) if index is not None else [one for each in held.values() for one in each]

    def column(self, stock: str, size: int) -> Counts | int:
        """What is held at each index, or just 0. Must not be changed."""
        if stock not in self._stocks:
            return 0
        if stock not in self._columns or len(self._columns[stock]) != size:
            self._columns[stock] = column = np.zeros(size, np.int64)
            for index, holders in self._stocks[stock].items():
                column[index] = sum(holders.values())
        return self._columns[stock]
