"""Turns a decision into the least that has to be written."""

import math
from datetime import UTC, datetime

from berth_scheduler.api.binding import APPLIED_PLACEMENT, Binding, Target
from berth_scheduler.api.stored import CLAIM, MOVE, OWED, RESCHEDULED, Rescheduled, as_text
from berth_scheduler.engine.outcomes import Change
from berth_scheduler.placement.model import Decision, Reason, Request
from berth_scheduler.placement.triggers import applied_placement


def change_for(request: Request, decision: Decision, now: float) -> Change:
    """It ends any move in steps, and any claim."""
    binding, placement, targets = request.binding, request.placement, decision.targets
    succeeded = decision.reason is Reason.SUCCESS
    annotations = reschedule_mark(binding, now) if succeeded else {}
    if binding.move and not request.policy_fault:
        annotations[MOVE] = None
    if binding.claim:
        annotations[CLAIM] = None
    if binding.owed and succeeded:
        annotations[OWED] = None
    if targets is None:
        return Change(binding, decision, None, annotations)
    if (
        binding.applied_placement != placement.text
        and applied_placement(binding.applied_placement) != placement
    ):
        annotations[APPLIED_PLACEMENT] = placement.text
    return Change(binding, decision, None if _are_same(binding.targets, targets) else targets, annotations)


def reschedule_mark(binding: Binding, now: float) -> dict[str, str | None]:
    """A `lastScheduledTime` late enough to serve a request from the future would disable the next."""
    if binding.reschedule_at == binding.rescheduled:
        return {}
    if binding.reschedule_at > math.floor(now):
        return {RESCHEDULED: as_text(Rescheduled(1, datetime.fromtimestamp(binding.reschedule_at, UTC)))}
    return {RESCHEDULED: None} if binding.rescheduled else {}


def _are_same(old: tuple[Target, ...], new: tuple[Target, ...]) -> bool:
    """Order does not count, nor do component results that the server's schema does not keep."""
    if not any(target.components for target in old):
        return {t.name: t.replicas for t in old} == {t.name: t.replicas for t in new}
    return {t.name: t for t in old} == {t.name: t for t in new}
