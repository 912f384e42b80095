"""A change as merge patches of its binding: one for the spec and annotations, and one for the status."""

from typing import Any

import msgspec

from berth_kube.model import rfc3339
from berth_scheduler.api.binding import Binding, Target
from berth_scheduler.engine.outcomes import Change, Plan
from berth_scheduler.placement.model import Decision, Reason

Patch = dict[str, Any]
SUCCESS_MESSAGE = "Binding has been scheduled successfully."
#: A `lastScheduledTime` further ahead than this would disable requests to reschedule, and is put right.
CLOCK_SKEW_SECONDS = 60.0


def has_anything_to_write(plan: Plan, now: float) -> bool:
    return any(
        change.writes_spec or status_patch(change.binding, change.decision, now, placed_now=False)
        for change in plan.changes
    )


def spec_patch(change: Change) -> Patch:
    patch: Patch = {"metadata": {"annotations": change.annotations}} if change.annotations else {}
    if change.targets is not None:
        patch["spec"] = {"clusters": [_target(each) for each in change.targets] or None}
    return patch


def status_patch(binding: Binding, decision: Decision, now: float, *, placed_now: bool) -> Patch:
    succeeded, before = decision.reason is Reason.SUCCESS, binding.scheduled
    status, patch = str(succeeded), Patch()
    if (before.status, before.reason) != (status, decision.reason) or (
        not succeeded and before.message != decision.message
    ):
        conditions: list[Patch] = msgspec.json.decode(binding.conditions) or []
        ours = next((each for each in conditions if each.get("type") == "Scheduled"), None)
        if ours is None:
            conditions.append(ours := {"type": "Scheduled"})
        if before.status != status or "lastTransitionTime" not in ours:
            ours["lastTransitionTime"] = rfc3339(now)
        ours |= {"status": status, "reason": decision.reason, "message": decision.message or SUCCESS_MESSAGE}
        patch["conditions"] = conditions
    # While the generation is behind, an evicted cluster keeps serving for as long as Karmada lets it.
    if succeeded and binding.observed_generation != binding.generation:
        patch["schedulerObservedGeneration"] = binding.generation
    if succeeded or decision.targets:
        if decision.affinity_name not in ("", binding.observed_affinity):
            patch["schedulerObservingAffinityName"] = decision.affinity_name
        is_dated = 0 < binding.last_scheduled <= now + CLOCK_SKEW_SECONDS
        if placed_now or before.status != "True" or binding.wants_reschedule or not is_dated:
            patch["lastScheduledTime"] = rfc3339(now)
    return patch


def _target(target: Target) -> Target | Patch:
    if not target.components:
        return target
    # A component's count is required, even when it is 0.
    components = [{"name": each.name, "replicas": each.replicas} for each in target.components]
    return {"name": target.name, "components": components}
