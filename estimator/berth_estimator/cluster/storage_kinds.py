"""What is kept of PersistentVolumes, StorageClasses and the objects of CSI drivers."""

import sys
from typing import NamedTuple

import msgspec

from berth_estimator.cluster.sites import EVERYWHERE, Reach
from berth_kube.model import Labels, Model, Object, ObjectReference, epoch, object_key
from berth_kube.quantity import Quantities, Quantity, parse
from berth_kube.selectors import NOTHING, LabelSelector, NodeSelector, Requirement, Selector, checked
from berth_kube.volumes import BETA_CLASS, ClaimSpec

#: Stands among the labels of a volume or a capacity for its class.
CLASS = "(class)"
#: Each label that ties a volume to a zone or region, and what a node may bear in its place.
ZONE_LABELS = {
    "topology.kubernetes.io/zone": "topology.kubernetes.io/zone",
    "topology.kubernetes.io/region": "topology.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone": "topology.kubernetes.io/zone",
    "failure-domain.beta.kubernetes.io/region": "topology.kubernetes.io/region",
}
#: The drivers that have taken over from provisioners that were built into Kubernetes.
_MIGRATED = {
    "kubernetes.io/aws-ebs": "ebs.csi.aws.com",
    "kubernetes.io/azure-disk": "disk.csi.azure.com",
    "kubernetes.io/cinder": "cinder.csi.openstack.org",
    "kubernetes.io/gce-pd": "pd.csi.storage.gke.io",
    "kubernetes.io/vsphere-volume": "csi.vsphere.vmware.com",
}
_DEFAULT_CLASS = (
    "storageclass.kubernetes.io/is-default-class",
    "storageclass.beta.kubernetes.io/is-default-class",
)


class _Csi(Model, frozen=True):
    driver: str = ""


class _VolumeAffinity(Model, frozen=True):
    required: NodeSelector | None = None


class _VolumeSpec(Model, frozen=True):
    capacity: Quantities = {}
    access_modes: tuple[str, ...] = ()
    storage_class_name: str = ""
    volume_mode: str = "Filesystem"
    volume_attributes_class_name: str = ""
    claim_ref: ObjectReference | None = None
    node_affinity: _VolumeAffinity = _VolumeAffinity()
    csi: _Csi = _Csi()


class _VolumeStatus(Model, frozen=True):
    phase: str = ""


class PersistentVolume(Object, frozen=True):
    spec: _VolumeSpec = _VolumeSpec()
    status: _VolumeStatus = _VolumeStatus()


class VolumeRecord(Model, frozen=True):
    reach: Reach
    #: Those of `ZONE_LABELS` that it bears.
    zones: Selector
    driver: str
    access_modes: tuple[str, ...]
    size: int
    #: The key of the claim that it is bound to or kept for.
    claim: str
    #: If any claim may have it, what `wanted_of` matches.
    offer: Labels | None


def volume_record(volume: PersistentVolume) -> VolumeRecord:
    meta, spec = volume.metadata, volume.spec
    is_usable = volume.status.phase not in ("Released", "Failed") and meta.deletion_timestamp is None
    claim, offer = spec.claim_ref, None
    if is_usable and not claim:
        offer = (
            meta.labels | _traits(spec) | {CLASS: meta.annotations.get(BETA_CLASS, spec.storage_class_name)}
        )
    reach, required = EVERYWHERE, spec.node_affinity.required
    if required is not None:  # a volume is matched against a node's labels alone
        reach = tuple(
            checked(term.match_expressions) if term.match_expressions or term.match_fields else NOTHING
            for term in required.node_selector_terms
        )
    return VolumeRecord(
        reach,
        tuple(
            Requirement(key, "In", tuple(meta.labels[key].split("__")))
            for key in ZONE_LABELS
            if meta.labels.get(key)
        ),
        sys.intern(spec.csi.driver or meta.annotations.get("pv.kubernetes.io/migrated-to", "")),
        tuple(map(sys.intern, spec.access_modes)),
        parse("storage", spec.capacity.get("storage", 0)),
        object_key(claim.namespace, claim.name) if claim and is_usable else "",
        offer,
    )


