"""One member cluster: takes in its objects as they change, and says how many of something fit."""

from collections import Counter
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np

from berth_contract.demand import MAX_COUNT, Question, Shapes
from berth_contract.pools import NodePool
from berth_contract.room import Room
from berth_estimator.fitting import reasons
from berth_estimator.fitting.fit import Fit
from berth_estimator.fitting.headroom import Headroom
from berth_estimator.fitting.holds import Holds
from berth_estimator.fitting.labels import Mask
from berth_estimator.fitting.nodes import NodeTable
from berth_estimator.fitting.occupants import Occupants
from berth_estimator.fitting.owners import ControllerRecord, Owners
from berth_estimator.fitting.promises import Promises
from berth_estimator.fitting.quota import Quotas
from berth_estimator.fitting.reasons import Limit, Loss
from berth_estimator.fitting.records import NodeRecord, PodRecord, waiting_shape
from berth_estimator.fitting.sets import sets_that_fit
from berth_kube import footprint
from berth_kube.model import Labels
from berth_kube.selectors import NODE_NAME, equalities

#: Labels that controllers add to a template's pods, and that `matchLabelKeys` often names.
GENERATED_LABELS = {
    "Deployment": ("pod-template-hash",),
    "StatefulSet": ("controller-revision-hash",),
    "Job": (
        "job-name",
        "controller-uid",
        "batch.kubernetes.io/job-name",
        "batch.kubernetes.io/controller-uid",
    ),
}


class Estimate(NamedTuple):
    free: int
    elastic: int
    #: The fit of the scarcest component, on real nodes.
    fit: Fit | None
    #: What binds, if it is not that fit.
    override: Limit | None = None
    under_quota: bool = False

    def limit(self) -> Limit:
        """Ask before the member changes."""
        return self.override or (reasons.limit(self.fit) if self.fit else Limit("", ""))

    def losses(self) -> list[Loss]:
        return reasons.losses(self.fit) if self.fit else []

    def room(self) -> Room:
        return Room(self.free, self.limit().cause, self.elastic)


