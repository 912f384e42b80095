"""Nodes that a cluster's autoscaler can add."""

from typing import Annotated

import msgspec

from berth_kube.model import Labels, Model
from berth_kube.quantity import Quantities, parse_all
from berth_kube.selectors import Taint

MAX_ELASTIC_NODES = 10_000


class NodePool(Model, frozen=True, forbid_unknown_fields=True):
    """Nodes that an autoscaler can add. Existing nodes with these labels count towards `max_nodes`."""

    allocatable: Quantities
    max_nodes: Annotated[int, msgspec.Meta(ge=0)]
    labels: Labels = {}
    taints: tuple[Taint, ...] = ()

    @property
    def size(self) -> dict[str, int]:
        return {"pods": 110} | parse_all(self.allocatable)


def decode_pools(text: str | bytes) -> tuple[NodePool, ...]:
    pools = msgspec.json.decode(text, type=tuple[NodePool, ...])
    if sum(pool.max_nodes for pool in pools) > MAX_ELASTIC_NODES:
        raise ValueError(f"more than {MAX_ELASTIC_NODES} nodes in all")
    for pool in pools:
        if "cpu" not in pool.size or "memory" not in pool.size:
            raise ValueError("allocatable must give cpu and memory")
    return pools
