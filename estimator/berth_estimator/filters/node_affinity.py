"""NodeAffinity and NodeName: the node selector, required node affinity and `nodeName`."""

import numpy as np

from berth_contract.shape import Shape
from berth_estimator.filters.constraints import Bar, Constraints
from berth_estimator.filters.view import View


def constrain(shape: Shape, view: View, found: Constraints) -> None:
    if not shape.node_selector and shape.node_terms is None:
        return
    select, terms = view.table.labels.select, shape.node_terms
    if terms is None or len(terms) == 1:
        selected = select(shape.node_selector + terms[0] if terms else shape.node_selector)
    else:
        selected = select(shape.node_selector) & np.any([select(term) for term in terms], axis=0)
    found.selected = selected
    remedy = "label nodes to match or relax the selector"
    found.keep(selected, lambda: [Bar("node selector or affinity", remedy, ~selected)])
