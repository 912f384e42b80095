"""TaintToleration."""

from berth_contract.shape import Shape
from berth_estimator.admission.optional_plugins import (
    EXTENDED_RESOURCE_TOLERATION,
    extended_resource_tolerations,
)
from berth_estimator.cluster.labels import Counts
from berth_estimator.filters.constraints import Bar, Constraints
from berth_estimator.filters.view import View
from berth_kube.selectors import Taint, Toleration, untolerated

#: A pod that names its node meets only the kubelet, which minds only NoExecute.
_PAST_THE_SCHEDULER = (Toleration(operator="Exists", effect="NoSchedule"),)


def constrain(shape: Shape, view: View, found: Constraints) -> None:
    tolerations = shape.spec.tolerations
    taints, spared = view.table.untolerated(
        tolerations + _PAST_THE_SCHEDULER if shape.spec.node_name else tolerations
    )
    if taints:
        found.keep(spared, lambda: _bars(shape, taints))


def _bars(shape: Shape, taints: list[tuple[Taint, Counts]]) -> list[Bar]:
    by_plugin, bars = extended_resource_tolerations(shape.spec), []
    for taint, rows in taints:
        cause, remedy = f"taint {taint}", f"tolerate the taint {taint}"
        if not untolerated((taint,), by_plugin):
            cause += f" (unless the cluster runs {EXTENDED_RESOURCE_TOLERATION})"
            remedy += (
                f", or name {EXTENDED_RESOURCE_TOLERATION} in the Cluster annotation"
                " berth.scheduling/admission-plugins or in --admission-plugins"
            )
        bars.append(Bar(cause, remedy, rows))
    return bars