class Member:
    def __init__(self) -> None:
        self.table = NodeTable()
        self.owners = Owners()
        self.quotas = Quotas()
        self._occupants = Occupants()
        self._holds = Holds(self.table, self._occupants)
        self.headroom = Headroom(self.table)
        self.promises = Promises(self._holds, self.quotas, self.owners, self.headroom)
        #: Pods by `spec.nodeName`. A pod has a seat while its node is known.
        self._pods_on: dict[str, dict[str, PodRecord]] = {}
        self._seats: dict[str, int] = {}
        self._waiting: Counter[bytes] = Counter()
        self._waiting_changed: set[bytes] = set()
        self._pools: tuple[NodePool, ...] = ()
        self._elastic_nodes: dict[str, NodeRecord] = {}
        self._pools_changed = False

    def estimate(self, question: Question) -> Estimate:
        self.settle()
        shapes = self.admitted(question)
        if not shapes:
            return Estimate(MAX_COUNT, 0, None)
        supposes = question.assumed or question.workload in self.promises
        with self.promises.supposing(question.workload, question.assumed) if supposes else nullcontext():
            free, fit, override = self._count(shapes, self.table.real)
            most = (
                self._count(shapes, self.table.real | self.table.elastic)[0] if self._elastic_nodes else free
            )
            quota = self.quotas.admits(question.demand.namespace, shapes)
            if quota and quota[0] <= free:
                override = quota[1]
            estimate = Estimate(free, 0, fit, override)
            override = estimate.limit() if supposes else override  # the table is about to change back
        ceiling = min(MAX_COUNT, quota[0]) if quota else MAX_COUNT
        awaited = self.promises.awaited(question.workload, question.placed)
        free, most = (max(0, min(count, ceiling) - awaited) for count in (free, most))
        return Estimate(free, max(0, most - free), fit, override, quota is not None)

    def promise(self, maker: object, question: Question, count: int) -> None:
        self.promises.make(maker, question.workload, self.admitted(question), count)

    def admitted(self, question: Question) -> Shapes:
        """The pods as they would be created in this cluster."""
        defaults = self.quotas.defaults(question.demand.namespace)
        if question.workload and any(shape.minds_other_pods for shape, _ in question.demand.shapes):
            return question.demand.shapes_with(defaults, self._generated_labels(question.workload))
        return (
            question.demand.shapes
            if defaults is footprint.NO_DEFAULTS
            else question.demand.shapes_with(defaults)
        )

    def settle(self) -> None:
        """Carries out the changes that were only noted. Doing so when idle spares the next estimate."""
        if self._pools_changed:
            self._refresh_elastic_nodes()
        while self._waiting_changed:
            waiting = self._waiting_changed.pop()
            if self._waiting[waiting]:
                self._holds.put(waiting, waiting_shape(waiting), self._waiting[waiting])
            else:
                self._holds.drop(waiting)
        self._holds.settle()

    def set_node(self, name: str, old: NodeRecord | None, new: NodeRecord | None) -> None:
        pods = self._pods_on.get(name, {})
        if old:
            self._holds.clear_row(self.table.row_of[name])
            for key, pod in pods.items():
                self._occupants.vacate(pod.profile, [self._seats.pop(key)])
            self.table.remove(name)
        if new:
            row = self.table.add(name, new)
            for key, pod in pods.items():
                self._seat(key, pod, row)
        self._holds.room_grew()
        self._pools_changed = bool(self._pools or self._elastic_nodes)

    def set_pod(self, key: str, old: PodRecord | None, new: PodRecord | None) -> None:
        self.owners.set_pod(key, old, new)
        if old:
            self._remove_pod(key, old)
        if new:
            self._add_pod(key, new)
            self.promises.pods_appeared(new.owner)

    def set_controller(self, _: str, old: ControllerRecord | None, new: ControllerRecord | None) -> None:
        self.owners.set_controller(old, new)
        if new:
            self.promises.pods_appeared(new.identity)

    def set_namespace(self, name: str, _: Labels | None, new: Labels | None) -> None:
        if new is None:
            self._occupants.namespace_labels.pop(name, None)
        else:
            self._occupants.namespace_labels[name] = new
        self._holds.room_grew()

    def set_pools(self, pools: tuple[NodePool, ...]) -> None:
        self._pools_changed |= pools != self._pools
        self._pools = pools

    def _count(self, shapes: Shapes, nodes: Mask) -> tuple[int, Fit, Limit | None]:
        fits = [
            (Fit(shape, self.table, self._occupants, nodes, self.headroom.kept_from(shape)), replicas)
            for shape, replicas in shapes
        ]
        scarcest, replicas = min(fits, key=lambda each: each[0].count // each[1])
        alone = scarcest.count // replicas
        together = sets_that_fit(self.table, fits, alone) if alone and len(fits) > 1 else alone
        crowded = Limit("components compete for the same nodes", "add nodes") if together < alone else None
        return together, scarcest, crowded

    def _add_pod(self, key: str, pod: PodRecord) -> None:
        if pod.node:
            self._pods_on.setdefault(pod.node, {})[key] = pod
            if (row := self.table.row_of.get(pod.node)) is not None:
                self._seat(key, pod, row)
                self._holds.pod_bound(row)
        elif pod.waiting:
            self._waiting[pod.waiting] += 1
            self._waiting_changed.add(pod.waiting)

    def _remove_pod(self, key: str, pod: PodRecord) -> None:
        if pod.node:
            del self._pods_on[pod.node][key]
            if not self._pods_on[pod.node]:
                del self._pods_on[pod.node]
            if (row := self.table.row_of.get(pod.node)) is not None:
                self.table.take(row, pod.requests, -1)
                self._occupants.vacate(pod.profile, [self._seats.pop(key)])
                self._holds.room_grew()
        elif pod.waiting:
            self._waiting[pod.waiting] -= 1
            self._waiting_changed.add(pod.waiting)
            if not self._waiting[pod.waiting]:
                del self._waiting[pod.waiting]

    def _seat(self, key: str, pod: PodRecord, row: int) -> None:
        self.table.take(row, pod.requests, 1)
        self._seats[key] = self._occupants.seat(pod.profile, row)

    def _generated_labels(self, workload: str) -> Labels:
        """New pods are taken to be of the same revision as the workload's newest."""
        pods = [pod for owned in self.owners.pods_under(workload) for pod in owned.values()]
        newest = dict(max(pods, key=lambda pod: pod.created).profile.labels) if pods else {}
        _, kind, *_, name = [*workload.split("/"), "", ""][:4]
        return {key: newest.get(key, name) for key in GENERATED_LABELS.get(kind, ())}

    def _refresh_elastic_nodes(self) -> None:
        wanted: dict[str, NodeRecord] = {}
        for index, pool in enumerate(self._pools):
            existing = np.count_nonzero(self.table.labels.select(equalities(pool.labels)) & self.table.real)
            size = pool.size
            for number in range(pool.max_nodes - existing):
                name = f"(pool {index} node {number})"
                labels = pool.labels | {"kubernetes.io/hostname": name, NODE_NAME: name}
                wanted[name] = NodeRecord(labels, pool.taints, False, size, elastic=True)
        for name in self._elastic_nodes | wanted:
            if self._elastic_nodes.get(name) != wanted.get(name):
                self.set_node(name, self._elastic_nodes.get(name), wanted.get(name))
        self._elastic_nodes, self._pools_changed = wanted, False
