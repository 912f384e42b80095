"""What is kept of a Deployment, ReplicaSet, StatefulSet or Job."""

from functools import lru_cache
from typing import Any

import msgspec

from berth_estimator.cluster.pods import PodRecord, controller_of
from berth_kube.model import Condition, Model, Object, Resource, epoch, identity
from berth_kube.pods import PodTemplate


class _Ordinals(Model, frozen=True):
    start: int = 0


class _ControllerSpec(Model, frozen=True):
    replicas: int = 1
    parallelism: int | None = None
    suspend: bool = False
    template: dict[str, Any] = {}
    ordinals: _Ordinals = _Ordinals()
    volume_claim_templates: tuple[Object, ...] = ()


class _ControllerStatus(Model, frozen=True):
    conditions: tuple[Condition, ...] = ()
    update_revision: str = ""


class Controller(Object, frozen=True):
    spec: _ControllerSpec = _ControllerSpec()
    status: _ControllerStatus = _ControllerStatus()


class ControllerRecord(Model, frozen=True):
    identity: str
    kind: str
    uid: str
    parent: str
    created: float
    #: The most pods that it wants at once.
    replicas: int
    #: Of the whole template. Equal for a Deployment and its current ReplicaSet.
    template_digest: int
    #: There are many old ReplicaSets, so their templates are kept small. See `template`.
    encoded_template: bytes
    #: The claims that every pod mounts.
    claims: tuple[str, ...]
    #: A ReplicaSet's word that its pods are refused.
    failure: Condition | None
    # The rest is for StatefulSets.
    first_ordinal: int
    claim_templates: tuple[str, ...]
    revision: str

    @property
    def namespace(self) -> str:
        return self.identity.split("/")[2]

    @property
    def template(self) -> PodTemplate:
        return _decode_template(self.encoded_template)

    def is_outdated(self, pod: PodRecord) -> bool:
        """Only a StatefulSet keeps pods of several revisions."""
        return bool(self.revision) and ("controller-revision-hash", self.revision) not in pod.traits.labels


def controller_record(kind: Resource, controller: Controller) -> ControllerRecord:
    meta, spec, template = controller.metadata, controller.spec, controller.spec.template
    encoded = msgspec.json.encode(msgspec.convert(template, PodTemplate))
    template.get("metadata", {}).get("labels", {}).pop("pod-template-hash", None)
    volumes = template.get("spec", {}).get("volumes") or ()
    holding = {each.type: each for each in controller.status.conditions if each.status == "True"}
    failure = holding.get("ReplicaFailure") if kind.kind == "ReplicaSet" else None
    is_idle = spec.suspend or "Complete" in holding or "Failed" in holding
    return ControllerRecord(
        identity=identity(kind.api_version, kind.kind, meta.namespace, meta.name),
        kind=kind.kind,
        uid=meta.uid,
        parent=controller_of(meta),
        created=epoch(meta.creation_timestamp),
        replicas=0 if is_idle else spec.replicas if spec.parallelism is None else spec.parallelism,
        template_digest=hash(msgspec.json.encode(template, order="sorted")),
        encoded_template=encoded,
        claims=tuple(claim["claimName"] for each in volumes if (claim := each.get("persistentVolumeClaim"))),
        failure=failure if failure and failure.reason != "FailedDelete" else None,
        first_ordinal=spec.ordinals.start,
        claim_templates=tuple(each.metadata.name for each in spec.volume_claim_templates),
        revision=controller.status.update_revision,
    )


_decode_template = lru_cache(maxsize=1024)(msgspec.json.Decoder(PodTemplate).decode)
