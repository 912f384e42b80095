"""`berth explain`: how each cluster fares for one workload."""

from berth_cli import advice
from berth_cli.affected import Affected, describe
from berth_cli.rehearsal import Rehearsal
from berth_cli.report import NodesLost, Report, nodes_lost, say_losses
from berth_cli.terminal import BOLD, DIM, GREEN, RED, YELLOW, Text, bar, counted, say, table
from berth_scheduler.api.binding import Binding
from berth_scheduler.api.cluster import Cluster
from berth_scheduler.placement.model import Candidate, Reason, Request, Trial, Trigger


class ClusterRow(Report):
    cluster: str
    has: int | None = None
    gets: int | None = None
    #: The filter, and its reason.
    rejected_by: str | None = None
    rejection: str | None = None
    score: int | None = None
    #: How many more fit, and how many more again on nodes that an autoscaler could add.
    room: int | None = None
    elastic_room: int | None = None
    limit: str | None = None
    source: str | None = None
    nodes_lost: list[NodesLost] = []


class Explanation(Report):
    workload: str
    fits: bool
    advice: str
    replicas: int | None = None
    policy: str | None = None
    strategy: str | None = None
    affinity: str | None = None
    #: By name, why each other affinity that was tried would not do.
    passed_over: dict[str, str] = {}
    reason: str | None = None
    message: str | None = None
    clusters: list[ClusterRow] = []
    notes: list[str] = []


def explain(affected: Affected, rehearsal: Rehearsal) -> Explanation:
    request = affected.request
    if request is None:
        return Explanation(describe(affected.workload), False, advice.NO_POLICY, reason="NoPolicy")
    binding = request.binding
    if not rehearsal.serves(binding):
        return Explanation(
            describe(affected.workload), False, advice.OTHER_SCHEDULER, reason="OtherScheduler"
        )
    decision = rehearsal.attempt(binding).decision
    succeeded, trials = decision.reason is Reason.SUCCESS, decision.trials
    pending = advice.beyond_room(request, decision, rehearsal)
    if succeeded and not trials:
        trials = rehearsal.suppose(request, Trigger.RECHECK).trials
    shown = max(reversed(trials), key=lambda each: (not each.refusal, len(each.candidates)), default=None)
    gets = (
        binding.placed
        if decision.targets is None
        else {each.name: each.replicas for each in decision.targets}
    )
    candidates = {each.name: each for each in shown.candidates} if shown else {}
    clusters = rehearsal.world.clusters
    rows = [
        _row(binding, clusters.get(name) or candidates[name].cluster, candidates.get(name), shown, rehearsal)
        for name in (candidates | dict(sorted(clusters.items())) if shown else ())
    ]
    for row in rows:
        row.has, row.gets = affected.placed.get(row.cluster), gets.get(row.cluster)
    return Explanation(
        workload=describe(affected.workload),
        fits=succeeded and not pending,
        advice=advice.advise(request, decision, pending, rehearsal),
        replicas=binding.replicas if binding.is_workload and not binding.moves_whole else None,
        policy=binding.policy or None,
        strategy=_strategy(request) if shown else None,
        affinity=(shown and shown.affinity.affinity_name) or None,
        passed_over={each.affinity.affinity_name: str(each.refusal) for each in trials if each is not shown},
        reason=decision.reason.value,
        message=(str(shown.refusal) if shown else decision.message) if not succeeded else None,
        clusters=rows,
        notes=_notes(
            request, decision.reason, decision.breach, is_settled=succeeded and not decision.trigger
        ),
    )


def show(found: Explanation) -> None:
    facts = [
        found.replicas is not None and counted(found.replicas, "replica"),
        found.strategy,
        found.policy and f"policy {found.policy}",
        found.affinity and f"affinity {found.affinity}",
    ]
    say(Text(found.workload, BOLD), *(f", {each}" for each in facts if each))
    for name, refusal in found.passed_over.items():
        say(f"Affinity {name} will not do: {refusal}")
    if found.clusters:
        most = max(row.room or 0 for row in found.clusters)
        say()
        table(
            ("CLUSTER", "HAS", "GETS", "SCORE", "ROOM", "LIMITED BY", "FROM"),
            [_cells(row, most, counts=found.replicas is not None) for row in found.clusters],
        )
        say_losses({row.cluster: row.nodes_lost for row in found.clusters})
    say()
    for note in found.notes:
        say(Text(note, YELLOW))
    if found.message:
        say(Text(f"{found.reason}: ", RED), found.message)
    say(Text(found.advice, GREEN if found.fits else BOLD))


def _row(
    binding: Binding,
    cluster: Cluster,
    candidate: Candidate | None,
    trial: Trial | None,
    rehearsal: Rehearsal,
) -> ClusterRow:
    if candidate is None:
        plugin, why = trial.rejected[cluster.name] if trial else ("", "")
        return ClusterRow(cluster.name, rejected_by=plugin or None, rejection=why)
    if not binding.is_workload:
        return ClusterRow(cluster.name, score=candidate.score)
    measure = rehearsal.measure(binding, cluster)
    is_frozen = candidate.frozen and candidate.limit == candidate.frozen
    return ClusterRow(
        cluster.name,
        score=candidate.score,
        room=0 if is_frozen else measure.room.free,
        elastic_room=measure.room.elastic or None,
        limit=candidate.frozen if is_frozen else cluster.pools_fault or measure.limit.cause,
        source=measure.source,
        nodes_lost=nodes_lost(measure.losses),
    )


def _strategy(request: Request) -> str:
    options = request.options
    extras = [
        options.require_room and " where there is room",
        options.min_per_cluster and f" with at least {options.min_per_cluster} in each cluster",
    ]
    return request.placement.strategy.value + "".join(each for each in extras if each)


def _notes(request: Request, reason: Reason, breach: str, *, is_settled: bool) -> list[str]:
    binding, recorded = request.binding, request.binding.scheduled
    notes = [
        binding.suspension.scheduling and "Scheduling is suspended: nothing changes until it resumes.",
        binding.deleting and "The binding is being deleted.",
        is_settled and "It is settled: replicas move only when its size or policy changes, or on request.",
        breach and f"It breaks its spread constraint of {breach}, and is left so.",
        recorded.status == "False"
        and recorded.reason != reason
        and f"The scheduler last reported {recorded.reason}: {recorded.message}",
    ]
    return [each for each in notes if each]


def _cells(row: ClusterRow, most: int, *, counts: bool) -> list[Text | str]:
    has, gets = ("-" if each is None else str(each) if counts else "yes" for each in (row.has, row.gets))
    placed: list[Text | str] = [row.cluster, has, Text(gets, BOLD if gets != has else "")]
    if row.rejection is not None:
        return [*placed, "-", "-", Text(f"{row.rejected_by or 'left out'}: {row.rejection}", DIM), ""]
    if row.room is None:
        return [*placed, str(row.score), "", "", ""]
    room = f"{bar(row.room, most)} {row.room}" + (f" +{row.elastic_room} elastic" if row.elastic_room else "")
    return [
        *placed,
        str(row.score),
        Text(room, GREEN if row.room else RED),
        row.limit or "",
        row.source or "",
    ]
