"""NodeUnschedulable: cordons."""

from berth_contract.shape import Shape
from berth_estimator.filters.constraints import Bar, Constraints
from berth_estimator.filters.view import View
from berth_kube.selectors import Taint, untolerated

_CORDON = Taint("node.kubernetes.io/unschedulable", effect="NoSchedule")


def constrain(shape: Shape, view: View, found: Constraints) -> None:
    if (
        view.table.cordoned_count
        and not shape.spec.node_name
        and untolerated((_CORDON,), shape.spec.tolerations)
    ):
        cordoned = view.table.cordoned
        found.keep(~cordoned, lambda: [Bar("cordoned", "uncordon nodes", cordoned)])
