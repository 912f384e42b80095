"""What a binding's aggregated status says of its workload in one member."""

from typing import NamedTuple

import msgspec

from berth_kube.decoding import decoder
from berth_kube.model import Model, ObjectReference

#: Their statuses leave out a count of 0, so silence means no pods. Of other kinds it means nothing.
_COUNT_THEIR_PODS = {("apps/v1", "Deployment"), ("apps/v1", "ReplicaSet"), ("apps/v1", "StatefulSet")}


class MemberStatus(Model, frozen=True):
    cluster_name: str = ""
    applied: bool = False
    applied_message: str = ""
    health: str = ""
    status: msgspec.Raw = msgspec.Raw(b"null")


class _Counts(Model, frozen=True):
    replicas: int | None = None
    ready_replicas: int | None = None
    active: int = 0
    succeeded: int = 0
    available_replicas: int | None = None
    unavailable_replicas: int = 0
    updated_replicas: int | None = None
    generation: int = 0
    observed_generation: int | None = None


class Progress(NamedTuple):
    ready: int = 0
    #: Pods that exist, ready or not. None if the kind does not say.
    existing: int | None = None
    applied: bool = False
    #: Why the Work could not be applied. Empty while that has not been tried.
    failure: str = ""
    healthy: bool = False
    #: Of the object in the member, or 0 if the kind does not say.
    generation: int = 0
    #: Of the Ready pods, those that are of the present template and past `minReadySeconds`.
    available: int = 0
    #: Whether it has pods of an older template.
    is_rolling: bool = False


_decode_counts = decoder(_Counts)


def progress_of(workload: ObjectReference, member: MemberStatus) -> Progress:
    try:
        counts = _decode_counts(member.status)
    except ValueError:  # any kind may report anything here
        counts = _Counts()
    ready, existing = counts.ready_replicas or 0, counts.replicas
    if (workload.api_version, workload.kind) == ("batch/v1", "Job"):
        ready = existing = counts.active + counts.succeeded
    elif (workload.api_version, workload.kind) in _COUNT_THEIR_PODS:
        existing = max(ready, existing or 0)
    failure = "" if member.applied else member.applied_message
    is_rolling = counts.updated_replicas is not None and counts.updated_replicas < (existing or 0)
    available = _available(counts) if member.applied else 0
    return Progress(
        ready,
        existing,
        member.applied,
        failure,
        member.health == "Healthy",
        counts.generation,
        available,
        is_rolling,
    )


def _available(counts: _Counts) -> int:
    if counts.observed_generation is not None and counts.observed_generation < counts.generation:
        return 0
    ready = counts.ready_replicas or 0
    available = (
        ready - counts.unavailable_replicas
        if counts.available_replicas is None
        else counts.available_replicas
    )
    return max(
        0, min(ready, available, ready if counts.updated_replicas is None else counts.updated_replicas)
    )
