"""What is kept of a pod. Whatever repeats from pod to pod is shared."""

from functools import lru_cache
from typing import NamedTuple

import msgspec

from berth_contract.shape import HostPort, PodTerm, Shape, host_ports, pod_terms, shape_of
from berth_kube import footprint
from berth_kube.model import Labels, Meta, Model, epoch, identity
from berth_kube.pods import Pod, PodSpec
from berth_kube.quantity import Resources


class PodTraits(NamedTuple):
    """All that one pod can tell about another."""

    namespace: str
    labels: tuple[tuple[str, str], ...]
    anti_affinity: tuple[PodTerm, ...]
    ports: tuple[HostPort, ...]
    terminating: bool = False


class PodRecord(Model, frozen=True):
    owner: str
    created: float
    traits: PodTraits
    requests: Resources
    #: Where it takes room. Empty while it is unbound, and once it has finished.
    node: str = ""
    #: For a pod that kube-scheduler is about to bind, what `pending_shape` reads.
    pending: bytes = b""
    unschedulable_since: float | None = None


def pod_record(pod: Pod) -> PodRecord:
    meta, spec = pod.metadata, pod.spec
    terminating = meta.deletion_timestamp is not None
    anti_affinity = pod_terms(meta.namespace, meta.labels, spec.affinity.pod_anti_affinity.required)
    traits = _shared_traits(
        meta.namespace, tuple(meta.labels.items()), anti_affinity, host_ports(spec), terminating
    )
    owner = _shared_text(controller_of(meta) or identity("v1", "Pod", meta.namespace, meta.name))
    created = epoch(meta.creation_timestamp)
    if pod.status.phase in ("Succeeded", "Failed"):
        return PodRecord(owner, created, traits, _shared_requests(()))
    requests = _shared_requests(tuple(footprint.requests(spec, pod.status).items()))
    if spec.node_name or terminating or spec.scheduling_gates:
        return PodRecord(owner, created, traits, requests, _shared_text(spec.node_name))
    refusals = [
        epoch(each.last_transition_time)
        for each in pod.status.conditions
        if (each.type, each.status, each.reason) == ("PodScheduled", "False", "Unschedulable")
    ]
    pending = msgspec.json.encode((meta.namespace, meta.labels, spec))
    return PodRecord(owner, created, traits, requests, "", pending, min(refusals, default=None))


def pending_shape(pending: bytes) -> Shape:
    return shape_of(*msgspec.json.decode(pending, type=tuple[str, Labels, PodSpec]))


def traits_of(shape: Shape) -> PodTraits:
    return PodTraits(shape.namespace, tuple((shape.labels or {}).items()), shape.anti_affinity, shape.ports)


def controller_of(meta: Meta) -> str:
    for owner in meta.owner_references:
        if owner.controller:
            return identity(owner.api_version, owner.kind, meta.namespace, owner.name)
    return ""


# Lists come in name order, so like pods arrive together and small caches are enough.
_shared_traits = lru_cache(maxsize=4096)(PodTraits)
_shared_text = lru_cache(maxsize=16384)(str)


@lru_cache(maxsize=4096)
def _shared_requests(requests: tuple[tuple[str, int], ...]) -> Resources:
    return {name: amount for name, amount in requests if amount}
