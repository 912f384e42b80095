"""Why a count is no higher, in words. Kept apart from counting, which does not always need it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from berth_estimator.counting.fit import Fit
from berth_estimator.filters.constraints import Bar
from berth_estimator.limit import Limit


class Loss(NamedTuple):
    nodes: int
    cause: str
    remedy: str


def losses(fit: Fit) -> list[Loss]:
    """The nodes that cannot take even one copy, each counted under the first thing that rules it out."""
    left, found = fit.view.nodes.copy(), []
    before = np.count_nonzero(left)
    for cause, remedy, barred in (*_bars(fit), *_shortages(fit)):
        left[barred] = False
        after = np.count_nonzero(left)
        if after < before:
            found.append(Loss(int(before - after), cause, remedy))
        before = after
    return found


def limit(fit: Fit) -> Limit:
    """The one thing that most needs to change for more to fit."""
    found = _tightest(fit)
    return found._replace(cause=f"{found.cause}, until reserved pods land") if fit.view.kept_back else found


def _tightest(fit: Fit) -> Limit:
    if not fit.count and not fit.room.any():
        found = losses(fit)
        if not found:
            return _by_other_copies(fit) or Limit("no nodes", "add nodes")
        return _behind_bars(fit) or Limit(found[-1].cause, found[-1].remedy)
    return _by_other_copies(fit) or _by_column(fit)


def _behind_bars(fit: Fit) -> Limit | None:
    """What bars nodes with room says more than a shortage on the nodes that are left."""
    roomy = fit.view.nodes & fit.found.selected
    for column in fit.found.columns:
        roomy &= column.copies > 0
    barring = [(np.count_nonzero(roomy[bar.barred]), bar) for bar in _bars(fit)]
    count, bar = max(barring, key=lambda each: each[0], default=(0, None))
    if not count or not bar:
        return None
    return Limit(f"{bar.cause} on the nodes with room" if fit.found.eligible.any() else bar.cause, bar.remedy)


def _bars(fit: Fit) -> Iterator[Bar]:
    for each in fit.found.bars:
        yield from [each] if isinstance(each, Bar) else each()


def _shortages(fit: Fit) -> Iterator[Bar]:
    for column in fit.found.columns:
        yield from column.lacking()
    for column in fit.found.columns:
        yield column.exhausted()


def _by_other_copies(fit: Fit) -> Limit | None:
    caps = fit.found.caps
    if caps and fit.count < fit.room.sum():
        tightest = caps[0] if len(caps) == 1 else min(caps, key=lambda cap: cap.admits(fit.room))
        return Limit(tightest.cause, tightest.remedy)
    if fit.found.together is not None:
        return fit.found.why_together
    return None


def _by_column(fit: Fit) -> Limit:
    """The first of those that run out first on the most nodes."""
    copies, columns = fit.copies, fit.found.columns
    usable = copies.astype(np.bool_)
    everywhere, most, scarcest = np.count_nonzero(usable), -1, columns[0]
    for column in columns:
        if (binding := int(np.count_nonzero((column.copies == copies) & usable))) > most:
            most, scarcest = binding, column
        if most == everywhere:
            break
    eligible, nodes = np.count_nonzero(fit.found.eligible), np.count_nonzero(fit.view.nodes)
    return scarcest.limit(f" on {eligible} eligible of {nodes} nodes" if eligible < nodes else "")
