"""Gives each asker the outlook that it should see, and keeps them all current."""

import math
from collections.abc import Callable

from berth_contract.demand import Demand
from berth_contract.pools import MAX_ELASTIC_NODES
from berth_estimator.cluster.controllers import ControllerRecord
from berth_estimator.cluster.nodes import NodeRecord
from berth_estimator.cluster.pods import PodRecord
from berth_estimator.cluster.refusals import FailedCreate
from berth_estimator.cluster.tables import Tables
from berth_estimator.counting.assumed import Pause, never
from berth_estimator.counting.elastic import ElasticNodes, Pools
from berth_estimator.counting.outlook import Outlook
from berth_estimator.counting.pending import PendingPods
from berth_estimator.counting.reservations import Asker, Reservations

#: Every row costs every estimate time, so unverified askers together get no more elastic nodes than this.
MAX_UNVERIFIED_ELASTIC_NODES = 2 * MAX_ELASTIC_NODES
#: Seconds between looks at whether Unschedulable pods seem to fit.
JUDGE_INTERVAL = 1.0


class Outlooks:
    def __init__(self, tables: Tables, on_fault: Callable[[Exception], None]) -> None:
        self.pending = PendingPods(on_fault)
        self.reservations = Reservations(tables, self._reservation_changed)
        self._tables = tables
        self._on_fault = on_fault
        self._now = self._judged_at = -math.inf
        #: By the unverified asker whose own it is, if any, and by whether reservations count in it.
        self._all: dict[tuple[Asker | None, bool], Outlook] = {}
        self._elastic = ElasticNodes(tables.nodes)
        self._elastic_is_stale = False
        #: The verified askers that have pools, latest last.
        self._pooled: dict[Asker, None] = {}
        self.shared = self._open(None, True)
        tables.nodes.on_remove.append(self._node_removed)
        tables.on_spent.append(self._spent)
        tables.node_source.handlers.append(self._node_changed)
        tables.pod_source.handlers += [self.pending.set_pod, self._pod_changed]
        tables.event_source.handlers.append(self._event_changed)
        for source in tables.controller_sources:
            source.handlers.append(self._controller_changed)
        for table in (tables.limit_ranges, tables.priority_classes, tables.runtime_classes):
            table.handlers.append(self.reservations.admission_changed)

    def of(self, asker: Asker, *, with_reservations: bool = True) -> Outlook:
        is_private = (asker, with_reservations) in self._all or (asker.pools and not asker.verified)
        key = asker if is_private else None, with_reservations
        return self._all.get(key) or self._open(*key)

    def releases(self, asker: Asker) -> int:
        return self._all.get((asker, True), self.shared).releases

    def settle(self, outlook: Outlook, pause: Pause = never) -> bool:
        if self._elastic_is_stale:
            self._refresh_elastic_nodes()
        if not self.reservations.readmit(pause):
            return False
        if self.pending.changed:
            for key in self.pending.changes():
                group = self.pending.groups.get(key)
                for each in self._all.values():
                    each.assumed.put(key, *group) if group else each.assumed.drop(key)
                if pause():
                    return False
        return outlook.assumed.settle(pause)

    def tick(self, now: float, pause: Pause = never) -> bool:
        is_judging = self.pending.passed_over and now >= self._judged_at + JUDGE_INTERVAL
        if is_judging and not self.settle(self._bare(), pause):
            return False
        is_first, self._now = self._now == -math.inf, now
        self._tables.refusals.now = now
        self.reservations.end_refused()
        if is_judging:
            self._judge_pending(-math.inf if is_first else now)
        for outlook in self._all.values():
            outlook.releases += outlook.headroom.tick(now)
        return self.settle(self.shared, pause)

    def reserve(self, asker: Asker, workload: str, demand: Demand, count: int) -> None:
        self.reservations.withdraw(asker, workload)
        if count:
            if not asker.verified and (asker, True) not in self._all:
                self._open(asker, True)
            self.reservations.make(asker, workload, demand, count)

    def set_pools(self, asker: Asker, pools: Pools) -> None:
        self._elastic_is_stale |= pools != asker.pools
        asker.pools = pools
        self._pooled.pop(asker, None)
        if pools and asker.verified:
            self._pooled[asker] = None

    def forget(self, asker: Asker) -> None:
        for with_reservations in (True, False):
            self._all.pop((asker, with_reservations), None)
        for workload in list(asker.reservations):
            self.reservations.withdraw(asker, workload)
        self.set_pools(asker, ())

    def room_grew(self) -> None:
        for outlook in self._all.values():
            outlook.assumed.room_grew()

    def _bare(self) -> Outlook:
        return self._all.get((None, False)) or self._open(None, False)

    def _judge_pending(self, since: float) -> None:
        self._judged_at = self._now
        if self.pending.judge(self._bare().assumed.has_real_node, since, self._now):
            for outlook in self._all.values():
                outlook.releases += 1

    def _open(self, private: Asker | None, with_reservations: bool) -> Outlook:
        self._all[private, with_reservations] = outlook = Outlook(self._tables, self._now, self._on_fault)
        self._elastic_is_stale |= bool(self._elastic or (private and private.pools))
        for key, group in self.pending.groups.items():
            outlook.assumed.put(key, *group)
        if private and with_reservations:
            for workload in self.shared.reserved:
                outlook.set_reservation(workload, self.reservations.largest(workload, private))
        return outlook

    def _reservation_changed(self, asker: Asker, workload: str, is_new: bool) -> None:
        for (private, with_reservations), outlook in self._all.items():
            if with_reservations and (asker.verified or asker is private):
                for shape, _ in asker.reservations[workload].shapes if is_new else ():
                    outlook.headroom.reserved(shape)
                outlook.set_reservation(workload, self.reservations.largest(workload, private))

    def _spent(self, stock: str, index: int | None) -> None:
        for outlook in self._all.values():
            outlook.assumed.spent(stock, index)

    def _node_removed(self, row: int) -> None:
        for outlook in self._all.values():
            outlook.assumed.node_removed(row)

    def _node_changed(self, _: str, old: NodeRecord | None, new: NodeRecord | None) -> None:
        self._elastic_is_stale |= bool(self._elastic)
        self.room_grew()

    def _pod_changed(self, _: str, old: PodRecord | None, new: PodRecord | None) -> None:
        if old and old.node:
            self.room_grew()
        if new:
            if (row := self._tables.nodes.row_of.get(new.node)) is not None:
                for outlook in self._all.values():
                    outlook.assumed.pod_bound(row)
            self.reservations.pods_appeared(new.owner)

    def _controller_changed(self, _: str, old: ControllerRecord | None, new: ControllerRecord | None) -> None:
        if new:
            self.reservations.pods_appeared(new.identity)
            self.reservations.suspect(new.identity)

    def _event_changed(self, _: str, old: FailedCreate | None, new: FailedCreate | None) -> None:
        if new:
            self.reservations.suspect(new.owner)

    def _refresh_elastic_nodes(self) -> None:
        shared: Pools = next((asker.pools for asker in reversed(self._pooled)), ())
        wanted, allowance = [shared], MAX_UNVERIFIED_ELASTIC_NODES
        for private, _ in self._all:
            if private and private.pools not in wanted:
                size = sum(pool.max_nodes for pool in private.pools)
                if size <= allowance:
                    wanted.append(private.pools)
                    allowance -= size
        self._elastic.refresh(wanted)
        for (private, _), outlook in self._all.items():
            outlook.assumed.set_elastic(self._elastic.with_real((private and private.pools) or shared))
        self._elastic_is_stale = False
