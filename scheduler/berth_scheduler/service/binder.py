"""Writes a plan, each request guarded by the version that it rests on, and tells the engine how it went."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from dataclasses import replace
from enum import Enum, auto
from functools import lru_cache
from weakref import WeakValueDictionary

import structlog

from berth_kube.client import ApiError, Client
from berth_scheduler.api.binding import Binding
from berth_scheduler.api.stored import TICKET
from berth_scheduler.engine.engine import Engine
from berth_scheduler.engine.outcomes import Change, Plan
from berth_scheduler.placement import wording
from berth_scheduler.placement.model import Decision, Reason
from berth_scheduler.service.caches import Caches
from berth_scheduler.service.patches import SUCCESS_MESSAGE, Patch, spec_patch, status_patch

STATUS_TRIES = 8
#: These say nothing about the binding, and a write of its status would meet them too.
_NOT_WORTH_REPORTING = (401, 404, 409, 429)

log = structlog.get_logger()


class Result(Enum):
    WRITTEN = auto()
    #: The binding changed first. Decide again at once.
    OUTDATED = auto()
    #: Try again, with backoff.
    FAILED = auto()
    #: Its namespace is being deleted.
    ABANDONED = auto()


class Binder:
    def __init__(
        self, engine: Engine, client: Client, caches: Caches, guard: Callable[[], None] | None
    ) -> None:
        self._engine = engine
        self._client = client
        self._caches = caches
        self._guard = guard
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        # While the status cannot be written either, nothing else shows that a failure has been told of.
        self._told_failures = lru_cache(maxsize=4096)(lambda *_: set[str]())

    async def write(self, plan: Plan) -> Result:
        """Every spec, and then every status."""
        written = []
        for change in plan.changes:
            try:
                written.append(await self._write_spec(change) if change.writes_spec else change.binding)
            except ApiError as error:
                return await self._spec_failed(plan, change, error)
            if change.notice:
                self._engine.outputs.announce(change.binding, *change.notice)
        self._engine.confirm(plan)
        for change, binding in zip(plan.changes, written, strict=True):
            try:
                await self._report(binding, change.decision, placed_now=change.writes_spec)
            except ApiError as error:
                return await self._result_of(binding, error)
        return Result.WRITTEN

    async def write_tickets(self, tickets: Plan) -> Result:
        if (change := tickets.changes[0]).annotations[TICKET]:
            try:
                await self._write_spec(change)
            except ApiError as error:  # the placement would have met the same
                return await self._spec_failed(tickets, change, error)
            return Result.WRITTEN
        await asyncio.gather(*map(self._remove_ticket, tickets.changes))
        return Result.OUTDATED

    async def _remove_ticket(self, change: Change) -> None:
        try:
            await self._write_spec(change)
        except ApiError as error:
            await self._result_of(change.binding, error)

    async def _write_spec(self, change: Change) -> Binding:
        async with self._turn(change.binding.namespace):
            return await self._patch(change.binding, "", spec_patch(change))

    def _turn(self, namespace: str) -> AbstractAsyncContextManager[None]:
        """Karmada's quota webhook fails writes that come together, and keeps what it has charged for them."""
        if self._caches.may_have_federated_quota(namespace):
            return self._turns.setdefault(namespace, asyncio.Lock())
        return nullcontext()

    async def _spec_failed(self, plan: Plan, change: Change, error: ApiError) -> Result:
        binding = change.binding
        if not error.is_refusal:
            try:
                latest = await self._refresh(binding)
            except ApiError:
                self._engine.doubt(plan)
                return self._failed(binding, error)
            if latest is None or latest.version != binding.version:  # perhaps by this very write
                self._engine.forget(plan)
                return Result.OUTDATED
        elif error.status in _NOT_WORTH_REPORTING or _namespace_is_going(error):
            self._engine.forget(plan)
            return await self._result_of(binding, error)

        reason = Reason.QUOTA_EXCEEDED if error.reason == "QuotaExceeded" else Reason.ERROR
        message = str(error) if error.is_refusal else f"the placement could not be written: {error}"
        if plan.cause or change is not plan.changes[0]:  # this binding is as its spec asks
            self._engine.forget(plan)
            if plan.cause:
                self._engine.give_up(plan.cause, binding, wording.clipped(message))
            return self._failed(binding, error)
        failure = Decision(reason, wording.clipped(message))
        # Reporting changes the version, so a write that is still on its way can no longer land.
        with suppress(ApiError):
            await self._write_status(binding, failure, placed_now=False)
        self._engine.forget(plan)
        if self._engine.objects.bindings.get(binding.key):
            self._engine.assume(
                Plan([replace(change, decision=failure, targets=None, annotations={}, claim=None)])
            )
        told = self._told_failures(binding.uid, binding.generation)
        if failure.message not in told:
            told.clear()
            told.add(failure.message)
            self._tell(binding, failure)
        return Result.FAILED

    async def _result_of(self, binding: Binding, error: ApiError) -> Result:
        if _namespace_is_going(error):
            return Result.ABANDONED
        with suppress(ApiError):
            latest = await self._refresh(binding)
            if error.status == 409 and latest and latest.version != binding.version:
                return Result.OUTDATED
        return self._failed(binding, error)

    def _failed(self, binding: Binding, error: ApiError) -> Result:
        level = logging.DEBUG if error.status == 404 else logging.WARNING
        log.log(level, "write failed", binding=binding.key, error=str(error))
        return Result.FAILED

    async def _report(self, binding: Binding, decision: Decision, *, placed_now: bool) -> None:
        is_news = (
            binding.wants_reschedule
            or binding.scheduled.status != "True"
            or decision.reason is not Reason.SUCCESS
        )
        wrote = False
        try:
            wrote = await self._write_status(binding, decision, placed_now=placed_now)
        finally:  # after the status, so that the events do not compete with it
            if placed_now or (wrote and is_news):
                self._tell(binding, decision)

    async def _write_status(self, binding: Binding, decision: Decision, *, placed_now: bool) -> bool:
        """Whether there was anything to write. Others write the status too, so a conflict is retried."""
        for tries_left in reversed(range(STATUS_TRIES)):
            if not (
                patch := status_patch(binding, decision, self._engine.timers.now(), placed_now=placed_now)
            ):
                return False
            try:
                await self._patch(binding, "/status", {"status": patch})
                break
            except ApiError as error:
                latest = await self._refresh(binding) if error.status == 409 and tries_left else None
                if latest is None or (latest.uid, latest.generation) != (binding.uid, binding.generation):
                    raise
                binding = latest
        return True

    async def _refresh(self, binding: Binding) -> Binding | None:
        raw = await self._client.request("GET", binding.kind.path(binding.namespace, binding.name))
        return self._caches.bindings_for(binding.key).advance(raw)

    async def _patch(self, binding: Binding, subresource: str, patch: Patch) -> Binding:
        guarded = patch | {"metadata": {**patch.get("metadata", {}), "resourceVersion": binding.version}}
        path = binding.kind.path(binding.namespace, binding.name) + subresource
        raw = await self._client.request("PATCH", path, guarded, guard=self._guard)
        informer = self._caches.bindings_for(binding.key)
        latest = informer.advance(raw)
        # The status must describe the generation that we wrote, even if the cache has moved past it.
        is_ours = latest and latest.generation == binding.generation + ("spec" in patch)
        return latest if latest and is_ours else informer.parse(raw)

    def _tell(self, binding: Binding, decision: Decision) -> None:
        announce = self._engine.outputs.announce
        if binding.move and decision.reason is Reason.SUCCESS:
            return  # a move has events of its own
        if decision.reason is not Reason.SUCCESS:
            log.info("not placed", binding=binding.key, reason=decision.reason.value, why=decision.message)
            announce(binding, "ScheduleBindingFailed", decision.message)
            return
        for trial in decision.trials[:-1]:
            announce(binding, "ScheduleBindingFailed", f"{trial.affinity.affinity_name}: {trial.refusal}")
        result = wording.placement(binding.targets)
        log.debug("placed", binding=binding.key, clusters=result)
        announce(binding, "ScheduleBindingSucceed", f"{SUCCESS_MESSAGE} Result: {{{result}}}")


def _namespace_is_going(error: ApiError) -> bool:
    return error.status == 403 and "is being terminated" in str(error)
