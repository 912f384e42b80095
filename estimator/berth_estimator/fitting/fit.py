"""How many copies of one pod fit: kube-scheduler's filters, each as a vector operation on the table."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from berth_contract.shape import Shape
from berth_estimator.fitting import domains
from berth_estimator.fitting.domains import Cap
from berth_estimator.fitting.labels import Counts, Mask
from berth_estimator.fitting.nodes import NodeTable
from berth_estimator.fitting.occupants import Occupants
from berth_kube.selectors import matches

#: How many domains are tried for a pod that must sit beside its own kind and has no peer yet.
MAX_FIRST_DOMAINS = 16


class Rule(NamedTuple):
    """Something that keeps the pod off some nodes."""

    cause: str
    remedy: str
    barred: Mask | Counts


class Fit:
    """`room` is what each of `nodes` could take, and `count` what they can take together."""

    def __init__(
        self,
        shape: Shape,
        table: NodeTable,
        occupants: Occupants,
        nodes: Mask,
        kept_back: Mapping[str, Counts | int] = {},
    ) -> None:
        self.shape = shape
        self.nodes = nodes
        self.table = table
        self.is_held_back = bool(kept_back)
        self._occupants = occupants
        self.selected = table.selected(shape)
        self.access = table.access(shape.spec.tolerations)
        self.pod_rules: list[Rule] = []
        self.caps: list[Cap] = []
        self._first_domain_of: Counts | None = None

        self.eligible = nodes & self.selected & self.access.open
        if shape.labels is not None:
            self._mind_other_pods(shape.labels)

        self.by_resource = table.room_by_resource(shape.requests, kept_back)
        self.room = self.by_resource["pods"] * self.eligible
        for resource in self.by_resource.keys() - {"pods"}:
            np.minimum(self.room, self.by_resource[resource], out=self.room)
        np.maximum(self.room, 0, out=self.room)
        if shape.ports:
            np.minimum(self.room, 1, out=self.room)
        if self._first_domain_of is not None:
            self.room = self._least_first_domain(self._first_domain_of)
        self.count = self._count(self.room)

    @property
    def gathers(self) -> bool:
        """Whether all copies must follow the first into its domain."""
        return self._first_domain_of is not None

    def placed(self, preference: np.ndarray) -> Counts:
        """The copies on each node once no more fit, favouring nodes of higher `preference`."""
        return domains.fill(self.room, self.caps, preference)

    def _count(self, room: Counts) -> int:
        if len(self.caps) == 1:
            return self.caps[0].admits(room)
        return int(domains.fill(room, self.caps).sum())

    def _bar(self, cause: str, remedy: str, barred: Mask) -> None:
        self.pod_rules.append(Rule(cause, remedy, barred))
        self.eligible &= ~barred

    def _mind_other_pods(self, labels: dict[str, str]) -> None:
        shape, occupants, size = self.shape, self._occupants, len(self.nodes)
        for key, pods in occupants.repelling(shape.namespace, labels, size):
            self._bar("anti-affinity of running pods", "change the pod's labels", self._beside(key, pods))
        if shape.ports:
            taken = occupants.using_ports(shape.ports, size) > 0
            self._bar(f"host port {shape.ports[0].number} in use", "free or drop the host port", taken)
        for term in shape.anti_affinity:
            key, remedy = term.topology_key, "relax the pod anti-affinity or add nodes"
            self._bar("pod anti-affinity", remedy, self._beside(key, occupants.matching((term,), size)))
            if occupants.term_matches(term, shape.namespace, labels):
                column = self.table.labels.column(key)
                nobody = np.zeros(len(column.code_of), np.int64)
                self.caps.append(Cap(f"anti-affinity: one per {_domain(key)}", remedy, column.codes, nobody))
        if shape.affinity:
            self._mind_affinity(labels)
        if shape.spread:
            self._mind_spread(labels)

    def _beside(self, key: str, pods: Counts) -> Mask:
        """The nodes that share a domain with any of `pods`."""
        column = self.table.labels.column(key)
        occupied = np.zeros(len(column.code_of), np.bool_)
        occupied[column.codes[pods > 0]] = True
        occupied[0] = False
        return occupied.take(column.codes)

    def _mind_affinity(self, labels: dict[str, str]) -> None:
        terms = self.shape.affinity
        peers = self._occupants.matching(terms, len(self.nodes))
        allowed = [self._beside(term.topology_key, peers) for term in terms]
        is_own_peer = all(self._occupants.term_matches(term, self.shape.namespace, labels) for term in terms)
        if is_own_peer and not np.any(allowed):
            # The first copy may go to any node that has the keys, and the rest must follow it.
            codes = np.array([self.table.labels.column(term.topology_key).codes for term in terms])
            allowed = list(codes > 0)
            self._first_domain_of = (
                codes[0] if len(terms) == 1 else np.unique(codes, axis=1, return_inverse=True)[1]
            )
        self._bar("pod affinity", "run the pods that it must sit beside", ~np.all(allowed, axis=0))

    def _least_first_domain(self, domain_of: Counts) -> Counts:
        """The room in the poorest domain that the first copy could be bound to."""
        totals = np.bincount(domain_of, self.room)
        poorest = np.argsort(totals)[np.count_nonzero(totals == 0) :][:MAX_FIRST_DOMAINS]
        rooms = [self.room * (domain_of == domain) for domain in poorest[: None if self.caps else 1]]
        counts = [self._count(room) for room in rooms]
        possible = [(count, position) for position, count in enumerate(counts) if count]
        return rooms[min(possible)[1]] if possible else np.zeros_like(self.room)

    def _mind_spread(self, labels: dict[str, str]) -> None:
        shape = self.shape
        labelled = self.nodes.copy()
        for spread in shape.spread:
            unlabelled = self.table.labels.column(spread.topology_key).codes == 0
            self._bar(f"no {spread.topology_key} label to spread by", "label the nodes", unlabelled)
            labelled &= ~unlabelled
        for spread in shape.spread:
            column = self.table.labels.column(spread.topology_key)
            counted = labelled & self.selected if spread.honours_affinity else labelled
            counted = counted & self.access.tolerated if spread.honours_taints else counted
            pods = self._occupants.spreading(shape.namespace, spread.selector, len(self.nodes))
            held = np.bincount(column.codes, pods * counted, len(column.code_of)).astype(np.int64)
            compared = np.flatnonzero(np.bincount(column.codes[counted]))
            cap = Cap(
                f"topology spread by {_domain(spread.topology_key)}",
                f"add room in the fullest {_domain(spread.topology_key)} or relax the topology spread",
                column.codes,
                held,
                spread.max_skew,
                compared if len(compared) >= max(1, spread.min_domains) else None,
            )
            if spread.selector and matches(spread.selector, labels):
                self.caps.append(cap)
            else:  # copies do not count, so they may go wherever the skew is not already exceeded
                self._bar(cap.cause, cap.remedy, (cap.allowance(held - 1, 1) == 0).take(column.codes))


def _domain(topology_key: str) -> str:
    return {"kubernetes.io/hostname": "node", "topology.kubernetes.io/zone": "zone"}.get(
        topology_key, topology_key
    )
