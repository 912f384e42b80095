"""NodeAffinity and NodeName: the node selector, required node affinity and `nodeName`."""

import numpy as np

from berth_contract.shape import Shape
from berth_estimator.filters.constraints import Bar, Constraints
from berth_estimator.filters.view import View


def constrain(shape: Shape, view: View, found: Constraints) -> None:
    if not shape.node_selector and shape.node_terms is None:
        return
    labels = view.table.labels
    selected = labels.select(shape.node_selector)
    if shape.node_terms is not None:
        any_term = np.zeros(len(selected), np.bool_)
        for term in shape.node_terms:
            any_term |= labels.select(term)
        selected &= any_term
    found.selected = selected
    remedy = "label nodes to match or relax the selector"
    found.keep(selected, lambda: [Bar("node selector or affinity", remedy, ~selected)])
