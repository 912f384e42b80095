"""What the scheduler has promised to each cluster and has not yet seen arrive."""

from collections.abc import Callable
from dataclasses import dataclass, field

from berth_contract.demand import Demand
from berth_kube.quantity import Resources, add
from berth_scheduler.api.binding import Binding, Target
from berth_scheduler.api.cluster import Summary
from berth_scheduler.capacity.load import declared_load
from berth_scheduler.capacity.models import ModelNodes

PROMISE_SECONDS = 300.0


@dataclass(slots=True, eq=False)
class Promise:
    binding: str
    workload: str
    cluster: str
    #: The workload's whole size in the cluster. Berth's estimator subtracts the pods that it sees.
    count: int
    #: How many of those are new, and so missing from a summary or a stock estimator's count.
    fresh: int
    load: Demand
    declared: Demand
    expires: float


@dataclass(slots=True)
class Account:
    """One cluster's promises, and running totals of their fresh replicas."""

    promises: dict[str, Promise] = field(default_factory=dict)
    resources: Resources = field(default_factory=dict)
    loads: dict[Demand, int] = field(default_factory=dict)
    #: Increases since someone last cleared this, for adjusting answers that were given before them.
    recent: list[tuple[Demand, int]] = field(default_factory=list)
    _model: ModelNodes | None = None

    def model_nodes(self, summary: Summary) -> ModelNodes:
        """What the promises leave of the summary's resource model."""
        if self._model is None or self._model.summary is not summary:
            self._model = ModelNodes(summary)
            for load, count in self.loads.items():
                self._model.occupy(load, count)
        return self._model

    def book(self, load: Demand, change: int) -> None:
        if self._model and change > 0:
            self._model.occupy(load, change)
        else:
            self._model = None
        add(self.resources, load.total, change)
        self.loads[load] = self.loads.get(load, 0) + change
        if not self.loads[load]:
            del self.loads[load]


class Ledger:
    def __init__(self, *, enabled: bool = True) -> None:
        #: Told of each promise that is made or changed, and of whether room came back. A count of 0 ends it.
        self.listener: Callable[[Promise, bool], None] = lambda *_: None
        self.accounts: dict[str, Account] = {}
        self._enabled = enabled
        self._by_binding: dict[str, dict[str, Promise]] = {}
        self._all: dict[Promise, None] = {}

    def account(self, cluster: str) -> Account:
        return self.accounts.get(cluster) or self.accounts.setdefault(cluster, Account())

    def reserve(
        self,
        binding: Binding,
        before: tuple[Target, ...],
        after: tuple[Target, ...],
        load: Callable[[], Demand],
        now: float,
    ) -> None:
        """Promises every increase from `before` to `after`, and gives back what `after` does not need."""
        if not self._enabled:
            return
        had, own = binding.units(before), self._by_binding.get(binding.key, {})
        rises = {
            name: count
            for name, count in binding.units(after).items()
            if count > (own[name].count if name in own else had.get(name, 0))
        }
        if not rises:
            self.trim(binding, after)
            return
        loads = load(), declared_load(binding)  # these may raise, so nothing is changed before them
        self.trim(binding, after)
        for name, count in rises.items():
            earlier = self._by_binding.get(binding.key, {}).get(name)
            rise = count - (earlier.count if earlier else had.get(name, 0))
            fresh = rise + (earlier.fresh if earlier else 0)
            if earlier:
                self._remove(earlier)
            self._add(
                Promise(
                    binding.key, binding.resource.identity, name, count, fresh, *loads, now + PROMISE_SECONDS
                )
            )
            self.accounts[name].recent.append((loads[0], rise))

    def rebuild(self, binding: Binding, load: Callable[[], Demand], now: float) -> None:
        """For a new leader: promises whatever a recent or unfinished placement may still be waiting for."""
        began = now if binding.observed_generation != binding.generation else min(now, binding.last_scheduled)
        if began + PROMISE_SECONDS > now and binding.is_workload:
            self.reserve(binding, (), binding.targets, load, began)
            self.note_progress(binding)

    def trim(self, binding: Binding, targets: tuple[Target, ...]) -> None:
        if binding.key not in self._by_binding:
            return
        counts = binding.units(targets)
        for promise in list(self._by_binding[binding.key].values()):
            if (excess := promise.count - counts.get(promise.cluster, 0)) > 0:
                self._lower(promise, promise.count - excess, promise.fresh - excess)

    def note_progress(self, binding: Binding) -> None:
        for promise in list(self._by_binding.get(binding.key, {}).values()):
            progress = binding.progress.get(promise.cluster)
            if (
                progress
                and not binding.moves_whole
                and (unready := promise.count - progress.ready) < promise.fresh
            ):
                self._lower(promise, promise.count, unready)

    def kept(self, cluster: str, workload: str) -> None:
        if promise := self.account(cluster).promises.get(workload):
            self._remove(promise)

    def expire(self, now: float) -> None:
        for promise in [promise for promise in self._all if promise.expires <= now]:
            self._lower(promise, 0, 0)
        self.accounts = {name: each for name, each in self.accounts.items() if each.promises or each.recent}

    def _lower(self, promise: Promise, count: int, fresh: int) -> None:
        if fresh > 0:
            self.accounts[promise.cluster].book(promise.declared, fresh - promise.fresh)
            promise.count, promise.fresh = count, fresh
        else:
            self._remove(promise)
            promise.count = 0
        self.listener(promise, True)

    def _add(self, promise: Promise) -> None:
        account = self.account(promise.cluster)
        if rival := account.promises.get(promise.workload):  # two bindings name one workload
            self._remove(rival)
        account.promises[promise.workload] = promise
        account.book(promise.declared, promise.fresh)
        self._by_binding.setdefault(promise.binding, {})[promise.cluster] = promise
        self._all[promise] = None
        self.listener(promise, False)

    def _remove(self, promise: Promise) -> None:
        account = self.accounts[promise.cluster]
        del account.promises[promise.workload], self._all[promise]
        account.book(promise.declared, -promise.fresh)
        del self._by_binding[promise.binding][promise.cluster]
        if not self._by_binding[promise.binding]:
            del self._by_binding[promise.binding]
