"""What schedulers have placed here. A reservation holds room for those of its pods that do not exist yet."""

from collections.abc import Callable
from dataclasses import dataclass, field

from berth_contract.demand import Demand, Shapes
from berth_contract.pools import NodePool
from berth_estimator.admission.admit import admit
from berth_estimator.cluster.tables import Tables
from berth_estimator.counting.refused import admission_refuses, has_lasted, is_about


@dataclass(eq=False, slots=True)
class Asker:
    """One stream, or a caller in this process. What it has told us goes when it goes."""

    #: Whether its reservations and elastic nodes count in everyone's answers, or only in its own.
    verified: bool
    pools: tuple[NodePool, ...] = ()
    reservations: dict[str, "Reservation"] = field(default_factory=dict)
    #: News of its reservations, by workload, which it takes out. See `Report` in berth.proto.
    ended: set[str] = field(default_factory=set)
    refused: set[str] = field(default_factory=set)
    advanced: set[str] = field(default_factory=set)


@dataclass(eq=False, slots=True)
class Reservation:
    demand: Demand
    count: int
    #: The pods as admitted. None of them, for as long as admission would refuse them.
    shapes: Shapes
    #: The most pods that the workload has had since. It never falls, so a pod that is gone is not waited for.
    seen: int
    #: `Refusals.heard` when it was made.
    heard: int

    @property
    def is_met(self) -> bool:
        return self.seen >= self.count * sum(part.replicas for part in self.demand.parts)

    def assumed(self) -> Shapes:
        missing, seen = [], self.seen
        for shape, replicas in self.shapes:
            missing.append((shape, max(0, replicas * self.count - seen)))
            seen = max(0, seen - replicas * self.count)
        return tuple(missing)


class Reservations:
    """`on_change` hears of each change to a reservation: its asker, its workload, and whether it is new."""

    def __init__(self, tables: Tables, on_change: Callable[[Asker, str, bool], None]) -> None:
        self.by_workload: dict[str, dict[Asker, Reservation]] = {}
        self._tables = tables
        self._on_change = on_change
        #: Reserved workloads whose pods may be being refused.
        self._suspects: set[str] = set()
        #: Where admission has changed. "" is everywhere.
        self._to_readmit: set[str] = set()
        #: The workloads there that are still to be admitted again, in order.
        self._readmitting: dict[str, None] = {}

    def __len__(self) -> int:
        return len(self.by_workload)

    def make(self, asker: Asker, workload: str, demand: Demand, count: int) -> None:
        """The asker must have none for that workload."""
        tables = self._tables
        shapes, seen = admit(tables, demand, workload).shapes, tables.owners.count_pods(workload)
        reservation = Reservation(demand, count, shapes, seen, tables.refusals.heard)
        if reservation.is_met:
            asker.ended.add(workload)
            return
        asker.reservations[workload] = self.by_workload.setdefault(workload, {})[asker] = reservation
        self._on_change(asker, workload, True)
        self._end_if_refused(workload)

    def withdraw(self, asker: Asker, workload: str) -> None:
        for news in (asker.ended, asker.refused, asker.advanced):
            news.discard(workload)
        if asker.reservations.pop(workload, None):
            del self.by_workload[workload][asker]
            if not self.by_workload[workload]:
                del self.by_workload[workload]
            self._on_change(asker, workload, False)

    def largest(self, workload: str, private: Asker | None) -> Reservation | None:
        """Of the verified ones and that of `private`. Several for one workload are all for the same pods."""
        made = self.by_workload.get(workload, {})
        visible = [each for asker, each in made.items() if asker.verified or asker is private]
        if len(visible) < 2:
            return visible[0] if visible else None
        return max(reversed(visible), key=lambda each: sum(pods for _, pods in each.assumed()))

    def pods_appeared(self, owner: str) -> None:
        if not self.by_workload:
            return
        for workload in self._tables.owners.ancestors(owner):
            if workload in self.by_workload:
                seen = self._tables.owners.count_pods(workload)
                for asker, reservation in list(self.by_workload[workload].items()):
                    if seen > reservation.seen:
                        reservation.seen = seen
                        self._advance(asker, workload, reservation)

    def suspect(self, owner: str) -> None:
        """Something has changed that bears on whether this owner's pods are refused."""
        if self.by_workload:
            self._suspects.update(
                each for each in self._tables.owners.ancestors(owner) if each in self.by_workload
            )

    def end_refused(self) -> None:
        suspects, self._suspects = self._suspects, set()
        for workload in suspects:
            self._end_if_refused(workload)

    def admission_changed(self, key: str, *_: object) -> None:
        if self.by_workload:
            self._to_readmit.add(key.rpartition("/")[0])

    def readmit(self, pause: Callable[[], bool]) -> bool:
        """Whether it has finished."""
        if namespaces := self._to_readmit:
            self._to_readmit = set()
            for workload, made in self.by_workload.items():
                if "" in namespaces or any(each.demand.namespace in namespaces for each in made.values()):
                    self._readmitting[workload] = None
        for workload in list(self._readmitting) if self._readmitting else ():
            del self._readmitting[workload]
            for asker, reservation in self.by_workload.get(workload, {}).items():
                self._admit_again(asker, workload, reservation)
            if pause():
                return False
        return True

    def _admit_again(self, asker: Asker, workload: str, reservation: Reservation) -> None:
        reservation.shapes = admit(self._tables, reservation.demand, workload).shapes
        self._on_change(asker, workload, False)

    def _advance(self, asker: Asker, workload: str, reservation: Reservation) -> None:
        if reservation.is_met:
            self.withdraw(asker, workload)
            asker.ended.add(workload)
        else:
            asker.advanced.add(workload)
            self._admit_again(asker, workload, reservation)  # its pods may show what is injected into them

    def _end_if_refused(self, workload: str) -> None:
        tables = self._tables
        if not (refusal := tables.refusals.of(workload)):
            return
        if not has_lasted(tables, refusal):
            self._suspects.add(workload)
            return
        for asker, reservation in list(self.by_workload.get(workload, {}).items()):
            demand = reservation.demand
            # An older refusal may be of a template that has been mended, and has yet to reach the member.
            is_ours = refusal.serial > reservation.heard or is_about(tables, refusal, demand)
            if is_ours and (not refusal.doubted or admission_refuses(tables, demand, workload)):
                refusal.demand = demand.encoded
                self.withdraw(asker, workload)
                asker.ended.add(workload)
                asker.refused.add(workload)
