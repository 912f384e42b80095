"""Whose pod is it? Member pods carry no mark of Karmada's, so we follow their owner references."""

from collections.abc import Iterator
from typing import Any

import msgspec

from berth_estimator.cluster.pods import PodRecord, controller_of
from berth_kube.model import Condition, Model, Object, Resource, epoch, identity
from berth_kube.pods import PodTemplate

#: Owner chains are followed this far, which also ends any cycle.
MAX_DEPTH = 4


class _Ordinals(Model, frozen=True):
    start: int = 0


class _ControllerSpec(Model, frozen=True):
    replicas: int = 1
    template: dict[str, Any] = {}
    ordinals: _Ordinals = _Ordinals()


class _ControllerStatus(Model, frozen=True):
    conditions: tuple[Condition, ...] = ()


class Controller(Object, frozen=True):
    """A Deployment, ReplicaSet or StatefulSet."""

    spec: _ControllerSpec = _ControllerSpec()
    status: _ControllerStatus = _ControllerStatus()


class ControllerRecord(Model, frozen=True):
    identity: str
    parent: str
    created: float
    replicas: int
    #: Equal for a Deployment and its current ReplicaSet.
    template_digest: int
    over_quota_since: float | None
    first_ordinal: int
    #: StatefulSets only: they have no condition that says when quota refuses their pods.
    template: PodTemplate | None


def controller_record(kind: Resource, controller: Controller) -> ControllerRecord:
    meta, template = controller.metadata, controller.spec.template
    (template.get("metadata", {}).get("labels") or {}).pop("pod-template-hash", None)
    refusals = [
        epoch(each.last_transition_time)
        for each in controller.status.conditions
        if (each.type, each.status) == ("ReplicaFailure", "True") and "quota" in each.message
    ]
    return ControllerRecord(
        identity=identity(kind.api_version, kind.kind, meta.namespace, meta.name),
        parent=controller_of(meta),
        created=epoch(meta.creation_timestamp),
        replicas=controller.spec.replicas,
        template_digest=hash(msgspec.json.encode(template, order="sorted")),
        over_quota_since=min(refusals, default=None),
        first_ordinal=controller.spec.ordinals.start,
        template=msgspec.convert(template, PodTemplate) if kind.kind == "StatefulSet" else None,
    )


class Owners:
    def __init__(self) -> None:
        self.controllers: dict[str, ControllerRecord] = {}
        self.children: dict[str, set[str]] = {}
        #: By direct owner. Terminating pods are left out: they are already being replaced.
        self.pods: dict[str, dict[str, PodRecord]] = {}

    def __contains__(self, workload: str) -> bool:
        return workload in self.controllers or workload in self.pods or workload in self.children

    def set_controller(self, _: str, old: ControllerRecord | None, new: ControllerRecord | None) -> None:
        if old:
            del self.controllers[old.identity]
            if siblings := self.children.get(old.parent):
                siblings.discard(old.identity)
                if not siblings:
                    del self.children[old.parent]
        if new:
            self.controllers[new.identity] = new
            if new.parent:
                self.children.setdefault(new.parent, set()).add(new.identity)

    def set_pod(self, key: str, old: PodRecord | None, new: PodRecord | None) -> None:
        if old and not old.traits.terminating:
            del self.pods[old.owner][key]
            if not self.pods[old.owner]:
                del self.pods[old.owner]
        if new and not new.traits.terminating:
            self.pods.setdefault(new.owner, {})[key] = new

    def ancestors(self, owner: str) -> Iterator[str]:
        """`owner` and those above it."""
        for _ in range(MAX_DEPTH):
            yield owner
            controller = self.controllers.get(owner)
            if not controller or not controller.parent:
                return
            owner = controller.parent

    def pods_under(self, workload: str, depth: int = MAX_DEPTH) -> Iterator[dict[str, PodRecord]]:
        if workload in self.pods:
            yield self.pods[workload]
        if depth > 1:
            for child in self.children.get(workload, ()):
                yield from self.pods_under(child, depth - 1)

    def count_pods(self, workload: str) -> int:
        return sum(map(len, self.pods_under(workload)))
