"""The one connection to a cluster's estimator.

An estimator that fails to answer is marked down and probed in the background, so it costs one
timeout, however many bindings are waiting.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from enum import Enum, auto

import structlog
from grpclib.client import Channel
from grpclib.const import Status
from grpclib.exceptions import GRPCError

from berth_contract.demand import Demand, Part, Question
from berth_contract.room import Room
from berth_kube.model import ObjectReference
from berth_kube.probes import Address
from berth_scheduler import metrics
from berth_scheduler.estimators import stock
from berth_scheduler.estimators.dial import Dialer
from berth_scheduler.estimators.outbox import Outbox
from berth_scheduler.estimators.session import HEARTBEAT_SECONDS, News, Session

MAX_BACKOFF = 3.0
STOCK_CALLS_AT_ONCE = 8
#: Statuses that are about one request, and say nothing of the estimator's health.
_ABOUT_THE_REQUEST = (
    Status.UNKNOWN,
    Status.INVALID_ARGUMENT,
    Status.NOT_FOUND,
    Status.UNIMPLEMENTED,
    Status.RESOURCE_EXHAUSTED,
)

log = structlog.get_logger()


class Mode(Enum):
    #: Not known yet, but worth waiting one timeout for.
    DIALLING = auto()
    BERTH = auto()
    STOCK = auto()
    DOWN = auto()


class Link:
    def __init__(self, cluster: str, addresses: tuple[Address, ...], dialer: Dialer, news: News) -> None:
        self.cluster = cluster
        self.addresses = addresses
        self.mode = Mode.DIALLING
        self.outbox = Outbox()
        self._dialer = dialer
        self._news = news
        self._channel: Channel | None = None
        self._dialled = asyncio.Event()
        self._patience_ends = time.monotonic() + dialer.timeout
        self._stock_failure: asyncio.Queue[Exception] = asyncio.Queue()
        self._stock_calls = asyncio.Semaphore(STOCK_CALLS_AT_ONCE)
        self._latency = metrics.ESTIMATOR_LATENCY.labels(cluster)
        self._log = log.bind(cluster=cluster)

    @property
    def is_up(self) -> bool:
        return self.mode in (Mode.BERTH, Mode.STOCK)

    async def dialled(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._dialled.wait(), self._patience_ends - time.monotonic())
        if self.mode is Mode.DIALLING and time.monotonic() >= self._patience_ends:
            self._enter(Mode.DOWN, "no answer in time")

    async def ask(self, questions: list[Question]) -> list[Room] | None:
        """None if it did not answer, and is now in some other mode."""
        return await self.outbox.ask(questions) if self.mode is Mode.BERTH else None

    async def ask_stock(self, demand: Demand) -> int | None:
        return await self._call(lambda channel: stock.max_available(channel, self.cluster, demand))

    async def unschedulable(self, workload: ObjectReference, threshold: float) -> int | None:
        return await self._call(
            lambda channel: stock.unschedulable(channel, self.cluster, workload, threshold)
        )

    async def run(self) -> None:
        backoff = 0.0
        try:
            while True:
                for address in self.addresses:
                    began = time.monotonic()
                    failure = await self._use(address)
                    if self.is_up:
                        break
                # A connection that drops may be one replica of several going, so it gets a second chance.
                dropped = (
                    self.is_up and not isinstance(failure, TimeoutError) and time.monotonic() - began > 1
                )
                backoff = 0.0 if dropped else min(MAX_BACKOFF, backoff * 2 or 0.1)
                self._enter(Mode.DIALLING if dropped else Mode.DOWN, _describe(failure))
                await asyncio.sleep(backoff)
        finally:
            self.mode = Mode.DOWN
            self._dialled.set()

    async def _use(self, address: Address) -> Exception:
        """Holds a connection for as long as it works. Returns why it stopped."""
        try:
            async with self._dialer.channel(address) as channel:
                self._channel = channel
                while True:  # a stock estimator may be replaced by one of ours at any time
                    try:
                        session = Session(
                            self.cluster, self.outbox, self._news, self._dialer.timeout, self._latency
                        )
                        await session.run(channel, on_ready=lambda: self._enter(Mode.BERTH))
                    except GRPCError as error:
                        if error.status is not Status.UNIMPLEMENTED:
                            raise
                    await self._tend_stock(channel)
        except Exception as error:  # whatever a peer does, it must cost no more than this connection
            return error
        finally:
            self._channel = None

    async def _tend_stock(self, channel: Channel) -> None:
        if self.mode is not Mode.STOCK:
            async with asyncio.timeout(self._dialer.timeout):
                await stock.max_available(channel, self.cluster, Demand(parts=(Part(),)))
            self._stock_failure = asyncio.Queue()
            self._enter(Mode.STOCK)
        try:
            failure = await asyncio.wait_for(self._stock_failure.get(), HEARTBEAT_SECONDS)
        except TimeoutError:
            return
        raise failure

    async def _call(self, method: Callable[[Channel], Awaitable[int]]) -> int | None:
        async with self._stock_calls:
            if not self.is_up or self._channel is None:
                return None
            try:
                with self._latency.time():
                    return await asyncio.wait_for(method(self._channel), self._dialer.timeout)
            except Exception as error:
                self._log.debug("a call to the estimator failed", error=_describe(error))
                healthy = isinstance(error, GRPCError) and error.status in _ABOUT_THE_REQUEST
                if self.mode is Mode.STOCK and not healthy:
                    self._enter(Mode.DOWN, _describe(error))
                    self._stock_failure.put_nowait(error)
                return None

    def _enter(self, mode: Mode, why: str = "") -> None:
        if mode is self.mode:
            return
        self.mode = mode
        if mode is Mode.DIALLING:
            self._patience_ends = time.monotonic() + self._dialer.timeout
            self._dialled.clear()
            return
        self._dialled.set()
        if mode is Mode.DOWN:
            self._log.warning(
                "estimator is down; using the status summary", error=why, address=self.addresses[0]
            )
        else:
            self._log.info("estimator is up", kind=mode.name.lower())
            self._news.estimator_found(self.cluster)


def _describe(error: Exception) -> str:
    if isinstance(error, GRPCError):
        return f"{error.status.name}: {error.message}"
    return "no answer in time" if isinstance(error, TimeoutError) else str(error) or type(error).__name__
