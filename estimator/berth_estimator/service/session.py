"""Berth's own service: one stream for each scheduler, carrying its reservations, questions and wake-ups."""

import asyncio
from collections.abc import Sequence, Sized
from functools import partial
from typing import Protocol

import grpc
import structlog

from berth_contract import REVISION
from berth_contract.demand import MAX_COUNT, Demand, Question, Victim, decode_demand
from berth_contract.pools import decode_pools
from berth_estimator.counting.reservations import Asker
from berth_estimator.member import Member
from berth_estimator.service import metrics
from berth_estimator.service.answers import answer_all
from berth_estimator.service.status import StatusError
from berth_estimator.service.stuck import answer_stuck
from berth_estimator.service.wakeups import Wakeups
from berth_kube.turns import Turn
from berth_proto.server import berth, parse

NEWS_INTERVAL = 0.05
#: Of each sort of item, in one update and standing in one stream.
MAX_ITEMS = 1024
MAX_STANDING = 200_000
MAX_NAME_LENGTH = 1024
#: Of each sort of news in one report, which keeps it well under the largest message.
MAX_NEWS = 512
_SEATED_AT_ONCE = 32

log = structlog.get_logger()


class Transport(Protocol):
    """Whole messages in both directions, whichever end has dialled."""

    async def read(self) -> object:
        """Anything but bytes is the end of the stream."""

    async def write(self, message: bytes, /) -> None: ...


class Feed(Protocol):
    """What keeps the member current."""

    member: Member

    def why_not_ready(self) -> str: ...

    def current(self, cluster: str) -> Member: ...


class Session:
    def __init__(self, feed: Feed, transport: Transport, *, verified: bool) -> None:
        self._feed = feed
        self._member = feed.member
        self._transport = transport
        self._asker = Asker(verified)
        self._wakeups = Wakeups(feed.member, self._asker)
        self._fired: set[str] = set()
        #: No news is sent while an update is half applied.
        self._reporting = asyncio.Lock()
        self._applied = 0
        self._has_just_reserved = False

    async def serve(self, stopping: asyncio.Event) -> None:
        """Returns when the peer ends the stream. Raises StatusError to end it from here, as on `stopping`."""
        try:
            with metrics.SESSIONS.track_inprogress():
                async with asyncio.TaskGroup() as tasks:
                    news = tasks.create_task(self._tell_news(stopping))
                    while isinstance(data := await self._transport.read(), bytes):
                        async with self._reporting:
                            await self._send(await self._apply(data))
                    news.cancel()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        finally:
            await self._withdraw_all()

    async def _withdraw_all(self) -> None:
        def withdraw(workload: str) -> None:
            self._member.reserve(Question(Demand(), workload), 0, self._asker)

        try:
            await Turn().map(withdraw, list(self._asker.reservations))
        finally:
            self._member.forget(self._asker)

    async def _apply(self, data: bytes) -> berth.Report:
        try:
            update = parse(berth.Update, data)
            self._feed.current(update.cluster)
        except ValueError as error:
            raise StatusError(grpc.StatusCode.INVALID_ARGUMENT, str(error)) from None
        _check_size(update)
        demands, turn = update.demands[:], Turn()
        if update.elastic_nodes:
            self._set_pools(update.elastic_nodes)
        for count, reservation in enumerate(update.reservations, 1):
            self._reserve(reservation, demands)
            if count % _SEATED_AT_ONCE == 0:
                await turn.finish(partial(self._member.settle, self._asker))
            if turn.is_over:
                await turn.wait_for_next()
        for name in update.cancelled_wakeups:
            self._cancel(name)
        for wakeup in update.wakeups:
            self._wait(wakeup, demands)
        _at_most(MAX_STANDING, "standing reservations", self._asker.reservations)
        _at_most(MAX_STANDING, "standing wake-ups", self._wakeups)
        report = berth.Report(serial=update.serial)
        if update.questions:
            asked = await turn.map(partial(_question_or_error, demands), update.questions[:])
            await answer_all(self._member, self._asker, asked, report, turn)
        if suspects := update.stuck_questions:
            report.stuck_answers.extend(await turn.map(partial(answer_stuck, self._member), suspects))
        self._applied = update.serial
        return report

    def _set_pools(self, text: str) -> None:
        try:
            pools = decode_pools(text)
        except (ValueError, RecursionError) as error:
            log.warning("ignoring unreadable elastic nodes", error=repr(error)[:300])
            pools = ()
        self._member.set_pools(pools, self._asker)

    def _reserve(self, given: berth.Reservation, demands: Sequence[bytes]) -> None:
        self._has_just_reserved = True
        try:
            demand = _demand(demands, given.demand) if given.count else Demand()
        except ValueError:
            self._member.reserve(Question(Demand(), given.workload), 0, self._asker)
            self._asker.ended.add(given.workload)
        else:
            self._member.reserve(Question(demand, given.workload), given.count, self._asker)

    def _cancel(self, name: str) -> None:
        self._wakeups.cancel(name)
        self._fired.discard(name)

    def _wait(self, given: berth.Wakeup, demands: Sequence[bytes]) -> None:
        self._cancel(given.name)
        try:
            self._wakeups.add(given.name, _question(given.question, demands), given.count)
        except ValueError:
            return  # its answer would never be anything but "no room"

    async def _tell_news(self, stopping: asyncio.Event) -> None:
        while not stopping.is_set():
            await asyncio.sleep(NEWS_INTERVAL)
            if problem := self._feed.why_not_ready():
                raise StatusError(grpc.StatusCode.UNAVAILABLE, problem)
            if self._has_just_reserved:
                self._has_just_reserved = False
                await Turn().finish(partial(self._member.settle, self._asker))
            self._fired.update(await self._wakeups.sweep())
            while self._fired or self._asker.ended or self._asker.advanced:
                async with self._reporting:
                    await self._send(berth.Report())
        raise StatusError(grpc.StatusCode.UNAVAILABLE, "the estimator is stopping")

    async def _send(self, report: berth.Report) -> None:
        asker, ended = self._asker, _take_news(self._asker.ended)
        report.ended_reservations.extend(ended)
        report.refused_reservations.extend(asker.refused.intersection(ended))
        asker.refused.difference_update(ended)
        report.advanced_reservations.extend(_take_news(asker.advanced))
        report.fired_wakeups.extend(_take_news(self._fired))
        report.applied, report.revision = self._applied, REVISION
        await self._transport.write(report.SerializeToString())


