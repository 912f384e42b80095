"""What a Berth estimator has been told and is still to be told, cut into updates of bounded size."""

import asyncio
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

from berth_contract.demand import MAX_COUNT, Demand, Question
from berth_contract.room import Room
from berth_proto import MAX_MESSAGE_BYTES
from berth_proto.client import berth
from berth_scheduler.engine.ports import Wakeup
from berth_scheduler.estimators.pace import Pace, work_of, work_of_each

#: Of reservations and wake-ups in one update.
MAX_ITEMS = 256
#: Reservations and wake-ups wait this long for a question to travel with.
LINGER_SECONDS = 0.1
#: Few enough not to hold up the placements that travel with them.
MAX_STUCK_QUESTIONS = 32


#: None if the estimator did not answer.
Reply = asyncio.Future[list[Room] | None]
StuckReply = asyncio.Future[int | None]
_T = TypeVar("_T")


class Outbox:
    """Reservations and wake-ups are standing: a new stream is sent them all again."""

    def __init__(self) -> None:
        #: Set when there is something to send.
        self.due = asyncio.Event()
        self.pools = "[]"
        self.pace = Pace()
        self.reservations: dict[str, tuple[Demand, int]] = {}
        self.wakeups: dict[str, Wakeup] = {}
        self._asks: deque[tuple[list[Question], Reply]] = deque()
        self._stuck_asks: deque[tuple[berth.StuckQuestion, StuckReply]] = deque()
        self._open = False
        self._lingering: asyncio.TimerHandle | None = None
        self._sent_pools = ""
        # Dictionaries as ordered sets.
        self._unsent_reservations: dict[str, None] = {}
        self._unsent_wakeups: dict[str, None] = {}

    @property
    def is_open(self) -> bool:
        return self._open

    @property
    def has_unsent_reservations(self) -> bool:
        return bool(self._unsent_reservations)

    def reserve(self, workload: str, demand: Demand, count: int) -> None:
        known = self.reservations.get(workload)  # made again, it would wait anew for pods that have gone
        if not known or (known[0].encoded, known[1]) != (demand.encoded, count):
            self.reservations[workload] = demand, count
            self._note(self._unsent_reservations, workload)

    def unreserve(self, workload: str) -> None:
        if self.reservations.pop(workload, None):
            self._note(self._unsent_reservations, workload)

    def set_wakeup(self, name: str, wakeup: Wakeup | None) -> None:
        if wakeup:
            self.wakeups[name] = wakeup
        elif not self.wakeups.pop(name, None):
            return
        self._note(self._unsent_wakeups, name)

    def withdraw_all(self) -> None:
        for workload in list(self.reservations):
            self.unreserve(workload)
        for name in list(self.wakeups):
            self.set_wakeup(name, None)

    def set_pools(self, pools: str) -> None:
        if pools != self.pools:
            self.pools = pools
            self.due.set()

    async def ask(self, questions: list[Question]) -> list[Room] | None:
        if not self._open:
            return None
        reply: Reply = asyncio.get_running_loop().create_future()
        self._asks.append((questions, reply))
        self.due.set()
        return await reply

    async def ask_stuck(self, question: berth.StuckQuestion) -> int | None:
        if not self._open:
            return None
        reply: StuckReply = asyncio.get_running_loop().create_future()
        self._stuck_asks.append((question, reply))
        self.due.set()
        return await reply

    @contextmanager
    def opened(self) -> Iterator[None]:
        """For the life of one stream."""
        self._open, self._sent_pools = True, ""
        self._unsent_reservations = dict.fromkeys(self.reservations)
        self._unsent_wakeups = dict.fromkeys(self.wakeups)
        try:
            yield
        finally:
            self._open = False
            while self._asks:
                answer(self._asks.pop()[1], None)
            while self._stuck_asks:
                answer(self._stuck_asks.pop()[1], None)

    def close_reservation(self, workload: str) -> bool:
        """False if it has been made anew since the one that the estimator speaks of."""
        return workload not in self._unsent_reservations and self.reservations.pop(workload, None) is not None

    def close_wakeup(self, name: str) -> bool:
        return name not in self._unsent_wakeups and self.wakeups.pop(name, None) is not None

    def next_update(self, update: berth.Update) -> tuple[list[Question], Reply | None, int]:
        """Fills `update`, and gives its work last. Questions go only once every reservation has."""
        indexes: dict[Demand, int] = {}
        size = work = 0

        def index(demand: Demand) -> int:
            nonlocal size
            if demand not in indexes:
                indexes[demand], size = len(indexes), size + len(demand.encoded)
                update.demands.append(demand.encoded)
            return indexes[demand]

        def question(asked: Question) -> berth.Question:
            return berth.Question(
                demand=index(asked.demand),
                workload=asked.workload,
                placed=asked.placed,
                without_reservations=asked.without_reservations,
                enough=asked.enough,
                victims=_victims(asked) if asked.victims else None,
            )

        def has_space() -> bool:
            return (
                len(update.reservations) + len(update.wakeups) < MAX_ITEMS and size < MAX_MESSAGE_BYTES // 4
            )

        self.due.clear()
        if self._lingering:
            self._lingering.cancel()
            self._lingering = None
        if self.pools != self._sent_pools:
            update.elastic_nodes = self._sent_pools = self.pools
        for workload in list(islice(self._unsent_reservations, MAX_ITEMS)):
            if has_space() and work < self.pace.allowance:
                del self._unsent_reservations[workload]
                reservation = update.reservations.add(workload=workload)
                if reserved := self.reservations.get(workload):
                    reservation.demand, reservation.count = index(reserved[0]), reserved[1]
                    work += work_of(reserved[0])
        for name in list(islice(self._unsent_wakeups, MAX_ITEMS)):
            if has_space():
                del self._unsent_wakeups[name]
                if wakeup := self.wakeups.get(name):
                    update.wakeups.add(
                        name=name, question=question(wakeup.question), count=min(wakeup.room, MAX_COUNT)
                    )
                else:
                    update.cancelled_wakeups.append(name)
        questions, reply = list[Question](), None
        if self._asks and not self._unsent_reservations and size < MAX_MESSAGE_BYTES // 4:
            with_them = work + sum(work_of_each(self._asks[0][0]))
            if not work or with_them <= self.pace.allowance:
                (questions, reply), work = self._asks.popleft(), with_them
                update.questions.extend(map(question, questions))
        if self._asks or self._unsent_reservations or self._unsent_wakeups:
            self.due.set()
        return questions, reply, work

    def add_stuck_questions(self, update: berth.Update) -> list[StuckReply]:
        """Call after `next_update`."""
        replies: list[StuckReply] = []
        while self._stuck_asks and len(replies) < MAX_STUCK_QUESTIONS:
            question, reply = self._stuck_asks.popleft()
            if not reply.done():
                update.stuck_questions.append(question)
                replies.append(reply)
        if self._stuck_asks:
            self.due.set()
        return replies

    def _note(self, unsent: dict[str, None], name: str) -> None:
        if self._open:
            unsent[name] = None
            self._lingering = self._lingering or asyncio.get_running_loop().call_later(
                LINGER_SECONDS, self.due.set
            )


def _victims(asked: Question) -> berth.Victims:
    workloads, replicas, ranks = zip(*asked.victims, strict=True)
    return berth.Victims(workloads=workloads, replicas=replicas, ranks=ranks, wanted=asked.wanted)


def answer(reply: asyncio.Future[_T | None] | None, given: _T | None) -> None:
    if reply and not reply.done():
        reply.set_result(given)
