"""A link that estimators may also dial in to. While any has, the cluster's own address is left alone."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from berth_contract.demand import Question
from berth_contract.room import Room
from berth_kube.clock import now
from berth_kube.probes import Address
from berth_kube.ratelimit import TokenBucket
from berth_kube.service import running
from berth_scheduler.engine.ports import Mode
from berth_scheduler.estimators.dial import Dialer
from berth_scheduler.estimators.link import STEADY_SECONDS, Link, describe
from berth_scheduler.estimators.patience import Patience
from berth_scheduler.estimators.rations import SHARES_A_SECOND, RationedNews, RationedStream
from berth_scheduler.estimators.session import News, Session, Transport

#: For one cluster. One of them is used, and the rest are spares.
MAX_STREAMS = 8


class InboundLink(Link):
    NO_ADDRESS = "none has dialled in"

    def __init__(self, cluster: str, addresses: tuple[Address, ...], dialer: Dialer, news: News) -> None:
        super().__init__(cluster, addresses, dialer, news)
        #: In order of arrival, each with where to say why it has ended.
        self._streams: dict[Transport, asyncio.Future[str]] = {}
        self._arrived = asyncio.Event()
        self._is_inbound = False
        self._expected_until = now()
        self._patience = Patience(dialer.timeout)
        self._shares = TokenBucket(SHARES_A_SECOND, 5 * SHARES_A_SECOND)
        self._rationed_news = RationedNews(news)

    @property
    def is_full(self) -> bool:
        return len(self._streams) >= MAX_STREAMS

    def expect(self, seconds: float) -> None:
        """If no estimator has ever answered, questions wait this long for one to dial in."""
        if not self.has_answered:
            self._expected_until = max(self._expected_until, now() + seconds)
            self._enter(Mode.DIALLING)
            self._dialling_ends = self._expected_until

    async def serve(self, stream: Transport) -> str:
        """Returns why the stream must end. Cancel it if the peer goes."""
        ended: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._streams[stream] = ended
        self._arrived.set()
        try:
            return await ended
        finally:
            self._streams.pop(stream, None)

    async def ask(self, questions: list[Question]) -> Mapping[Question, Room | None]:
        if now() < self._expected_until:
            await self.dialled()
        may_wait = self.mode is Mode.DIALLING or (self.is_up and self.outbox.is_open)
        if not (self._is_inbound and may_wait):
            return await super().ask(questions)
        began, answers = now(), {}
        try:
            async with asyncio.timeout(self._patience.limit):
                answers = dict(await super().ask(questions))
        except TimeoutError:
            self._enter(Mode.DOWN, "no answer in time")
        if any(each.workload for each in questions):
            self._patience.waited(now() - began, in_vain=not answers)
        if self._patience.is_exhausted:
            self._log.warning("estimator keeps other clusters waiting; not asking it for a while")
            self._enter(Mode.DOWN, "it is too slow")
        return answers

    async def _keep_up(self) -> None:
        try:
            while True:
                if not self._streams:
                    self._arrived.clear()
                    async with running(super()._keep_up()):
                        await self._arrived.wait()
                    if self.is_up:
                        self._enter(Mode.DIALLING)
                await self._use_streams()
        finally:
            for stream in list(self._streams):
                self._end(stream, "the scheduler has closed this cluster's link")

    async def _use_streams(self) -> None:
        """Returns once there are none, and none has come in time to take over unnoticed."""
        self._is_inbound = True
        while self._streams:
            stream, began = next(iter(self._streams)), now()
            why = describe(await self._converse(stream))
            self._end(stream, why)
            if self.is_up and now() - began > STEADY_SECONDS:
                self._enter(Mode.DIALLING)
                if not self._streams:
                    self._arrived.clear()
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._arrived.wait(), self._patience.prompt)
                if self._streams:
                    continue
            self._enter(Mode.DOWN, why)
            await asyncio.sleep(began + STEADY_SECONDS - now())
        self._is_inbound = False

    async def _converse(self, stream: Transport) -> Exception:
        def ready() -> None:
            if not self._patience.is_exhausted:
                self._session_ready(session)

        session = Session(self.cluster, self.outbox, self._rationed_news, self._dialer.timeout, self._latency)
        try:
            await session.run(RationedStream(stream, self._shares), ready, partial(self._replaying, now()))
        except Exception as error:  # whatever a peer does, it must cost no more than this stream
            return error

    def _end(self, stream: Transport, why: str) -> None:
        if (ended := self._streams.pop(stream, None)) and not ended.done():
            ended.set_result(why)

    def _enter(self, mode: Mode, why: str = "") -> None:
        is_expected = not self.has_answered and now() < self._expected_until
        if not (mode is Mode.DOWN and is_expected):
            super()._enter(mode, why)
