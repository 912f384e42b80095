"""One stream to a Berth estimator: an update, its report, the next update, with news in between."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from itertools import zip_longest
from typing import NoReturn, Protocol

from prometheus_client import Histogram

from berth_contract.demand import Question
from berth_contract.room import ANY_POD, Room, namespace_tag
from berth_kube.clock import now
from berth_proto.client import berth
from berth_scheduler.estimators import bounds
from berth_scheduler.estimators.outbox import Outbox, answer

HEARTBEAT_SECONDS = 5.0


class Transport(Protocol):
    """Either end may have dialled it."""

    async def send(self, update: berth.Update) -> None: ...

    async def receive(self) -> berth.Report:
        """Raises when the stream has ended."""


class News(Protocol):
    def reservation_ended(self, cluster: str, workload: str, *, refused: bool) -> None: ...
    def reservation_advanced(self, cluster: str, workload: str) -> None: ...
    def wakeup_fired(self, binding: str) -> None: ...
    def estimator_changed(self, cluster: str) -> None: ...


class Session:
    def __init__(self, cluster: str, outbox: Outbox, news: News, timeout: float, latency: Histogram) -> None:
        self.revision = 0
        self._cluster = cluster
        self._outbox = outbox
        self._news = news
        self._timeout = timeout
        self._latency = latency
        self._reports: asyncio.Queue[berth.Report] = asyncio.Queue()
        self._last = berth.Update(serial=1, cluster=cluster)

    async def run(
        self,
        transport: Transport,
        on_ready: Callable[[], None],
        on_progress: Callable[[], None] = lambda: None,
    ) -> NoReturn:
        """Ends only by raising. A report is only progress while reservations are left to send."""
        async with asyncio.timeout(self._timeout):
            await transport.send(self._last)
            self.revision = (await transport.receive()).revision
        try:
            with self._outbox.opened():
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._listen(transport))
                    await self._talk(transport, on_ready, on_progress)
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        raise ConnectionError("the stream ended")

    async def _talk(
        self, transport: Transport, on_ready: Callable[[], None], on_progress: Callable[[], None]
    ) -> None:
        while True:
            await self._exchange(transport)
            on_progress() if self._outbox.has_unsent_reservations else on_ready()
            with suppress(TimeoutError):
                async with asyncio.timeout(HEARTBEAT_SECONDS):
                    await self._outbox.due.wait()

    async def _exchange(self, transport: Transport) -> None:
        self._last = update = berth.Update(serial=self._last.serial + 1, cluster=self._cluster)
        (questions, reply, work), rooms = self._outbox.next_update(update), None
        stuck_replies, counts = self._outbox.add_stuck_questions(update), list[int | None]()
        try:
            report = await self._report_on(update, work, transport)
            for given, asked in (report.answers, questions), (report.stuck_answers, stuck_replies):
                if len(given) != len(asked):
                    raise ConnectionError(f"{len(given)} answers to {len(asked)} questions")
            rooms = list(map(self._room, questions, report.answers))
            counts = [each.count if each.HasField("count") else None for each in report.stuck_answers]
        finally:
            answer(reply, rooms)
            for stuck_reply, count in zip_longest(stuck_replies, counts):
                answer(stuck_reply, count)

    async def _report_on(self, update: berth.Update, work: int, transport: Transport) -> berth.Report:
        began = now()
        try:
            with self._latency.time():
                async with asyncio.timeout(self._timeout):
                    await transport.send(update)
                    report = await self._reports.get()
        except TimeoutError:
            self._outbox.pace.timed_out(work)
            raise
        self._outbox.pace.answered(work, (now() - began) / self._timeout)
        return report

    async def _listen(self, transport: Transport) -> None:
        answered = 1  # the greeting
        while True:
            report = await transport.receive()
            if bounds.count_news(report) > bounds.MAX_NEWS:
                raise ConnectionError(f"more than {bounds.MAX_NEWS} names in a report")
            if report.serial and not answered < report.serial == self._last.serial:
                raise ConnectionError(f"a report on update {report.serial}, which awaits none")
            answered = report.serial or answered
            # News that crossed our last update on the wire is about what that update replaced.
            crossed = report.applied != self._last.serial
            replaced = {each.workload for each in self._last.reservations} if crossed else set()
            refused = set(report.refused_reservations)
            for workload in report.advanced_reservations:
                if workload in self._outbox.reservations:
                    self._news.reservation_advanced(self._cluster, workload)
            for workload in report.ended_reservations:
                if workload not in replaced and self._outbox.close_reservation(workload):
                    self._news.reservation_ended(self._cluster, workload, refused=workload in refused)
            for binding in report.fired_wakeups:
                if self._outbox.close_wakeup(binding):
                    self._news.wakeup_fired(binding)
            if report.serial:
                self._reports.put_nowait(report)

    def _room(self, question: Question, given: berth.Answer) -> Room:
        counted = given.free, bounds.text(given.limit), given.elastic
        if self.revision:
            more = bounds.tags(given.minds), bounds.requests(given.requests), bounds.remarks(given.not_judged)
            return Room(*counted, *more, given.unfit, bounds.offers(given.offers))
        # An estimator of the first release does not say which pods these mind, so all that they might.
        minds = [ANY_POD] * (not question.demand.is_plain)
        minds += [namespace_tag(question.demand.namespace)] * given.under_quota
        return Room(*counted, frozenset(minds))
