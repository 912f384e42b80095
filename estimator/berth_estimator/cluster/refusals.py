"""Whose pods the member refuses to create.

A ReplicaSet says so in a condition. Other controllers only write FailedCreate events, which outlive their
cause by an hour, so an event is dropped as soon as anything shows that it is out of date.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from berth_estimator.cluster.controllers import ControllerRecord
from berth_estimator.cluster.owners import MAX_DEPTH, Owners
from berth_estimator.cluster.pods import PodRecord
from berth_estimator.cluster.quotas import Quota
from berth_kube.model import Model, Object, ObjectReference, epoch

FAILED_CREATE = "reason=FailedCreate"
MAX_MESSAGE_LENGTH = 300


class _Series(Model, frozen=True):
    last_observed_time: datetime | None = None


class Event(Object, frozen=True):
    involved_object: ObjectReference = ObjectReference()
    reason: str = ""
    message: str = ""
    count: int = 0
    first_timestamp: datetime | None = None
    last_timestamp: datetime | None = None
    event_time: datetime | None = None
    series: _Series | None = None


class FailedCreate(Model, frozen=True):
    owner: str
    uid: str
    message: str
    count: int
    last: float


def failed_create(event: Event) -> FailedCreate | None:
    if event.reason != "FailedCreate":  # files are not filtered by a server
        return None
    first = event.first_timestamp or event.event_time or event.metadata.creation_timestamp
    last = (event.series and event.series.last_observed_time) or event.last_timestamp or first
    about = event.involved_object
    return FailedCreate(about.identity, about.uid, _brief(event.message), event.count, epoch(last))


@dataclass(slots=True)
class Refusal:
    owner: str
    message: str
    #: By the member's clock.
    since: float
    #: By ours: when we heard of it first, and last, and what `Refusals.heard` was then.
    first_heard: float
    last_heard: float = -math.inf
    serial: int = 0
    #: What its message names has changed since, and the controller may take minutes to try again.
    doubted: bool = False
    event: FailedCreate | None = None
    #: Where the owner cannot be read, the demand that this was found to be about.
    demand: bytes = b""


class Refusals:
    def __init__(self, owners: Owners) -> None:
        self.now = -math.inf
        #: How often any refusal has been reported.
        self.heard = 0
        self._owners = owners
        self._by_owner: dict[str, Refusal] = {}

    def __contains__(self, owner: str) -> bool:
        return owner in self._by_owner

    def of(self, workload: str) -> Refusal | None:
        """That of the workload's present revision, while it lacks pods."""
        if not self._by_owner:
            return None
        owner = workload
        for _ in range(MAX_DEPTH):
            if (refusal := self._by_owner.get(owner)) and self._stands(refusal):
                return refusal
            if not (child := self._owners.current_child(owner)):
                break
            owner = child.identity
        return None

    def set_controller(self, _: str, old: ControllerRecord | None, new: ControllerRecord | None) -> None:
        if old and (
            not new
            or (new.uid, new.template_digest, new.failure) != (old.uid, old.template_digest, old.failure)
        ):
            self._by_owner.pop(old.identity, None)
        if new and new.failure and (not old or new.identity not in self._by_owner):
            since = epoch(new.failure.last_transition_time)
            self._hear(Refusal(new.identity, "", since, self.now), _brief(new.failure.message))

    def set_event(self, _: str, old: FailedCreate | None, new: FailedCreate | None) -> None:
        known = self._by_owner.get(either.owner) if (either := new or old) else None
        if not new:
            if known and known.event == old:
                del self._by_owner[known.owner]
        elif new.owner.startswith("apps/ReplicaSet/"):
            if known:  # its condition is not rewritten when it fails again
                self._hear(known, new.message)
        elif not (known and known.event and known.event.last > new.last) and not self._has_pod_since(new):
            goes_on = known if known and known.event and known.event.uid == new.uid else None
            refusal = goes_on or Refusal(new.owner, "", new.last, self.now)
            refusal.event = new
            self._hear(refusal, new.message)

    def set_pod(self, _: str, old: PodRecord | None, new: PodRecord | None) -> None:
        known = self._by_owner.get(new.owner) if new else None
        if new and known and known.event and new.created >= known.event.last:
            del self._by_owner[new.owner]

    def set_quota(self, key: str, old: Quota | None, new: Quota | None) -> None:
        if old and (not new or any(new.left.get(name, math.inf) > left for name, left in old.left.items())):
            self.doubter("quota")(key, old, new)

    def doubter(self, *words: str) -> Callable[[str, Any, Any], None]:
        """A handler for a kind that refusals with one of these words are about."""

        def doubt(key: str, *_: object) -> None:
            namespace = key.rpartition("/")[0]
            for owner, refusal in self._by_owner.items():
                if not namespace or f"/{namespace}/" in owner:
                    refusal.doubted |= any(word in refusal.message for word in words)

        return doubt

    def _hear(self, refusal: Refusal, message: str) -> None:
        self.heard += 1
        refusal.message, refusal.doubted = message, False
        refusal.last_heard, refusal.serial = self.now, self.heard
        self._by_owner[refusal.owner] = refusal

    def _stands(self, refusal: Refusal) -> bool:
        controller = self._owners.controllers.get(refusal.owner)
        if not controller:
            return True
        if refusal.event and refusal.event.uid and controller.uid and refusal.event.uid != controller.uid:
            return False
        return len(self._owners.pods.get(refusal.owner, ())) < controller.replicas

    def _has_pod_since(self, event: FailedCreate) -> bool:
        return any(pod.created >= event.last for pod in self._owners.pods.get(event.owner, {}).values())


def _brief(message: str) -> str:
    cause = message.partition(" is forbidden: ")[2] or message
    return "".join(each if each.isprintable() else " " for each in cause[:MAX_MESSAGE_LENGTH])