def wanted_of(claim: ClaimSpec, storage_class: str) -> Selector:
    """All that a claim asks of a volume but its size."""
    traits = {CLASS: storage_class} | _traits(claim)
    own = claim.selector.compile() if claim.selector else ()
    return (*[Requirement(key, "In", (value,)) for key, value in traits.items()], *own)


def _traits(spec: ClaimSpec | _VolumeSpec) -> Labels:
    modes = {sys.intern(f"({mode})"): "" for mode in sorted(spec.access_modes)}
    return modes | {"(mode)": sys.intern(f"{spec.volume_mode} {spec.volume_attributes_class_name}")}


class _TopologyRule(Model, frozen=True):
    key: str = ""
    values: tuple[str, ...] = ()


class _TopologyTerm(Model, frozen=True):
    match_label_expressions: tuple[_TopologyRule, ...] = ()


class StorageClass(Object, frozen=True):
    provisioner: str = ""
    volume_binding_mode: str = "Immediate"
    allowed_topologies: tuple[_TopologyTerm, ...] = ()


class ClassRecord(NamedTuple):
    #: Empty if it makes no volumes.
    provisioner: str
    waits_for_pod: bool
    reach: Reach
    #: When it was made, if it is a default.
    default_since: float | None


def class_record(found: StorageClass) -> ClassRecord:
    meta, provisioner = found.metadata, found.provisioner
    reach = tuple(
        tuple(Requirement(rule.key, "In", rule.values) for rule in term.match_label_expressions) or NOTHING
        for term in found.allowed_topologies
    )
    is_default = any(meta.annotations.get(key) == "true" for key in _DEFAULT_CLASS)
    return ClassRecord(
        "" if provisioner == "kubernetes.io/no-provisioner" else _MIGRATED.get(provisioner, provisioner),
        found.volume_binding_mode == "WaitForFirstConsumer",
        reach or EVERYWHERE,
        epoch(meta.creation_timestamp) if is_default else None,
    )


class DriverSpec(Model, frozen=True):
    attach_required: bool = True
    storage_capacity: bool = False


class CsiDriver(Object, frozen=True):
    spec: DriverSpec = DriverSpec()


class CsiStorageCapacity(Object, frozen=True):
    storage_class_name: str = ""
    node_topology: LabelSelector | None = None
    capacity: Quantity | None = None
    maximum_volume_size: Quantity | None = None


class CapacityRecord(NamedTuple):
    storage_class: str
    reach: Reach
    largest: int
    #: None if the driver gives only the largest volume that it can make.
    total: int | None


def capacity_record(found: CsiStorageCapacity) -> CapacityRecord:
    total = None if found.capacity is None else parse("storage", found.capacity)
    largest = total or 0 if found.maximum_volume_size is None else parse("storage", found.maximum_volume_size)
    reach = () if found.node_topology is None else (found.node_topology.compile(),)
    return CapacityRecord(
        found.storage_class_name, reach, largest, None if total is None else max(total, largest)
    )


class _Allocatable(Model, frozen=True):
    count: int | None = None


class NodeDriver(Model, frozen=True):
    name: str = ""
    allocatable: _Allocatable = _Allocatable()
    topology_keys: tuple[str, ...] | None = None


class _CsiNodeSpec(Model, frozen=True):
    drivers: tuple[NodeDriver, ...] | None = None


class CsiNode(Object, frozen=True):
    spec: _CsiNodeSpec = _CsiNodeSpec()


class _AttachmentSource(Model, frozen=True):
    persistent_volume_name: str = ""


class Attachment(Model, frozen=True):
    driver: str = msgspec.field(default="", name="attacher")
    node_name: str = ""
    source: _AttachmentSource = _AttachmentSource()


class VolumeAttachment(Object, frozen=True):
    spec: Attachment = Attachment()
