"""Gathers what a command needs, from files or servers."""

import argparse
import asyncio
from collections.abc import Callable, Coroutine, Iterable
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import msgspec

from berth_cli.affected import Affected, AffectedWorkloads
from berth_cli.inputs.files import read_files
from berth_cli.inputs.kinds import BINDINGS, PLANNED, POLICY_KINDS
from berth_cli.inputs.manifest import BadInput, Manifest, Unreachable
from berth_cli.inputs.member import MemberSnapshot
from berth_cli.inputs.proposal import Proposal, add_control_plane, in_namespace, member_from, split_members
from berth_cli.inputs.snapshot import Snapshot
from berth_kube import kinds
from berth_kube.model import Resource
from berth_scheduler.api.cluster import CLUSTERS
from berth_scheduler.api.override import OVERRIDE_KINDS
from berth_scheduler.api.policy import policy_defaults
from berth_scheduler.placement.wording import listing
from berth_scheduler.workloads.kinds import is_custom

if TYPE_CHECKING:
    from berth_cli.inputs.live import Server

T = TypeVar("T")
#: Given the namespace in use, picks what the command is about.
Choose = Callable[[AffectedWorkloads, str], list[Affected]]

#: Enough to say how full a member is, whose its pods are, and why some are missing.
_FOR_STATUS = (kinds.NODES, kinds.PODS, kinds.REPLICA_SETS, kinds.STATEFUL_SETS, kinds.JOBS, kinds.EVENTS)


class Gathered(NamedTuple):
    snapshot: Snapshot
    found: AffectedWorkloads
    workloads: list[Affected]


class OneCluster(NamedTuple):
    member: MemberSnapshot
    proposal: Proposal
    #: Only for its notes.
    snapshot: Snapshot


def gather(options: argparse.Namespace, choose: Choose) -> Gathered:
    """Files that hold Clusters describe the whole control plane, and no server is asked."""
    try:
        defaults = policy_defaults(options.policy_defaults)
    except ValueError as error:
        raise BadInput(f"--policy-defaults: {error}") from None
    manifests = read_files(options.filename)

    def add_files(snapshot: Snapshot, namespace: str) -> tuple[Gathered, dict[str, list[Manifest]]]:
        members, proposal = _add_files(in_namespace(manifests, namespace), snapshot, options)
        found = AffectedWorkloads(snapshot, proposal, defaults)
        return Gathered(snapshot, found, choose(found, namespace)), members

    async def from_server() -> tuple[Gathered, dict[str, list[Manifest]]]:
        async with _connect(options) as server:
            snapshot, namespace = await server.clusters(), options.namespace or server.namespace
            defining = (*POLICY_KINDS, *OVERRIDE_KINDS, *PLANNED, kinds.CLAIMS, kinds.PRIORITY_CLASSES)
            await server.add_kinds(snapshot, (*BINDINGS, *defining), namespace)
            await server.add_kinds(snapshot, _custom_kinds(snapshot), namespace)
            gathered, members = add_files(snapshot, namespace)
            if not options.summaries_only:
                await server.add_members(snapshot, _worth_reading(gathered), dict(options.member_context))
            return gathered, members

    if any(each.resource == CLUSTERS for each in manifests):
        gathered, members = add_files(Snapshot(), options.namespace or "default")
    else:
        gathered, members = _ask_server(from_server(), "Clusters" if options.filename else "")
    _send_to_members(gathered, members)
    return gathered


def gather_fleet(options: argparse.Namespace) -> Snapshot:
    """Every cluster and binding, with no more of their members than `berth status` shows."""
    manifests = read_files(options.filename)

    async def from_server() -> Snapshot:
        from berth_cli.inputs.live import together

        async with _connect(options, from_cache=True) as server:
            snapshot, namespace = await server.clusters(), options.namespace or server.namespace
            _add_files(in_namespace(manifests, namespace), snapshot, options)
            unread = [] if options.summaries_only else snapshot.clusters.keys() - snapshot.members.keys()
            contexts = dict(options.member_context)
            await together(
                [
                    server.add_kinds(snapshot, (*BINDINGS, kinds.JOBS), namespace),
                    server.add_members(snapshot, sorted(unread), contexts, _FOR_STATUS),
                ]
            )
            return snapshot

    if not any(each.resource == CLUSTERS for each in manifests):
        return _ask_server(from_server(), "Clusters" if options.filename else "")
    _add_files(in_namespace(manifests, "default"), snapshot := Snapshot(), options)
    return snapshot


