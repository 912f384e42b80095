"""Sorts the objects in the files into what is there now and what is being asked about."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from berth_cli.inputs.kinds import BINDINGS, CLUSTER_WIDE, MEMBER_KINDS, PLANNED, POLICY_KINDS
from berth_cli.inputs.manifest import BadInput, Manifest
from berth_cli.inputs.policies import read_policy
from berth_cli.inputs.snapshot import MemberSnapshot, Snapshot
from berth_cli.inputs.templates import ResourceTemplate, is_helm_test, read_template
from berth_cli.terminal import progress
from berth_kube import kinds
from berth_scheduler.api.cluster import CLUSTERS
from berth_scheduler.api.policy import Policy


@dataclass
class Proposal:
    """What `kubectl apply` of the files would send to the control plane."""

    #: By identity, in the order given.
    templates: dict[str, ResourceTemplate] = field(default_factory=dict)
    policies: dict[str, Policy] = field(default_factory=dict)


def in_namespace(manifests: Iterable[Manifest], namespace: str) -> list[Manifest]:
    return [
        each if each.namespace or each.resource in CLUSTER_WIDE else each._replace(namespace=namespace)
        for each in manifests
    ]


def add_control_plane(manifests: Iterable[Manifest], snapshot: Snapshot) -> None:
    for manifest in manifests:
        if manifest.resource == CLUSTERS or manifest.resource in BINDINGS:
            snapshot.add(manifest)


def split_members(
    manifests: list[Manifest], clusters: Collection[str]
) -> tuple[dict[str, list[Manifest]], Proposal]:
    """Each member's own objects, and the rest. With several members, a file's path says whose it is."""
    dumps = {each.origin for each in manifests if _only_runs_in_a_member(each)}
    owner_of = cache(lambda origin: _cluster_in(origin, clusters))
    members: dict[str, list[Manifest]] = {}
    proposal = Proposal()
    for manifest in manifests:
        kind, is_dump = manifest.resource, manifest.origin in dumps
        owner = owner_of(manifest.origin) or (next(iter(clusters)) if len(clusters) == 1 else "")
        is_observed = manifest.is_running or (
            manifest.is_saved and (is_dump or _is_named(manifest, clusters))
        )
        if kind in POLICY_KINDS:
            proposal.policies[manifest.key] = read_policy(manifest)
        elif kind in PLANNED and not is_observed:
            if not is_helm_test(manifest):
                workload = read_template(manifest)
                proposal.templates[workload.reference.identity] = workload
        elif kind in MEMBER_KINDS and owner:
            members.setdefault(owner, []).append(manifest)
        elif _only_runs_in_a_member(manifest):
            example = min(clusters, default="CLUSTER")
            raise manifest.mistake(
                f"cannot tell whose it is: name its file or folder after the Cluster, as in {example}.yaml"
            )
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


def _cluster_in(origin: str, clusters: Collection[str]) -> str:
    """Finds `m1` in `m1.yaml`, `m1/nodes.yaml` and `nodes-m1.json`. The longest name wins."""
    for part in reversed(Path(origin).with_suffix("").parts[-2:]):
        found = [name for name in clusters if name in part and re.search(_as_word(name), part)]
        if found:
            return max(found, key=len)
    return ""


def _as_word(name: str) -> str:
    return rf"(?<![A-Za-z0-9]){re.escape(name)}(?![A-Za-z0-9])"
