"""Gathers what each command needs, from files or servers, and runs it."""

import argparse
import asyncio
from collections.abc import Callable, Coroutine
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Any, TypeVar

from berth_cli import capacity, explain, plan
from berth_cli.affected import Affected, AffectedWorkloads
from berth_cli.inputs.files import read_files
from berth_cli.inputs.manifest import BadInput, Manifest, Unreachable
from berth_cli.inputs.proposal import Proposal, add_control_plane, in_namespace, member_from, split_members
from berth_cli.inputs.snapshot import Snapshot
from berth_cli.rehearsal import Rehearsal
from berth_contract.gates import GATES
from berth_kube import kinds
from berth_kube.flags import enabled_gates
from berth_scheduler.api.binding import DEFAULT_SCHEDULER
from berth_scheduler.api.cluster import CLUSTERS
from berth_scheduler.engine.ports import Settings
from berth_scheduler.placement.wording import listing
from berth_scheduler.plugins.registry import load_plugins

if TYPE_CHECKING:
    from berth_cli.inputs.live import Server

T = TypeVar("T")
#: Given the namespace in use, picks what the command is about.
Choose = Callable[[AffectedWorkloads, str], list[Affected]]


def run_plan(options: argparse.Namespace) -> plan.Plan:
    if not options.filename and not options.without_cluster:
        raise BadInput("give workloads or policies with -f, or a cluster with --without-cluster")
    snapshot, workloads = gather(options, lambda found, _: found.affected(options.without_cluster))
    if not workloads and not options.without_cluster:
        raise BadInput("the files hold no workload, and no policy that selects one")
    rehearsal = _rehearsal(snapshot, workloads, options)
    report = plan.plan(workloads, rehearsal)
    report.notes = _notes(snapshot, rehearsal)
    return report


def run_explain(options: argparse.Namespace) -> explain.Explanation:
    def choose(found: AffectedWorkloads, namespace: str) -> list[Affected]:
        return [found.named("/".join(options.name), namespace, strictly=bool(options.namespace))]

    snapshot, workloads = gather(options, choose)
    [affected] = workloads
    if affected.request and options.replicas is not None:
        affected = affected._replace(request=affected.request.resized(options.replicas))
    rehearsal = _rehearsal(snapshot, workloads, options)
    report = explain.explain(affected, rehearsal)
    report.notes = _notes(snapshot, rehearsal) + report.notes
    return report


def run_capacity(options: argparse.Namespace) -> capacity.Capacity:
    name, notes, manifests = "the cluster", list[str](), read_files(options.filename)

    def split(namespace: str) -> tuple[list[Manifest], Proposal]:
        members, proposal = split_members(in_namespace(manifests, options.namespace or namespace), [name])
        if not any(each.workload for each in proposal.templates.values()):
            raise BadInput("the files hold no Deployment, StatefulSet, ReplicaSet, Job or Pod to count")
        return members.get(name, []), proposal

    async def from_server() -> capacity.Capacity:
        async with _connect(options) as server:
            _, proposal = split(server.namespace)
            return capacity.capacity(proposal.templates.values(), await server.member(name, "server", notes))

    if any(each.resource == kinds.NODES for each in manifests):
        _refuse_nodes_of_several_clusters(manifests)
        own, proposal = split("default")
        member = member_from(name, own, notes)
        assert member
        report = capacity.capacity(proposal.templates.values(), member)
    else:
        report = _ask_server(from_server(), "Nodes")
    report.notes = notes
    return report


