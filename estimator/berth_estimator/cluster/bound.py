"""The pods that are on nodes, and the room that they take there. A pod may be heard of before its node."""

from array import array
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from operator import indexOf

from berth_estimator.cluster.nodes import NodeRecord, NodeTable
from berth_estimator.cluster.pod_index import PodIndex
from berth_estimator.cluster.pods import PodRecord
from berth_estimator.cluster.source import Table
from berth_kube.model import Labels


class BoundPods:
    def __init__(self, nodes: NodeTable, namespaces: Table[Labels]) -> None:
        self.index = PodIndex(namespaces)
        #: Those that `without` has taken away for the moment.
        self.absent: Mapping[str, PodRecord] = {}
        #: Told when a pod with claims comes to a node (1) or leaves it (-1).
        self.on_mount: Callable[[PodRecord, int], None] = lambda pod, change: None
        self._nodes = nodes
        #: By `spec.nodeName`.
        self._on_node: dict[str, dict[str, PodRecord]] = {}
        #: For each known node, its pods' seats in the index, in the same order.
        self._seats: dict[str, array[int]] = {}

    def set_node(self, name: str, old: NodeRecord | None, new: NodeRecord | None) -> None:
        pods = self._on_node.get(name, {}).values()
        if old:
            self._nodes.remove(name)
        if new:
            row = self._nodes.add(name, new)
            for pod in pods:
                self._nodes.take(row, pod.requests)
            if old:
                self.index.move(self._seats[name].tolist(), row)
            else:
                self._seats[name] = array("i", [self.index.seat(pod.traits, row) for pod in pods])
        elif old:
            for pod, seat in zip(pods, self._seats.pop(name), strict=True):
                self.index.vacate(pod.traits, [seat])

    def set_pod(self, key: str, old: PodRecord | None, new: PodRecord | None) -> None:
        if old and old.node:
            if old.claims:
                self.on_mount(old, -1)
            pods = self._on_node[old.node]
            if (row := self._nodes.row_of.get(old.node)) is not None:
                self._nodes.give_back(row, old.requests)
                self.index.vacate(old.traits, [self._seats[old.node].pop(indexOf(pods, key))])
            del pods[key]
            if not pods:
                del self._on_node[old.node]
        if new and new.node:
            if new.claims:
                self.on_mount(new, 1)
            self._on_node.setdefault(new.node, {})[key] = new
            if (row := self._nodes.row_of.get(new.node)) is not None:
                self._nodes.take(row, new.requests)
                self._seats[new.node].append(self.index.seat(new.traits, row))

    @contextmanager
    def without(self, pods: Mapping[str, PodRecord]) -> Iterator[None]:
        """As if these pods were gone. Nobody is told, so nothing else may change meanwhile."""
        for key, pod in pods.items():
            self.set_pod(key, pod, None)
        before, self.absent = self.absent, {**self.absent, **pods}
        try:
            yield
        finally:
            self.absent = before
            for key, pod in pods.items():
                self.set_pod(key, None, pod)
