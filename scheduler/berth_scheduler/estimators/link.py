"""The one connection to a cluster's estimator.

An estimator that fails to answer is marked down and probed in the background, so it costs one
timeout, however many bindings are waiting.
"""

import asyncio
import math
from bisect import bisect_right
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from itertools import accumulate

import structlog
from grpclib.client import Channel
from grpclib.const import Status
from grpclib.exceptions import GRPCError

from berth_contract.demand import Demand, Part, Question
from berth_contract.room import Room
from berth_kube.clock import now
from berth_kube.model import ObjectReference
from berth_kube.probes import Address
from berth_proto import MAX_MESSAGE_BYTES
from berth_proto.client import berth
from berth_scheduler import metrics
from berth_scheduler.engine.ports import Mode, Wakeup
from berth_scheduler.estimators import stock
from berth_scheduler.estimators.dial import Dialer
from berth_scheduler.estimators.outbox import Outbox
from berth_scheduler.estimators.pace import work_of_each
from berth_scheduler.estimators.session import HEARTBEAT_SECONDS, News, Session
from berth_scheduler.estimators.streams import open_stream

MAX_BACKOFF = 3.0
#: A connection that ends sooner than this never really worked.
STEADY_SECONDS = 1.0
#: While a new stream is being told the reservations, questions wait for up to so many timeouts.
REPLAY_TIMEOUTS = 4
STOCK_CALLS_AT_ONCE = 8
#: The descheduler waits for every cluster's counts, so one that is slow gets no longer than this.
STUCK_ROUND_SECONDS = 30.0
_STUCK_ON_THE_STREAM = 2
#: On the wire, besides its name.
_VICTIM_BYTES = 12
#: Statuses that are about one request, and say nothing of the estimator's health.
_ABOUT_THE_REQUEST = (
    Status.UNKNOWN,
    Status.INVALID_ARGUMENT,
    Status.NOT_FOUND,
    Status.UNIMPLEMENTED,
    Status.RESOURCE_EXHAUSTED,
)

log = structlog.get_logger()


