"""Priority: the class must exist, and a pod that names none gets the default, which quota scopes go by."""

from msgspec.structs import replace

from berth_estimator.admission.review import Forbidden, Review
from berth_kube.pods import PodSpec

#: Every API server makes these.
_BUILT_IN = ("system-cluster-critical", "system-node-critical")


def admit(spec: PodSpec, review: Review) -> PodSpec:
    classes, name = review.tables.priority_classes, spec.priority_class_name
    if name and name not in _BUILT_IN and not classes.get(name):
        if classes.readable:
            raise Forbidden(f"no PriorityClass {name}", f"create PriorityClass {name} or correct the name")
        review.not_judged.append(f"PriorityClass {name}, which was not read")
    # Karmada's requirements leave the class out unless a gate is on, so there its absence says nothing.
    if name or not review.is_template or review.demand.namespace not in review.tables.quotas.by_namespace:
        return spec
    defaults = [(each.value, name) for name, each in classes.within().items() if each.is_default]
    return replace(spec, priority_class_name=min(defaults)[1]) if defaults else spec
