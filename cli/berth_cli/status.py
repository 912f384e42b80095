"""`berth status`: how full each cluster is, and which workloads are not where they should be."""

import time
from collections.abc import Iterator
from enum import StrEnum

from berth_cli.inputs.manifest import title_of
from berth_cli.inputs.snapshot import Snapshot
from berth_cli.rehearsal import SUMMARY, Rehearsal
from berth_cli.report import NotJudged, Report, Verdict, say_caveats, verdict_of
from berth_cli.running import running_in
from berth_cli.terminal import BOLD, DIM, GREEN, RED, YELLOW, Text, bar, counted, say, table
from berth_kube.model import epoch, rfc3339
from berth_kube.quantity import Resources, add
from berth_scheduler.api.binding import Binding
from berth_scheduler.api.cluster import Cluster

#: More than this would push the clusters off the screen. `-o` has them all.
MOST_LISTED = 30
_GIB = 2**30


class State(StrEnum):
    WAITING = "Waiting"
    PENDING = "Pending"
    MOVING = "Moving"


class Amounts(Report):
    """In cores, bytes or devices. What is left of `allocatable` is on cordoned nodes."""

    allocatable: float
    used: float
    reserved: float
    free: float


class ClusterStatus(Report):
    cluster: str
    #: None if it has no Ready condition.
    ready: bool | None
    source: str
    resources: dict[str, Amounts]
    nodes: int | None = None
    message: str | None = None
    largest_pod: dict[str, float] | None = None


class Unsettled(Report):
    namespace: str
    workload: str
    state: State
    cause: str
    cluster: str | None = None
    replicas: int | None = None
    since: str | None = None
    age_seconds: int | None = None


class Status(Report):
    verdict: Verdict
    bindings: int
    clusters: list[ClusterStatus]
    workloads: list[Unsettled]
    not_judged: list[NotJudged] = []
    notes: list[str] = []


def status(snapshot: Snapshot, rehearsal: Rehearsal, namespace: str) -> Status:
    clusters = [_of_cluster(each, rehearsal) for _, each in sorted(snapshot.clusters.items())]
    bindings = [each for each in snapshot.bindings.values() if namespace in ("", each.resource.namespace)]
    unsettled = [found for each in bindings if not each.deleting for found in _of_binding(each, snapshot)]
    unsettled.sort(
        key=lambda each: (list(State).index(each.state), each.since or "~", each.namespace, each.workload)
    )
    in_use = {name for each in bindings for name in each.placed}
    not_judged = snapshot.gaps(of_all=True) + [
        NotJudged(f"the pods in {name}", snapshot.why_not_ready(name))
        for name in sorted(in_use)
        if snapshot.why_not_ready(name)
    ]
    verdict = verdict_of(fails=any(each.state is not State.MOVING for each in unsettled), doubts=not_judged)
    return Status(verdict, len(bindings), clusters, unsettled, not_judged, snapshot.caveats())


def show(found: Status) -> None:
    table(
        ("CLUSTER", "READY", "NODES", "CPU FREE", "MEMORY FREE", "ACCELERATORS FREE", "LARGEST POD"),
        [row for each in found.clusters for row in _cluster_rows(each)],
    )
    say(Text(f"{bar(1, 1)[0]} used  {bar(0, 1, 1)[0]} reserved  {bar(0, 1)[0]} free", DIM))
    for each in found.clusters:
        if each.message:
            say(Text(each.message, RED))
    if found.workloads:
        say()
        table(
            ("NAMESPACE", "WORKLOAD", "STATE", "CLUSTER", "AGE", "CAUSE"),
            [_workload_row(each) for each in found.workloads[:MOST_LISTED]],
        )
    if len(found.workloads) > MOST_LISTED:
        say(f"and {len(found.workloads) - MOST_LISTED} more: narrow them with -n, or see all with -o yaml")
    say_caveats(found.not_judged, found.notes)
    tally = {
        state: len({(each.namespace, each.workload) for each in found.workloads if each.state is state})
        for state in State
    }
    style = {Verdict.FITS: GREEN, Verdict.NOT_JUDGED: YELLOW, Verdict.DOES_NOT_FIT: RED}[found.verdict]
    states = f"{tally[State.WAITING]} waiting, {tally[State.PENDING]} Pending, {tally[State.MOVING]} moving."
    say(
        f"{counted(len(found.clusters), 'cluster')}, {counted(found.bindings, 'binding')}: ",
        Text(states, style),
    )


