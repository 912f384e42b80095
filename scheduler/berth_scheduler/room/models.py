"""Karmada's resource models: a cluster's nodes sorted into grades by how much each has free."""

import math

from berth_contract.demand import MAX_COUNT, Demand
from berth_contract.packing import Component, count_sets
from berth_kube.quantity import Resources, scarcest
from berth_scheduler.api.cluster import Summary

#: Sets are packed onto at most this many of a model's nodes, the roomiest.
MAX_PACKED_NODES = 1000
_ROUNDING = 1e-6


class ModelNodes:
    def __init__(self, summary: Summary) -> None:
        self.summary = summary
        # Fractions of a node: a reserved replica takes the share that it would have among its like.
        self._nodes = [float(count) for count, _ in summary.grades]

    def occupy(self, demand: Demand, count: int) -> None:
        for shape, replicas in demand.shapes:
            waiting, requests = float(count * replicas), self._modelled(shape.requests)
            for grade, (_, free) in enumerate(self.summary.grades):
                if waiting > 0 and (per_node := scarcest(free, requests)[0]):
                    taken = min(self._nodes[grade], waiting / per_node)
                    self._nodes[grade] -= taken
                    waiting -= taken * per_node

    def count(self, demand: Demand) -> int:
        if len(demand.shapes) > 1:
            return self._count_sets(demand)
        shape, replicas = demand.shapes[0]
        requests, pods = self._modelled(shape.requests), _ROUNDING
        for nodes, (_, free) in zip(self._nodes, self.summary.grades, strict=True):
            if nodes:
                pods += nodes * scarcest(free, requests)[0]
        return int(pods) // replicas

    def total(self, resource: str) -> int:
        """Rounded up as far as `count` rounds."""
        grades = zip(self._nodes, self.summary.grades, strict=True)
        return math.ceil(
            sum(nodes * free.get(resource, 0) for nodes, (_, free) in grades) * (1 + 2 * _ROUNDING)
        )

    def _count_sets(self, demand: Demand) -> int:
        names = ["pods", *self.summary.modelled]
        rows: list[list[int]] = []
        for nodes, (_, free) in zip(self._nodes, self.summary.grades, strict=True):
            whole = min(int(nodes + _ROUNDING), MAX_PACKED_NODES - len(rows))
            rows += [[free.get(name, 0) for name in names] for _ in range(whole)]
        components = []
        for shape, replicas in demand.shapes:
            requests = self._modelled(shape.requests)
            smallest_first = range(len(rows))[::-1]
            components.append(
                Component(replicas, [*map(names.index, requests)], [*requests.values()], smallest_first)
            )
        return count_sets(rows, components, MAX_COUNT)

    def _modelled(self, requests: Resources) -> Resources:
        return {
            name: amount
            for name, amount in requests.items()
            if name in self.summary.modelled or name == "pods"
        }
