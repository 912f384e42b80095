"""The admission plugins that are off by default. No API lists them, so the demand names those that are on."""

from msgspec.structs import replace

from berth_estimator.admission.review import Review
from berth_kube.pods import PodSpec
from berth_kube.selectors import Toleration

EXTENDED_RESOURCE_TOLERATION = "ExtendedResourceToleration"


def admit(spec: PodSpec, review: Review) -> PodSpec:
    for plugin in review.demand.admission_plugins:
        if plugin != EXTENDED_RESOURCE_TOLERATION:
            review.not_judged.append(f"the admission plugin {plugin[:64]}")
        elif added := extended_resource_tolerations(spec):
            spec = replace(spec, tolerations=spec.tolerations + added)
    return spec


def extended_resource_tolerations(spec: PodSpec) -> tuple[Toleration, ...]:
    names = {name for each in spec.containers + spec.init_containers for name in each.resources.requests}
    extended = [name for name in sorted(names) if "/" in name and "kubernetes.io/" not in name]
    return tuple(Toleration(name, "Exists", effect="NoSchedule") for name in extended)
