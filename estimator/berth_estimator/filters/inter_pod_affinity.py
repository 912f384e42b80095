"""InterPodAffinity: required pod affinity, and anti-affinity in both directions."""

import numpy as np
from msgspec.structs import replace

from berth_contract.shape import PodTerm, Shape
from berth_estimator.cluster.labels import Counts, Mask
from berth_estimator.filters.cap import Cap
from berth_estimator.filters.constraints import Constraints, domain_name
from berth_estimator.filters.view import View
from berth_kube.model import Labels
from berth_kube.selectors import NOTHING


def constrain(shape: Shape, view: View, found: Constraints) -> None:
    if (labels := shape.labels) is None:
        return
    if not shape.is_for_kube_scheduler:
        if not shape.spec.node_name:
            found.not_judged.append(f"the rules of the scheduler {shape.spec.scheduler_name}")
        return
    if view.tables.namespaces.readable is False:
        shape = _without_namespace_selectors(shape, found)
    for index in view.indexes:
        for key, pods in index.repelling(shape.namespace, labels, len(view.nodes)):
            found.bar("anti-affinity of running pods", "change the pod's labels", _beside(view, key, pods))
    if shape.anti_affinity:
        _avoid(shape, labels, view, found)
    if shape.affinity:
        _join(shape, labels, view, found)


def _without_namespace_selectors(shape: Shape, found: Constraints) -> Shape:
    def can_be_judged(term: PodTerm) -> bool:
        selector = term.namespace_selector
        return selector == NOTHING or all(each.key == "kubernetes.io/metadata.name" for each in selector)

    if all(map(can_be_judged, shape.affinity + shape.anti_affinity)):
        return shape
    found.not_judged.append("namespace selectors, since namespaces may not be read")
    affinity, anti_affinity = (
        filter(can_be_judged, shape.affinity),
        filter(can_be_judged, shape.anti_affinity),
    )
    return replace(shape, affinity=tuple(affinity), anti_affinity=tuple(anti_affinity))


def _avoid(shape: Shape, labels: Labels, view: View, found: Constraints) -> None:
    remedy = "relax the pod anti-affinity or add nodes"
    one_in_each: dict[str, None] = {}
    for term in shape.anti_affinity:
        found.mind(term.selector)
        found.bar("pod anti-affinity", remedy, _beside(view, term.topology_key, _matching(view, (term,))))
        if view.tables.bound.index.term_matches(term, shape.namespace, labels):
            one_in_each[term.topology_key] = None
    for key in one_in_each:
        column = view.table.labels.column(key)
        nobody = np.zeros(len(column.code_of), np.int64)
        found.caps.append(Cap(f"anti-affinity: one per {domain_name(key)}", remedy, column.codes, nobody))


def _join(shape: Shape, labels: Labels, view: View, found: Constraints) -> None:
    terms = shape.affinity
    found.mind(tuple(each for term in terms for each in term.selector))
    peers = _matching(view, terms)
    allowed = [_beside(view, term.topology_key, peers) for term in terms]
    is_own_peer = all(view.tables.bound.index.term_matches(term, shape.namespace, labels) for term in terms)
    if is_own_peer and not np.any(allowed):
        # The first copy may go to any node that has the keys, and the rest must follow it.
        codes = np.array([view.table.labels.column(term.topology_key).codes for term in terms])
        allowed = list(codes > 0)
        found.together = codes[0] if len(terms) == 1 else np.unique(codes, axis=1, return_inverse=True)[1]
    found.bar("pod affinity", "run the pods that it must sit beside", ~np.all(allowed, axis=0))


def _matching(view: View, terms: tuple[PodTerm, ...]) -> Counts:
    return view.pods(lambda index, nodes: index.matching(terms, nodes))


def _beside(view: View, key: str, pods: Counts) -> Mask:
    """The nodes that share a domain with any of `pods`."""
    column = view.table.labels.column(key)
    occupied = np.zeros(len(column.code_of), np.bool_)
    occupied[column.codes[pods > 0]] = True
    occupied[0] = False
    return occupied.take(column.codes)
