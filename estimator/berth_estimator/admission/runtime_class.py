"""RuntimeClass: the class must exist, and adds its overhead, node selector and tolerations."""

from msgspec.structs import replace

from berth_estimator.admission.review import Forbidden, Review
from berth_kube.pods import PodSpec
from berth_kube.quantity import parse_all


def admit(spec: PodSpec, review: Review) -> PodSpec:
    if not (name := spec.runtime_class_name):
        return spec
    classes = review.tables.runtime_classes
    if not (found := classes.get(name)):
        if classes.readable:
            raise Forbidden(f"no RuntimeClass {name}", f"create RuntimeClass {name} or correct the name")
        review.not_judged.append(f"RuntimeClass {name}, which was not read")
        return spec
    if spec.overhead and parse_all(spec.overhead) != parse_all(found.overhead):
        raise Forbidden(f"RuntimeClass {name} has another overhead", "leave the overhead out of the template")
    for key, value in found.node_selector.items():
        if spec.node_selector.get(key, value) != value:
            raise Forbidden(
                f"RuntimeClass {name} selects {key}={value}", f"drop {key} from the node selector"
            )
    return replace(
        spec,
        overhead=found.overhead,
        node_selector=spec.node_selector | found.node_selector,
        tolerations=spec.tolerations + found.tolerations,
    )
