"""How many whole sets of several components fit."""

import numpy as np

from berth_contract.packing import Component, count_sets
from berth_estimator.cluster.labels import Counts
from berth_estimator.cluster.nodes import NodeTable, counted
from berth_estimator.counting.fit import Fit
from berth_estimator.filters.view import View


def sets_that_fit(view: View, components: list[tuple[Fit, int]], most: int) -> int:
    needs = [counted(fit.shape.requests) for fit, _ in components]
    resources = list({resource: None for requests in needs for resource in requests})
    free = np.array([view.free(resource) for resource in resources]).T.tolist()
    order = _across_zones(view.table)
    packable = [
        Component(
            replicas,
            [resources.index(resource) for resource in requests],
            list(requests.values()),
            order[fit.room.take(order) > 0].tolist(),
        )
        for (fit, replicas), requests in zip(components, needs, strict=True)
    ]
    return count_sets(free, packable, most)


def _across_zones(table: NodeTable) -> Counts:
    """Every row, taking one from each zone in turn."""
    zones = table.labels.column("topology.kubernetes.io/zone").codes
    by_zone = np.argsort(zones, kind="stable")
    turn = np.arange(len(zones)) - np.searchsorted(zones.take(by_zone), zones.take(by_zone))
    return by_zone.take(np.argsort(turn, kind="stable"))
