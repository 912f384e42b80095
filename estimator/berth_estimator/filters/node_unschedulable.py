"""NodeUnschedulable: cordons."""

from functools import lru_cache

from berth_contract.shape import Shape
from berth_estimator.filters.constraints import Bar, Constraints
from berth_estimator.filters.view import View
from berth_kube.selectors import Taint, Toleration, untolerated

_CORDON = Taint("node.kubernetes.io/unschedulable", effect="NoSchedule")


def constrain(shape: Shape, view: View, found: Constraints) -> None:
    if view.table.cordoned_count and not shape.spec.node_name and _is_kept_out(shape.spec.tolerations):
        cordoned = view.table.cordoned
        found.keep(~cordoned, lambda: [Bar("cordoned", "uncordon nodes", cordoned)])


@lru_cache(maxsize=128)
def _is_kept_out(tolerations: tuple[Toleration, ...]) -> bool:
    return bool(untolerated((_CORDON,), tolerations))
