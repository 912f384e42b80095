"""Sorts the objects in the files into what is there now and what is being asked about."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from berth_cli.inputs import others
from berth_cli.inputs.kinds import BINDINGS, MEMBER_KINDS, PLANNED, POLICY_KINDS, is_cluster_wide
from berth_cli.inputs.manifest import BadInput, Manifest
from berth_cli.inputs.member import MemberSnapshot
from berth_cli.inputs.policies import Propagation, read_policy
from berth_cli.inputs.slips import slips_in
from berth_cli.inputs.snapshot import Definitions, Snapshot
from berth_cli.inputs.templates import is_helm_test, read_template
from berth_cli.report import NotJudged
from berth_cli.terminal import progress
from berth_kube import kinds
from berth_scheduler.api.cluster import CLUSTERS
from berth_scheduler.api.override import OVERRIDE_KINDS
from berth_scheduler.api.policy import FEDERATED_QUOTAS, Policy
from berth_scheduler.workloads.documents import at
from berth_scheduler.workloads.kinds import is_custom

_FLEET = frozenset((CLUSTERS, *BINDINGS))
_SAVED_WITH_IT = frozenset((*POLICY_KINDS, *OVERRIDE_KINDS, *PLANNED, kinds.CLAIMS, kinds.PRIORITY_CLASSES))


@dataclass
class Proposal:
    """What `kubectl apply` of the files would send to the control plane."""

    #: Its templates are in the order given.
    defined: Definitions = field(default_factory=Definitions)
    policies: dict[str, Policy] = field(default_factory=dict)
    propagation: dict[str, Propagation] = field(default_factory=dict)
    #: Quotas, classes and the like, which count in the members that they reach.
    for_members: list[Manifest] = field(default_factory=list)
    autoscalers: list[others.Autoscaler] = field(default_factory=list)
    federated_quotas: list[others.FederatedQuota] = field(default_factory=list)
    not_judged: list[NotJudged] = field(default_factory=list)

    def add(self, manifest: Manifest) -> None:
        kind = manifest.resource
        if kind in POLICY_KINDS:
            self.policies[manifest.key], self.propagation[manifest.key] = read_policy(manifest)
        elif kind in PLANNED:
            if not is_helm_test(manifest):
                self.defined.add(manifest)
        elif kind in OVERRIDE_KINDS:
            self.defined.add(manifest)
        elif kind in MEMBER_KINDS:
            self.for_members.append(manifest)
            if kind in (kinds.CLAIMS, kinds.PRIORITY_CLASSES):
                self.defined.add(manifest)
        elif kind == FEDERATED_QUOTAS:
            self.federated_quotas.append(others.read_federated_quota(manifest))
        elif (kind.api_version.rpartition("/")[0], kind.kind) in others.AUTOSCALERS:
            self.autoscalers.append(others.read_autoscaler(manifest))
        elif why := others.why_not_judged(manifest):
            self._add_unknown(manifest, why)

    def _add_unknown(self, manifest: Manifest, why: str) -> None:
        template = read_template(manifest) if is_custom(manifest.resource.api_version) else None
        if template is None or template.workload is None:
            self.not_judged.append(NotJudged(manifest.title, why))
            return
        for slip in slips_in(at(manifest.content(), "spec.template"), "Pod", "$.spec.template"):
            raise manifest.mistake(slip)
        self.defined.templates[template.reference.identity] = template


def in_namespace(manifests: Iterable[Manifest], namespace: str) -> list[Manifest]:
    return [
        each if each.namespace or is_cluster_wide(each.resource) else each._replace(namespace=namespace)
        for each in manifests
    ]


def add_control_plane(manifests: list[Manifest], snapshot: Snapshot) -> list[Manifest]:
    """Takes Clusters, bindings and what was saved in one file with them. Returns the rest."""
    dumps = {each.origin for each in manifests if each.resource in _FLEET and each.is_saved}
    rest = []
    for each in manifests:
        is_dumped = each.is_saved and each.origin in dumps and not each.is_running
        if each.resource in _FLEET or (
            is_dumped and (each.resource in _SAVED_WITH_IT or is_custom(each.resource.api_version))
        ):
            snapshot.add(each)
        else:
            rest.append(each)
    return rest


def split_members(
    manifests: list[Manifest], clusters: Collection[str]
) -> tuple[dict[str, list[Manifest]], Proposal]:
    """Each member's own objects, and the rest. With several members, a file's path says whose it is."""
    dumps = {each.origin for each in manifests if _only_runs_in_a_member(each)}
    named_in = cache(lambda origin: _cluster_in(origin, clusters))
    only_one = next(iter(clusters)) if len(clusters) == 1 else ""
    member_kinds = frozenset(MEMBER_KINDS)
    members: dict[str, list[Manifest]] = {}
    proposal = Proposal()
    for manifest in manifests:
        kind, is_dump = manifest.resource, manifest.origin in dumps
        owner = named_in(manifest.origin) or only_one
        is_observed = manifest.is_running or (
            manifest.is_saved and (is_dump or _is_named(manifest, clusters))
        )
        is_placed = is_observed or is_dump or manifest.is_saved or _is_meant_for(owner, manifest)
        if kind in member_kinds and owner and (is_observed or (is_placed and kind not in PLANNED)):
            members.setdefault(owner, []).append(manifest)
        elif _only_runs_in_a_member(manifest):
            example = min(clusters, default="CLUSTER")
            raise manifest.mistake(
                f"cannot tell whose it is: name its file or folder after the Cluster, as in {example}.yaml"
            )
        elif kind not in _FLEET and (not is_observed or kind in POLICY_KINDS):
            proposal.add(manifest)
    return members, proposal


def member_from(name: str, manifests: list[Manifest], notes: list[str]) -> MemberSnapshot | None:
    present = {each.resource for each in manifests}
    if kinds.NODES not in present:
        if kinds.PODS in present:
            raise BadInput(f"{manifests[0].origin}: has pods of {name}, but no file has its nodes")
        return None
    if kinds.PODS not in present:
        notes.append(f"The files have no pods of {name}, so its nodes count as empty.")
    member = MemberSnapshot("files")
    for count, manifest in enumerate(manifests):
        if count % 5000 == 0:
            progress(f"Loading {name}: {count:,} of {len(manifests):,} objects")
        member.add(manifest)
    return member


def _only_runs_in_a_member(manifest: Manifest) -> bool:
    return manifest.resource == kinds.NODES or (manifest.resource == kinds.PODS and manifest.is_running)


def _is_named(manifest: Manifest, clusters: Collection[str]) -> bool:
    path = Path(manifest.origin)
    return path.stem in clusters or path.parent.name in clusters


def _is_meant_for(cluster: str, manifest: Manifest) -> bool:
    """A folder such as `shop-eu` holds an application, not the objects of the cluster `eu`."""
    path = Path(manifest.origin)
    return bool(cluster) and (path.parent.name == cluster or bool(re.search(_as_word(cluster), path.stem)))


def _cluster_in(origin: str, clusters: Collection[str]) -> str:
    """Finds `m1` in `m1.yaml`, `m1/nodes.yaml` and `nodes-m1.json`. The longest name wins."""
    path = Path(origin)
    for part in (path.stem, path.parent.name):
        found = [name for name in clusters if name in part and re.search(_as_word(name), part)]
        if found:
            return max(found, key=len)
    return ""


def _as_word(name: str) -> str:
    return rf"(?<![A-Za-z0-9]){re.escape(name)}(?![A-Za-z0-9])"
