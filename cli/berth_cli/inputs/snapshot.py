"""A control plane and its members at one moment, whether read from servers or from files."""

from dataclasses import dataclass, field
from typing import NamedTuple

from berth_cli.inputs.kinds import BINDINGS, POLICY_KINDS
from berth_cli.inputs.manifest import Manifest
from berth_cli.inputs.member import MemberSnapshot
from berth_cli.inputs.templates import ResourceTemplate, read_template
from berth_cli.report import NotJudged
from berth_kube import kinds
from berth_kube.model import Condition, Model, Object, ObjectReference, epoch
from berth_scheduler.api.binding import RESOURCE_BINDINGS, Binding, BindingObject, binding_of
from berth_scheduler.api.cluster import CLUSTERS, Cluster, ClusterObject, cluster_of
from berth_scheduler.api.override import OVERRIDE_KINDS, Override, OverrideObject, override_of
from berth_scheduler.api.policy import Policy, PolicyObject, policy_of
from berth_scheduler.api.priority_class import PriorityClassObject
from berth_scheduler.placement.wording import listing
from berth_scheduler.workloads.documents import WholeObject
from berth_scheduler.workloads.templates import packed_claim


class _Conditions(Model, frozen=True):
    conditions: tuple[Condition, ...] = ()


class _Conditioned(Object, frozen=True):
    status: _Conditions = _Conditions()


class _Requirers(Model, frozen=True):
    required_by: tuple[ObjectReference, ...] = ()


class _Required(Object, frozen=True):
    spec: _Requirers = _Requirers()


class Origin(NamedTuple):
    """How a binding came to be."""

    created: float
    #: The names of the bindings whose dependency it carries.
    required_by: list[str]


@dataclass
class Definitions:
    """What decides a binding's pods, beside the binding itself."""

    #: By identity.
    templates: dict[str, ResourceTemplate] = field(default_factory=dict)
    overrides: dict[str, Override] = field(default_factory=dict)
    claims: dict[str, bytes] = field(default_factory=dict)
    priority_classes: dict[str, PriorityClassObject] = field(default_factory=dict)

    def __or__(self, later: "Definitions") -> "Definitions":
        return Definitions(
            self.templates | later.templates,
            self.overrides | later.overrides,
            self.claims | later.claims,
            self.priority_classes | later.priority_classes,
        )

    def add(self, manifest: Manifest) -> None:
        if manifest.resource in OVERRIDE_KINDS:
            self.overrides[manifest.key] = manifest.read(OverrideObject, override_of)
        elif manifest.resource == kinds.PRIORITY_CLASSES:
            self.priority_classes[manifest.name] = manifest.read(PriorityClassObject, lambda found: found)
        elif manifest.resource == kinds.CLAIMS:
            self.claims[manifest.key] = manifest.read(WholeObject, packed_claim)
        else:
            workload = read_template(manifest)
            self.templates[workload.reference.identity] = workload


@dataclass(repr=False)  # asyncio.run would spell out the whole of its result
class Snapshot:
    clusters: dict[str, Cluster] = field(default_factory=dict)
    #: The Ready condition of each cluster that has one.
    readiness: dict[str, Condition] = field(default_factory=dict)
    policies: dict[str, Policy] = field(default_factory=dict)
    #: By the identity of the workload.
    bindings: dict[str, Binding] = field(default_factory=dict)
    defined: Definitions = field(default_factory=Definitions)
    members: dict[str, MemberSnapshot] = field(default_factory=dict)
    #: The members that should have been read, and could not be.
    unread: set[str] = field(default_factory=set)
    #: The control plane's kinds that could not be read, by plural.
    withheld: set[str] = field(default_factory=set)
    #: Clusters that are supposed to have been deleted.
    lost: list[Cluster] = field(default_factory=list)
    #: What a reader should know before trusting the figures.
    notes: list[str] = field(default_factory=list)
    #: Objects that could not be read, each with its fault.
    unreadable: list[str] = field(default_factory=list)
    _unapplied: dict[tuple[str, str], list[str]] = field(default_factory=dict)
    _binding_manifests: dict[str, Manifest] = field(default_factory=dict)

    def add(self, manifest: Manifest) -> None:
        """Takes in an object of the control plane."""
        if manifest.resource in BINDINGS:
            binding = manifest.read(BindingObject, binding_of)
            identity = binding.resource.identity
            self.bindings[identity], self._binding_manifests[identity] = binding, manifest
        elif manifest.resource == CLUSTERS:
            self.clusters[manifest.name] = manifest.read(ClusterObject, cluster_of)
            conditions = manifest.read(_Conditioned, lambda found: found.status.conditions)
            if ready := next((each for each in conditions if each.type == "Ready"), None):
                self.readiness[manifest.name] = ready
        elif manifest.resource in POLICY_KINDS:
            self.policies[manifest.key] = manifest.read(PolicyObject, policy_of)
        else:
            self.defined.add(manifest)

    def send(self, cluster: str, manifest: Manifest) -> None:
        """Supposes that the object has reached that member."""
        if cluster in self.members:
            self.members[cluster].give(manifest)
        elif manifest.resource in (kinds.QUOTAS, kinds.LIMIT_RANGES):
            self._unapplied.setdefault((cluster, manifest.namespace), []).append(manifest.title)

    def unapplied(self, cluster: str, namespace: str) -> list[str]:
        """The limits that were sent to a member whose nodes and pods are not known."""
        return self._unapplied.get((cluster, namespace), [])

    def gaps(self, *, of_all: bool = False) -> list[NotJudged]:
        """Without bindings, what runs now is unknown. An answer about the whole fleet needs every object."""
        is_blind = RESOURCE_BINDINGS.plural in self.withheld
        unreadable = [NotJudged("an object that cannot be read", each) for each in self.unreadable if of_all]
        return unreadable + [NotJudged("what runs now", "the bindings could not be read")] * is_blind

    def caveats(self) -> list[str]:
        withheld = [f"The control plane's {listing(sorted(self.withheld), 20)} could not be read."]
        return sorted(
            self.notes + withheld * bool(self.withheld) + [f"Cannot read {each}." for each in self.unreadable]
        )

    def origin_of(self, identity: str) -> Origin:
        if (manifest := self._binding_manifests.get(identity)) is None:
            return Origin(0.0, [])
        found = manifest.read(_Required, lambda found: found)
        return Origin(
            epoch(found.metadata.creation_timestamp), [each.name for each in found.spec.required_by]
        )

    def why_not_ready(self, cluster: str) -> str:
        ready = self.readiness.get(cluster)
        if ready is None or ready.status == "True":
            return ""
        return ": ".join(filter(None, (f"{cluster} is not Ready", ready.message or ready.reason)))
