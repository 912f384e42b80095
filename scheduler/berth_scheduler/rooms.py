"""The estimates for one batch: asked once for each shape, and lowered as the batch makes promises."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from berth_contract.demand import Demand, Question
from berth_contract.room import Room
from berth_proto import MAX_MESSAGE_BYTES
from berth_scheduler.api.binding import Binding
from berth_scheduler.api.cluster import Cluster
from berth_scheduler.capacity.ledger import Account, Ledger
from berth_scheduler.capacity.load import declared_load, displaces, entangled, question_for
from berth_scheduler.capacity.summary import stock_room, summary_room
from berth_scheduler.estimators.link import Link, Mode
from berth_scheduler.lookups import NotYet


class _Answer(NamedTuple):
    room: Room
    #: How many of the cluster's recent promises the estimator had been told of.
    knew: int


class BatchRooms:
    def __init__(
        self, links: Mapping[str, Link], ledger: Ledger, load: Callable[[Binding], Demand], *, models: bool
    ) -> None:
        self._links = links
        self._ledger = ledger
        self._load = load
        self._models = models
        self._answers: dict[tuple[str, Question], _Answer] = {}
        self._stock_answers: dict[tuple[str, Demand], int | None] = {}
        self._wanted: dict[Link, dict[Question, None]] = {}
        self._lowered: list[tuple[Link, Question]] = []
        for account in ledger.accounts.values():
            account.recent.clear()

    def from_summaries(self, binding: Binding, clusters: Sequence[Cluster]) -> list[Room]:
        load = declared_load(binding)
        return [
            summary_room(each, load, self._ledger.account(each.name), models=self._models)
            for each in clusters
        ]

    def estimate(self, binding: Binding, clusters: Sequence[Cluster]) -> list[Room]:
        declared = declared_load(binding)
        asks_berth = any(link.mode in (Mode.BERTH, Mode.DIALLING) for link in self._links.values())
        load = self._load(binding) if asks_berth else declared
        # Promises to different clusters are mostly the same workloads, so each pair is compared once.
        clash = lru_cache(None)(lambda other: (displaces(other, load), entangled(other, load)))
        rooms, missing = [], False
        for cluster in clusters:
            link, account = self._links.get(cluster.name), self._ledger.account(cluster.name)
            room: Room | None
            if link is None or link.mode is Mode.DOWN:
                room = summary_room(cluster, declared, account, models=self._models)
            elif link.mode is Mode.STOCK:
                room = self._from_stock(link, cluster, declared, account)
            else:
                room = self._from_berth(link, question_for(binding, load, cluster.name), account, clash)
            missing |= room is None
            rooms.append(room or Room(0))
        if missing:
            raise NotYet
        return rooms

    def begin(self) -> None:
        """Call before each decision."""
        self._lowered.clear()

    def ask_again(self) -> bool:
        """Whether any answer in this decision was lowered by a bound. If so, they are asked anew."""
        for link, question in self._lowered:
            self._answers.pop((link.cluster, question), None)
            self._wanted.setdefault(link, {})[question] = None
        return bool(self._lowered)

    async def fetch(self) -> None:
        wanted, self._wanted = self._wanted, {}
        await asyncio.gather(*(self._ask(link, list(questions)) for link, questions in wanted.items()))

    def _from_berth(
        self, link: Link, question: Question, account: Account, clash: Callable[[Demand], tuple[int, bool]]
    ) -> Room | None:
        if answer := self._answers.get((link.cluster, question)):
            room, lost = answer.room, 0
            for other, count in account.recent[answer.knew :]:
                each, is_entangled = clash(other)
                if is_entangled or (room.minds and other.namespace == question.demand.namespace):
                    break
                lost += each * count
                # As a cluster fills with mixed sizes, its estimator keeps room back, which no bound foresees.
                if 2 * lost > room.free + room.elastic > 0 and other.total != question.demand.total:
                    break
            else:
                if not lost or not (room.free or room.elastic):
                    return room
                self._lowered.append((link, question))
                free = max(0, room.free - lost)
                return Room(free, room.limit, max(0, room.free + room.elastic - lost - free))
        self._wanted.setdefault(link, {})[question] = None
        return None

    def _from_stock(self, link: Link, cluster: Cluster, load: Demand, account: Account) -> Room | None:
        if (cluster.name, load) not in self._stock_answers:
            self._wanted.setdefault(link, {})[Question(load)] = None
            return None
        answer = self._stock_answers[cluster.name, load]
        if answer is None or answer < 0:
            return summary_room(cluster, load, account, models=self._models)
        return stock_room(cluster, load, account, answer)

    async def _ask(self, link: Link, questions: list[Question]) -> None:
        if link.mode is Mode.DIALLING:
            await link.dialled()  # what to ask depends on who answers
        elif link.mode is Mode.STOCK:
            loads = [
                each.demand for each in questions if not any(part.template for part in each.demand.parts)
            ]
            counts = await asyncio.gather(*(link.ask_stock(load) for load in loads))
            self._stock_answers |= {
                (link.cluster, load): count for load, count in zip(loads, counts, strict=True)
            }
        else:
            knew = len(self._ledger.account(link.cluster).recent)
            questions = _one_message_of(questions)
            for question, room in zip(questions, await link.ask(questions) or (), strict=False):
                self._answers[link.cluster, question] = _Answer(room, knew)


def _one_message_of(questions: list[Question]) -> list[Question]:
    """The rest are asked in the next round."""
    sizes = accumulate(len(each.demand.encoded) for each in questions)
    return [each for each, size in zip(questions, sizes, strict=True) if size <= MAX_MESSAGE_BYTES // 2]
