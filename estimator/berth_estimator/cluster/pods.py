"""What is kept of a pod. Whatever repeats from pod to pod is shared."""

from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from berth_contract.shape import HostPort, PodTerm, Shape, host_ports, pod_terms, shape_of
from berth_kube import footprint
from berth_kube.model import Labels, Meta, Model, epoch, identity
from berth_kube.pods import DEFAULT_SCHEDULER, Container, Pod, PodSpec
from berth_kube.quantity import BadQuantity, Resources, add, parse

#: Of one pod. Each takes a column in the node table.
MAX_RESOURCES = 100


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
    #: If it has more than one, so that some may have been injected: what `decode_containers` reads.
    containers: bytes = b""
    finished: bool = False
    #: For a pod that is waiting to be bound, what `pending_shape` reads.
    pending: bytes = b""
    unschedulable_since: float | None = None
    #: Whether it is Unschedulable, or is another scheduler's, which need not say so.
    is_passed_over: bool = False
    #: The PersistentVolumeClaims that it mounts on its node.
    claims: tuple[str, ...] = ()


def pod_record(pod: Pod) -> PodRecord:
    meta, spec = pod.metadata, pod.spec
    terminating = meta.deletion_timestamp is not None
    anti_affinity = pod_terms(meta.namespace, meta.labels, spec.affinity.pod_anti_affinity.required)
    traits = _shared_traits(
        meta.namespace, tuple(meta.labels.items()), anti_affinity, host_ports(spec), terminating
    )
    owner = controller_of(meta) or identity("v1", "Pod", meta.namespace, meta.name)
    created = epoch(meta.creation_timestamp)
    if pod.status.phase in ("Succeeded", "Failed"):
        return PodRecord(owner, created, traits, _shared_requests(()), finished=True)
    containers = b""
    try:
        requests = _shared_requests(tuple(footprint.requests(spec, pod.status).items()))
        if spec.init_containers or len(spec.containers) > 1:
            containers = _shared_bytes(msgspec.json.encode((spec.init_containers, spec.containers)))
    except BadQuantity:
        if not spec.node_name:
            raise
        requests = _readable_requests(spec)
    if spec.node_name or terminating or spec.scheduling_gates:
        node, claims = _shared_text(spec.node_name), _claims(pod) if spec.volumes else ()
        return PodRecord(owner, created, traits, requests, node, containers, claims=claims)
    refusals = [
        epoch(each.last_transition_time)
        for each in pod.status.conditions
        if (each.type, each.status, each.reason) == ("PodScheduled", "False", "Unschedulable")
    ]
    is_passed_over = bool(refusals) or spec.scheduler_name != DEFAULT_SCHEDULER
    pending = _shared_bytes(msgspec.json.encode((meta.namespace, meta.labels, spec, is_passed_over)))
    since = min(refusals, default=None)
    return PodRecord(owner, created, traits, requests, "", containers, False, pending, since, is_passed_over)


def pattern_of(pod: Pod) -> PodRecord | None:
    """For `bound_like`, from a bound pod without its name, age and node. None if its claims need its name."""
    if any(each.ephemeral for each in pod.spec.volumes):
        return None
    return pod_record(replace(pod, spec=replace(pod.spec, node_name="any")))


def bound_like(pattern: PodRecord, name: str, created: int, node: str) -> PodRecord:
    """The record of one such pod. If it is its own owner, the pattern's owner lacks only the name."""
    owner = pattern.owner + name if pattern.owner[-1] == "/" else pattern.owner
    node = pattern.node and _shared_text(node)
    return replace(pattern, owner=owner, created=_shared_time(created), node=node)


def pending_shape(pending: bytes) -> Shape:
    namespace, labels, spec, _ = msgspec.json.decode(pending, type=tuple[str, Labels, PodSpec, bool])
    return shape_of(namespace, labels, spec)


@lru_cache(maxsize=1024)
def decode_containers(encoded: bytes) -> tuple[tuple[Container, ...], tuple[Container, ...]]:
    """The init containers, and the others."""
    return msgspec.json.decode(encoded, type=tuple[tuple[Container, ...], tuple[Container, ...]])


def _claims(pod: Pod) -> tuple[str, ...]:
    ephemeral = [f"{pod.metadata.name}-{each.name}" for each in pod.spec.volumes if each.ephemeral]
    return tuple(dict.fromkeys(pod.spec.claim_names + ephemeral))


def _readable_requests(spec: PodSpec) -> Resources:
    """A pod on a node takes room there, whatever else is wrong with it."""
    total: Resources = {}
    for container in (*spec.containers, *[each for each in spec.init_containers if each.is_sidecar]):
        for name, quantity in container.resources.requests.items():
            with suppress(BadQuantity):
                add(total, {name: parse(name, quantity)})
    return _shared_requests((*total.items(), ("pods", 1)))


def traits_of(shape: Shape) -> PodTraits:
    return PodTraits(shape.namespace, tuple((shape.labels or {}).items()), shape.anti_affinity, shape.ports)


def controller_of(meta: Meta) -> str:
    for owner in meta.owner_references:
        if owner.controller:
            return _shared_identity(owner.api_version, owner.kind, meta.namespace, owner.name)
    return ""


# Lists come in name order, so like pods arrive together and small caches are enough.
_shared_traits = lru_cache(maxsize=4096)(PodTraits)
_shared_identity = lru_cache(maxsize=4096)(identity)
_shared_text = lru_cache(maxsize=16384)(str)
_shared_time = lru_cache(maxsize=256)(float)
_shared_bytes = lru_cache(maxsize=4096)(bytes)


@lru_cache(maxsize=4096)
def _shared_requests(requests: tuple[tuple[str, int], ...]) -> Resources:
    usual_first = sorted(requests, key=lambda each: "/" in each[0])[:MAX_RESOURCES]
    return {name: amount for name, amount in usual_first if amount}