def _of_binding(binding: Binding, snapshot: Snapshot) -> Iterator[Unsettled]:
    def unsettled(state: State, cause: str, since: float, cluster: str = "", replicas: int = 0) -> Unsettled:
        names = binding.resource.namespace, title_of(binding.resource.kind, "", binding.resource.name)
        when = (rfc3339(since), max(0, int(time.time() - since))) if since else (None, None)
        return Unsettled(*names, state, cause, cluster or None, replicas or None, *when)

    scheduled = binding.scheduled
    if (binding.placement or binding.policy) and not binding.suspension.scheduling:
        if scheduled.status == "False":
            yield unsettled(
                State.WAITING,
                f"{scheduled.reason}: {scheduled.message}",
                epoch(scheduled.last_transition_time),
            )
        elif not scheduled.status and not binding.targets:
            created = snapshot.origin_of(binding.resource.identity).created
            yield unsettled(State.WAITING, f"scheduler {binding.scheduler_name} has not decided it", created)
    for target in binding.targets:
        if (now := running_in(target, binding, snapshot)).pending:
            yield unsettled(State.PENDING, now.cause, now.since, target.name, now.pending)
    for cause, since in _moves(binding):
        yield unsettled(State.MOVING, cause, since)


def _moves(binding: Binding) -> Iterator[tuple[str, float]]:
    """Each move in progress, and when its placement last changed."""
    if move := binding.move:
        yield move.failure or move.describe(), binding.last_scheduled
    for name in binding.evicted_from:
        yield f"being evicted from {name}", binding.last_scheduled


def _of_cluster(cluster: Cluster, rehearsal: Rehearsal) -> ClusterStatus:
    snapshot, name = rehearsal.snapshot, cluster.name
    condition, member = snapshot.readiness.get(name), snapshot.members.get(name)
    found = ClusterStatus(
        name, condition.status == "True" if condition else None, member.source if member else SUMMARY, {}
    )
    found.message = snapshot.why_not_ready(name) or cluster.fault or None
    allocatable: Resources = {}
    if member:
        allocatable, used, reserved, free, largest, roomiest = member.usage()
        largest |= {each: most for each, most in roomiest.items() if _is_accelerator(each) and most}
        found.nodes, found.largest_pod = member.node_count, {r: _number(r, n) for r, n in largest.items()}
    elif summary := cluster.summary:
        allocatable, found.nodes = summary.allocatable, summary.nodes
        left = {each: max(0, amount) for each, amount in summary.free.items()}
        held = rehearsal.reserved_in(name)
        reserved = {each: min(amount, held.get(each, 0)) for each, amount in left.items()}
        used, free = add(dict(allocatable), left, -1), add(left, reserved, -1)
    for each in sorted(allocatable):
        if allocatable[each] and (each in ("cpu", "memory") or _is_accelerator(each)):
            amounts = (_number(each, part.get(each, 0)) for part in (allocatable, used, reserved, free))
            found.resources[each] = Amounts(*amounts)
    return found


def _is_accelerator(resource: str) -> bool:
    return "/" in resource and "kubernetes.io/" not in resource


def _number(resource: str, amount: int) -> float:
    if resource != "cpu":
        return amount
    return amount / 1000 if amount % 1000 else amount // 1000


def _short(resource: str, amount: float) -> str:
    """Rounded down, so that what it says fits does."""
    scaled = amount / _GIB if resource == "memory" else amount
    text = str(int(scaled)) if scaled >= 10 else f"{int(scaled * 10) / 10:g}"
    return text + "Gi" * (resource == "memory")


def _cluster_rows(found: ClusterStatus) -> Iterator[list[Text | str]]:
    def gauge(resource: str) -> str:
        if (each := found.resources.get(resource)) is None:
            return "-"
        used, most, reserved = (
            int(n * 1000)
            for n in (each.allocatable - each.free - each.reserved, each.allocatable, each.reserved)
        )
        free = _short(resource, each.free).removesuffix("Gi")
        return f"{bar(used, most, reserved)} {free}/{_short(resource, each.allocatable)}"

    ready = Text("-") if found.ready is None else Text("yes", GREEN) if found.ready else Text("no", RED)
    accelerators = [f"{gauge(each)} {each.rpartition('/')[2]}" for each in found.resources if "/" in each]
    largest = ", ".join(
        _short(name, amount) + ("" if name == "memory" else f" {name.rpartition('/')[2]}")
        for name, amount in (found.largest_pod or {}).items()
    )
    yield [
        Text(found.cluster, BOLD),
        ready,
        "-" if found.nodes is None else str(found.nodes),
        gauge("cpu"),
        gauge("memory"),
        "".join(accelerators[:1]),
        Text("not known", DIM) if found.largest_pod is None else largest or "none",
    ]
    for each in accelerators[1:]:
        yield ["", "", "", "", "", each, ""]


def _workload_row(each: Unsettled) -> list[Text | str]:
    state = f"{each.replicas} {each.state}" if each.replicas else each.state.value
    style = YELLOW if each.state is State.MOVING else RED
    return [
        each.namespace,
        Text(each.workload, BOLD),
        Text(state, style),
        each.cluster or "-",
        _age(each.age_seconds),
        each.cause,
    ]


def _age(seconds: int | None) -> str:
    if seconds is None:
        return "-"
    units = (("d", 86_400), ("h", 3600), ("m", 60))
    return next((f"{seconds // size}{unit}" for unit, size in units if seconds >= 2 * size), f"{seconds}s")
