"""A link for each cluster with an estimator: made once, kept across status updates, closed when it goes."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

import msgspec
import structlog

from berth_kube.clock import now
from berth_kube.informer import Informer
from berth_scheduler import metrics
from berth_scheduler.api.cluster import Cluster
from berth_scheduler.engine.ports import Estimator
from berth_scheduler.engine.stand_in import REFUSAL_SECONDS
from berth_scheduler.estimators.dial import Dialer
from berth_scheduler.estimators.discovery import Discovery, Service
from berth_scheduler.estimators.inbound import InboundLink
from berth_scheduler.estimators.link import Link
from berth_scheduler.estimators.session import News

#: A scheduler that has just started waits this long for Pull clusters' estimators to dial in.
FIRST_CALL_SECONDS = 5.0
#: Behind one address, an estimator may take a while to come upon a new replica. It hurries once it loses
#: another, so a replica that takes the lead while it is this new waits a little again.
NEW_REPLICA_SECONDS = 60.0
NEW_LEADER_SECONDS = 2.0

log = structlog.get_logger()


class Leader(News, Protocol):
    def resync(self, cluster: str, estimator: Estimator) -> None:
        """Gives a new link the reservations and wake-ups that stand for its cluster."""


class Links:
    """They stay open on a standby, with nobody to hear their news."""

    def __init__(
        self,
        clusters: Informer[Cluster],
        services: Informer[Service],
        discovery: Discovery,
        dialer: Dialer,
        *,
        listens: bool = False,
    ) -> None:
        self.by_cluster: dict[str, Link] = {}
        self._leader: Leader | None = None
        self._clusters = clusters
        self._services = services
        self._discovery = discovery
        self._dialer = dialer
        self._listens = listens
        self._started_at = now()
        self._running: dict[str, asyncio.Task[None]] = {}
        self._faults: dict[str, str] = {}
        #: For links that were closed lately, when they last answered.
        self._answered_at: dict[str, float] = {}

    async def run(self) -> None:
        """Call once the caches are filled."""
        async with asyncio.TaskGroup() as self._tasks:
            self._clusters.handlers.insert(0, lambda name, *_: self._refresh(name))
            self._services.handlers.append(lambda *_: self._refresh_all())
            self._refresh_all()
            self._started_at = now()
            self._expect_calls(FIRST_CALL_SECONDS)
            await asyncio.Future()

    @contextmanager
    def serving(self, leader: Leader) -> Iterator[None]:
        self._leader = leader
        if now() - self._started_at < NEW_REPLICA_SECONDS:
            self._expect_calls(NEW_LEADER_SECONDS)
        try:
            yield
        finally:
            self._leader = None
            for link in self.by_cluster.values():
                link.outbox.withdraw_all()

    def reservation_ended(self, cluster: str, workload: str, *, refused: bool) -> None:
        if self._leader:
            self._leader.reservation_ended(cluster, workload, refused=refused)

    def reservation_advanced(self, cluster: str, workload: str) -> None:
        if self._leader:
            self._leader.reservation_advanced(cluster, workload)

    def wakeup_fired(self, binding: str) -> None:
        if self._leader:
            self._leader.wakeup_fired(binding)

    def estimator_changed(self, cluster: str) -> None:
        if link := self.by_cluster.get(cluster):
            _publish(link)
        if self._leader:
            self._leader.estimator_changed(cluster)

    def _expect_calls(self, seconds: float) -> None:
        for name, link in self.by_cluster.items():
            if isinstance(link, InboundLink) and self._clusters.items[name].pulls:
                link.expect(seconds)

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
        if link and (not cluster or link.addresses != addresses):
            self._close(link)
        # One whose address has gone keeps a link that is down, so its summary does not take over at once.
        if cluster and (addresses or self._listens or name in self._answered_at):
            if name not in self.by_cluster:
                self._open((InboundLink if self._listens else Link)(name, addresses, self._dialer, self))
            self.by_cluster[name].outbox.set_pools(msgspec.json.encode(cluster.pools).decode())

    def _close(self, link: Link) -> None:
        self._answered_at[link.cluster] = now() if link.is_up else link.answered_at
        self._answered_at = {
            name: at for name, at in self._answered_at.items() if now() - at < REFUSAL_SECONDS
        }
        self._running.pop(link.cluster).cancel()
        del self.by_cluster[link.cluster]
        with suppress(KeyError):
            metrics.ESTIMATOR_UP.remove(link.cluster)
        metrics.ESTIMATOR_LATENCY.remove(link.cluster)

    def _open(self, link: Link) -> None:
        link.answered_at = self._answered_at.get(link.cluster, link.answered_at)
        self.by_cluster[link.cluster] = link
        _publish(link)
        if self._leader:
            self._leader.resync(link.cluster, link)
        self._running[link.cluster] = self._tasks.create_task(link.run())


def _publish(link: Link) -> None:
    """A cluster that has shown no sign of an estimator must not look as if its estimator were down."""
    if link.addresses or link.has_answered:
        metrics.ESTIMATOR_UP.labels(link.cluster).set_function(lambda: link.is_up)
