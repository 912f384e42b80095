"""Drains the queue: take a batch, ask each cluster once, decide and reserve, and write in the background."""

import asyncio
import time
from dataclasses import dataclass, replace
from functools import partial

import structlog

from berth_kube.client import ApiError, Client
from berth_kube.events import EventRecorder
from berth_kube.workqueue import Claim
from berth_scheduler import metrics
from berth_scheduler.announce import announce
from berth_scheduler.api.binding import Binding
from berth_scheduler.commits import Commit, Committer
from berth_scheduler.descheduler import Descheduler
from berth_scheduler.lookups import Lookups, NotYet
from berth_scheduler.placement.decide import decide, request_for
from berth_scheduler.placement.model import Decision, Reason, Request, Trigger
from berth_scheduler.placement.triggers import trigger_for
from berth_scheduler.rooms import BatchRooms
from berth_scheduler.state import State
from berth_scheduler.writer import spec_patch, status_patch

BATCH_SIZE = 64
#: Deciding runs this far ahead of writing, so that an urgent binding never waits behind a long backlog.
MAX_PLACEMENTS_IN_FLIGHT = 128
#: Statuses with no placement behind them share this many requests, and leave the rest to placements.
STATUS_WRITERS = 8
FINISH_WRITES_SECONDS = 1.0

log = structlog.get_logger()


@dataclass(frozen=True)
class _Batch:
    lookups: Lookups
    rooms: BatchRooms
    began: float


class Pipeline:
    def __init__(
        self,
        state: State,
        client: Client,
        committer: Committer,
        events: EventRecorder,
        descheduler: Descheduler,
    ) -> None:
        self._state = state
        self._client = client
        self._committer = committer
        self._events = events
        self._descheduler = descheduler
        self._placing: set[asyncio.Task[None]] = set()
        self._status_writers = asyncio.Semaphore(STATUS_WRITERS)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as self._writes:
            try:
                await self._drain()
            except asyncio.CancelledError:
                if self._placing:  # each has a status to write, and the lease guards against writing late
                    await asyncio.wait(self._placing, timeout=FINISH_WRITES_SECONDS)
                raise

    async def _drain(self) -> None:
        state = self._state
        while True:
            while len(self._placing) > MAX_PLACEMENTS_IN_FLIGHT - BATCH_SIZE:
                await asyncio.wait(self._placing, return_when=asyncio.FIRST_COMPLETED)
            claims = await state.queue.take(BATCH_SIZE)
            lookups = Lookups(state.caches, self._client)
            rooms = BatchRooms(state.links, state.ledger, lookups.load, models=state.models)
            await self._decide_all(claims, _Batch(lookups, rooms, time.monotonic()))

    async def _decide_all(self, claims: list[Claim], batch: _Batch) -> None:
        """Bindings that need something fetched are put off to the next round, in order."""
        most_put_off = len(claims)
        while claims:
            put_off: list[Claim] = []
            for claim in claims:
                outranked = bool(put_off) and put_off[0].priority > claim.priority
                if len(put_off) >= most_put_off or not self._attempt(claim, batch, outranked=outranked):
                    put_off.append(claim)
                await asyncio.sleep(0)
            # Where each placement voids the next one's answers, asking for them all would be quadratic.
            if decided := len(claims) - len(put_off):
                most_put_off = 4 * decided
            claims = put_off
            await asyncio.gather(batch.lookups.fetch(), batch.rooms.fetch())

    def _attempt(self, claim: Claim, batch: _Batch, *, outranked: bool) -> bool:
        """False if it must wait for the next round. Otherwise the claim ends, or passes to a write."""
        commit = None
        try:
            commit = self._decide_and_reserve(claim, batch, outranked=outranked)
        except NotYet:
            return False
        except Exception as error:  # one binding must never stop the rest
            log.error(
                "cannot decide", binding=claim.key, error=str(error), exc_info=not isinstance(error, ApiError)
            )
            claim.failed = True
        if commit is None:
            with claim:
                metrics.INCOMING.labels("ScheduleAttemptFailure").inc(claim.failed)
        elif commit.spec:
            self._events.quiet.clear()
            self._placing.add(task := self._writes.create_task(self._carry_out(commit)))
            task.add_done_callback(self._placed)
        else:
            self._writes.create_task(self._carry_out_in_turn(commit))
        return True

    def _decide_and_reserve(self, claim: Claim, batch: _Batch, *, outranked: bool) -> Commit | None:
        """There is no `await` here, so nothing can come between the decision and its reservation."""
        state, binding = self._state, self._state.caches.binding(claim.key)
        request = binding and self._request(binding, batch)
        if not binding or not request:
            state.waiting.unpark(claim.key)
            return None
        state.fall_back(claim.key)
        batch.rooms.begin()
        decision = decide(request, state.world, batch.rooms)
        if decision.was_pinched and batch.rooms.ask_again():
            raise NotYet
        if decision.trigger is Trigger.STUCK_REPLICAS and decision.reason is not Reason.SUCCESS:
            self._descheduler.could_not_move(request, decision)
            request = replace(request, stuck={})
            decision = decide(request, state.world, batch.rooms)
        spec, load = spec_patch(request, decision), partial(batch.lookups.load, binding)
        if "spec" in spec:
            if outranked:
                raise NotYet
            try:
                state.ledger.reserve(binding, binding.targets, decision.targets or (), load, time.time())
            except ValueError as error:
                decision, spec = Decision(Reason.ERROR, str(error), trigger=decision.trigger), {}
        if "spec" in spec:
            state.writing[claim.key] = binding.generation + 1
            state.record_peers(
                claim.key, binding, {target.name: target.replicas for target in decision.targets or ()}
            )
        state.waiting.unpark(claim.key)
        state.waiting.park(binding, decision, load, batch.began)
        state.note_breach(claim.key, decision.breach)
        if spec or status_patch(binding, decision, placed_now=False):
            return Commit(claim, request, decision, spec, batch.began)
        claim.failed = decision.retry
        if decision.trigger:
            metrics.record_attempt(
                decision.trigger, decision.reason is Reason.SUCCESS, time.monotonic() - batch.began
            )
        return None

    def _request(self, binding: Binding, batch: _Batch) -> Request | None:
        if not binding.belongs_to(self._state.settings.scheduler_name):
            return None
        if binding.deleting:
            if binding.scheduled.status != "True":
                announce(self._events, binding, "ScheduleBindingFailed", "the binding is being deleted")
            return None
        request = request_for(binding, batch.lookups.policy(binding))
        if request is None:
            log.warning(
                "binding has no placement, and its policy is not there yet",
                binding=binding.key,
                policy=binding.policy,
            )
            return None
        stuck = self._descheduler.stuck(binding)
        return (
            replace(request, stuck=stuck)
            if stuck and trigger_for(request, self._state.world) in (None, Trigger.RECHECK)
            else request
        )

    async def _carry_out(self, commit: Commit) -> None:
        with commit.claim as claim:
            try:
                await self._committer.carry_out(commit)
            finally:
                self._state.writing.pop(claim.key, None)
            metrics.INCOMING.labels("ScheduleAttemptFailure").inc(claim.failed)

    async def _carry_out_in_turn(self, commit: Commit) -> None:
        async with self._status_writers:
            await self._carry_out(commit)

    def _placed(self, task: asyncio.Task[None]) -> None:
        self._placing.discard(task)
        if not self._placing:
            self._events.quiet.set()
