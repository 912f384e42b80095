"""A pod template boiled down to what kube-scheduler requires of a node."""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec

from berth_kube import footprint
from berth_kube.model import Labels
from berth_kube.pods import DEFAULT_SCHEDULER, PodAffinityTerm, PodSpec, TopologySpreadConstraint
from berth_kube.quantity import Resources
from berth_kube.selectors import (
    NODE_NAME,
    NOTHING,
    LabelSelector,
    NodeSelectorTerm,
    Requirement,
    Selector,
    equalities,
    matches,
)
from berth_kube.volumes import Claim


class HostPort(NamedTuple):
    number: int
    protocol: str
    address: str  # empty for every address

    def collides(self, other: "HostPort") -> bool:
        shared = self.address == other.address or not self.address or not other.address
        return shared and self[:2] == other[:2]


class PodTerm(NamedTuple):
    """A required pod affinity or anti-affinity term."""

    topology_key: str
    selector: Selector
    namespaces: tuple[str, ...]
    namespace_selector: Selector

    def covers(self, namespace: str, namespace_labels: Mapping[str, str]) -> bool:
        return namespace in self.namespaces or matches(self.namespace_selector, namespace_labels)


class Spread(NamedTuple):
    """A DoNotSchedule topology spread constraint."""

    topology_key: str
    selector: Selector
    max_skew: int
    min_domains: int
    honours_affinity: bool
    honours_taints: bool


class Storage(NamedTuple):
    """The claims of a pod that its spec does not describe. See `Part` and `Demand`."""

    templates: tuple[Claim, ...] = ()
    first_ordinal: int = 0
    coming: tuple[Claim, ...] = ()
    others_may_come: bool = False
    # A member fills these in.
    workload: str = ""
    default_class: str = ""


class Shape(msgspec.Struct, frozen=True, eq=False, gc=False):
    namespace: str
    #: None when only Karmada's replica requirements are known, which say nothing of labels or limits.
    labels: Labels | None
    spec: PodSpec
    requests: Resources
    node_selector: Selector
    #: A node must match one of these. None without node affinity.
    node_terms: tuple[Selector, ...] | None
    ports: tuple[HostPort, ...]
    affinity: tuple[PodTerm, ...]
    anti_affinity: tuple[PodTerm, ...]
    spread: tuple[Spread, ...]
    storage: Storage = Storage()

    @property
    def minds_other_pods(self) -> bool:
        return bool(self.ports or self.affinity or self.anti_affinity or self.spread)

    @property
    def is_for_kube_scheduler(self) -> bool:
        """Otherwise only what a kubelet enforces, and what Karmada counts, is known to hold."""
        return not self.spec.node_name and self.spec.scheduler_name in (DEFAULT_SCHEDULER, "")

    @property
    def claims_of_each_copy(self) -> list[tuple[str, Claim]]:
        """By the name of their volumes."""
        ephemeral = [(each.name, each.ephemeral) for each in self.spec.volumes]
        return [(each.metadata.name, each) for each in self.storage.templates] + [
            (name, source.volume_claim_template) for name, source in ephemeral if source
        ]

    def accepts_node(self, labels: Labels) -> bool:
        terms = self.node_terms
        return matches(self.node_selector, labels) and (
            terms is None or any(matches(t, labels) for t in terms)
        )


def shape_of(namespace: str, labels: Labels | None, spec: PodSpec) -> Shape:
    """`spec` is a pod's, or a template's after `footprint.admitted`."""
    known, requests, affinity = labels or {}, footprint.requests(spec), spec.affinity
    selector = spec.node_selector | {NODE_NAME: spec.node_name} if spec.node_name else spec.node_selector
    required = affinity.node_affinity.required
    return Shape(
        namespace,
        labels,
        spec,
        requests if all(requests.values()) else {name: amount for name, amount in requests.items() if amount},
        equalities(selector) if selector else (),
        None if required is None else tuple(map(NodeSelectorTerm.compile, required.node_selector_terms)),
        host_ports(spec),
        pod_terms(namespace, known, affinity.pod_affinity.required),
        pod_terms(namespace, known, affinity.pod_anti_affinity.required),
        _spread(known, spec.topology_spread_constraints),
    )


def host_ports(spec: PodSpec) -> tuple[HostPort, ...]:
    found, lasting = [], spec.containers
    if spec.init_containers:
        lasting += tuple([each for each in spec.init_containers if each.is_sidecar])
    for container in lasting:
        for port in container.ports:
            if number := port.host_port or (port.container_port if spec.host_network else 0):
                address = "" if port.host_ip == "0.0.0.0" else port.host_ip
                found.append(HostPort(number, port.protocol, address))
    return tuple(found)


def pod_terms(namespace: str, labels: Labels, terms: tuple[PodAffinityTerm, ...]) -> tuple[PodTerm, ...]:
    if not terms:
        return ()
    return tuple(
        PodTerm(
            term.topology_key,
            _with_label_keys(term.label_selector, labels, term.match_label_keys, term.mismatch_label_keys),
            term.namespaces or ((namespace,) if term.namespace_selector is None else ()),
            NOTHING if term.namespace_selector is None else term.namespace_selector.compile(),
        )
        for term in terms
    )


def _spread(labels: Labels, constraints: tuple[TopologySpreadConstraint, ...]) -> tuple[Spread, ...]:
    if not constraints:
        return ()
    return tuple(
        Spread(
            each.topology_key,
            _with_label_keys(each.label_selector, labels, each.match_label_keys),
            each.max_skew,
            each.min_domains,
            honours_affinity=each.node_affinity_policy == "Honor",
            honours_taints=each.node_taints_policy == "Honor",
        )
        for each in constraints
        if each.when_unsatisfiable == "DoNotSchedule"
    )


def _with_label_keys(
    selector: LabelSelector | None, labels: Labels, same: tuple[str, ...], different: tuple[str, ...] = ()
) -> Selector:
    if selector is None:
        return NOTHING
    return selector.compile() + tuple(
        Requirement(key, operator, (labels[key],))
        for operator, keys in (("In", same), ("NotIn", different))
        for key in keys
        if key in labels
    )
