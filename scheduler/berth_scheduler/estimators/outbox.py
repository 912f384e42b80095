"""What a Berth estimator has been told and is still to be told, cut into updates of bounded size."""

import asyncio
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

from berth_contract.demand import MAX_COUNT, Demand, Question
from berth_contract.room import Room
from berth_proto import MAX_MESSAGE_BYTES
from berth_proto.client import berth

#: Keeps one update to a few milliseconds of the estimator's time.
MAX_ITEMS = 256
#: Promises and watches wait this long for a question to travel with.
LINGER_SECONDS = 0.1


#: None if the estimator did not answer.
Reply = asyncio.Future[list[Room] | None]


class Outbox:
    """Promises and watches are standing: a new stream is sent them all again."""

    def __init__(self) -> None:
        #: Set when there is something to send.
        self.due = asyncio.Event()
        self.pools = "[]"
        self.promises: dict[str, tuple[Demand, int]] = {}
        self.watches: dict[str, tuple[Question, int]] = {}
        self._asks: deque[tuple[list[Question], Reply]] = deque()
        self._open = False
        self._lingering: asyncio.TimerHandle | None = None
        self._sent_pools = ""
        # Dictionaries as ordered sets.
        self._unsent_promises: dict[str, None] = {}
        self._unsent_watches: dict[str, None] = {}

    @property
    def has_unsent_promises(self) -> bool:
        return bool(self._unsent_promises)

    def promise(self, workload: str, load: Demand, count: int) -> None:
        if self.promises.get(workload) == (load, count):
            return  # made again, it would wait anew for pods that have come and gone
        if count:
            self.promises[workload] = load, count
        elif not self.promises.pop(workload, None):
            return
        self._note(self._unsent_promises, workload)

    def watch(self, name: str, watch: tuple[Question, int] | None) -> None:
        if watch:
            self.watches[name] = watch
        elif not self.watches.pop(name, None):
            return
        self._note(self._unsent_watches, name)

    def withdraw_all(self) -> None:
        for workload, (load, _) in list(self.promises.items()):
            self.promise(workload, load, 0)
        for name in list(self.watches):
            self.watch(name, None)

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

    @contextmanager
    def opened(self) -> Iterator[None]:
        """For the life of one stream."""
        self._open, self._sent_pools = True, ""
        self._unsent_promises = dict.fromkeys(self.promises)
        self._unsent_watches = dict.fromkeys(self.watches)
        try:
            yield
        finally:
            self._open = False
            while self._asks:
                answer(self._asks.pop()[1], None)

    def close_promise(self, workload: str) -> bool:
        """False if it has been made anew since the one that the estimator speaks of."""
        return workload not in self._unsent_promises and self.promises.pop(workload, None) is not None

    def close_watch(self, name: str) -> bool:
        return name not in self._unsent_watches and self.watches.pop(name, None) is not None

    def next_update(self, update: berth.Update) -> Reply | None:
        """Fills `update`. Questions go only once every promise has."""
        indexes: dict[Demand, int] = {}
        size = 0

        def index(load: Demand) -> int:
            nonlocal size
            if load not in indexes:
                indexes[load], size = len(indexes), size + len(load.encoded)
                update.demands.append(load.encoded)
            return indexes[load]

        def question(asked: Question) -> berth.Question:
            return berth.Question(demand=index(asked.demand), workload=asked.workload, placed=asked.placed)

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
        for workload in list(islice(self._unsent_promises, MAX_ITEMS)):
            if has_space():
                del self._unsent_promises[workload]
                promise = update.reservations.add(workload=workload)
                if promised := self.promises.get(workload):
                    promise.demand, promise.count = index(promised[0]), promised[1]
        for name in list(islice(self._unsent_watches, MAX_ITEMS)):
            if has_space():
                del self._unsent_watches[name]
                if watch := self.watches.get(name):
                    update.wakeups.add(name=name, question=question(watch[0]), count=min(watch[1], MAX_COUNT))
                else:
                    update.cancelled_wakeups.append(name)
        reply = None
        if self._asks and not self._unsent_promises and size < MAX_MESSAGE_BYTES // 4:
            questions, reply = self._asks.popleft()
            update.questions.extend(map(question, questions))
        if self._asks or self._unsent_promises or self._unsent_watches:
            self.due.set()
        return reply

    def _note(self, unsent: dict[str, None], name: str) -> None:
        if self._open:
            unsent[name] = None
            self._lingering = self._lingering or asyncio.get_running_loop().call_later(
                LINGER_SECONDS, self.due.set
            )


def answer(reply: Reply | None, rooms: list[Room] | None) -> None:
    if reply and not reply.done():
        reply.set_result(rooms)
