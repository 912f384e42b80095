"""The pods that have been placed, by any scheduler, and have not been seen to arrive."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress

from berth_scheduler.api.binding import Binding
from berth_scheduler.api.progress import Progress
from berth_scheduler.engine.reservation import LONGEST_SECONDS, Reservation, State
from berth_scheduler.engine.timers import Timers
from berth_scheduler.room.account import Account
from berth_scheduler.workloads.pods import Workloads
from berth_scheduler.workloads.variants import Pods

_NO_REPORT = Progress()


class Ledger:
    """`changed` is told of each reservation that holds more or less, and by how many replicas."""

    def __init__(
        self,
        workloads: Workloads,
        timers: Timers,
        changed: Callable[[Reservation, int], None],
        *,
        enabled: bool = True,
    ) -> None:
        self._workloads = workloads
        self._timers = timers
        self._changed = changed
        self._enabled = enabled
        self._accounts = defaultdict[str, Account](Account)
        # All are in the first, by binding and cluster. Those that hold room are in the second too.
        self._by_binding: dict[str, dict[str, Reservation]] = {}
        self._holding: dict[str, dict[str, Reservation]] = {}

    def account(self, cluster: str) -> Account:
        return self._accounts[cluster]

    def cluster_went(self, cluster: str) -> None:
        if cluster not in self._holding:
            self._accounts.pop(cluster, None)

    def holding(self, cluster: str) -> Iterable[Reservation]:
        return self._holding.get(cluster, {}).values()

    def is_awaited(self, key: str) -> bool:
        return key in self._by_binding

    def held(self, key: str, cluster: str) -> int:
        reservation = self._holding.get(cluster, {}).get(key)
        return reservation.held if reservation else 0

    def largest_holder(self, clusters: Iterable[str], *, beside: Binding) -> tuple[str, int] | None:
        """Its identity and replicas. Other namespaces are none of the binding's business."""
        held: dict[str, tuple[tuple[int, int], int]] = {}
        for cluster in clusters:
            for each in self.holding(cluster):
                if each.binding != beside.key and each.workload.split("/")[2] == beside.resource.namespace:
                    (cpu, memory), replicas = held.get(each.workload, ((0, 0), 0))
                    cpu += each.held * each.declared.total.get("cpu", 0)
                    memory += each.held * each.declared.total.get("memory", 0)
                    held[each.workload] = (cpu, memory), replicas + each.held
        largest = max(held, key=lambda workload: (held[workload], workload), default=None)
        return (largest, held[largest][1]) if largest else None

    def reserve(self, binding: Binding, before: Mapping[str, int], after: Mapping[str, int]) -> None:
        """Covers every increase, in `Binding.units`. It gives nothing back: that waits for `trim`."""
        own = self._by_binding.get(binding.key, {})
        for cluster, count in after.items() if self._enabled else ():
            if (rise := count - (own[cluster].count if cluster in own else before.get(cluster, 0))) > 0:
                with suppress(ValueError):  # deciding reports what cannot be read
                    self._raise(own.get(cluster) or self._open(binding, cluster), binding, count, rise)

    def rebuild(self, binding: Binding) -> None:
        """For a new leader: covers what a recent, unfinished or suspended placement may be waiting for."""
        now = self._timers.now()
        began = now if binding.observed_generation != binding.generation else min(now, binding.last_scheduled)
        is_recent = began + LONGEST_SECONDS > now
        if not (is_recent or self._workloads.may_be_held_back(binding)):
            return
        awaited = {
            cluster: count
            for cluster, count in binding.units(binding.targets).items()
            if count > binding.ready_in(cluster) and (is_recent or self._is_suspended(binding, cluster))
        }
        if awaited:
            self.reserve(binding, {cluster: binding.ready_in(cluster) for cluster in awaited}, awaited)
            for reservation in self._of(binding.key):
                reservation.began, reservation.outdated = began, 0
            self.follow(binding)

    def resume(self, binding: Binding) -> None:
        """For a Job that may have run before it was suspended, and so have no reservation left."""
        counts = binding.units(binding.targets)
        self.reserve(binding, {cluster: binding.ready_in(cluster) for cluster in counts}, counts)

    def trim(self, key: str, counts: Mapping[str, int]) -> None:
        for reservation in self._of(key):
            if (excess := reservation.count - counts.get(reservation.cluster, 0)) > 0:
                self._set(reservation, reservation.count - excess, reservation.fresh - excess)

    def follow(self, binding: Binding, *, new_template: bool = False) -> None:
        """Takes in what the binding and its workload now say of the pods."""
        for reservation in self._of(binding.key):
            progress = binding.progress.get(reservation.cluster, _NO_REPORT)
            state, fresh = reservation.state, reservation.fresh
            if new_template:
                self._redeclare(reservation, binding)
            if self._is_suspended(binding, reservation.cluster):
                state = State.SUSPENDED
            elif state is State.SUSPENDED or new_template or reservation.is_revived_by(progress):
                state = State.HOLDING
            if not binding.moves_whole:
                arrived = progress.ready if reservation.held else progress.existing or 0
                fresh = min(fresh, reservation.count - arrived)
            self._set(reservation, reservation.count, fresh, state, progress, tell=new_template)

    def advanced(self, cluster: str, key: str) -> None:
        if reservation := self._holding.get(cluster, {}).get(key):
            reservation.advance(self._timers.now())
            self._set_timer(reservation)

    def ended(self, cluster: str, key: str, *, refused: bool) -> None:
        """The estimator has seen all the pods, or has seen the member refuse them."""
        if reservation := self._holding.get(cluster, {}).get(key):
            self._set(reservation, reservation.count, reservation.fresh * refused, State.LAPSED)

    def _of(self, key: str) -> list[Reservation]:
        return list(self._by_binding[key].values()) if key in self._by_binding else []

    def _is_suspended(self, binding: Binding, cluster: str) -> bool:
        try:
            return _is_held_back(binding, cluster, self._workloads.at(binding, cluster))
        except ValueError:
            return binding.suspension.holds_back(cluster)

    def _open(self, binding: Binding, cluster: str) -> Reservation:
        workload, progress = self._workloads.of(binding), binding.progress.get(cluster, _NO_REPORT)
        key, pods = binding.key, self._workloads.at(binding, cluster)
        reservation = Reservation(key, binding.resource.identity, cluster, pods.declared, seen=progress)
        reservation.is_ordered = workload.is_ordered if workload else binding.resource.kind == "StatefulSet"
        reservation.begin(self._timers.now())
        if _is_held_back(binding, cluster, pods):
            reservation.state = State.SUSPENDED
        self._by_binding.setdefault(key, {})[cluster] = reservation
        return reservation

    def _raise(self, reservation: Reservation, binding: Binding, count: int, rise: int) -> None:
        if reservation.held and reservation.has_advanced:
            reservation.begin(self._timers.now())
        workload = self._workloads.of(binding)
        ignores_count = workload is not None and workload.retains_replicas
        reservation.outdated = 0 if ignores_count else reservation.seen.generation
        self._set(reservation, count, reservation.fresh + rise)

    def _redeclare(self, reservation: Reservation, binding: Binding) -> None:
        with suppress(ValueError):
            declared = self._workloads.at(binding, reservation.cluster).declared
            if reservation.held:
                self._accounts[reservation.cluster].book(reservation.declared, -reservation.held)
                self._accounts[reservation.cluster].book(declared, reservation.held)
            reservation.declared = declared

    def _lapse(self, reservation: Reservation) -> None:
        self._set(reservation, reservation.count, reservation.fresh * reservation.lacks_pods, State.LAPSED)

    def _set(
        self,
        reservation: Reservation,
        count: int,
        fresh: int,
        state: State | None = None,
        progress: Progress | None = None,
        *,
        tell: bool = False,
    ) -> None:
        """The one place where a reservation changes. With nothing fresh, it ends."""
        cluster, held, now = reservation.cluster, reservation.held, self._timers.now()
        tell |= count != reservation.count
        if state is State.HOLDING and reservation.state is not state:
            reservation.begin(now)
        reservation.count, reservation.fresh = count, max(0, fresh)
        reservation.state = state or reservation.state
        reservation.note(progress or reservation.seen, now)

        holds, holding = reservation.held, self._holding.setdefault(cluster, {})
        self._accounts[cluster].book(reservation.declared, holds - held)
        if holds:
            holding[reservation.binding] = reservation
            self._set_timer(reservation)
        else:
            holding.pop(reservation.binding, None)
            self._timers.cancel((reservation.binding, cluster))
        if not holding:
            del self._holding[cluster]
        if not reservation.fresh:
            self._close(reservation)
        if holds != held or (held and tell):
            self._changed(reservation, holds - held)

    def _set_timer(self, reservation: Reservation) -> None:
        key = reservation.binding, reservation.cluster
        self._timers.set(key, reservation.deadline, lambda: self._lapse(reservation))

    def _close(self, reservation: Reservation) -> None:
        del self._by_binding[reservation.binding][reservation.cluster]
        if not self._by_binding[reservation.binding]:
            del self._by_binding[reservation.binding]


def _is_held_back(binding: Binding, cluster: str, pods: Pods) -> bool:
    return pods.suspended or bool(pods.fault) or binding.suspension.holds_back(cluster)
