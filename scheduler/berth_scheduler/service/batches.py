"""Drains the queue: take a batch, fetch what the engine asks for, and write its plans in the background."""

import asyncio
import time
from collections.abc import Coroutine, Mapping

import structlog

from berth_kube.client import ApiError
from berth_kube.workqueue import Claim
from berth_scheduler import metrics
from berth_scheduler.engine.engine import Engine
from berth_scheduler.engine.estimates import Inquiry
from berth_scheduler.engine.outcomes import Annotate, Fetch, Place, Plan, Retry
from berth_scheduler.engine.ports import Cause, Unread
from berth_scheduler.estimators.link import Link
from berth_scheduler.service.binder import Binder, Result
from berth_scheduler.service.caches import Caches
from berth_scheduler.service.outputs import ServiceOutputs
from berth_scheduler.service.patches import has_anything_to_write

BATCH_SIZE = 64
#: Deciding runs this far ahead of writing, so that an urgent binding never waits behind a long backlog.
MAX_PLACEMENTS_IN_FLIGHT = 128
#: Statuses with no placement behind them share this many requests, and leave the rest to placements.
STATUS_WRITERS = 8
#: A batch that has taken this long hands back whatever something more urgent is waiting behind.
PATIENCE_SECONDS = 0.05
FINISH_WRITES_SECONDS = 1.0

log = structlog.get_logger()


class Batches:
    def __init__(
        self,
        engine: Engine,
        outputs: ServiceOutputs,
        caches: Caches,
        links: Mapping[str, Link],
        binder: Binder,
    ) -> None:
        self._engine = engine
        self._queue = outputs.queue
        self._events = outputs.events
        self._caches = caches
        self._links = links
        self._binder = binder
        self._began = 0.0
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
        while True:
            while len(self._placing) > MAX_PLACEMENTS_IN_FLIGHT - BATCH_SIZE:
                await asyncio.wait(self._placing, return_when=asyncio.FIRST_COMPLETED)
            claims = await self._queue.take(BATCH_SIZE)
            self._began = time.monotonic()
            self._caches.begin_batch()
            self._engine.begin_batch()
            await self._attempt_all(claims)

    async def _attempt_all(self, claims: list[Claim]) -> None:
        """Bindings that need something fetched are put off to the next round, in order."""
        most_put_off = len(claims)
        while claims:
            put_off: dict[Claim, Fetch] = {}
            for claim in claims:
                if time.monotonic() - self._began > PATIENCE_SECONDS and self._queue.has_any_above(
                    claim.priority
                ):
                    self._finish(claim, Plan(), Result.OUTDATED, self._began)
                    continue
                outranked = bool(put_off) and next(iter(put_off)).priority > claim.priority
                fetch = Fetch() if len(put_off) >= most_put_off else self._attempt(claim, outranked=outranked)
                if fetch and fetch.has_paused and self._queue.has_any_above(claim.priority - 1):
                    self._finish(claim, Plan(), Result.OUTDATED, self._began)  # to the back of its equals
                elif fetch:
                    put_off[claim] = fetch
                await asyncio.sleep(0)
            # Where each placement voids the next one's answers, asking for them all would be quadratic.
            if decided := len(claims) - len(put_off):
                most_put_off = 4 * decided
            claims = await self._fetch(put_off)

    def _attempt(self, claim: Claim, *, outranked: bool) -> Fetch | None:
        """Unless it must wait for the next round, the claim ends or passes to a write."""
        try:
            outcome = self._engine.attempt(claim.key)
            if isinstance(outcome, Fetch):
                return outcome
            if outranked and isinstance(outcome, Place | Annotate):
                return Fetch()
            self._engine.assume(outcome.plan)
        except Exception as error:  # one binding must never stop the rest
            log.exception("cannot decide", binding=claim.key, error=str(error))
            outcome = Retry()
        claim.failed, plan = isinstance(outcome, Retry), outcome.plan
        if isinstance(outcome, Annotate):
            self._start(self._write_tickets(claim, outcome.tickets), outcome.tickets)
        elif not has_anything_to_write(plan, self._engine.timers.now()):
            self._finish(claim, plan, Result.WRITTEN, self._began)
        elif not plan.writes_spec:
            self._writes.create_task(self._write_status(claim, plan, self._began))
        else:
            self._start(self._write(claim, plan, self._began), plan)
        return None

    def _start(self, writing: Coroutine[None, None, None], plan: Plan) -> None:
        task = self._writes.create_task(writing)
        # Under a quota they are written one by one, and other namespaces must not wait for them.
        if not self._caches.may_have_federated_quota(plan.changes[0].binding.namespace):
            self._events.quiet.clear()
            self._placing.add(task)
            task.add_done_callback(self._placed)

    async def _fetch(self, put_off: Mapping[Claim, Fetch]) -> list[Claim]:
        """Returns the claims that can go on."""
        estimates, failed = self._engine.decider.estimates, dict[Unread, ApiError]()

        async def ask(inquiry: Inquiry) -> None:
            if link := self._links.get(inquiry.cluster):
                estimates.learn(inquiry, await link.ask(inquiry.questions))

        async def read(unread: Unread) -> None:
            try:
                await self._caches.read(unread)
            except ApiError as error:
                failed[unread] = error

        unread = {fetch.unread for fetch in put_off.values() if fetch.unread}
        await asyncio.gather(*map(ask, estimates.inquiries(put_off.values())), *map(read, unread))
        for claim, fetch in put_off.items():
            if fetch.unread and fetch.unread in failed:
                log.error("cannot decide", binding=claim.key, error=str(failed[fetch.unread]))
                self._finish(claim, Plan(), Result.FAILED, self._began)
        return [claim for claim in put_off if not claim.failed]

    async def _write(self, claim: Claim, plan: Plan, began: float) -> None:
        self._finish(claim, plan, await self._binder.write(plan), began)

    async def _write_tickets(self, claim: Claim, tickets: Plan) -> None:
        self._finish(claim, Plan(), await self._binder.write_tickets(tickets), self._began)

    async def _write_status(self, claim: Claim, plan: Plan, began: float) -> None:
        async with self._status_writers:
            await self._write(claim, plan, began)

    def _finish(self, claim: Claim, plan: Plan, result: Result, began: float) -> None:
        with claim:
            claim.failed |= result is Result.FAILED
            if result is Result.OUTDATED:
                self._queue.add(claim.key, claim.priority)
        if claim.failed:
            metrics.record_queued(Cause.FAILED)
        if plan.changes:
            metrics.record_attempt(plan.decision, result is Result.WRITTEN, time.monotonic() - began)

    def _placed(self, task: asyncio.Task[None]) -> None:
        self._placing.discard(task)
        if not self._placing:
            self._events.quiet.set()
