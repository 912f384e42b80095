"""Containers that webhooks inject, learnt from a pod that the workload already has.

A dry run would show them too, but it needs the right to create pods.
"""

from msgspec.structs import replace

from berth_estimator.admission.review import Review
from berth_estimator.cluster.pods import decode_containers
from berth_kube.pods import PodSpec


def admit(spec: PodSpec, review: Review) -> PodSpec:
    owners = review.tables.owners
    if review.workload not in owners or not review.is_template or len(review.demand.parts) > 1:
        return spec
    pod = owners.recent_pod(review.workload)
    if not pod or not pod.containers:
        return spec
    # A container that has just been taken out of the template is still in its owner's.
    written = [spec, *([owner.template.spec] if (owner := owners.controllers.get(pod.owner)) else [])]
    own = {each.name for source in written for each in source.containers + source.init_containers}
    init_containers, containers = decode_containers(pod.containers)
    if all(each.name in own for each in init_containers + containers):
        return spec
    first_own = next((at for at, each in enumerate(init_containers) if each.name in own), 0)
    later = tuple(each for each in init_containers[first_own:] if each.name not in own)
    return replace(
        spec,
        init_containers=init_containers[:first_own] + spec.init_containers + later,
        containers=spec.containers + tuple(each for each in containers if each.name not in own),
    )
