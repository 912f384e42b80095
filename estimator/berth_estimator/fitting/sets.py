"""How many whole sets of several components fit."""

import numpy as np

from berth_contract.packing import Component, count_sets
from berth_estimator.fitting.fit import Fit
from berth_estimator.fitting.labels import Counts
from berth_estimator.fitting.nodes import NodeTable


def sets_that_fit(table: NodeTable, components: list[tuple[Fit, int]], most: int) -> int:
    resources = list({resource: None for fit, _ in components for resource in fit.by_resource})
    free = np.array([table.free[resource] for resource in resources]).T.tolist()
    order = _across_zones(table)
    packable = [
        Component(
            replicas,
            [resources.index(resource) for resource in fit.by_resource],
            [fit.shape.requests[resource] for resource in fit.by_resource],
            order[fit.room.take(order) > 0].tolist(),
        )
        for fit, replicas in components
    ]
    return count_sets(free, packable, most)


def _across_zones(table: NodeTable) -> Counts:
    """Every row, taking one from each zone in turn."""
    zones = table.labels.column("topology.kubernetes.io/zone").codes
    by_zone = np.argsort(zones, kind="stable")
    turn = np.arange(len(zones)) - np.searchsorted(zones.take(by_zone), zones.take(by_zone))
    return by_zone.take(np.argsort(turn, kind="stable"))
