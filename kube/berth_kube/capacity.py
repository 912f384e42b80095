"""The words in which the scheduler asks for room and an estimator answers."""

from functools import lru_cache
from typing import Annotated

import msgspec

from berth_kube import footprint
from berth_kube.model import Labels, Model
from berth_kube.pods import (
    Affinity,
    Container,
    NodeAffinity,
    PodSpec,
    PodTemplate,
    ResourceRequirements,
)
from berth_kube.quantity import Quantities, parse_all
from berth_kube.selectors import NodeSelector, Taint, Toleration
from berth_kube.shape import Shape, shape_of

MAX_COUNT = 2**31 - 1
MAX_PARTS = 100
MAX_ELASTIC_NODES = 10_000

Count = Annotated[int, msgspec.Meta(ge=0, le=MAX_COUNT)]


class NodeClaim(Model, frozen=True):
    node_selector: Labels = {}
    hard_node_affinity: NodeSelector | None = None
    tolerations: tuple[Toleration, ...] = ()


class Requirements(Model, frozen=True):
    """Karmada's description of a replica: less than its template says, but known for every kind."""

    resource_request: Quantities = {}
    node_claim: NodeClaim = NodeClaim()
    namespace: str = ""
    priority_class_name: str = ""

    def pod_spec(self) -> PodSpec:
        claim = self.node_claim
        return PodSpec(
            containers=(Container(resources=ResourceRequirements(self.resource_request)),),
            node_selector=claim.node_selector,
            affinity=Affinity(NodeAffinity(claim.hard_node_affinity)),
            tolerations=claim.tolerations,
            priority_class_name=self.priority_class_name,
        )


class Part(Model, frozen=True):
    """Like pods: described by their template where it is known."""

    replicas: Count = 1
    template: PodTemplate | None = None
    requirements: Requirements = Requirements()

    def shape(self, namespace: str, defaults: ResourceRequirements, added_labels: Labels | None) -> Shape:
        if self.template is None:
            return shape_of(namespace, None, self.requirements.pod_spec())
        labels = (added_labels or {}) | self.template.metadata.labels
        return shape_of(namespace, labels, footprint.admitted(self.template.spec, defaults))


class Demand(Model, frozen=True):
    """The unit in which room is counted: one replica, or one whole set of components."""

    namespace: str = ""
    parts: Annotated[tuple[Part, ...], msgspec.Meta(max_length=MAX_PARTS)] = ()

    def shapes(
        self, defaults: ResourceRequirements = footprint.NO_DEFAULTS, added_labels: Labels | None = None
    ) -> "Shapes":
        parts = [part for part in self.parts if part.replicas]
        return tuple([(part.shape(self.namespace, defaults, added_labels), part.replicas) for part in parts])


#: A demand as JSON. In this form it is compact, hashable and ready for the wire.
EncodedDemand = bytes
#: Each kind of pod in a demand, and how many of it.
Shapes = tuple[tuple[Shape, int], ...]

_decode_demand = msgspec.json.Decoder(Demand).decode


@lru_cache(maxsize=1024)
def decode_demand(encoded: EncodedDemand) -> tuple[Demand, Shapes]:
    demand = _decode_demand(encoded)
    return demand, demand.shapes()


class Room(msgspec.Struct, frozen=True, gc=False):
    """How many more of a demand a cluster can take."""

    free: int
    #: What keeps `free` from being higher, in a few words.
    limit: str = ""
    #: How many more would fit on nodes that an autoscaler could add.
    elastic: int = 0
    #: Whether a ResourceQuota was in play.
    under_quota: bool = False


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
