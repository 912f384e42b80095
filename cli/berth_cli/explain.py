"""`berth explain`: how each cluster fares for one workload."""

from collections.abc import Sequence

from berth_cli import advice
from berth_cli.affected import Affected, describe
from berth_cli.federated_quota import FederatedQuotas
from berth_cli.inputs.manifest import title_of
from berth_cli.inputs.others import FederatedQuota
from berth_cli.judging import Judgement
from berth_cli.needs import is_daemon_set
from berth_cli.rehearsal import Rehearsal
from berth_cli.report import (
    NodesLost,
    NotJudged,
    Report,
    Verdict,
    doubts_about,
    nodes_lost,
    say_caveats,
    say_losses,
    verdict_of,
)
from berth_cli.running import running_in
from berth_cli.terminal import BOLD, DIM, GREEN, RED, Text, bar, counted, say, table
from berth_scheduler.api.binding import Binding, Target
from berth_scheduler.api.cluster import Cluster
from berth_scheduler.placement.model import Candidate, Reason, Request, Trial, Trigger
from berth_scheduler.placement.wording import listing

_LEFT = "which it has left"


class ClusterRow(Report):
    cluster: str
    has: int | None = None
    gets: int | None = None
    #: Of those that it has, with the member's own reason why any are Pending.
    ready: int | None = None
    pending: int | None = None
    pending_reason: str | None = None
    not_ready: str | None = None
    #: By workload, the replicas for which room is held here.
    reserved: dict[str, int] = {}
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
    verdict: Verdict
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
    not_judged: list[NotJudged] = []
    notes: list[str] = []


def explain(affected: Affected, rehearsal: Rehearsal, quotas: list[FederatedQuota]) -> Explanation:
    request, name = affected.request, describe(affected.workload)
    if request is None:
        return _without_a_policy(affected, rehearsal)
    binding = request.binding
    if not rehearsal.serves(binding):
        return Explanation(name, Verdict.NOT_JUDGED, False, advice.OTHER_SCHEDULER, reason="OtherScheduler")
    written = rehearsal.attempt(binding)
    if victims := rehearsal.preempt(written):
        written = rehearsal.attempt(binding)
        lowered = [describe(each.binding.resource) for each in victims]
        rehearsal.snapshot.notes.append(f"This is once it has preempted replicas of {listing(lowered)}.")
    decision, targets = written.decision, rehearsal.targets_after(written)
    succeeded, trials = decision.reason is Reason.SUCCESS, decision.trials
    if succeeded and not trials:
        trials = rehearsal.suppose(request, Trigger.RECHECK).trials
    shown = max(reversed(trials), key=lambda each: (not each.refusal, len(each.candidates)), default=None)
    rows = _rows(affected, request, targets, trials, shown, rehearsal)
    found = Explanation(
        name,
        Verdict.DOES_NOT_FIT,
        False,
        "",
        replicas=binding.replicas if binding.is_workload and not binding.moves_whole else None,
        policy=binding.policy or None,
        strategy=_strategy(request) if shown else None,
        affinity=(shown and shown.affinity.affinity_name) or None,
        passed_over={each.affinity.affinity_name: str(each.refusal) for each in trials if each is not shown},
        reason=decision.reason.value,
        message=(str(shown.refusal) if shown else decision.message) if not succeeded else None,
        clusters=rows,
    )
    judgement = Judgement(affected, binding, targets, rehearsal)
    over_quota = FederatedQuotas(quotas, rehearsal.snapshot.bindings.values()).charge(
        affected.before, binding, targets
    )
    if (
        binding.scheduled.reason == Reason.QUOTA_EXCEEDED
        and not affected.is_given
        and binding == affected.before
    ):
        over_quota = over_quota or binding.scheduled.message
    if succeeded and over_quota:
        found.reason, found.message, found.advice = Reason.QUOTA_EXCEEDED.value, over_quota, advice.OVER_QUOTA
    elif not succeeded or (judgement.short and (judgement.is_edited or not _stay_pending(rows))):
        found.advice = advice.advise(request, decision, judgement.findings, rehearsal)
    elif (pending := _stay_pending(rows)) and not judgement.is_edited:
        found.advice = advice.while_pending(pending, judgement.findings)
    else:
        found.not_judged = doubts_about(affected.title, judgement.doubts) + rehearsal.snapshot.gaps()
        found.verdict, found.fits = verdict_of(fails=False, doubts=found.not_judged), not found.not_judged
        found.advice = "It fits." if found.fits else "Whether it fits is not known."
    found.notes = rehearsal.notes() + _notes(
        request, found.reason, decision.breach, is_settled=succeeded and not decision.trigger
    )
    if any(_LEFT in (each.rejection or "") for each in rows):
        found.notes.append(
            "It keeps its affinity until it is rebalanced, or that affinity will no longer do."
        )
    return found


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
            ("CLUSTER", "HAS", "READY", "PENDING", "GETS", "SCORE", "ROOM", "LIMITED BY", "FROM"),
            [_cells(row, most, counts=found.replicas is not None) for row in found.clusters],
        )
        _say_what_runs(found.clusters)
        say_losses({row.cluster: row.nodes_lost for row in found.clusters})
    say_caveats(found.not_judged, found.notes)
    if found.message:
        say(Text(f"{found.reason}: ", RED), found.message)
    say(Text(found.advice, GREEN if found.fits else BOLD))


