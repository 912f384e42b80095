"""The node table: a row for each node, and a column of free room for each resource."""

import sys
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from berth_contract.demand import MAX_COUNT
from berth_estimator.cluster.labels import Counts, LabelTable, Mask, widened
from berth_kube.model import Labels, Model, Object
from berth_kube.quantity import HUGE, Quantities, Resources, parse_all
from berth_kube.selectors import NODE_NAME, Taint, Toleration, untolerated

#: Amounts are cut to this (4 PiB), which keeps every sum inside 64 bits.
CEILING = 2**52
_USUAL_RESOURCES = ("cpu", "memory", "pods", "ephemeral-storage")


class _NodeSpec(Model, frozen=True):
    unschedulable: bool = False
    taints: tuple[Taint, ...] = ()


class _NodeStatus(Model, frozen=True):
    allocatable: Quantities = {}
    capacity: Quantities = {}


class Node(Object, frozen=True):
    spec: _NodeSpec = _NodeSpec()
    status: _NodeStatus = _NodeStatus()


class NodeRecord(Model, frozen=True):
    labels: Labels
    taints: tuple[Taint, ...]
    cordoned: bool
    allocatable: Resources
    #: Does not exist yet, but an autoscaler could add it.
    elastic: bool = False


def node_record(node: Node) -> NodeRecord:
    labels = {sys.intern(key): sys.intern(value) for key, value in node.metadata.labels.items()}
    return NodeRecord(
        labels=labels | {NODE_NAME: node.metadata.name},
        taints=node.spec.taints,
        cordoned=node.spec.unschedulable,
        allocatable=parse_all(node.status.allocatable or node.status.capacity),
    )


@lru_cache(maxsize=1024)
def is_counted(resource: str) -> bool:
    """kube-scheduler ignores other names."""
    return (
        resource in _USUAL_RESOURCES
        or resource.startswith(("hugepages-", "attachable-volumes-"))
        or "/" in resource
    )


def counted(requests: Resources) -> Resources:
    return {resource: amount for resource, amount in requests.items() if is_counted(resource)}


def goes_into(free: Resources, requests: Resources) -> int:
    least = HUGE
    for name, amount in requests.items():
        if (times := free.get(name, 0) // amount) < least and is_counted(name):
            if times < 1:
                return 0
            least = times
    return least


class Untolerated(NamedTuple):
    #: Each taint that keeps a pod out, with the rows that have it.
    taints: list[tuple[Taint, Counts]]
    #: The rows with none of those.
    spared: Mask


class NodeTable:
    def __init__(self) -> None:
        self.row_of: dict[str, int] = {}
        self.records: dict[str, NodeRecord] = {}
        self.labels = LabelTable(remembered=256)
        #: What bound pods leave. Negative where a node is overdrawn.
        self.free: dict[str, Counts] = {}
        #: The rows of nodes that exist. The others are spare, or elastic.
        self.real: Mask = np.zeros(0, np.bool_)
        self.cordoned: Mask = np.zeros(0, np.bool_)
        self.real_count = self.cordoned_count = 0
        #: Allocatable CPU and memory, but at least 1.
        self.size = {"cpu": np.zeros(0), "memory": np.zeros(0)}
        #: One over each of those, since multiplying is faster.
        self.per_size = {"cpu": np.zeros(0), "memory": np.zeros(0)}
        #: Rises whenever `free` changes.
        self.version = 0
        #: No real node is smaller.
        self.smallest = dict.fromkeys(self.size, CEILING)
        self.zeros: Counts = np.zeros(0, np.int64)
        #: Told of each row whose node comes, and whose node goes. One that changes does both.
        self.on_add: list[Callable[[int], None]] = []
        self.on_remove: list[Callable[[int], None]] = []
        #: A cluster's workloads share a few lists of tolerations, and its nodes seldom change.
        self.untolerated = lru_cache(maxsize=128)(self._untolerated)
        self._offering: dict[str, Mask] = {}
        self._tainted: dict[Taint, set[int]] = {}

    def add(self, name: str, node: NodeRecord) -> int:
        self.row_of[name] = row = self.labels.add(node.labels)
        self.records[name] = node
        self.untolerated.cache_clear()
        self.version += 1
        if len(self.labels) > len(self.real):
            self._grow(len(self.labels))
        self.real[row] = not node.elastic
        self.cordoned[row] = node.cordoned
        self.real_count += not node.elastic
        self.cordoned_count += node.cordoned
        for resource, amount in node.allocatable.items():
            self._column(resource)[row] = min(amount, MAX_COUNT if resource == "pods" else CEILING)
            self._offering[resource][row] = amount > 0
        for resource, column in self.size.items():
            column[row] = size = max(1, min(node.allocatable.get(resource, 0), CEILING))
            self.per_size[resource][row] = 1 / size
            if not node.elastic:
                self.smallest[resource] = min(self.smallest[resource], size)
        for taint in node.taints:
            self._tainted.setdefault(taint, set()).add(row)
        for listener in self.on_add:
            listener(row)
        return row

    def remove(self, name: str) -> None:
        row = self.row_of.pop(name)
        self.untolerated.cache_clear()
        self.version += 1
        for taint in set(self.records.pop(name).taints):
            self._tainted[taint].remove(row)
            if not self._tainted[taint]:
                del self._tainted[taint]
        self.labels.remove(row)
        self.real_count -= int(self.real[row])
        self.cordoned_count -= int(self.cordoned[row])
        self.real[row] = self.cordoned[row] = False
        for resource in list(self.free):
            self.free[resource][row] = self._offering[resource][row] = 0
            self._drop_if_unused(resource)
        for listener in self.on_remove:
            listener(row)

    def take(self, row: int, requests: Resources) -> None:
        self.version += 1
        for resource, amount in requests.items():
            column = self.free[resource] if resource in self.free else self._column(resource)
            column[row] -= amount if amount < CEILING else CEILING

    def give_back(self, row: int, requests: Resources) -> None:
        self.version += 1
        for resource, amount in requests.items():
            self._column(resource)[row] += min(amount, CEILING)
            self._drop_if_unused(resource)

    def offering(self, resource: str) -> Mask:
        return self._offering.get(resource, self.zeros > 0)

    def _untolerated(self, tolerations: tuple[Toleration, ...]) -> Untolerated:
        taints = [
            (taint, np.fromiter(rows, np.int64, len(rows)))
            for taint, rows in self._tainted.items()
            if untolerated((taint,), tolerations)
        ]
        spared = np.ones_like(self.real)
        for _, rows in taints:
            spared[rows] = False
        return Untolerated(taints, spared)

    def _column(self, resource: str) -> Counts:
        if resource not in self.free:
            self.free[resource], self._offering[resource] = self.zeros.copy(), self.zeros > 0
        return self.free[resource]

    def _drop_if_unused(self, resource: str) -> None:
        if resource in _USUAL_RESOURCES or self._offering[resource].any() or self.free[resource].any():
            return
        del self.free[resource], self._offering[resource]

    def _grow(self, size: int) -> None:
        self.real, self.zeros = widened(self.real, size), widened(self.zeros, size)
        self.cordoned = widened(self.cordoned, size)
        self.free = {resource: widened(column, size) for resource, column in self.free.items()}
        self._offering = {resource: widened(column, size) for resource, column in self._offering.items()}
        self.per_size = {resource: widened(column, size) for resource, column in self.per_size.items()}
        self.size = {resource: np.maximum(widened(column, size), 1) for resource, column in self.size.items()}
