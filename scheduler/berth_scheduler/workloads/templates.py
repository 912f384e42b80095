"""Reads the pod templates of a workload of any kind, and the claims that they name."""

from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from berth_contract.demand import Count, Demand, Part
from berth_kube import kinds
from berth_kube.decoding import without_nulls
from berth_kube.model import Model, ObjectReference, Resource
from berth_kube.pods import PodAffinity, PodTemplate
from berth_kube.volumes import Claim
from berth_scheduler.workloads.documents import Document, WholeObject, at, document_of, labels_of, pack
from berth_scheduler.workloads.kinds import Group, Kind, is_custom, kind_of

#: With this label, each member's own autoscaler sets the count, and Karmada's is ignored.
RETAIN_REPLICAS = "resourcetemplate.karmada.io/retain-replicas"

T = TypeVar("T")


class Workload(Model, frozen=True):
    uid: str
    version: str
    #: An encoded Demand, with one pod of each template. Empty for a custom kind in which none was found.
    demand: bytes
    suspended: bool = False
    #: Its pods are created one by one, each once the last is Ready.
    is_ordered: bool = False
    has_claims: bool = False
    retains_replicas: bool = False
    #: For each template, the pods that the object itself asks for, and its component's name if it has one.
    counts: tuple[int, ...] = (1,)
    components: tuple[str, ...] = ()
    #: The PersistentVolumeClaims that its templates name.
    claim_names: tuple[str, ...] = ()
    not_judged: tuple[str, ...] = ()
    #: Its `Document`, if it has a template.
    packed: bytes = b""


def workload_of(resource: Resource, found: WholeObject) -> Workload:
    """Raises ValueError, but only for a built-in kind: a custom one may keep anything at `spec.template`."""
    meta, document = found.metadata, document_of(found)
    named = ObjectReference(resource.api_version, resource.kind, meta.namespace, meta.name)
    read = read_templates(named, document)
    packed = pack(document) if read.demand else b""
    return replace(read, uid=meta.uid, version=meta.resource_version, packed=packed)


def packed_claim(found: WholeObject) -> bytes:
    """A PersistentVolumeClaim of the control plane. Raises ValueError."""
    document = document_of(found)
    read_claim(document)
    return pack(document)


def read_claim(document: Document) -> Claim:
    claim = _typed(document, "", Claim)
    _ = claim.spec.size  # raises for a bad quantity
    return claim


def read_templates(named: ObjectReference, document: Document) -> Workload:
    kind, custom = kind_of(named.api_version, named.kind) or Kind(), is_custom(named.api_version)
    try:
        found = list(_templates(kind, document))
    except msgspec.ValidationError:
        if not custom:
            raise
        found = []
    parts = [Part(template=template) for _, _, template in found]
    specs, not_judged = [template.spec for _, _, template in found], kind.not_judged
    if custom and not all(spec.containers for spec in specs):
        parts = []
    elif custom and any(spec.affinity.pod_affinity.required for spec in specs):
        parts = [Part(template=_without_pod_affinity(template)) for _, _, template in found]
        not_judged += ("pod affinity, since an operator may add labels",)
    claim_templates = at(document, "spec.volumeClaimTemplates")
    if (named.api_version, named.kind) == (kinds.STATEFUL_SETS.api_version, kinds.STATEFUL_SETS.kind):
        claims = _typed(claim_templates or (), "spec.volumeClaimTemplates", tuple[Claim, ...])
        start = _count(at(document, "spec.ordinals.start") or 0, "spec.ordinals.start")
        parts = [replace(parts[0], claim_templates=claims, first_ordinal=start)]
    elif claim_templates:
        not_judged += ("volumeClaimTemplates",)
    claim_names = tuple(dict.fromkeys(name for spec in specs for name in spec.claim_names))
    return Workload(
        "",
        "",
        msgspec.json.encode(Demand(named.namespace, tuple(parts))) if parts else b"",
        suspended=at(document, kind.suspend) is True,
        is_ordered=at(document, "spec.podManagementPolicy") == "OrderedReady",
        has_claims=bool(claim_templates or claim_names),
        retains_replicas=labels_of(document).get(RETAIN_REPLICAS) == "true",
        counts=tuple([count for _, count, _ in found]),
        components=tuple([name.lower() for name, _, _ in found if name]),
        claim_names=claim_names,
        not_judged=not_judged,
    )


def _templates(kind: Kind, document: Document) -> Iterator[tuple[str, int, PodTemplate]]:
    """Each with its component's name and its number of pods."""
    if kind.groups is None:
        yield "", 1, _typed(document, "", PodTemplate)
    for group in kind.groups or ():
        for name, path, holder in _holders(group, document):
            count = at(holder, group.counted_by)
            yield (
                name,
                1 if count is None else _count(count, f"{path}.{group.counted_by}"),
                _typed(at(holder, "template"), f"{path}.template", PodTemplate),
            )


def _holders(group: Group, document: Document) -> Iterator[tuple[str, str, Any]]:
    path = group.path.removesuffix(".*")
    found = at(document, path)
    if path == group.path:
        yield group.name, path, found
    elif isinstance(found, dict | list):
        for number, (key, each) in enumerate(found.items() if isinstance(found, dict) else enumerate(found)):
            name = at(each, group.named_by) or group.name.format(key=key, from_one=number + 1)
            yield str(name), f"{path}[{key}]", each


def _count(value: Any, path: str) -> int:
    return _typed(value, path, Count)


def _typed(value: Any, path: str, model: type[T]) -> T:
    try:
        try:
            return msgspec.convert(value, model)
        except msgspec.ValidationError:
            return msgspec.convert(without_nulls(value), model)
    except msgspec.ValidationError as error:
        problem, _, within = str(error).partition(" - at `$")
        raise msgspec.ValidationError(f"{problem} - at `${'.' * bool(path)}{path}{within or '`'}") from None


def _without_pod_affinity(template: PodTemplate) -> PodTemplate:
    affinity = replace(template.spec.affinity, pod_affinity=PodAffinity())
    return replace(template, spec=replace(template.spec, affinity=affinity))
