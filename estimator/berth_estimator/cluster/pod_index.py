"""Which pods sit on which nodes, for the rules that look at other pods.

Each pod has a seat: a node's row, and the row of its traits. A selector is run over the
distinct traits, and one pass over the seats turns those into a count for each node.
"""

import numpy as np

from berth_contract.shape import HostPort, PodTerm
from berth_estimator.cluster.labels import Counts, LabelTable, Mask, widened
from berth_estimator.cluster.pods import PodTraits
from berth_estimator.cluster.source import Table
from berth_kube.model import Labels
from berth_kube.selectors import NOTHING, Requirement, Selector, matches

# These stand among a pod's labels. No real label can have such a key.
_NAMESPACE = "(namespace)"
_TERMINATING = "(terminating)"
_VACANT = 0


class PodIndex:
    def __init__(self, namespaces: Table[Labels]) -> None:
        self._namespaces = namespaces
        self._traits = LabelTable()
        self._traits.add({})  # the row of vacant seats
        self._row_of: dict[PodTraits, int] = {}
        self._seat_counts: dict[int, int] = {}
        self._seat_node: Counts = np.zeros(0, np.int64)
        self._seat_traits: Counts = np.zeros(0, np.int64)
        self._vacant: list[int] = []
        self._ports: dict[int, dict[int, tuple[HostPort, ...]]] = {}
        # Anti-affinity terms and their holders, under a label that a pod needs in order to match (or None).
        self._repellers: dict[tuple[str, str] | None, dict[PodTerm, set[int]]] = {}

    def __bool__(self) -> bool:
        return bool(self._row_of)

    def seat(self, traits: PodTraits, node: int) -> int:
        if not self._vacant:
            self._grow(1)
        seat = self._vacant.pop()
        self._seat_node[seat] = node
        self._seat_traits[seat] = self._count(traits, 1)
        return seat

    def seat_all(self, traits: PodTraits, nodes: Counts) -> list[int]:
        if len(self._vacant) < len(nodes):
            self._grow(len(nodes))
        seats = self._vacant[-len(nodes) :]
        del self._vacant[-len(nodes) :]
        index = np.array(seats)
        self._seat_node[index] = nodes
        self._seat_traits[index] = self._count(traits, len(seats))
        return seats

    def vacate(self, traits: PodTraits, seats: list[int]) -> None:
        self._seat_traits[seats[0] if len(seats) == 1 else seats] = _VACANT
        self._vacant += seats
        self._count(traits, -len(seats))

    def move(self, seats: list[int], node: int) -> None:
        self._seat_node[seats] = node

    def labels_of_namespace(self, namespace: str) -> Labels:
        return self._namespaces.get(namespace) or {"kubernetes.io/metadata.name": namespace}

    def term_matches(self, term: PodTerm, namespace: str, labels: Labels) -> bool:
        return matches(term.selector, labels) and term.covers(namespace, self.labels_of_namespace(namespace))

    def matching(self, terms: tuple[PodTerm, ...], nodes: int) -> Counts:
        """On each node, the pods that match all of `terms`."""
        chosen = self._traits.select(tuple(each for term in terms for each in term.selector))
        namespaces = self._traits.column(_NAMESPACE)
        for term in terms:
            covered = term.namespaces
            if term.namespace_selector != NOTHING:
                covered = tuple(
                    n for n in namespaces.code_of if n and term.covers(n, self.labels_of_namespace(n))
                )
            chosen &= namespaces.satisfying(Requirement(_NAMESPACE, "In", covered))
        return self._on_nodes(chosen, nodes)

    def spreading(self, namespace: str, selector: Selector, nodes: int) -> Counts:
        """On each node, the pods that a topology spread constraint counts."""
        scope = Requirement(_NAMESPACE, "In", (namespace,)), Requirement(_TERMINATING, "DoesNotExist")
        return self._on_nodes(self._traits.select(scope + (selector or NOTHING)), nodes)

    def using_ports(self, ports: tuple[HostPort, ...], nodes: int) -> Counts:
        rows = [
            row
            for port in ports
            for row, taken in self._ports.get(port.number, {}).items()
            if any(map(port.collides, taken))
        ]
        return self._on_nodes(self._mask_of(rows), nodes)

    def repelling(self, namespace: str, labels: Labels, nodes: int) -> list[tuple[str, Counts]]:
        """By topology key, the pods on each node whose anti-affinity keeps such a pod away."""
        if not self._repellers:
            return []
        rows_by_key: dict[str, list[int]] = {}
        for label in (None, *labels.items()):
            for term, rows in self._repellers.get(label, {}).items():
                if self.term_matches(term, namespace, labels):
                    rows_by_key.setdefault(term.topology_key, []).extend(rows)
        return [(key, self._on_nodes(self._mask_of(rows), nodes)) for key, rows in rows_by_key.items()]

    def _mask_of(self, rows: list[int]) -> Mask:
        chosen = np.zeros(len(self._traits), np.bool_)
        chosen[rows] = True
        return chosen

    def _on_nodes(self, chosen: Mask, nodes: int) -> Counts:
        if not chosen.any():
            return np.zeros(nodes, np.int64)
        return np.bincount(self._seat_node[chosen.take(self._seat_traits)], minlength=nodes)

    def _count(self, traits: PodTraits, change: int) -> int:
        row = self._row_of.get(traits) or self._enter(traits)
        self._seat_counts[row] += change
        if not self._seat_counts[row]:
            self._forget(traits, row)
        return row

    def _enter(self, traits: PodTraits) -> int:
        labels = dict(traits.labels) | {_NAMESPACE: traits.namespace}
        if traits.terminating:
            labels[_TERMINATING] = ""
        self._row_of[traits] = row = self._traits.add(labels)
        self._seat_counts[row] = 0
        for port in traits.ports:
            self._ports.setdefault(port.number, {})[row] = traits.ports
        for term in traits.anti_affinity:
            self._repellers.setdefault(_needed_label(term), {}).setdefault(term, set()).add(row)
        return row

    def _forget(self, traits: PodTraits, row: int) -> None:
        del self._row_of[traits], self._seat_counts[row]
        self._traits.remove(row)
        for number in {port.number for port in traits.ports}:
            del self._ports[number][row]
            if not self._ports[number]:
                del self._ports[number]
        for term in set(traits.anti_affinity):
            terms = self._repellers[_needed_label(term)]
            terms[term].remove(row)
            if not terms[term]:
                del terms[term]
            if not terms:
                del self._repellers[_needed_label(term)]

    def _grow(self, at_least: int) -> None:
        old = len(self._seat_node)
        size = old + max(at_least, 64, old // 4)
        self._seat_node, self._seat_traits = (
            widened(self._seat_node, size),
            widened(self._seat_traits, size),
        )
        self._vacant += reversed(range(old, size))


def _needed_label(term: PodTerm) -> tuple[str, str] | None:
    for requirement in term.selector:
        if requirement.operator == "In" and len(requirement.values) == 1:
            return requirement.key, requirement.values[0]
    return None
