"""A control plane and its members at one moment, whether read from servers or from files."""

from dataclasses import dataclass, field
from typing import Any

from berth_cli.inputs.kinds import BINDINGS, POLICY_KINDS
from berth_cli.inputs.manifest import Manifest
from berth_cli.inputs.templates import ResourceTemplate, read_template
from berth_estimator.member import Member
from berth_kube.model import Resource
from berth_scheduler.api.binding import Binding, BindingObject, binding_of
from berth_scheduler.api.cluster import CLUSTERS, Cluster, ClusterObject, cluster_of
from berth_scheduler.api.policy import Policy, PolicyObject, policy_of


class MemberSnapshot(Member):
    """The estimator's own picture of a member, built here."""

    def __init__(self, source: str) -> None:
        super().__init__()
        #: Where its nodes and pods were read, in a word or two.
        self.source = source
        self._sources = {each.resource: each for each in self.sources}
        self._records: dict[tuple[str, str], Any] = {}

    def add(self, manifest: Manifest) -> None:
        source, key = self._sources[manifest.resource], manifest.key
        record = manifest.read(source.model, source.shrink)
        source.apply(key, self._records.get((manifest.resource.kind, key)), record)
        self._records[manifest.resource.kind, key] = record

    def remove_all(self, kind: Resource) -> None:
        for entry in [each for each in self._records if each[0] == kind.kind]:
            self._sources[kind].apply(entry[1], self._records.pop(entry), None)


@dataclass
class Snapshot:
    clusters: dict[str, Cluster] = field(default_factory=dict)
    policies: dict[str, Policy] = field(default_factory=dict)
    # These two are by the identity of the workload.
    bindings: dict[str, Binding] = field(default_factory=dict)
    templates: dict[str, ResourceTemplate] = field(default_factory=dict)
    members: dict[str, MemberSnapshot] = field(default_factory=dict)
    #: Clusters that are supposed to have been deleted.
    lost: list[Cluster] = field(default_factory=list)
    #: What a reader should know before trusting the figures.
    notes: list[str] = field(default_factory=list)

    def add(self, manifest: Manifest) -> None:
        """Takes in an object of the control plane."""
        if manifest.resource == CLUSTERS:
            self.clusters[manifest.name] = manifest.read(ClusterObject, cluster_of)
        elif manifest.resource in POLICY_KINDS:
            self.policies[manifest.key] = manifest.read(PolicyObject, policy_of)
        elif manifest.resource in BINDINGS:
            binding = manifest.read(BindingObject, binding_of)
            self.bindings[binding.resource.identity] = binding
        else:
            workload = read_template(manifest)
            self.templates[workload.reference.identity] = workload
