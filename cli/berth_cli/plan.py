"""`berth plan`: where workloads would go, one after another, as a difference from now."""

from collections.abc import Sequence

from berth_cli import advice
from berth_cli.affected import Affected
from berth_cli.rehearsal import Rehearsal
from berth_cli.report import Report
from berth_cli.terminal import BOLD, DIM, GREEN, RED, YELLOW, Text, counted, progress, say, table
from berth_scheduler.placement.model import Reason


class Step(Report):
    namespace: str
    workload: str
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


class Plan(Report):
    fits: bool
    workloads: list[Step]
    notes: list[str] = []


def plan(workloads: Sequence[Affected], rehearsal: Rehearsal) -> Plan:
    """As if applied together: one that has to wait for the others' pods to land is decided last."""
    steps: dict[int, Step] = {}
    for in_burst in (True, False):
        for number, affected in enumerate(workloads):
            progress(f"Planning {len(steps) + 1:,} of {len(workloads):,}")
            if number not in steps and (step := _step(affected, rehearsal, in_burst=in_burst)):
                steps[number] = step
    return Plan(all(step.fits for step in steps.values()), [steps[number] for number in sorted(steps)])


def show(found: Plan) -> None:
    table(
        ("NAMESPACE", "WORKLOAD", "POLICY", "CLUSTER", "NOW", "PLANNED", "CHANGE"),
        [row for step in found.workloads for row in _rows(step)],
    )
    misfits = [step for step in found.workloads if not step.fits]
    for step in misfits:
        say()
        say(
            Text(f"{step.workload} in {step.namespace} does not fit", RED),
            f": {step.message}" if step.message else ".",
        )
        say(f"  {step.advice}")
    say()
    for note in found.notes:
        say(Text(note, YELLOW))
    changed = sum(step.now != step.planned for step in found.workloads)
    verdict = Text(f"{len(misfits)} not fitting.", RED) if misfits else Text("all fitting.", GREEN)
    say(f"{counted(len(found.workloads), 'workload')}, {changed} changing, ", verdict)


def _step(affected: Affected, rehearsal: Rehearsal, *, in_burst: bool) -> Step | None:
    request, now, names = affected.request, affected.placed, (affected.workload.namespace, affected.name)
    if request is None:
        return Step(*names, False, "NoPolicy", now, now, advice=advice.NO_POLICY)
    binding = request.binding
    if binding.suspension.scheduling:
        return Step(*names, True, "Suspended", now, now, binding.policy or None)
    if not rehearsal.serves(binding):
        return Step(*names, True, "OtherScheduler", now, now, binding.policy or None)
    written = rehearsal.attempt(binding, in_burst=in_burst)
    if in_burst and written.decision.reason is not Reason.SUCCESS:
        written = rehearsal.attempt(binding)
        if written.decision.reason is Reason.SUCCESS:
            return None
    decision = written.decision
    pending = advice.beyond_room(request, decision, rehearsal)
    fits = decision.reason is Reason.SUCCESS and not pending
    planned = {each.name: each.replicas for each in binding.targets if rehearsal.world.staying(each.name)}
    if decision.targets is not None:
        planned = {each.name: each.replicas for each in decision.targets}
    step = Step(
        *names,
        fits,
        decision.reason.value,
        now,
        planned,
        binding.policy or None,
        decision.message or None,
        pending,
    )
    step.advice = None if fits else advice.advise(request, decision, pending, rehearsal)
    rehearsal.carry_out(written)
    return step


def _rows(step: Step) -> list[list[Text | str]]:
    names: list[Text | str] = [
        step.namespace,
        Text(step.workload, BOLD if step.fits else RED),
        (step.policy or "-").rpartition("/")[2],
    ]
    rows = []
    for cluster in sorted(step.now | step.planned):
        now, planned = step.now.get(cluster), step.planned.get(cluster)
        counts = ("-" if each is None else str(each or "yes") for each in (now, planned))
        rows.append([*names, cluster, *counts, _change(now, planned, step.pending.get(cluster, 0))])
        names = ["", "", ""]
    if not rows or step.reason != Reason.SUCCESS:
        rows.append([*names, "-", "-", "-", Text(step.reason, DIM if step.fits else RED)])
    return rows


def _change(now: int | None, planned: int | None, pending: int) -> Text:
    if now == planned:
        return Text("none", DIM)
    difference = (planned or 0) - (now or 0)
    text = f"{difference:+}" if difference else "added" if now is None else "removed"
    if pending:
        return Text(f"{text} ({pending} Pending)", RED)
    return Text(text, YELLOW if difference < 0 or planned is None else GREEN)
