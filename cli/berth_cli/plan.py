"""`berth plan`: where workloads would go, one after another, as a difference from now."""

from collections.abc import Iterable, Sequence

from berth_cli import advice
from berth_cli.affected import Affected
from berth_cli.federated_quota import FederatedQuotas
from berth_cli.inputs.manifest import title_of
from berth_cli.inputs.others import FederatedQuota
from berth_cli.judging import Judgement
from berth_cli.needs import is_cron_job, is_daemon_set
from berth_cli.rehearsal import Rehearsal
from berth_cli.report import NotJudged, Report, Verdict, doubts_about, say_caveats, verdict_of
from berth_cli.terminal import BOLD, DIM, GREEN, RED, YELLOW, Text, counted, progress, say, table
from berth_scheduler.api.binding import Target
from berth_scheduler.engine.outcomes import Change
from berth_scheduler.placement.model import Reason, Request, Trigger

_COLOURS = {Verdict.FITS: BOLD, Verdict.NOT_JUDGED: YELLOW, Verdict.DOES_NOT_FIT: RED}


class NextChange(Report):
    """What deciding a settled workload again would do, where that is not to leave it as it is."""

    reason: str
    message: str | None = None
    planned: dict[str, int] | None = None


class Displaced(Report):
    """Another workload, which would be changed to make room."""

    namespace: str
    workload: str
    now: dict[str, int]
    planned: dict[str, int]


class Step(Report):
    namespace: str
    workload: str
    verdict: Verdict
    fits: bool
    reason: str
    #: Replicas by cluster. 0 stands for a copy of something that is not counted.
    now: dict[str, int]
    planned: dict[str, int]
    policy: str | None = None
    message: str | None = None
    #: Replicas that would be placed without room for them.
    pending: dict[str, int] = {}
    advice: str | None = None
    displaces: list[Displaced] = []
    next_change: NextChange | None = None


class Plan(Report):
    verdict: Verdict
    fits: bool
    workloads: list[Step]
    not_judged: list[NotJudged] = []
    notes: list[str] = []
    is_audit: bool = False


def plan(
    workloads: Sequence[Affected],
    rehearsal: Rehearsal,
    quotas: list[FederatedQuota],
    not_judged: list[NotJudged],
    *,
    audits: bool,
) -> Plan:
    """As if applied together: one that has to wait for the others' pods to land is decided after them."""
    planner, steps = _Planner(rehearsal, quotas), dict[int, Step]()
    order = sorted(range(len(workloads)), key=lambda number: _turn(workloads[number]))
    at_once = [number for number in order if not is_cron_job(workloads[number].workload)]
    for in_burst, numbers in ((True, at_once), (False, order)):
        for number in numbers:
            progress(f"Planning {len(steps) + 1:,} of {len(workloads):,}")
            if number not in steps and (step := planner.step(workloads[number], in_burst=in_burst)):
                steps[number] = step
    for number, step in steps.items() if audits else ():
        request = workloads[number].request
        if request and step.reason == Reason.SUCCESS and step.now == step.planned:
            step.next_change = _next_change(request, rehearsal)
    ordered = [steps[number] for number in sorted(steps)]
    not_judged = not_judged + planner.not_judged
    verdict = verdict_of(fails=any(map(_fails, ordered)), doubts=not_judged)
    return Plan(verdict, verdict is Verdict.FITS, ordered, not_judged, rehearsal.notes(), audits)


def show(found: Plan) -> None:
    listed = [step for step in found.workloads if not (found.is_audit and _is_left_alone(step))]
    table(
        ("NAMESPACE", "WORKLOAD", "POLICY", "CLUSTER", "NOW", "PLANNED", "CHANGE"),
        [row for step in listed for row in _rows(step)],
    )
    for step in listed:
        title = f"{step.workload} in {step.namespace}"
        if step.verdict is Verdict.DOES_NOT_FIT:
            say()
            say(Text(f"{title} does not fit", RED), f": {step.message}" if step.message else ".")
            say(f"  {step.advice}")
        for each in step.displaces:
            say()
            say(
                Text(f"{title} displaces {each.workload} in {each.namespace}", YELLOW),
                f", leaving it {_counts(each.planned)}.",
            )
        if then := step.next_change:
            say()
            if then.message:
                say(Text(f"{title} would be refused at its next change", RED), f": {then.message}")
            else:
                say(
                    Text(f"{title} would be placed otherwise at its next change", YELLOW),
                    f": {_counts(then.planned or {})}.",
                )
    say_caveats(found.not_judged, found.notes)
    say(*_tally(found))


