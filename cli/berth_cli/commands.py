"""Runs each command on what has been gathered for it."""

import argparse
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from berth_cli import capacity, explain, plan, status
from berth_cli.affected import Affected, AffectedWorkloads
from berth_cli.gathering import Gathered, gather, gather_fleet, gather_one_cluster
from berth_cli.inputs.manifest import BadInput
from berth_cli.rehearsal import Rehearsal
from berth_contract.gates import GATES
from berth_kube import kinds
from berth_kube.flags import enabled_gates
from berth_scheduler.api.binding import DEFAULT_SCHEDULER, Binding
from berth_scheduler.engine.ports import Settings
from berth_scheduler.placement.wording import listing
from berth_scheduler.plugins.registry import load_plugins


def run_plan(options: argparse.Namespace) -> plan.Plan:
    is_about_the_fleet = options.without_cluster or options.all
    if not options.filename and not is_about_the_fleet:
        raise BadInput("give workloads or policies with -f, a cluster with --without-cluster, or --all")

    def choose(found: AffectedWorkloads, _: str) -> list[Affected]:
        workloads = found.affected(options.without_cluster, everything=options.all)
        if options.all and options.namespace:
            return [
                each for each in workloads if each.is_given or each.workload.namespace == options.namespace
            ]
        return workloads

    gathered = gather(options, choose)
    snapshot, found, workloads = gathered
    proposal = found.proposal
    if not (workloads or is_about_the_fleet or proposal.not_judged):
        raise BadInput("the files hold no workload, and no policy that selects one")
    if snapshot.lost:
        lost = listing([each.name for each in snapshot.lost])
        snapshot.notes.append(
            f"This supposes that {lost} is unjoined or evicted from. An outage alone moves nothing."
        )
    if proposal.federated_quotas:
        snapshot.notes.append("A federated quota's total holds only with the gate FederatedQuotaEnforcement.")
    not_judged = proposal.not_judged + snapshot.gaps(of_all=options.all)
    rehearsal = _rehearsal(gathered, options)
    return plan.plan(workloads, rehearsal, proposal.federated_quotas, not_judged, audits=options.all)


def run_explain(options: argparse.Namespace) -> explain.Explanation:
    def choose(found: AffectedWorkloads, namespace: str) -> list[Affected]:
        return [found.named("/".join(options.name), namespace, strictly=bool(options.namespace))]

    gathered = gather(options, choose)
    [affected] = gathered.workloads
    if affected.request and options.replicas is not None:
        affected = affected._replace(request=affected.request.resized(options.replicas))
    return explain.explain(affected, _rehearsal(gathered, options), gathered.found.proposal.federated_quotas)


def run_capacity(options: argparse.Namespace) -> capacity.Capacity:
    member, proposal, snapshot = gather_one_cluster(options)
    return capacity.capacity(proposal, member, options.admission_plugins, snapshot.caveats())


def run_status(options: argparse.Namespace) -> status.Status:
    snapshot = gather_fleet(options)
    # The engine is needed only for reservations, which a binding that is all Ready cannot have.
    awaited = {key: each for key, each in snapshot.bindings.items() if not _is_all_ready(each)}
    settings = Settings(load_plugins("*", frozenset(GATES)))
    rehearsal = Rehearsal(replace(snapshot, bindings=awaited), snapshot.defined, settings)
    return status.status(snapshot, rehearsal, options.namespace)


def _is_all_ready(binding: Binding) -> bool:
    counts = binding.units(binding.targets)
    return not binding.claim and all(binding.ready_in(name) >= count for name, count in counts.items())


def _rehearsal(gathered: Gathered, options: argparse.Namespace) -> Rehearsal:
    snapshot, found, workloads = gathered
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
    settings = Settings(
        plugins,
        gates=gates,
        propagates_empty=options.enable_empty_workload_propagation,
        preempts=options.enable_preemption,
        policy_defaults=found.defaults,
        max_concurrent_moves=sys.maxsize,
    )
    return Rehearsal(snapshot, found.defined, settings, options.scheduler_name)


#: How each command is run, and how its answer is shown to people.
COMMANDS: dict[str, tuple[Callable[[argparse.Namespace], Any], Callable[[Any], None]]] = {
    "status": (run_status, status.show),
    "explain": (run_explain, explain.show),
    "plan": (run_plan, plan.show),
    "capacity": (run_capacity, capacity.show),
}
