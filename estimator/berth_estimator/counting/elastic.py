"""Rows in the node table for the nodes that an autoscaler could add. Askers with like pools share them."""

import itertools
from dataclasses import dataclass, field

import numpy as np

from berth_contract.pools import NodePool
from berth_estimator.cluster.labels import Mask
from berth_estimator.cluster.nodes import NodeRecord, NodeTable
from berth_kube.selectors import NODE_NAME, equalities

Pools = tuple[NodePool, ...]


@dataclass(slots=True)
class _Pool:
    pool: NodePool
    names: list[str] = field(default_factory=list)


class ElasticNodes:
    def __init__(self, table: NodeTable) -> None:
        self._table = table
        self._made: list[tuple[Pools, list[_Pool]]] = []
        self._numbers = itertools.count()

    def __bool__(self) -> bool:
        return bool(self._made)

    def refresh(self, wanted: list[Pools]) -> None:
        """Gives each pool a row for every node that it has yet to add."""
        for pools, made in self._made:
            if pools not in wanted:
                for each in made:
                    self._resize(each, 0)
        self._made = [each for each in self._made if each[0] in wanted]
        for pools in wanted:
            if pools and all(pools != known for known, _ in self._made):
                self._made.append((pools, [_Pool(pool) for pool in pools]))
        for _, made in self._made:
            for each in made:
                existing = self._table.labels.select(equalities(each.pool.labels)) & self._table.real
                self._resize(each, max(0, each.pool.max_nodes - int(np.count_nonzero(existing))))

    def with_real(self, pools: Pools) -> Mask | None:
        """The rows of these pools and of the real nodes, or None if the pools have none."""
        names = [name for known, made in self._made if known == pools for each in made for name in each.names]
        if not names:
            return None
        nodes = self._table.real.copy()
        nodes[[self._table.row_of[name] for name in names]] = True
        return nodes

    def _resize(self, made: _Pool, count: int) -> None:
        while len(made.names) > count:
            self._table.remove(made.names.pop())
        size = made.pool.size
        while len(made.names) < count:
            name = f"(elastic {next(self._numbers)})"
            labels = made.pool.labels | {"kubernetes.io/hostname": name, NODE_NAME: name}
            self._table.add(name, NodeRecord(labels, made.pool.taints, False, size, elastic=True))
            made.names.append(name)