class _Planner:
    def __init__(self, rehearsal: Rehearsal, quotas: list[FederatedQuota]) -> None:
        self.not_judged: list[NotJudged] = []
        self._rehearsal = rehearsal
        self._quotas = FederatedQuotas(quotas, rehearsal.snapshot.bindings.values())

    def step(self, affected: Affected, *, in_burst: bool) -> Step | None:
        """None if it fits only once the burst has landed, or by preempting."""
        rehearsal, request = self._rehearsal, affected.request
        if request is None:
            if affected.is_deferred:
                return _unmoved(affected, Verdict.FITS, "Lazy")
            return _unmoved(affected, Verdict.DOES_NOT_FIT, "NoPolicy", advice.NO_POLICY)
        binding = request.binding
        if binding.suspension.scheduling:
            return _unmoved(affected, Verdict.FITS, "Suspended")
        if not rehearsal.serves(binding):
            if affected.is_given:
                self.not_judged.append(
                    NotJudged(affected.title, f"it is left to scheduler {binding.scheduler_name}")
                )
            return _unmoved(affected, Verdict.NOT_JUDGED, "OtherScheduler")
        written = rehearsal.attempt(binding, in_burst=in_burst)
        if victims := () if in_burst else rehearsal.preempt(written):
            written = rehearsal.attempt(binding)
        if in_burst and written.decision.reason is not Reason.SUCCESS:
            written = rehearsal.attempt(binding)
            if written.decision.reason is Reason.SUCCESS or written.changes[1:]:
                return None
        decision, targets = written.decision, rehearsal.targets_after(written)
        if objection := self._quotas.charge(affected.before, binding, targets):
            step = _unmoved(affected, Verdict.DOES_NOT_FIT, Reason.QUOTA_EXCEEDED.value, advice.OVER_QUOTA)
            step.message = objection
            return step

        step = _unmoved(affected, Verdict.FITS, decision.reason.value)
        step.planned, step.message = _by_cluster(targets), decision.message or None
        step.displaces = list(map(_displaced, victims))
        judgement = Judgement(affected, binding, targets, rehearsal)
        step.pending = judgement.short if decision.reason is Reason.SUCCESS else {}
        step.verdict = verdict_of(
            fails=step.pending or decision.reason is not Reason.SUCCESS, doubts=judgement.doubts
        )
        step.fits = step.verdict is Verdict.FITS
        if step.verdict is Verdict.DOES_NOT_FIT:
            step.advice = advice.advise(request, decision, judgement.findings, rehearsal)
        else:
            self.not_judged += doubts_about(affected.title, judgement.doubts)
        rehearsal.carry_out(written)
        judgement.take_effect()
        return step


def _turn(affected: Affected) -> int:
    """What shrinks frees its room at once, and then DaemonSets take theirs."""
    if affected.request and affected.before and affected.request.binding.replicas < affected.before.replicas:
        return 0
    return 1 if is_daemon_set(affected.workload) else 3 if is_cron_job(affected.workload) else 2


def _unmoved(affected: Affected, verdict: Verdict, reason: str, advice: str | None = None) -> Step:
    policy = (affected.request and affected.request.binding.policy) or None
    names, now = (affected.workload.namespace, affected.name), affected.placed
    return Step(*names, verdict, verdict is Verdict.FITS, reason, now, now, policy, advice=advice)


def _displaced(change: Change) -> Displaced:
    binding, named = change.binding, change.binding.resource
    after = binding.targets if change.targets is None else change.targets
    return Displaced(
        named.namespace, title_of(named.kind, "", named.name), binding.placed, _by_cluster(after)
    )


def _next_change(request: Request, rehearsal: Rehearsal) -> NextChange | None:
    decision = rehearsal.suppose(request, Trigger.PLACEMENT_CHANGED)
    if decision.reason is not Reason.SUCCESS:
        return NextChange(decision.reason.value, decision.message)
    planned = _by_cluster(decision.targets or ())
    return None if planned == request.binding.placed else NextChange(decision.reason.value, planned=planned)


def _by_cluster(targets: Iterable[Target]) -> dict[str, int]:
    return {each.name: each.replicas for each in targets}


def _fails(step: Step) -> bool:
    return step.verdict is Verdict.DOES_NOT_FIT or bool(step.next_change and step.next_change.message)


def _is_left_alone(step: Step) -> bool:
    return step.fits and step.now == step.planned and not step.next_change


def _counts(placed: dict[str, int]) -> str:
    return ", ".join(f"{name} {count}" for name, count in sorted(placed.items())) or "nothing"


def _tally(found: Plan) -> list[Text | str]:
    steps = found.workloads
    parts: list[Text | str] = [
        f"{counted(len(steps), 'workload')}, {sum(step.now != step.planned for step in steps)} changing, "
    ]
    if found.is_audit:
        parts.append(
            f"{sum(bool(step.next_change) for step in steps)} refused or moved at their next change, "
        )
    misfits = sum(step.verdict is Verdict.DOES_NOT_FIT for step in steps)
    unjudged = len({each.subject for each in found.not_judged})
    if misfits:
        parts.append(Text(f"{misfits} not fitting{', ' if unjudged else '.'}", RED))
    if unjudged:
        parts.append(Text(f"{unjudged} not judged.", YELLOW))
    return parts if misfits or unjudged else [*parts, Text("all fitting.", GREEN)]


def _rows(step: Step) -> list[list[Text | str]]:
    names: list[Text | str] = [
        step.namespace,
        Text(step.workload, _COLOURS[step.verdict]),
        (step.policy or "-").rpartition("/")[2],
    ]
    rows = []
    for cluster in sorted(step.now | step.planned):
        now, planned = step.now.get(cluster), step.planned.get(cluster)
        counts = ("-" if each is None else str(each or "yes") for each in (now, planned))
        rows.append([*names, cluster, *counts, _change(now, planned, step.pending.get(cluster, 0))])
        names = ["", "", ""]
    if not rows or step.reason != Reason.SUCCESS:
        style = RED if step.verdict is Verdict.DOES_NOT_FIT else DIM
        rows.append([*names, "-", "-", "-", Text(step.reason, style)])
    return rows


def _change(now: int | None, planned: int | None, pending: int) -> Text:
    difference = (planned or 0) - (now or 0)
    text = (
        "none"
        if now == planned
        else f"{difference:+}"
        if difference
        else "added"
        if now is None
        else "removed"
    )
    if pending:
        return Text(f"{text} ({pending} Pending)", RED)
    return Text(text, DIM if now == planned else YELLOW if difference < 0 or planned is None else GREEN)
