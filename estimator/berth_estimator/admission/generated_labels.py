"""The labels that controllers add to a template's pods, and that `matchLabelKeys` often names."""

from msgspec.structs import replace

from berth_contract.shape import Shape, shape_of
from berth_estimator.admission.review import Review
from berth_kube.selectors import Selector

_SHARED = {
    "Deployment": ("pod-template-hash",),
    "StatefulSet": ("controller-revision-hash",),
    "Job": (
        "job-name",
        "controller-uid",
        "batch.kubernetes.io/job-name",
        "batch.kubernetes.io/controller-uid",
    ),
}
#: Each pod of a StatefulSet has its own value for these.
_OWN = ("statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index")
GENERATED_KEYS = frozenset([*_OWN, *(key for keys in _SHARED.values() for key in keys)])

# No real label has these values. A copy's selectors hold the first, and the other copies bear the second.
_THIS_POD = dict.fromkeys(_OWN, "(this pod)")
_ANOTHER_POD = dict.fromkeys(_OWN, "(another pod)")


def with_generated_labels(shape: Shape, review: Review) -> Shape:
    """New pods are taken to be of the same revision as the workload's newest."""
    is_stateful = review.workload.startswith("apps/StatefulSet/")
    if shape.labels is None or not (is_stateful or (review.workload and shape.minds_other_pods)):
        return shape
    _, kind, *_, name = [*review.workload.split("/"), "", ""][:4]
    recent = review.tables.owners.recent_pod(review.workload)
    known = dict(recent.traits.labels) if recent else {}
    labels = {key: known.get(key, name) for key in _SHARED.get(kind, ())} | shape.labels
    if not is_stateful:
        return shape_of(shape.namespace, labels, shape.spec)
    if shape.minds_other_pods:
        shape = shape_of(shape.namespace, labels | _THIS_POD, shape.spec)
    # Copies that each need a different peer cannot be counted together.
    affinity = tuple(term for term in shape.affinity if not _names_this_pod(term.selector))
    if affinity != shape.affinity:
        review.not_judged.append("pod affinity by ordinal")
    return replace(shape, labels=labels | _ANOTHER_POD, affinity=affinity)


def _names_this_pod(selector: Selector) -> bool:
    return any(each.operator == "In" and each.values == (_THIS_POD.get(each.key),) for each in selector)
