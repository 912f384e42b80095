"""Bindings that could not be placed, or not fully, each kept with what would help it."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from berth_contract.demand import Demand
from berth_contract.room import Room
from berth_kube.quantity import Resources
from berth_scheduler.api.binding import Binding
from berth_scheduler.api.cluster import Cluster
from berth_scheduler.engine.ledger import Ledger
from berth_scheduler.engine.ports import Estimator, Mode, Wakeup
from berth_scheduler.engine.stand_in import silence, stand_in
from berth_scheduler.engine.timers import Timers
from berth_scheduler.placement.model import Decision, Reason
from berth_scheduler.plugins.peers import Group, groups_of
from berth_scheduler.room.shortfalls import Shortfalls
from berth_scheduler.room.summary import summary_ceiling, summary_room
from berth_scheduler.workloads.pods import Workloads

#: A binding that a summary's totals would hold, and that still does not fit, buys this long a rest.
REST_SECONDS = 0.00005
#: Only asking can show whether a stock estimator has more room, so such wakes are rationed.
STOCK_WAKES_A_SECOND = 200
#: A stock estimator sends no news, and a summary can hide a change, so it is asked this often regardless.
STOCK_RECHECK_SECONDS = 60.0


@dataclass(slots=True)
class _Waiter:
    binding: Binding
    reason: Reason
    #: By cluster, the free room at which to wake it.
    wants: dict[str, int]
    #: For each of those clusters.
    declared: dict[str, Demand]
    #: By cluster, the room on which an estimator refused it.
    last_answers: dict[str, int]
    has_room_in: Collection[str] = ()


class Unschedulable:
    def __init__(
        self,
        clusters: Mapping[str, Cluster],
        estimators: Mapping[str, Estimator],
        ledger: Ledger,
        workloads: Workloads,
        timers: Timers,
        wake: Callable[[str], None],
        *,
        models: bool,
    ) -> None:
        self._clusters = clusters
        self._estimators = estimators
        self._ledger = ledger
        self._workloads = workloads
        self._timers = timers
        self._wake = wake
        self._models = models
        self._waiters: dict[str, _Waiter] = {}
        self._by_cluster: dict[str, dict[str, _Waiter]] = {}
        self._shortfalls: dict[str, Shortfalls] = {}
        self._by_group: dict[Group, set[str]] = {}
        #: Clusters whose room may have grown: since they were last looked at, and during this batch.
        self._grown: set[str] = set()
        self._grown_in_batch: set[str] = set()
        self._ceilings_in_batch: dict[str, Resources] = {}
        self._rested_at = 0.0
        self._recheck_stock()

    def __contains__(self, key: str) -> bool:
        return key in self._waiters

    def reasons(self) -> list[Reason]:
        return [waiter.reason for waiter in self._waiters.values()]

    def is_hopeless(self, key: str) -> bool:
        """It was refused for something that more room would not mend."""
        waiter = self._waiters.get(key)
        return waiter is not None and waiter.reason is Reason.ERROR and not waiter.wants

    def last_answers(self, key: str) -> Mapping[str, int]:
        return self._waiters[key].last_answers if key in self._waiters else {}

    def counts_on(self, cluster: str) -> bool:
        """Whether a binding that was refused has some of the room that it needs there."""
        return any(cluster in waiter.has_room_in for waiter in self._by_cluster.get(cluster, {}).values())

    def begin_batch(self) -> None:
        self._grown_in_batch.clear()
        self._ceilings_in_batch.clear()

    def put(self, binding: Binding, decision: Decision) -> None:
        """Keeps it if anything is wanting, and otherwise lets it go."""
        wants, last_answers = decision.wants, dict(self.last_answers(binding.key))
        self.remove(binding.key)
        if decision.reason is Reason.SUCCESS and not wants:
            return
        measured = [each for trial in decision.trials for each in trial.candidates]
        last_answers |= {each.name: each.free for each in measured if self._answers(each.name)}
        has_room_in = {each.name for each in measured if each.free and decision.targets is None}
        declared = self._workloads.declared_in(binding, wants) if wants else {}
        self._add(_Waiter(binding, decision.reason, wants, declared, last_answers, has_room_in))

    def put_refused_earlier(self, binding: Binding) -> None:
        """For a new leader, which must not let a summary overturn a refusal that it did not see made."""
        if lost := {name: 0 for name, each in self._estimators.items() if each.mode is Mode.DOWN}:
            self._add(_Waiter(binding, Reason.UNSCHEDULABLE, {}, {}, lost))

    def remove(self, key: str) -> None:
        if (waiter := self._waiters.pop(key, None)) is None:
            return
        for group in groups_of(waiter.binding):
            self._by_group[group].remove(key)
            if not self._by_group[group]:
                del self._by_group[group]
        for cluster in waiter.wants:
            del self._by_cluster[cluster][key]
            self._shortfalls[cluster].remove(key)
            if not self._by_cluster[cluster]:
                del self._by_cluster[cluster], self._shortfalls[cluster]
            if estimator := self._estimators.get(cluster):
                estimator.set_wakeup(key, None)

    def template_changed(self, key: str) -> None:
        if key in self._waiters:
            self._waiters[key].last_answers.clear()
            self._wake(key)

    def group_changed(self, group: Group, by: str) -> None:
        for key in sorted(self._by_group.get(group, set()) - {by}):
            self._wake(key)

    def resync(self, cluster: str) -> Iterator[None]:
        """Gives a new estimator its wake-ups. It yields after each."""
        for key in list(self._by_cluster.get(cluster, ())):
            waiter, estimator = self._by_cluster.get(cluster, {}).get(key), self._estimators.get(cluster)
            if waiter and estimator:
                self._set_wakeup(waiter, cluster, estimator)
                yield

    def recheck(self, cluster: str) -> None:
        """Room may have grown there. Berth's estimator says so itself, and says for whom."""
        self._grown_in_batch.add(cluster)
        if cluster in self._by_cluster:
            self._grown.add(cluster)

    @property
    def has_clusters_to_sweep(self) -> bool:
        return bool(self._grown)

    @property
    def is_sweep_due(self) -> bool:
        return self.has_clusters_to_sweep and self._timers.now() >= self._rested_at

    def sweep(self) -> Iterator[None]:
        """Wakes those that the grown clusters may now help. It yields after each cluster."""
        clusters, self._grown = sorted(self._grown), set()
        helped: dict[str, None] = {}
        rest = 0.0
        for name in clusters:
            mode = self._mode(name)
            if mode is not Mode.BERTH and name in self._clusters and name in self._by_cluster:
                near = self._near_in(self._clusters[name], mode)
                found = list(self._helped_by(self._clusters[name], mode, near))
                helped |= dict.fromkeys(found)
                rest += (len(near) - len(found)) * REST_SECONDS
                rest += len(found) / STOCK_WAKES_A_SECOND if mode is Mode.STOCK else 0
                yield
        self._rested_at = self._timers.now() + rest
        for key in helped:  # all at once, so that the queue can put them in order of priority
            self._wake(key)

    def _needs(self, cluster: str, key: str) -> Resources:
        waiter = self._waiters[key]
        count = waiter.wants[cluster]
        return {name: count * amount for name, amount in waiter.declared[cluster].total.items()}

    def _near_in(self, cluster: Cluster, mode: Mode) -> list[str]:
        if cluster.pools:
            return list(self._by_cluster[cluster.name])
        return self._shortfalls[cluster.name].within(self._ceiling(cluster, mode))

    def _ceiling(self, cluster: Cluster, mode: Mode) -> Resources:
        models = self._models and mode is not Mode.STOCK
        return summary_ceiling(cluster, self._ledger.account(cluster.name), models=models)

    def _recent_ceiling(self, name: str) -> Resources | None:
        if name not in self._ceilings_in_batch and name in self._clusters:
            self._ceilings_in_batch[name] = self._ceiling(self._clusters[name], self._mode(name))
        return self._ceilings_in_batch.get(name)

    def _mode(self, cluster: str) -> Mode:
        return self._estimators[cluster].mode if cluster in self._estimators else Mode.DOWN

    def _helped_by(self, cluster: Cluster, mode: Mode, near: list[str]) -> Iterator[str]:
        name, rooms = cluster.name, dict[Demand, Room]()
        account, models = self._ledger.account(name), self._models and mode is not Mode.STOCK
        silent_for = silence(self._estimators.get(name) if mode is Mode.DOWN else None)
        for key in near:
            waiter = self._waiters[key]
            if (declared := waiter.declared[name]) not in rooms:
                rooms[declared] = summary_room(cluster, declared, account, models=models)
            room = stand_in(rooms[declared], silent_for, waiter.last_answers.get(name))
            if room.free + room.elastic >= waiter.wants[name]:
                yield key

    def _add(self, waiter: _Waiter) -> None:
        key = waiter.binding.key
        self._waiters[key] = waiter
        for group in groups_of(waiter.binding):
            self._by_group.setdefault(group, set()).add(key)
        for cluster in waiter.wants:
            if cluster not in self._by_cluster:
                self._by_cluster[cluster] = {}
                self._shortfalls[cluster] = Shortfalls(partial(self._needs, cluster))
            self._by_cluster[cluster][key] = waiter
            self._shortfalls[cluster].add(key, self._recent_ceiling(cluster))
            if estimator := self._estimators.get(cluster):
                self._set_wakeup(waiter, cluster, estimator)
            if cluster in self._grown_in_batch:  # its answer may be from before that
                self._grown.add(cluster)

    def _answers(self, cluster: str) -> bool:
        return self._mode(cluster) in (Mode.BERTH, Mode.STOCK)

    def _set_wakeup(self, waiter: _Waiter, cluster: str, estimator: Estimator) -> None:
        with suppress(ValueError):  # an estimator that is down was not asked about a template past the limits
            wakeup = Wakeup(self._workloads.question(waiter.binding, cluster), waiter.wants[cluster])
            estimator.set_wakeup(waiter.binding.key, wakeup)

    def _recheck_stock(self) -> None:
        self._timers.set(self, self._timers.now() + STOCK_RECHECK_SECONDS, self._recheck_stock)
        for name, estimator in self._estimators.items():
            if estimator.mode is Mode.STOCK:
                self.recheck(name)
