"""How full the cluster is, whatever the pod."""

from typing import NamedTuple

import numpy as np

from berth_estimator.cluster.labels import Counts, Mask
from berth_estimator.filters.view import View
from berth_kube.quantity import Resources, add


class Usage(NamedTuple):
    allocatable: Resources
    #: By pods that are on nodes.
    used: Resources
    #: For pods that are Pending or still to come.
    reserved: Resources
    #: On nodes that are not cordoned.
    free: Resources
    #: What is free on the node with the most CPU to spare, of those that need no toleration.
    largest_pod: Resources
    #: The most of each resource that is free on one node, tainted or not.
    roomiest: Resources


def usage(view: View) -> Usage:
    table = view.table
    schedulable = view.nodes & ~table.cordoned
    free = {name: np.maximum(view.free(name), 0) for name in table.free if table.offering(name).any()}
    has_slot = schedulable & (view.free("pods") > 0)
    open_to_all = has_slot & table.untolerated(()).spared & (view.free("memory") > 0)
    largest: Resources = {}
    if open_to_all.any():
        row = np.lexsort((view.free("memory"), view.free("cpu"), open_to_all))[-1]
        largest = {name: max(0, int(view.free(name)[row])) for name in ("cpu", "memory")}
    allocatable: Resources = {}
    for node in table.records.values():
        add(allocatable, node.allocatable, not node.elastic)
    return Usage(
        allocatable,
        {name: allocatable.get(name, 0) - _total(table.free[name], view.nodes) for name in free},
        {name: _total(np.maximum(table.free[name], 0) - left, view.nodes) for name, left in free.items()},
        {name: _total(left, schedulable) for name, left in free.items()},
        largest,
        {name: int(left.max(initial=0, where=has_slot)) for name, left in free.items()},
    )


def _total(column: Counts, nodes: Mask) -> int:
    return int(column.sum(where=nodes, dtype=float))