def _take_news(names: set[str]) -> list[str]:
    return [names.pop() for _ in range(min(len(names), MAX_NEWS))]


def _demand(demands: Sequence[bytes], index: int) -> Demand:
    if index >= len(demands):
        raise ValueError(f"no demand {index} in this update")
    return decode_demand(demands[index])


def _question(asked: berth.Question, demands: Sequence[bytes]) -> Question:
    placed = min(asked.placed, MAX_COUNT)
    demand = _demand(demands, asked.demand)
    question = Question(demand, asked.workload, placed, asked.without_reservations, asked.enough)
    if not asked.HasField("victims"):
        return question
    listed = asked.victims
    _at_most(MAX_ITEMS, "victims in a question", listed.workloads)
    victims = map(Victim._make, zip(listed.workloads, listed.replicas, listed.ranks, strict=True))
    return question._replace(victims=tuple(victims), wanted=min(listed.wanted, MAX_COUNT))


def _question_or_error(demands: Sequence[bytes], asked: berth.Question) -> Question | ValueError:
    try:
        return _question(asked, demands)
    except ValueError as error:
        return error


def _check_size(update: berth.Update) -> None:
    _at_most(MAX_ITEMS, "reservations in an update", update.reservations)
    _at_most(MAX_ITEMS, "wake-ups in an update", update.wakeups)
    _at_most(MAX_ITEMS, "cancelled wake-ups in an update", update.cancelled_wakeups)
    _at_most(MAX_ITEMS, "questions in an update", update.questions)
    _at_most(MAX_ITEMS, "questions of stuck replicas in an update", update.stuck_questions)
    _at_most(3 * MAX_ITEMS, "demands in an update", update.demands)
    for reservation in update.reservations:
        _at_most(MAX_NAME_LENGTH, "characters in a name", reservation.workload)
    for wakeup in update.wakeups:
        _at_most(MAX_NAME_LENGTH, "characters in a name", max(wakeup.name, wakeup.question.workload, key=len))


def _at_most(limit: int, what: str, items: Sized) -> None:
    if len(items) > limit:
        raise StatusError(grpc.StatusCode.RESOURCE_EXHAUSTED, f"more than {limit} {what}")