def gather_one_cluster(options: argparse.Namespace) -> OneCluster:
    """Files that hold Nodes are the cluster, and no server is asked."""
    name, snapshot, manifests = "the cluster", Snapshot(), read_files(options.filename)

    def split(namespace: str) -> tuple[list[Manifest], Proposal]:
        members, proposal = split_members(in_namespace(manifests, options.namespace or namespace), [name])
        if not proposal.defined.templates and not proposal.not_judged:
            raise BadInput("the files hold no workload to count")
        return members.get(name, []), proposal

    async def from_server() -> tuple[MemberSnapshot, list[Manifest], Proposal]:
        async with _connect(options) as server:
            own, proposal = split(server.namespace)
            if await server.is_karmada():
                raise BadInput(
                    f"{server.address} is a Karmada control plane, where no pod runs. "
                    "Use berth plan, or choose a member with --context"
                )
            return await server.member(name, "server", snapshot), own, proposal

    if any(each.resource == kinds.NODES for each in manifests):
        if len(clusters := [each.name for each in manifests if each.resource == CLUSTERS]) > 1:
            raise BadInput(
                f"the files describe {listing(clusters)}; give those of one cluster, or use berth plan"
            )
        own, proposal = split("default")
        member, own = member_from(name, own, snapshot.notes), []
        assert member
    else:
        member, own, proposal = _ask_server(from_server(), "Nodes")
    for manifest in own + proposal.for_members:
        member.give(manifest)
    return OneCluster(member, proposal, snapshot)


def _add_files(
    manifests: list[Manifest], snapshot: Snapshot, options: argparse.Namespace
) -> tuple[dict[str, list[Manifest]], Proposal]:
    """Returns the objects of the members whose nodes the files lack, and the proposal."""
    members, proposal = split_members(add_control_plane(manifests, snapshot), snapshot.clusters)
    named = [*options.without_cluster, *dict(options.member_context)]
    if unknown := [name for name in named if name not in snapshot.clusters]:
        raise BadInput(f"no cluster {unknown[0]} among {listing(sorted(snapshot.clusters), 20) or 'none'}")
    snapshot.lost = [snapshot.clusters.pop(name) for name in dict.fromkeys(options.without_cluster)]
    for name in [] if options.summaries_only else members.keys() & snapshot.clusters.keys():
        if member := member_from(name, members[name], snapshot.notes):
            snapshot.members[name] = member
            del members[name]
    return members, proposal


def _send_to_members(gathered: Gathered, own: dict[str, list[Manifest]]) -> None:
    """Quotas, classes and the like count wherever Karmada would send them."""
    snapshot, found, _ = gathered
    sent = [(name, each) for name, manifests in own.items() for each in manifests if not each.is_running]
    for manifest in found.proposal.for_members:
        clusters = found.reach_of(manifest)
        if manifest.resource == kinds.NAMESPACES or (clusters is None and len(snapshot.clusters) == 1):
            clusters = list(snapshot.clusters)
        elif clusters is None and manifest.resource not in (kinds.CLAIMS, kinds.PRIORITY_CLASSES):
            snapshot.notes.append(f"No policy selects {manifest.title}, so it reaches no member.")
        sent += [(name, manifest) for name in clusters or ()]
    for quota in found.proposal.federated_quotas:
        for name, hard in quota.assigned.items():
            made = {"metadata": {"name": quota.manifest.name}, "spec": {"hard": hard}}
            sent.append(
                (name, quota.manifest._replace(resource=kinds.QUOTAS, json=msgspec.json.encode(made)))
            )
    for name, manifest in sent:
        snapshot.send(name, manifest)


def _custom_kinds(snapshot: Snapshot) -> Iterable[Resource]:
    named = {(each.resource.api_version, each.resource.kind) for each in snapshot.bindings.values()}
    return [Resource(api_version, kind, "") for api_version, kind in named if is_custom(api_version)]


def _worth_reading(gathered: Gathered) -> list[str]:
    snapshot, _, workloads = gathered
    with_pods = [
        each
        for each in workloads
        if each.request and ((each.template and each.template.workload) or each.request.binding.is_workload)
    ]
    placements = {each.request.placement.text: each.request.placement for each in with_pods if each.request}
    placed = {name for each in with_pods for name in each.placed}
    return [
        name
        for name, cluster in snapshot.clusters.items()
        if name not in snapshot.members
        and (name in placed or any(each.could_choose(cluster) for each in placements.values()))
    ]


def _ask_server(work: Coroutine[None, None, T], missing: str) -> T:
    try:
        return asyncio.run(work)
    except Unreachable as error:
        raise BadInput(
            f"{error} (a server is needed, since the files hold no {missing})" if missing else error
        ) from None


def _connect(
    options: argparse.Namespace, *, from_cache: bool = False
) -> "AbstractAsyncContextManager[Server]":
    # Loading the HTTP and kubeconfig libraries would double the time of a run from files.
    from berth_cli.inputs.live import connect
    from berth_kube.credentials import Kubeconfig

    return connect(Kubeconfig(options.kubeconfig, options.context), from_cache)
