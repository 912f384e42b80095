"""`berth capacity`: how many replicas fit in one cluster. Each workload is counted by itself."""

from collections.abc import Iterable

from berth_cli.inputs.snapshot import MemberSnapshot
from berth_cli.inputs.templates import ResourceTemplate
from berth_cli.report import NodesLost, Report, nodes_lost, say_losses
from berth_cli.terminal import BOLD, GREEN, RED, YELLOW, Text, bar, counted, say, table
from berth_contract.demand import Question, decode_demand


class Count(Report):
    namespace: str
    workload: str
    fits: bool
    replicas: int
    #: Its pods that are on nodes already, and how many more would be.
    running: int
    room: int
    limit: str
    remedy: str
    nodes_lost: list[NodesLost] = []


class Capacity(Report):
    fits: bool
    nodes: int
    workloads: list[Count]
    notes: list[str] = []


def capacity(workloads: Iterable[ResourceTemplate], member: MemberSnapshot) -> Capacity:
    counts = []
    for workload in workloads:
        if workload.workload:
            named, demand = workload.reference, decode_demand(workload.workload.demand)
            running = member.running(named.identity)
            estimate = member.estimate(Question(demand, named.identity, running))
            replicas = 1 if workload.replicas is None else workload.replicas
            name, fits = f"{named.kind.lower()}/{named.name}", running + estimate.free >= replicas
            why = (*estimate.limit(), nodes_lost(estimate.losses()))
            counts.append(Count(named.namespace, name, fits, replicas, running, estimate.free, *why))
    return Capacity(all(each.fits for each in counts), member.node_count, counts)


def show(found: Capacity) -> None:
    most = max(each.room for each in found.workloads)
    table(
        ("NAMESPACE", "WORKLOAD", "REPLICAS", "RUNNING", "ROOM", "LIMITED BY"),
        [
            (
                each.namespace,
                Text(each.workload, BOLD),
                str(each.replicas),
                str(each.running or ""),
                Text(f"{bar(each.room, most)} {each.room}", GREEN if each.fits else RED),
                each.limit,
            )
            for each in found.workloads
        ],
    )
    say_losses({each.workload: each.nodes_lost for each in found.workloads})
    say()
    for note in found.notes:
        say(Text(note, YELLOW))
    for each in found.workloads:
        if not each.fits:
            short = each.replicas - each.running - each.room
            say(Text(f"{each.workload} is {counted(short, 'replica')} short", RED), f": {each.remedy}.")
    if found.fits:
        subject = "Each" if len(found.workloads) > 1 else "It"
        say(
            Text(
                f"{subject} fits in this cluster of {counted(found.nodes, 'node')}.",
                GREEN,
            )
        )
