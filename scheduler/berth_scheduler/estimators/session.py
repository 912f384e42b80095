"""One stream to a Berth estimator: an update, its report, the next update, with news in between."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn, Protocol

from grpclib.client import Channel, Stream
from grpclib.const import Cardinality
from prometheus_client import Histogram

from berth_contract.room import Room
from berth_proto import BERTH_SERVICE
from berth_proto.client import berth
from berth_scheduler.estimators.outbox import Outbox, answer

HEARTBEAT_SECONDS = 5.0


class News(Protocol):
    def promise_kept(self, cluster: str, workload: str) -> None: ...
    def watch_fired(self, binding: str) -> None: ...
    def estimator_found(self, cluster: str) -> None: ...


class Session:
    def __init__(self, cluster: str, outbox: Outbox, news: News, timeout: float, latency: Histogram) -> None:
        self._cluster = cluster
        self._outbox = outbox
        self._news = news
        self._timeout = timeout
        self._latency = latency
        self._reports: asyncio.Queue[berth.Report] = asyncio.Queue()
        self._last = berth.Update()

    async def run(self, channel: Channel, on_ready: Callable[[], None]) -> NoReturn:
        """Ends only by raising. A stock estimator makes it raise UNIMPLEMENTED."""
        path = f"/{BERTH_SERVICE}/Session"
        async with channel.request(path, Cardinality.STREAM_STREAM, berth.Update, berth.Report) as stream:
            async with asyncio.timeout(self._timeout):
                await stream.send_message(berth.Update(serial=1, cluster=self._cluster))
                await self._receive(stream)
            try:
                with self._outbox.opened():
                    async with asyncio.TaskGroup() as tasks:
                        tasks.create_task(self._listen(stream))
                        await self._talk(stream, on_ready)
            except ExceptionGroup as errors:
                raise errors.exceptions[0] from None
        raise ConnectionError("the stream ended")

    async def _talk(self, stream: Stream[berth.Update, berth.Report], on_ready: Callable[[], None]) -> None:
        while True:
            self._last = update = berth.Update(serial=self._last.serial + 1, cluster=self._cluster)
            reply, rooms = self._outbox.next_update(update), None
            try:
                with self._latency.time():
                    async with asyncio.timeout(self._timeout):
                        await stream.send_message(update)
                        answers = (await self._reports.get()).answers
                if len(answers) != len(update.questions):
                    raise ConnectionError(f"{len(answers)} answers to {len(update.questions)} questions")
                rooms = [
                    Room(each.free, each.limit, each.elastic, frozenset(["quota"] * each.under_quota))
                    for each in answers
                ]
            finally:
                answer(reply, rooms)
            if not self._outbox.has_unsent_promises:
                on_ready()
            with suppress(TimeoutError):
                async with asyncio.timeout(HEARTBEAT_SECONDS):
                    await self._outbox.due.wait()

    async def _listen(self, stream: Stream[berth.Update, berth.Report]) -> None:
        while True:
            report = await self._receive(stream)
            # News that crossed our last update on the wire is about what that update replaced.
            crossed = report.applied != self._last.serial
            replaced = {each.workload for each in self._last.reservations} if crossed else set()
            for workload in report.ended_reservations:
                if workload not in replaced and self._outbox.close_promise(workload):
                    self._news.promise_kept(self._cluster, workload)
            for binding in report.fired_wakeups:
                if self._outbox.close_watch(binding):
                    self._news.watch_fired(binding)
            if report.serial:
                self._reports.put_nowait(report)

    @staticmethod
    async def _receive(stream: Stream[berth.Update, berth.Report]) -> berth.Report:
        report = await stream.recv_message()
        if report is None:
            await stream.end()
            await stream.recv_trailing_metadata()  # raises the estimator's reason
            raise ConnectionError("the stream ended")
        return report