def _say_what_runs(rows: list[ClusterRow]) -> None:
    lines = [Text(row.not_ready, RED) for row in rows if row.not_ready]
    lines += [Text(f"Pending in {row.cluster}: {row.pending_reason}", RED) for row in rows if row.pending]
    for row in rows:
        if holders := [f"{count} of {name}" for name, count in row.reserved.items()]:
            lines.append(Text(f"Room in {row.cluster} is reserved for {listing(holders)}"))
    if lines:
        say()
    for line in lines:
        say(line)


def _without_a_policy(affected: Affected, rehearsal: Rehearsal) -> Explanation:
    name, snapshot = describe(affected.workload), rehearsal.snapshot
    if needed_by := snapshot.origin_of(affected.workload.identity).required_by:
        follows = f"It is a dependency, and goes wherever these bindings go: {listing(needed_by)}."
        return Explanation(name, Verdict.FITS, True, follows, reason="Dependency")
    if affected.is_deferred:
        return Explanation(
            name, Verdict.FITS, True, "It is sent nowhere yet.", reason="Lazy", notes=rehearsal.notes()
        )
    return Explanation(
        name, Verdict.DOES_NOT_FIT, False, advice.NO_POLICY, reason="NoPolicy", notes=rehearsal.notes()
    )


def _stay_pending(rows: list[ClusterRow]) -> dict[str, int]:
    """A scale-down takes Pending pods first."""
    counts = {
        row.cluster: row.pending - max(0, (row.has or 0) - row.gets)
        for row in rows
        if row.pending and row.gets is not None
    }
    return {name: count for name, count in counts.items() if count > 0}


def _rows(
    affected: Affected,
    request: Request,
    targets: tuple[Target, ...],
    trials: Sequence[Trial],
    shown: Trial | None,
    rehearsal: Rehearsal,
) -> list[ClusterRow]:
    binding, snapshot, clusters = request.binding, rehearsal.snapshot, rehearsal.world.clusters
    candidates = {each.name: each for each in shown.candidates} if shown else {}
    gets, rows = {each.name: each.replicas for each in targets}, []
    for name in candidates | dict(sorted(clusters.items())) if shown else ():
        cluster = clusters.get(name) or candidates[name].cluster
        rows.append(row := _row(binding, cluster, candidates.get(name), shown, rehearsal))
        row.has, row.gets = affected.placed.get(name), gets.get(name)
        if row.rejected_by == "ClusterAffinity":
            row.rejection = _other_affinity(request, cluster, trials) or row.rejection
        if row.rejection is None or row.has is not None:
            row.not_ready = snapshot.why_not_ready(name) or None
        if affected.before and row.has is not None:
            now = running_in(Target(name, row.has), affected.before, snapshot)
            row.ready, row.pending, row.pending_reason = now.ready, now.pending or None, now.cause or None
        if row.room is not None:
            holders = sorted(rehearsal.holders(name).items(), key=lambda each: (-each[1], each[0]))
            others = [
                (each.split("/", 3)[1:], count)
                for each, count in holders
                if each != binding.resource.identity
            ]
            row.reserved = {title_of(*names): count for names, count in others}
    return rows


def _other_affinity(request: Request, cluster: Cluster, trials: Sequence[Trial]) -> str:
    """A cluster of another of the policy's affinities is not at fault for being outside this one."""
    term = next(
        (each for each in request.placement.cluster_affinities if each.tier(cluster) is not None), None
    )
    if term is None:
        return ""
    was_tried = any(each.affinity == term for each in trials)
    is_earlier = any(
        term in request.placement.terms[: request.placement.terms.index(each.affinity)] for each in trials
    )
    state = "which will not do" if was_tried else _LEFT if is_earlier else "a fallback"
    return f"in affinity {term.affinity_name}, {state}"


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
    if not rehearsal.workloads.variants(binding).has_pods or is_daemon_set(binding.resource):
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


def _notes(request: Request, reason: str | None, breach: str, *, is_settled: bool) -> list[str]:
    binding, recorded = request.binding, request.binding.scheduled
    notes = [
        binding.suspension.scheduling and "Scheduling is suspended: nothing changes until it resumes.",
        binding.deleting and "The binding is being deleted.",
        is_settled
        and not binding.move
        and "It is settled: replicas move only when its size or policy changes, or on request.",
        binding.move and (binding.move.failure or f"It is moving {binding.move.describe()}."),
        breach and f"It breaks its spread constraint of {breach}, and is left so.",
        recorded.status == "False"
        and recorded.reason != reason
        and f"The scheduler last reported {recorded.reason}: {recorded.message}",
    ]
    return [each for each in notes if each]


def _cells(row: ClusterRow, most: int, *, counts: bool) -> list[Text | str]:
    has, gets = ("-" if each is None else str(each) if counts else "yes" for each in (row.has, row.gets))
    placed: list[Text | str] = [
        row.cluster,
        has,
        "" if row.ready is None else str(row.ready),
        Text(str(row.pending or ""), RED),
        Text(gets, BOLD if gets != has else ""),
    ]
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
