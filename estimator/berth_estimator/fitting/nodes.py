"""The node table: a row for each node, and a column of free room for each resource."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from berth_contract.demand import MAX_COUNT
from berth_contract.shape import Shape
from berth_estimator.fitting.labels import Counts, LabelTable, Mask, widened
from berth_estimator.fitting.records import NodeRecord
from berth_kube.quantity import Resources
from berth_kube.selectors import Taint, Toleration, untolerated

#: Amounts are cut to this (4 PiB), which keeps every sum inside 64 bits.
CEILING = 2**52
CORDON = Taint("node.kubernetes.io/unschedulable", effect="NoSchedule")


@lru_cache(maxsize=1024)
def is_counted(resource: str) -> bool:
    """kube-scheduler ignores other names."""
    return (
        resource in ("cpu", "memory", "pods", "ephemeral-storage")
        or resource.startswith(("hugepages-", "attachable-volumes-"))
        or "/" in resource
    )


def goes_into(free: Resources, shape: Shape) -> int:
    return min([free.get(name, 0) // amount for name, amount in shape.requests.items() if is_counted(name)])


class Access(NamedTuple):
    """Where some tolerations let a pod go."""

    #: Each taint that keeps it out, with the rows that have it.
    taints: list[tuple[Taint, Counts]]
    minds_cordons: bool
    #: The rows with none of those taints, and of those the ones that no cordon closes.
    tolerated: Mask
    open: Mask


class NodeTable:
    def __init__(self) -> None:
        self.row_of: dict[str, int] = {}
        self.records: dict[str, NodeRecord] = {}
        self.labels = LabelTable()
        #: Negative where a node is overdrawn.
        self.free: dict[str, Counts] = {}
        #: What has been taken from `free` for pods that are not bound yet.
        self.held: dict[str, Counts] = {}
        self.real: Mask = np.zeros(0, np.bool_)
        self.elastic: Mask = np.zeros(0, np.bool_)
        self.cordoned: Mask = np.zeros(0, np.bool_)
        self._offering: dict[str, Mask] = {}
        self._tainted: dict[Taint, set[int]] = {}
        #: Allocatable CPU and memory, but at least 1.
        self.size = {"cpu": np.zeros(0), "memory": np.zeros(0)}
        #: No node is smaller.
        self.smallest = dict.fromkeys(self.size, CEILING)
        self._zeros: Counts = np.zeros(0, np.int64)
        #: A cluster's workloads share a few lists of tolerations, and its nodes seldom change.
        self.access = lru_cache(maxsize=128)(self._access)

    def add(self, name: str, node: NodeRecord) -> int:
        self.row_of[name] = row = self.labels.add(node.labels)
        self.records[name] = node
        self.access.cache_clear()
        if len(self.labels) > len(self.real):
            self._grow(len(self.labels))
        (self.elastic if node.elastic else self.real)[row] = True
        self.cordoned[row] = node.cordoned
        for resource, amount in node.allocatable.items():
            self._column(resource)[row] = min(amount, MAX_COUNT if resource == "pods" else CEILING)
            self._offering[resource][row] = amount > 0
        for resource, column in self.size.items():
            column[row] = size = max(1, min(node.allocatable.get(resource, 0), CEILING))
            self.smallest[resource] = min(self.smallest[resource], size)
        for taint in node.taints:
            self._tainted.setdefault(taint, set()).add(row)
        return row

    def remove(self, name: str) -> None:
        row = self.row_of.pop(name)
        self.access.cache_clear()
        for taint in set(self.records.pop(name).taints):
            self._tainted[taint].remove(row)
            if not self._tainted[taint]:
                del self._tainted[taint]
        self.labels.remove(row)
        self.real[row] = self.elastic[row] = self.cordoned[row] = False
        for column in (*self.free.values(), *self._offering.values()):
            column[row] = 0

    def take(self, row: int, requests: Resources, times: int) -> None:
        """Negative `times` gives the room back."""
        for resource, amount in requests.items():
            self._column(resource)[row] -= min(amount, CEILING) * times

    def hold(self, rows: Counts, requests: Resources, times: Counts) -> None:
        for resource, amount in requests.items():
            amounts = min(amount, CEILING) * times
            self._column(resource)[rows] -= amounts
            self.held[resource][rows] += amounts

    def selected(self, shape: Shape) -> Mask:
        selected = self.labels.select(shape.node_selector)
        if shape.node_terms is not None:
            any_term = np.zeros_like(selected)
            for term in shape.node_terms:
                any_term |= self.labels.select(term)
            selected &= any_term
        return selected

    def offering(self, resource: str) -> Mask:
        return self._offering.get(resource, self._zeros > 0)

    def room_by_resource(
        self, requests: Resources, kept_back: Mapping[str, Counts | int]
    ) -> dict[str, Counts]:
        """How many copies each node could take, if that resource were the only one."""
        room = {}
        for resource, amount in requests.items():
            if is_counted(resource):
                column = self.free.get(resource, self._zeros)
                column = column - kept_back[resource] if resource in kept_back else column
                room[resource] = column if amount == 1 else column // amount
        return room

    def roomiest(self, nodes: Mask) -> Resources:
        """The most of each resource that is free on any one node."""
        return {resource: int(column.max(initial=0, where=nodes)) for resource, column in self.free.items()}

    def total_free(self, nodes: Mask) -> Resources:
        return {
            name: int(column[nodes & (column > 0)].sum(dtype=float)) for name, column in self.free.items()
        }

    def emptiness(self) -> np.ndarray:
        """The shares of each node's CPU and memory that are free, summed as kube-scheduler scores them."""
        return self._column("cpu") / self.size["cpu"] + self._column("memory") / self.size["memory"]

    def share(self, rows: Counts, requests: Resources) -> np.ndarray:
        """What one copy takes off `emptiness`. kube-scheduler assumes small requests where there are none."""
        cpu, memory = float(requests.get("cpu", 100)), float(requests.get("memory", 200 << 20))
        return cpu / self.size["cpu"].take(rows) + memory / self.size["memory"].take(rows)

    def _access(self, tolerations: tuple[Toleration, ...]) -> Access:
        taints = [
            (taint, np.fromiter(rows, np.int64, len(rows)))
            for taint, rows in self._tainted.items()
            if untolerated((taint,), tolerations)
        ]
        tolerated = np.ones_like(self.real)
        for _, rows in taints:
            tolerated[rows] = False
        minds_cordons = untolerated((CORDON,), tolerations) is not None
        return Access(taints, minds_cordons, tolerated, tolerated & ~(self.cordoned & minds_cordons))

    def _column(self, resource: str) -> Counts:
        if resource not in self.free:
            self.free[resource], self._offering[resource] = self._zeros.copy(), self._zeros > 0
            self.held[resource] = self._zeros.copy()
        return self.free[resource]

    def _grow(self, size: int) -> None:
        self.real, self.elastic = widened(self.real, size), widened(self.elastic, size)
        self.cordoned, self._zeros = widened(self.cordoned, size), widened(self._zeros, size)
        self.free = {resource: widened(column, size) for resource, column in self.free.items()}
        self.held = {resource: widened(column, size) for resource, column in self.held.items()}
        self._offering = {resource: widened(column, size) for resource, column in self._offering.items()}
        self.size = {resource: np.maximum(widened(column, size), 1) for resource, column in self.size.items()}
