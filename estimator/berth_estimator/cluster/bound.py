"""The pods that are on nodes, and the room that they take there. A pod may be heard of before its node."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from berth_estimator.cluster.nodes import NodeRecord, NodeTable
from berth_estimator.cluster.pod_index import PodIndex
from berth_estimator.cluster.pods import PodRecord
from berth_estimator.cluster.source import Table
from berth_kube.model import Labels


class BoundPods:
    def __init__(self, nodes: NodeTable, namespaces: Table[Labels]) -> None:
        self.index = PodIndex(namespaces)
        #: By `spec.nodeName`. A pod has a seat in the index while its node is known.
        self.on_node: dict[str, dict[str, PodRecord]] = {}
        #: Those that `without` has taken away for the moment.
        self.absent: Mapping[str, PodRecord] = {}
        #: Told when a pod with claims comes to a node (1) or leaves it (-1).
        self.on_mount: Callable[[PodRecord, int], None] = lambda pod, change: None
        self._nodes = nodes
        self._seats: dict[str, int] = {}

    def set_node(self, name: str, old: NodeRecord | None, new: NodeRecord | None) -> None:
        pods = self.on_node.get(name, {})
        if old:
            for key, pod in pods.items():
                self.index.vacate(pod.traits, [self._seats.pop(key)])
            self._nodes.remove(name)
        if new:
            row = self._nodes.add(name, new)
            for key, pod in pods.items():
                self._seat(key, pod, row)

    def set_pod(self, key: str, old: PodRecord | None, new: PodRecord | None) -> None:
        if old and old.node:
            if old.claims:
                self.on_mount(old, -1)
            del self.on_node[old.node][key]
            if not self.on_node[old.node]:
                del self.on_node[old.node]
            if (row := self._nodes.row_of.get(old.node)) is not None:
                self._nodes.give_back(row, old.requests)
                self.index.vacate(old.traits, [self._seats.pop(key)])
        if new and new.node:
            if new.claims:
                self.on_mount(new, 1)
            self.on_node.setdefault(new.node, {})[key] = new
            if (row := self._nodes.row_of.get(new.node)) is not None:
                self._seat(key, new, row)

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

    def _seat(self, key: str, pod: PodRecord, row: int) -> None:
        self._nodes.take(row, pod.requests)
        self._seats[key] = self.index.seat(pod.traits, row)
