"""Carries out a decision: its writes, events and metrics, and the undoing of one that the server refuses."""

import logging
import time
from contextlib import suppress
from dataclasses import dataclass, replace

import structlog

from berth_kube.client import ApiError
from berth_kube.events import EventRecorder
from berth_kube.workqueue import Claim
from berth_scheduler import metrics
from berth_scheduler.announce import announce
from berth_scheduler.api.binding import Binding
from berth_scheduler.descheduler import Descheduler
from berth_scheduler.placement import wording
from berth_scheduler.placement.model import Decision, Reason, Request
from berth_scheduler.state import State
from berth_scheduler.writer import SUCCESS_MESSAGE, Patch, Writer

log = structlog.get_logger()


@dataclass(slots=True)
class Commit:
    claim: Claim
    request: Request
    decision: Decision
    spec: Patch
    began: float


@dataclass(frozen=True)
class Committer:
    writer: Writer
    events: EventRecorder
    state: State
    descheduler: Descheduler

    async def carry_out(self, commit: Commit) -> None:
        binding, decision = commit.request.binding, commit.decision
        try:
            if commit.spec:
                binding, decision = await self._write_spec(commit)
            is_news = (
                binding.wants_reschedule
                or binding.scheduled.status != "True"
                or decision.reason is not Reason.SUCCESS
            )
            moved = bool(commit.spec) and decision is commit.decision
            wrote = False
            try:
                wrote = await self.writer.write_status(binding, decision, placed_now=moved)
            finally:  # after the status, so that the events do not compete with it
                if moved or (wrote and is_news):
                    self._tell(binding, decision)
            commit.claim.failed = decision.retry
        except ApiError as error:
            decision = replace(decision, reason=Reason.ERROR)
            await self._recover(commit, error)
        if decision.trigger:
            metrics.record_attempt(
                decision.trigger, decision.reason is Reason.SUCCESS, time.monotonic() - commit.began
            )

    async def _write_spec(self, commit: Commit) -> tuple[Binding, Decision]:
        binding = commit.request.binding
        try:
            binding = await self.writer.write_spec(binding, commit.spec)
        except ApiError as error:
            if not error.is_refusal:
                raise  # it may have landed, so the reservation stands
            self.state.fall_back(binding.key)
            if error.status in (401, 404, 409, 429) or _namespace_is_going(error):
                raise
            reason = Reason.QUOTA_EXCEEDED if error.reason == "QuotaExceeded" else Reason.ERROR
            return binding, Decision(
                reason, wording.clipped(str(error)), trigger=commit.decision.trigger, retry=True
            )
        self.descheduler.spec_written(commit.request, commit.decision)
        return binding, commit.decision

    async def _recover(self, commit: Commit, error: ApiError) -> None:
        claim, binding = commit.claim, commit.request.binding
        if _namespace_is_going(error):
            return
        latest = None
        with suppress(ApiError):
            latest = await self.writer.refresh(binding)
        if error.status == 409 and latest and latest.version != binding.version:
            self.state.queue.add(claim.key, claim.priority)
        else:
            claim.failed = True
            log.log(
                logging.DEBUG if error.status == 404 else logging.WARNING,
                "write failed",
                binding=claim.key,
                error=str(error),
            )

    def _tell(self, binding: Binding, decision: Decision) -> None:
        if decision.reason is not Reason.SUCCESS:
            log.info("not placed", binding=binding.key, reason=decision.reason.value, why=decision.message)
            announce(self.events, binding, "ScheduleBindingFailed", decision.message)
            return
        for trial in decision.trials[:-1]:
            announce(
                self.events,
                binding,
                "ScheduleBindingFailed",
                f"{trial.affinity.affinity_name}: {trial.refusal}",
            )
        result = wording.placement(binding.targets)
        log.debug("placed", binding=binding.key, clusters=result)
        announce(self.events, binding, "ScheduleBindingSucceed", f"{SUCCESS_MESSAGE} Result: {{{result}}}")


def _namespace_is_going(error: ApiError) -> bool:
    return error.status == 403 and "is being terminated" in str(error)