def gather(options: argparse.Namespace, choose: Choose) -> tuple[Snapshot, list[Affected]]:
    """Files that hold Clusters describe the whole control plane, and no server is asked."""
    manifests = read_files(options.filename)

    def add_files(snapshot: Snapshot, namespace: str) -> list[Affected]:
        given = in_namespace(manifests, namespace)
        add_control_plane(given, snapshot)
        members, proposal = split_members(given, snapshot.clusters)
        named = [*options.without_cluster, *dict(options.member_context)]
        if unknown := [name for name in named if name not in snapshot.clusters]:
            raise BadInput(
                f"no cluster {unknown[0]} among {listing(sorted(snapshot.clusters), 20) or 'none'}"
            )
        snapshot.lost = [snapshot.clusters.pop(name) for name in dict.fromkeys(options.without_cluster)]
        for name, own in members.items():
            if (
                name in snapshot.clusters
                and not options.summaries_only
                and (member := member_from(name, own, snapshot.notes))
            ):
                snapshot.members[name] = member
        return choose(AffectedWorkloads(snapshot, proposal), namespace)

    async def from_server() -> tuple[Snapshot, list[Affected]]:
        async with _connect(options) as server:
            namespace = options.namespace or server.namespace
            snapshot = await server.control_plane(namespace)
            workloads = add_files(snapshot, namespace)
            if not options.summaries_only:
                await server.add_members(
                    snapshot, _worth_reading(snapshot, workloads), dict(options.member_context)
                )
            return snapshot, workloads

    if any(each.resource == CLUSTERS for each in manifests):
        snapshot = Snapshot()
        return snapshot, add_files(snapshot, options.namespace or "default")
    return _ask_server(from_server(), "Clusters" if options.filename else "")


def _ask_server(work: Coroutine[None, None, T], missing: str) -> T:
    try:
        return asyncio.run(work)
    except Unreachable as error:
        raise BadInput(
            f"{error} (a server is needed, since the files hold no {missing})" if missing else error
        ) from None


def _connect(options: argparse.Namespace) -> "AbstractAsyncContextManager[Server]":
    # Loading the HTTP and kubeconfig libraries would double the time of a run from files.
    from berth_cli.inputs.live import connect
    from berth_kube.credentials import Kubeconfig

    return connect(Kubeconfig(options.kubeconfig, options.context))


def _worth_reading(snapshot: Snapshot, workloads: list[Affected]) -> list[str]:
    requests = [each.request for each in workloads if each.request and each.request.binding.is_workload]
    placements = {each.placement.text: each.placement for each in requests}.values()
    return [
        name
        for name, cluster in snapshot.clusters.items()
        if name not in snapshot.members and any(each.could_choose(cluster) for each in placements)
    ]


def _refuse_nodes_of_several_clusters(manifests: list[Manifest]) -> None:
    if len(clusters := [each.name for each in manifests if each.resource == CLUSTERS]) > 1:
        raise BadInput(
            f"the files describe {listing(clusters)}; give those of one cluster, or use berth plan"
        )


def _rehearsal(snapshot: Snapshot, workloads: list[Affected], options: argparse.Namespace) -> Rehearsal:
    gates = enabled_gates(GATES, options.feature_gates)
    try:
        plugins = load_plugins(options.plugins, gates)
    except ValueError as error:
        raise BadInput(error) from None
    if plugins.unknown:
        raise BadInput(f"no plugin {plugins.unknown[0]}")
    for member in snapshot.members.values() if "ResourceQuotaEstimate" not in gates else ():
        member.remove_all(kinds.QUOTAS)
    names = {each.request.binding.scheduler_name for each in workloads if each.request} - {DEFAULT_SCHEDULER}
    if names and not options.scheduler_name:
        snapshot.notes.append(f"This supposes that Berth also runs as scheduler {listing(sorted(names))}.")
    settings = Settings(plugins, gates=gates, propagates_empty=options.enable_empty_workload_propagation)
    return Rehearsal(snapshot, settings, options.scheduler_name)


def _notes(snapshot: Snapshot, rehearsal: Rehearsal) -> list[str]:
    notes = sorted(snapshot.notes)
    if names := sorted(rehearsal.summarised):
        notes.append(
            f"Room in {listing(names)} comes only from a status summary, which cannot see single nodes."
        )
    return notes


#: How each command is run, and how its answer is shown to people.
COMMANDS: dict[str, tuple[Callable[[argparse.Namespace], Any], Callable[[Any], None]]] = {
    "explain": (run_explain, explain.show),
    "plan": (run_plan, plan.show),
    "capacity": (run_capacity, capacity.show),
}
