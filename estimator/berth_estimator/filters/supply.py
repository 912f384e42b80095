"""Turns what each place can supply into limits on nodes. See `cluster.sites` for places."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from berth_contract.demand import MAX_COUNT
from berth_estimator.cluster.labels import Counts, Mask
from berth_estimator.cluster.sites import Layout
from berth_estimator.cluster.source import Table
from berth_estimator.filters.cap import Cap
from berth_estimator.filters.constraints import Bar, Column, Constraints
from berth_estimator.filters.holds import Hold
from berth_estimator.filters.view import View
from berth_estimator.limit import Limit

PLENTY = MAX_COUNT


class Supply(NamedTuple):
    layout: Layout
    #: How many copies each place can serve.
    copies: Counts
    #: What so many copies in each of some places would hold.
    take: Callable[[Mapping[int, int]], Hold]
    #: The nodes that may use it, if not all that reach it.
    within: Mask | None = None

    def local(self) -> Counts:
        local = self.copies[: self.layout.rows]
        return local if self.within is None else local * self.within

    def wide(self) -> Iterator[tuple[int, Counts, int]]:
        """Each place that several nodes share, with their rows and its copies."""
        first = self.layout.rows
        for index in np.flatnonzero(self.copies[first:-1]).tolist():
            rows = self.layout.wide[index]
            usable = rows if self.within is None else rows[self.within.take(rows)]
            yield first + index, usable, int(self.copies[first + index])

    def reached(self) -> Mask:
        """The nodes that it can serve."""
        found = self.local() > 0
        for _, rows, _ in self.wide():
            found[rows] = True
        return found


class _Supplied(Column):
    __slots__ = ("_none",)

    def __init__(self, copies: Counts, limit: Limit, none: str) -> None:
        super().__init__(copies, limit)
        self._none = none

    def exhausted(self) -> Bar:
        return Bar(self._none, self._limit.remedy, self.copies < 1)


def draw_on(
    supplies: list[Supply],
    view: View,
    found: Constraints,
    limit: Limit,
    none: str,
    unlimited: Mask | None = None,
) -> None:
    """Each copy needs one of `supplies`, except on `unlimited` nodes. `none` says that all are out."""
    local = sum((each.local() for each in supplies), view.table.zeros)
    wide = [(rows, copies) for each in supplies for _, rows, copies in each.wide()]
    if unlimited is not None:
        local = np.where(unlimited, PLENTY, local)
        wide = [(rows[~unlimited.take(rows)], copies) for rows, copies in wide]
    column = local.copy()
    for rows, copies in wide:
        column[rows] += copies
    if wide:
        found.caps.append(_shared(local, wide, room_so_far(found), limit))
    found.columns.append(_Supplied(column, limit, none))
    if supplies:
        found.takers.append(partial(_take, supplies))


def room_so_far(found: Constraints) -> Counts:
    return found.room().astype(np.int64)


def refuse(view: View, found: Constraints, cause: str, remedy: str) -> None:
    found.bar(cause, remedy, view.nodes)


def lacks(view: View, found: Constraints, table: Table[Any], name: str) -> None:
    """The pod needs an object that is not in `table`."""
    kind = table.resource.kind
    if table.is_known:
        refuse(view, found, f"no {kind} {name}", f"create {kind} {name} in this cluster, or propagate it")
    else:
        found.not_judged.append(f"{kind} {name}, which was not read")


def at_most(view: View, found: Constraints, copies: int, limit: Limit) -> None:
    found.caps.append(Cap(*limit, view.table.zeros + 1, np.array([0, -copies]), skew=0))


def follow(found: Constraints, domain_of: Counts, rows: Collection[int], limit: Limit) -> None:
    """Copies must be in the domain of one of `rows`, or without any, in that of the first copy."""
    if rows:
        found.bar(*limit, ~np.isin(domain_of, domain_of.take(list(rows))))
    elif found.together is None:
        found.together, found.why_together = domain_of, limit
    else:
        pairs = found.together * (int(domain_of.max(initial=0)) + 1) + domain_of
        found.together = np.unique(pairs, return_inverse=True)[1]


def _shared(local: Counts, wide: list[tuple[Counts, int]], room: Counts, limit: Limit) -> Cap:
    """Places that overlap are one domain, which has what its nodes could use if narrow places serve first."""
    domain_of, unserved = np.zeros_like(room), np.maximum(room - local, 0)
    for number, (rows, copies) in enumerate(sorted(wide, key=lambda each: len(each[0])), 1):
        if (earlier := domain_of.take(rows)).any():
            domain_of[np.isin(domain_of, earlier[earlier > 0])] = number
        domain_of[rows] = number
        unserved[rows] -= _served(unserved.take(rows), copies)
    stock = np.bincount(domain_of, room - unserved, len(wide) + 1).astype(np.int64)
    return Cap(*limit, domain_of, -stock, skew=0)


def _served(wanted: Counts, stock: int) -> Counts:
    return np.minimum(wanted, np.maximum(stock - (np.cumsum(wanted) - wanted), 0))


def _take(supplies: list[Supply], rows: Counts, copies: Counts) -> Iterable[Hold]:
    unserved = np.zeros(supplies[0].layout.rows, np.int64)
    unserved[rows] = copies
    for supply in supplies:
        served = np.minimum(unserved.take(rows), supply.local().take(rows))
        unserved[rows] -= served
        shares = Counter(dict(zip(rows.tolist(), served.tolist(), strict=True)))
        for place, its_rows, stock in supply.wide():
            served = _served(unserved.take(its_rows), stock)
            unserved[its_rows] -= served
            shares[place] = int(served.sum())
        yield supply.take(+shares)
