"""PodTopologySpread: the DoNotSchedule constraints."""

import numpy as np

from berth_contract.shape import Shape, Spread
from berth_estimator.cluster.labels import Counts, Mask
from berth_estimator.filters.cap import Cap
from berth_estimator.filters.constraints import Constraints, domain_name
from berth_estimator.filters.view import View
from berth_kube.selectors import Selector, matches


def constrain(shape: Shape, view: View, found: Constraints) -> None:
    if not shape.spread or shape.labels is None or not shape.is_for_kube_scheduler:
        return
    labelled = view.nodes.copy()
    for spread in shape.spread:
        unlabelled = view.table.labels.column(spread.topology_key).codes == 0
        found.bar(f"no {spread.topology_key} label to spread by", "label the nodes", unlabelled)
        labelled &= ~unlabelled
    # The constraints of one pod usually share a selector, and each query is a pass over all pods.
    pods = {each: _pods(shape.namespace, each, view) for each in {spread.selector for spread in shape.spread}}
    for spread in shape.spread:
        found.mind(spread.selector)
        counted = labelled & found.selected if spread.honours_affinity else labelled
        if spread.honours_taints:
            counted = counted & view.table.untolerated(shape.spec.tolerations).spared
        cap = _cap(spread, view, pods[spread.selector], counted)
        if spread.selector and matches(spread.selector, shape.labels):
            found.caps.append(cap)
        else:  # copies do not count, so they may go wherever the skew is not already exceeded
            found.bar(cap.cause, cap.remedy, (cap.allowance(cap.held - 1, 1) == 0).take(cap.domain_of))


def _pods(namespace: str, selector: Selector, view: View) -> Counts:
    return view.pods(lambda index, nodes: index.spreading(namespace, selector, nodes))


def _cap(spread: Spread, view: View, pods: Counts, counted: Mask) -> Cap:
    column, domain = view.table.labels.column(spread.topology_key), domain_name(spread.topology_key)
    compared = np.flatnonzero(np.bincount(column.codes[counted]))
    return Cap(
        f"topology spread by {domain}",
        f"add room in the fullest {domain} or relax the topology spread",
        column.codes,
        np.bincount(column.codes, pods * counted, len(column.code_of)).astype(np.int64),
        spread.max_skew,
        compared if len(compared) >= max(1, spread.min_domains) else None,
    )
