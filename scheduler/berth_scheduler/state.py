"""What a leader knows beyond its caches. It is rebuilt at the start of every term."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import structlog

from berth_kube.ratelimit import RetryLimiter
from berth_kube.workqueue import WorkQueue
from berth_scheduler import metrics
from berth_scheduler.api.binding import Binding
from berth_scheduler.caches import Caches
from berth_scheduler.capacity.ledger import Ledger, Promise
from berth_scheduler.estimators.link import Link
from berth_scheduler.placement.model import World
from berth_scheduler.placement.peers import Peers, groups_of
from berth_scheduler.plugins.registry import Plugins
from berth_scheduler.waiting import Waiting

#: Taken off the priority of a binding that is probably fine, so that real work goes first.
BACKGROUND = 2**40

log = structlog.get_logger()


@dataclass(frozen=True)
class Settings:
    scheduler_name: str
    plugins: Plugins
    gates: frozenset[str]
    propagates_empty: bool


class State:
    """`links` are the estimators whose answers count."""

    def __init__(
        self, settings: Settings, caches: Caches, links: Mapping[str, Link], limiter: RetryLimiter
    ) -> None:
        self.settings = settings
        self.caches = caches
        self.links = links
        self.models = "CustomizedClusterResourceModeling" in settings.gates
        self.queue = WorkQueue(limiter)
        self.ledger = Ledger(enabled="SchedulingOvercommitProtection" in settings.gates)
        self.ledger.listener = self._promise_changed
        self.waiting = Waiting(
            caches.clusters.items, links, self.ledger, self.watch_fired, models=self.models
        )
        self.world = World(
            caches.clusters.items,
            settings.plugins,
            Peers(),
            settings.gates,
            settings.propagates_empty,
            metrics.record_step,
        )
        #: For each binding whose spec we are writing, the generation that the write will give it.
        self.writing: dict[str, int] = {}
        self.breaches: set[str] = set()

    def enqueue(self, binding: Binding, cause: str, *, background: bool = False) -> None:
        if binding.belongs_to(self.settings.scheduler_name):
            priority = binding.priority if "PriorityBasedScheduling" in self.settings.gates else 0
            self.queue.add(binding.key, priority - BACKGROUND * background)
            metrics.INCOMING.labels(cause).inc()

    def record_peers(self, key: str, binding: Binding | None, clusters: Mapping[str, int]) -> None:
        changed = self.world.peers.record(key, groups_of(binding) if binding else [], clusters)
        for parked in self.waiting.parked.values() if changed else ():
            if parked.binding.key != key and any(group in changed for group in groups_of(parked.binding)):
                self.enqueue(parked.binding, "BindingUpdate")

    def fall_back(self, key: str) -> None:
        """Drops whatever was assumed of a binding beyond its `spec.clusters`."""
        if binding := self.caches.binding(key):
            self.ledger.trim(binding, binding.targets)
            self.record_peers(key, binding, binding.placed)

    def note_breach(self, key: str, rule: str) -> None:
        if not rule:
            self.breaches.discard(key)
        elif key not in self.breaches:
            self.breaches.add(key)
            log.warning(
                "leaving a settled placement that breaks its spread constraint", binding=key, wants=rule
            )

    def brief(self, link: Link) -> None:
        for promise in self.ledger.account(link.cluster).promises.values():
            link.outbox.promise(promise.workload, promise.load, promise.count)
        self.waiting.brief(link)

    def promise_kept(self, cluster: str, workload: str) -> None:
        self.ledger.kept(cluster, workload)

    def watch_fired(self, binding: str) -> None:
        if binding in self.waiting.parked and (found := self.caches.binding(binding)):
            self.enqueue(found, "ClusterChanged")

    def estimator_found(self, cluster: str) -> None:
        self.waiting.stir(cluster)

    def gauges(self) -> metrics.Gauges:
        reasons = Counter(parked.reason for parked in self.waiting.parked.values())
        reserved = {name: sum(self.ledger.account(name).loads.values()) for name in self.world.clusters}
        return metrics.Gauges(
            self.queue.depths() | {"parked": reasons.total()}, reasons, reserved, len(self.breaches)
        )

    def _promise_changed(self, promise: Promise, gave_back: bool) -> None:
        if link := self.links.get(promise.cluster):
            link.outbox.promise(promise.workload, promise.load, promise.count)
        if gave_back:
            self.waiting.stir(promise.cluster)