class Link:
    NO_ADDRESS = "it has no address any more"

    def __init__(self, cluster: str, addresses: tuple[Address, ...], dialer: Dialer, news: News) -> None:
        self.cluster = cluster
        self.addresses = addresses
        self.mode = Mode.DIALLING
        self.outbox = Outbox()
        #: When it last stopped answering, by the event loop's clock.
        self.answered_at = -math.inf
        self._revision = 0
        self._dialer = dialer
        self._news = news
        self._channel: Channel | None = None
        self._dialled = asyncio.Event()
        self._dialling_ends = now() + dialer.timeout
        self._stock_failure: asyncio.Queue[Exception] = asyncio.Queue()
        self._stock_calls = asyncio.Semaphore(STOCK_CALLS_AT_ONCE)
        self._latency = metrics.ESTIMATOR_LATENCY.labels(cluster)
        self._log = log.bind(cluster=cluster)

    @property
    def is_up(self) -> bool:
        return self.mode in (Mode.BERTH, Mode.STOCK)

    @property
    def has_answered(self) -> bool:
        return self.is_up or self.answered_at > -math.inf

    @property
    def silent_for(self) -> float:
        return now() - self.answered_at

    @property
    def minds_claims(self) -> bool:
        """Whether a replica with a bound claim is sure not to be counted as unschedulable."""
        return self.mode is Mode.BERTH and self._revision > 0

    def reserve(self, workload: str, demand: Demand, count: int) -> None:
        self.outbox.reserve(workload, demand, count)

    def unreserve(self, workload: str) -> None:
        self.outbox.unreserve(workload)

    def set_wakeup(self, binding: str, wakeup: Wakeup | None) -> None:
        self.outbox.set_wakeup(binding, wakeup)

    async def dialled(self) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._dialled.wait(), (ends := self._dialling_ends) - now())
            if self.mode is not Mode.DIALLING or self._dialling_ends <= ends:
                break
        if self.mode is Mode.DIALLING and now() >= self._dialling_ends:
            self._enter(Mode.DOWN, "no answer in time")

    async def ask(self, questions: list[Question]) -> Mapping[Question, Room | None]:
        """Leaves out what it could not get to, and what was meant for another kind of estimator."""
        if self.mode is Mode.DIALLING:
            await self.dialled()
        if self.mode is Mode.STOCK:
            questions = [each for each in questions if not each.workload]
            return dict(zip(questions, await asyncio.gather(*map(self._ask_stock, questions)), strict=True))
        questions = _one_message_of([each for each in questions if each.workload], self.outbox.pace.allowance)
        rooms = await self.outbox.ask(questions) if self.mode is Mode.BERTH else None
        return dict(zip(questions, rooms or (), strict=False))

    async def unschedulable(self, workload: ObjectReference, threshold: float) -> int | None:
        with suppress(TimeoutError):
            async with asyncio.timeout(STUCK_ROUND_SECONDS):
                if self.mode is Mode.BERTH and self._revision >= _STUCK_ON_THE_STREAM:
                    return await self.outbox.ask_stuck(_stuck_question(workload, threshold))
                return await self._call(
                    lambda channel: stock.unschedulable(channel, self.cluster, workload, threshold)
                )
        return None

    async def run(self) -> None:
        try:
            await self._keep_up()
        finally:
            self.answered_at = now() if self.is_up else self.answered_at
            self.mode = Mode.DOWN
            self._dialled.set()

    async def _keep_up(self) -> None:
        backoff = 0.0
        while True:
            failure: Exception = ConnectionError(self.NO_ADDRESS)
            for address in self.addresses:
                began = now()
                failure = await self._use(address)
                if self.is_up:
                    break
            # A connection that drops may be one replica of several going, so it gets a second chance.
            dropped = self.is_up and not isinstance(failure, TimeoutError) and now() - began > STEADY_SECONDS
            backoff = 0.0 if dropped else min(MAX_BACKOFF, backoff * 2 or 0.1)
            self._enter(Mode.DIALLING if dropped else Mode.DOWN, describe(failure))
            await asyncio.sleep(backoff)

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
                        async with open_stream(channel) as stream:
                            await session.run(
                                stream, partial(self._session_ready, session), partial(self._replaying, now())
                            )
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

    def _session_ready(self, session: Session) -> None:
        self._revision = session.revision
        self._enter(Mode.BERTH)

    def _replaying(self, began: float) -> None:
        """It answers, so even if this outlasts the wait, its cluster's summary must not take over."""
        if not self.is_up:
            self.answered_at, timeout = now(), self._dialer.timeout
            self._dialling_ends = max(
                self._dialling_ends, min(now() + timeout, began + REPLAY_TIMEOUTS * timeout)
            )

    async def _ask_stock(self, question: Question) -> Room | None:
        count = await self._call(lambda channel: stock.max_available(channel, self.cluster, question.demand))
        return None if count is None or count < 0 else Room(count)

    async def _call(self, method: Callable[[Channel], Awaitable[int]]) -> int | None:
        async with self._stock_calls:
            if not self.is_up or self._channel is None:
                return None
            try:
                with self._latency.time():
                    return await asyncio.wait_for(method(self._channel), self._dialer.timeout)
            except Exception as error:
                self._log.debug("a call to the estimator failed", error=describe(error))
                healthy = isinstance(error, GRPCError) and error.status in _ABOUT_THE_REQUEST
                if self.mode is Mode.STOCK and not healthy:
                    self._enter(Mode.DOWN, describe(error))
                    self._stock_failure.put_nowait(error)
                return None

    def _enter(self, mode: Mode, why: str = "") -> None:
        if mode is self.mode:
            return
        if self.is_up:
            self.answered_at = now()
        self.mode = mode
        if mode is Mode.DIALLING:
            self._dialling_ends = now() + self._dialer.timeout
            self._dialled.clear()
            return
        self._dialled.set()
        if mode is Mode.DOWN:
            self._log.warning("estimator is down", error=why, address=next(iter(self.addresses), None))
        else:
            self._log.info("estimator is up", kind=mode.name.lower())
        self._news.estimator_changed(self.cluster)


def _stuck_question(workload: ObjectReference, threshold: float) -> berth.StuckQuestion:
    return berth.StuckQuestion(
        api_version=workload.api_version,
        kind=workload.kind,
        namespace=workload.namespace,
        name=workload.name,
        threshold_nanoseconds=int(threshold * 1e9),
    )


def _one_message_of(questions: list[Question], allowance: int) -> list[Question]:
    questions = questions[: bisect_right([*accumulate(work_of_each(questions))], allowance)]
    sizes = accumulate(
        len(each.demand.encoded) + sum([len(victim.workload) + _VICTIM_BYTES for victim in each.victims])
        for each in questions
    )
    return [each for each, size in zip(questions, sizes, strict=True) if size <= MAX_MESSAGE_BYTES // 2]


def describe(error: Exception) -> str:
    if isinstance(error, GRPCError):
        return f"{error.status.name}: {error.message}"
    return "no answer in time" if isinstance(error, TimeoutError) else str(error) or type(error).__name__
