"""One stream to a Berth estimator: an update, its report, the next update, with news in between."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn, Protocol

from prometheus_client import Histogram

from berth_contract.demand import Question
from berth_contract.room import ANY_POD, Room, namespace_tag
from berth_proto.client import berth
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

    async def run(self, transport: Transport, on_ready: Callable[[], None]) -> NoReturn:
        """Ends only by raising."""
        async with asyncio.timeout(self._timeout):
            await transport.send(self._last)
            self.revision = (await transport.receive()).revision
        try:
            with self._outbox.opened():
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._listen(transport))
                    await self._talk(transport, on_ready)
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        raise ConnectionError("the stream ended")

    async def _talk(self, transport: Transport, on_ready: Callable[[], None]) -> None:
        while True:
            self._last = update = berth.Update(serial=self._last.serial + 1, cluster=self._cluster)
            (questions, reply), rooms = self._outbox.next_update(update), None
            try:
                with self._latency.time():
                    async with asyncio.timeout(self._timeout):
                        await transport.send(update)
                        answers = (await self._reports.get()).answers
                if len(answers) != len(questions):
                    raise ConnectionError(f"{len(answers)} answers to {len(questions)} questions")
                rooms = list(map(self._room, questions, answers))
            finally:
                answer(reply, rooms)
            if not self._outbox.has_unsent_reservations:
                on_ready()
            with suppress(TimeoutError):
                async with asyncio.timeout(HEARTBEAT_SECONDS):
                    await self._outbox.due.wait()

    async def _listen(self, transport: Transport) -> None:
        while True:
            report = await transport.receive()
            # News that crossed our last update on the wire is about what that update replaced.
            crossed = report.applied != self._last.serial
            replaced = {each.workload for each in self._last.reservations} if crossed else set()
            refused = set(report.refused_reservations)
            for workload in report.advanced_reservations:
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
        if self.revision:
            more = frozenset(given.minds), dict(given.requests), tuple(given.not_judged), given.unfit
            return Room(given.free, given.limit, given.elastic, *more)
        # An estimator of the first release does not say which pods these mind, so all that they might.
        minds = [ANY_POD] * (not question.demand.is_plain)
        minds += [namespace_tag(question.demand.namespace)] * given.under_quota
        return Room(given.free, given.limit, given.elastic, frozenset(minds))
