"""How many whole sets of several components fit."""

import numpy as np

from berth_contract.packing import Component, count_sets
from berth_estimator.cluster.labels import Counts
from berth_estimator.cluster.nodes import NodeTable, counted
from berth_estimator.counting.bulk_sets import Pods, pack_in_bulk
from berth_estimator.counting.fit import Fit
from berth_estimator.filters.view import View

#: Up to this many nodes with room, sets are packed one at a time, and the count is the same as Karmada's.
MAX_FIRST_FIT_NODES = 800


def sets_that_fit(view: View, components: list[tuple[Fit, int]], most: int) -> int:
    """Each component must have room for `most` sets on its own, which is at least one."""
    rows = np.flatnonzero(np.any([fit.room > 0 for fit, _ in components], axis=0))
    if is_small := len(rows) <= MAX_FIRST_FIT_NODES:
        order = _across_zones(view.table)
        rows = order[np.isin(order, rows)]
    pods = [Pods(replicas, counted(fit.shape.requests), fit.room.take(rows)) for fit, replicas in components]
    free = {name: np.maximum(view.free(name).take(rows), 0) for each in pods for name in each.requests}
    return (_first_fit if is_small else pack_in_bulk)(free, pods, most)


def _first_fit(free: dict[str, Counts], pods: list[Pods], most: int) -> int:
    column = list(free).index
    components = [
        Component(replicas, [*map(column, requests)], [*requests.values()], np.flatnonzero(room).tolist())
        for replicas, requests, room in pods
    ]
    return count_sets(np.array([*free.values()]).T.tolist(), components, most)


def _across_zones(table: NodeTable) -> Counts:
    """Every row, taking one from each zone in turn."""
    zones = table.labels.column("topology.kubernetes.io/zone").codes
    by_zone = np.argsort(zones, kind="stable")
    turn = np.arange(len(zones)) - np.searchsorted(zones.take(by_zone), zones.take(by_zone))
    return by_zone.take(np.argsort(turn, kind="stable"))
