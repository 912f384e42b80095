"""A link for each cluster with an estimator: made once, kept across status updates, closed when it goes."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

import msgspec
import structlog

from berth_kube.informer import Informer
from berth_scheduler import metrics
from berth_scheduler.api.cluster import Cluster
from berth_scheduler.estimators.dial import Dialer
from berth_scheduler.estimators.discovery import Discovery, Service
from berth_scheduler.estimators.link import Link
from berth_scheduler.estimators.session import News

log = structlog.get_logger()


class Leader(News, Protocol):
    def brief(self, link: Link) -> None:
        """Gives a new link the promises and watches that stand for its cluster."""


class Links:
    """They stay open on a standby, with nobody to hear their news."""

    def __init__(
        self, clusters: Informer[Cluster], services: Informer[Service], discovery: Discovery, dialer: Dialer
    ) -> None:
        self.by_cluster: dict[str, Link] = {}
        self._leader: Leader | None = None
        self._clusters = clusters
        self._services = services
        self._discovery = discovery
        self._dialer = dialer
        self._running: dict[str, asyncio.Task[None]] = {}
        self._faults: dict[str, str] = {}

    async def run(self) -> None:
        """Call once the caches are filled."""
        async with asyncio.TaskGroup() as self._tasks:
            self._clusters.handlers.insert(0, lambda name, *_: self._refresh(name))
            self._services.handlers.append(lambda *_: self._refresh_all())
            self._refresh_all()
            await asyncio.Future()

    @contextmanager
    def serving(self, leader: Leader) -> Iterator[None]:
        self._leader = leader
        try:
            yield
        finally:
            self._leader = None
            for link in self.by_cluster.values():
                link.outbox.withdraw_all()

    def promise_kept(self, cluster: str, workload: str) -> None:
        if self._leader:
            self._leader.promise_kept(cluster, workload)

    def watch_fired(self, binding: str) -> None:
        if self._leader:
            self._leader.watch_fired(binding)

    def estimator_found(self, cluster: str) -> None:
        if self._leader:
            self._leader.estimator_found(cluster)

    def _refresh_all(self) -> None:
        for name in self._clusters.items:
            self._refresh(name)

    def _refresh(self, name: str) -> None:
        cluster, link = self._clusters.items.get(name), self.by_cluster.get(name)
        try:
            addresses = self._discovery.addresses(cluster, self._services.items) if cluster else ()
            self._faults.pop(name, None)
        except ValueError as error:
            if self._faults.get(name) != str(error):
                log.error(
                    "cannot find the estimator; using the status summary", cluster=name, error=str(error)
                )
            addresses, self._faults[name] = (), str(error)
        if link and link.addresses != addresses:
            self._running.pop(name).cancel()
            del self.by_cluster[name]
            metrics.ESTIMATOR_UP.remove(name)
            metrics.ESTIMATOR_LATENCY.remove(name)
        if cluster and addresses:
            if name not in self.by_cluster:
                self._open(Link(name, addresses, self._dialer, self))
            self.by_cluster[name].outbox.set_pools(msgspec.json.encode(cluster.pools).decode())

    def _open(self, link: Link) -> None:
        self.by_cluster[link.cluster] = link
        metrics.ESTIMATOR_UP.labels(link.cluster).set_function(lambda: link.is_up)
        if self._leader:
            self._leader.brief(link)
        self._running[link.cluster] = self._tasks.create_task(link.run())
