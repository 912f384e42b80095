"""The estimators' answers for one batch, lowered as the batch reserves room."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from berth_contract.demand import MAX_COUNT, Demand, Part, Question
from berth_contract.room import Room
from berth_scheduler.api.binding import Binding
from berth_scheduler.api.cluster import Cluster
from berth_scheduler.engine.ledger import Ledger
from berth_scheduler.engine.outcomes import Fetch
from berth_scheduler.engine.ports import Estimator, Mode
from berth_scheduler.engine.stand_in import silence, stand_in
from berth_scheduler.placement.model import Barred
from berth_scheduler.room.account import Account
from berth_scheduler.room.displacement import Footprint, displaces, entangled, footprint_of
from berth_scheduler.room.summary import stock_room, summary_room
from berth_scheduler.workloads.pods import Workloads
from berth_scheduler.workloads.variants import Pods

_EMPTY_POD = Demand(parts=(Part(),))


class Inquiry(NamedTuple):
    """Questions for one cluster's estimator, to be asked at once."""

    cluster: str
    questions: list[Question]
    #: How many of the batch's reservations there it has been told of.
    knows: int


class _Answer(NamedTuple):
    #: None if a stock estimator could not say.
    room: Room | None
    knew: int


class Estimates:
    def __init__(self) -> None:
        self._answers: dict[tuple[str, Question], _Answer] = {}
        self._footprints: dict[tuple[str, Demand], Footprint] = {}
        self._reserved: dict[str, list[tuple[Footprint, int]]] = {}

    def inquiries(self, fetches: Iterable[Fetch]) -> list[Inquiry]:
        wanted: dict[str, dict[Question, None]] = {}
        for fetch in fetches:
            for cluster, question in fetch.questions:
                wanted.setdefault(cluster, {})[question] = None
        return [Inquiry(name, list(its), len(self._reserved.get(name, ()))) for name, its in wanted.items()]

    def learn(self, inquiry: Inquiry, answers: Mapping[Question, Room | None]) -> None:
        """Questions that are left out are asked again, of whatever then answers for the cluster."""
        for question, room in answers.items():
            self._answers[inquiry.cluster, question] = _Answer(room, inquiry.knows)
            if question.workload:
                self._footprints[inquiry.cluster, question.demand] = footprint_of(question.demand, room)

    def discard_answers(self) -> None:
        self._answers.clear()

    def note_reserved(self, cluster: str, demand: Demand, count: int) -> None:
        self._reserved.setdefault(cluster, []).append((self.footprint(cluster, demand), count))

    def footprint(self, cluster: str, demand: Demand) -> Footprint:
        return self._footprints.get((cluster, demand)) or footprint_of(demand)

    def answer(self, cluster: str, question: Question) -> _Answer | None:
        return self._answers.get((cluster, question))

    def reserved_since(self, cluster: str, answer: _Answer) -> Sequence[tuple[Footprint, int]]:
        return self._reserved.get(cluster, [])[answer.knew :]


@dataclass
class Survey:
    """Finds the room for one decision, noting what it had to go without."""

    estimates: Estimates
    estimators: Mapping[str, Estimator]
    ledger: Ledger
    workloads: Workloads
    models: bool
    #: By cluster, the room on which an estimator last refused the binding.
    last_answers: Mapping[str, int]
    without_reservations: bool = False
    enough: int = 0

    unanswered: list[tuple[str, Question]] = field(default_factory=list)
    #: Questions whose answers were lowered by a bound, and may be too low.
    lowered: list[tuple[str, Question]] = field(default_factory=list)

    def pod_slots(self, clusters: Sequence[Cluster]) -> list[Room]:
        return [summary_room(each, _EMPTY_POD, self._account(each), models=self.models) for each in clusters]

    def from_summaries(self, binding: Binding, clusters: Sequence[Cluster]) -> list[Room]:
        variants = self.workloads.variants(binding)
        if not variants.has_pods:
            return [Room(MAX_COUNT)] * len(clusters)
        return [_qualified(self._by_summary(each, pods := variants.at(each)), pods) for each in clusters]

    def estimate(self, binding: Binding, clusters: Sequence[Cluster]) -> list[Room] | None:
        variants = self.workloads.variants(binding)
        if not self.estimators or not variants.has_pods:
            return self.from_summaries(binding, clusters)
        identity, placed = binding.resource.identity, binding.units(binding.targets)
        # What is reserved in different clusters is mostly the same workloads, so each pair is compared once.
        bound = cache(lambda other, own: None if entangled(other, own) else displaces(other, own))
        rooms: list[Room] = []
        room: Room | None
        for cluster in clusters:
            name, estimator, pods = cluster.name, self.estimators.get(cluster.name), variants.at(cluster)
            if pods.fault or estimator is None or estimator.mode is Mode.DOWN:
                by_summary = self._by_summary(cluster, pods)
                question, room = None, stand_in(by_summary, silence(estimator), self.last_answers.get(name))
            elif estimator.mode is Mode.STOCK:
                question = Question(pods.declared)
                room = self._from_stock(cluster, question)
            else:
                question = Question(
                    pods.demand, identity, placed.get(name, 0), self.without_reservations, self.enough
                )
                room = self._from_berth(name, question, bound)
            if room is not None:
                rooms.append(_qualified(room, pods))
            elif question:
                self.unanswered.append((name, question))
        return rooms if len(rooms) == len(clusters) else None

    def _by_summary(self, cluster: Cluster, pods: Pods) -> Room:
        return summary_room(cluster, pods.declared, self._account(cluster), models=self.models)

    def _account(self, cluster: Cluster) -> Account:
        return Account() if self.without_reservations else self.ledger.account(cluster.name)

    def _from_stock(self, cluster: Cluster, question: Question) -> Room | None:
        if (answer := self.estimates.answer(cluster.name, question)) is None:
            return None
        if answer.room is None:
            return summary_room(cluster, question.demand, self._account(cluster), models=self.models)
        return stock_room(cluster, question.demand, self._account(cluster), answer.room.free)

    def _from_berth(
        self, cluster: str, question: Question, bound: Callable[[Footprint, Footprint], int | None]
    ) -> Room | None:
        answer = self.estimates.answer(cluster, question)
        if answer is None or answer.room is None:
            return None
        room, lost, own = answer.room, 0, self.estimates.footprint(cluster, question.demand)
        for other, count in (
            () if self.without_reservations else self.estimates.reserved_since(cluster, answer)
        ):
            if (each := bound(other, own)) is None:
                return None
            lost += each * count
            # As a cluster fills with mixed sizes, its estimator keeps room back, which no bound foresees.
            if 8 * lost > room.free + room.elastic > 0 and other.pods != own.pods:
                return None
        if not lost or not (room.free or room.elastic):
            return room
        self.lowered.append((cluster, question))
        free = max(0, room.free - lost)
        return replace(room, free=free, elastic=max(0, room.free + room.elastic - lost - free))


def _qualified(room: Room, pods: Pods) -> Room:
    if pods.fault:
        return Barred(0, pods.fault)
    return replace(room, not_judged=room.not_judged + pods.not_judged) if pods.not_judged else room
