"""`berth explain`: how each cluster fares for one workload."""

from berth_cli import advice
from berth_cli.affected import Affected, describe
from berth_cli.cluster_rows import LEFT, ClusterRow, cells_of, rows_of, say_what_runs, stay_pending
from berth_cli.federated_quota import FederatedQuotas
from berth_cli.inputs.others import FederatedQuota
from berth_cli.judging import Judgement
from berth_cli.rehearsal import Rehearsal
from berth_cli.report import (
    NotJudged,
    Report,
    Verdict,
    doubts_about,
    say_caveats,
    say_losses,
    verdict_of,
)
from berth_cli.terminal import BOLD, GREEN, RED, Text, counted, say, table
from berth_scheduler.placement.model import Reason, Request, Trigger
from berth_scheduler.placement.wording import listing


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
    rows = rows_of(affected, request, targets, trials, shown, rehearsal)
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
    elif not succeeded or (judgement.short and (judgement.is_edited or not stay_pending(rows))):
        found.advice = advice.advise(request, decision, judgement.findings, rehearsal)
    elif (pending := stay_pending(rows)) and not judgement.is_edited:
        found.advice = advice.while_pending(pending, judgement.findings)
    else:
        found.not_judged = doubts_about(affected.title, judgement.doubts) + rehearsal.snapshot.gaps()
        found.verdict, found.fits = verdict_of(fails=False, doubts=found.not_judged), not found.not_judged
        found.advice = "It fits." if found.fits else "Whether it fits is not known."
    found.notes = rehearsal.notes() + _notes(
        request, found.reason, decision.breach, is_settled=succeeded and not decision.trigger
    )
    if any(LEFT in (each.rejection or "") for each in rows):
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
            [cells_of(row, most, counts=found.replicas is not None) for row in found.clusters],
        )
        say_what_runs(found.clusters)
        say_losses({row.cluster: row.nodes_lost for row in found.clusters})
    say_caveats(found.not_judged, found.notes)
    if found.message:
        say(Text(f"{found.reason}: ", RED), found.message)
    say(Text(found.advice, GREEN if found.fits else BOLD))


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
