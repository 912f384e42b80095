"""TaintToleration."""

from functools import lru_cache

from berth_contract.shape import Shape
from berth_estimator.filters.constraints import Bar, Constraints
from berth_estimator.filters.view import View
from berth_estimator.limit import Limit
from berth_kube.selectors import Taint


def constrain(shape: Shape, view: View, found: Constraints) -> None:
    taints, spared = view.table.untolerated(shape.spec.tolerations)
    if taints:
        found.eligible &= spared
        # There may be a taint for each node, so they are put into words only when someone asks.
        found.bars.append(lambda: [Bar(*_limit(taint), rows) for taint, rows in taints])


@lru_cache(maxsize=1024)
def _limit(taint: Taint) -> Limit:
    return Limit(f"taint {taint}", f"tolerate the taint {taint}")
