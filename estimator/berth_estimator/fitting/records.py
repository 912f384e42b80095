"""What is kept of a node and of a pod. Whatever repeats from pod to pod is shared."""

import sys
from functools import lru_cache
from typing import NamedTuple

import msgspec

from berth_contract.shape import HostPort, PodTerm, Shape, host_ports, pod_terms, shape_of
from berth_kube import footprint
from berth_kube.model import Labels, Meta, Model, Object, epoch, identity
from berth_kube.pods import Pod, PodSpec
from berth_kube.quantity import Quantities, Resources, parse_all
from berth_kube.selectors import NODE_NAME, Taint


class _NodeSpec(Model, frozen=True):
    unschedulable: bool = False
    taints: tuple[Taint, ...] = ()


class _NodeStatus(Model, frozen=True):
    allocatable: Quantities = {}
    capacity: Quantities = {}


class Node(Object, frozen=True):
    spec: _NodeSpec = _NodeSpec()
    status: _NodeStatus = _NodeStatus()


class NodeRecord(Model, frozen=True):
    labels: Labels
    taints: tuple[Taint, ...]
    cordoned: bool
    allocatable: Resources
    #: Does not exist yet, but an autoscaler could add it.
    elastic: bool = False


class Profile(NamedTuple):
    """All that one pod can tell about another."""

    namespace: str
    labels: tuple[tuple[str, str], ...]
    anti_affinity: tuple[PodTerm, ...]
    ports: tuple[HostPort, ...]
    terminating: bool = False


class PodRecord(Model, frozen=True):
    owner: str
    created: float
    profile: Profile
    requests: Resources
    #: Where it takes room. Empty while it is unbound, and once it has finished.
    node: str = ""
    #: For a pod that kube-scheduler is about to bind, what `waiting_shape` reads.
    waiting: bytes = b""
    unschedulable_since: float | None = None


def node_record(node: Node) -> NodeRecord:
    labels = {sys.intern(key): sys.intern(value) for key, value in node.metadata.labels.items()}
    return NodeRecord(
        labels=labels | {NODE_NAME: node.metadata.name},
        taints=node.spec.taints,
        cordoned=node.spec.unschedulable,
        allocatable=parse_all(node.status.allocatable or node.status.capacity),
    )


def pod_record(pod: Pod) -> PodRecord:
    meta, spec = pod.metadata, pod.spec
    terminating = meta.deletion_timestamp is not None
    anti_affinity = pod_terms(meta.namespace, meta.labels, spec.affinity.pod_anti_affinity.required)
    profile = _shared_profile(
        meta.namespace, tuple(meta.labels.items()), anti_affinity, host_ports(spec), terminating
    )
    owner = _shared_text(controller_of(meta) or identity("v1", "Pod", meta.namespace, meta.name))
    created = epoch(meta.creation_timestamp)
    if pod.status.phase in ("Succeeded", "Failed"):
        return PodRecord(owner, created, profile, _shared_requests(()))
    requests = _shared_requests(tuple(footprint.requests(spec, pod.status).items()))
    if spec.node_name or terminating or spec.scheduling_gates:
        return PodRecord(owner, created, profile, requests, _shared_text(spec.node_name))
    refusals = [
        epoch(each.last_transition_time)
        for each in pod.status.conditions
        if (each.type, each.status, each.reason) == ("PodScheduled", "False", "Unschedulable")
    ]
    waiting = msgspec.json.encode((meta.namespace, meta.labels, spec))
    return PodRecord(owner, created, profile, requests, "", waiting, min(refusals, default=None))


def waiting_shape(waiting: bytes) -> Shape:
    return shape_of(*msgspec.json.decode(waiting, type=tuple[str, Labels, PodSpec]))


def profile_of(shape: Shape) -> Profile:
    return Profile(shape.namespace, tuple((shape.labels or {}).items()), shape.anti_affinity, shape.ports)


def controller_of(meta: Meta) -> str:
    for owner in meta.owner_references:
        if owner.controller:
            return identity(owner.api_version, owner.kind, meta.namespace, owner.name)
    return ""


# Lists come in name order, so like pods arrive together and small caches are enough.
_shared_profile = lru_cache(maxsize=4096)(Profile)
_shared_text = lru_cache(maxsize=16384)(str)


@lru_cache(maxsize=4096)
def _shared_requests(requests: tuple[tuple[str, int], ...]) -> Resources:
    return {name: amount for name, amount in requests if amount}
