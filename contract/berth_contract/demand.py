"""What the scheduler asks room for."""

from functools import cached_property, lru_cache
from typing import Annotated, NamedTuple

import msgspec

from berth_contract.shape import Shape, Storage, shape_of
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
from berth_kube.quantity import Quantities, Resources, add
from berth_kube.selectors import NodeSelector, Toleration
from berth_kube.volumes import Claim

MAX_COUNT = 2**31 - 1
MAX_PARTS = 100
MAX_DEMAND_BYTES = 512 * 1024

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
    #: A StatefulSet's `volumeClaimTemplates` and `ordinals.start`.
    claim_templates: tuple[Claim, ...] = ()
    first_ordinal: Count = 0


#: Each kind of pod in a demand, and how many of it.
Shapes = tuple[tuple[Shape, int], ...]


class Demand(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True, eq=False, dict=True):
    """The unit in which room is counted: one replica, or one whole set of components.

    Compared by identity, which is quick. `decode_demand` gives like demands the same one.
    """

    namespace: str = ""
    parts: Annotated[tuple[Part, ...], msgspec.Meta(max_length=MAX_PARTS)] = ()
    #: The member's admission plugins that are off by default, such as ExtendedResourceToleration.
    admission_plugins: tuple[str, ...] = ()
    #: Those of the templates' `claim_names` that will be propagated. A member's own claim of that name wins.
    #: A member that lacks any other is refused, so this is None unless it is known that no other will come.
    claims: tuple[Claim, ...] | None = None

    @cached_property
    def shapes(self) -> Shapes:
        """As written, before any member's admission. Raises ValueError for a bad quantity."""
        return _as_written(self)

    @cached_property
    def total(self) -> Resources:
        total: Resources = {}
        for shape, replicas in self.shapes:
            add(total, shape.requests, replicas)
        return total

    @cached_property
    def encoded(self) -> bytes:
        return msgspec.json.encode(self)

    @property
    def is_plain(self) -> bool:
        """Whether other pods matter to it only through the resources that they take."""
        for shape, _ in self.shapes:  # noqa: SIM110 - thrice as fast as any(), for every question
            if shape.minds_other_pods:
                return False
        return True


def _as_written(demand: Demand) -> Shapes:
    shapes = []
    for part in demand.parts:
        if part.replicas:
            template = part.template
            labels = template.metadata.labels if template else None
            spec = footprint.admitted(template.spec) if template else part.requirements.pod_spec()
            shape = shape_of(demand.namespace, labels, spec)
            if spec.volumes or part.claim_templates:
                coming = demand.claims
                storage = Storage(part.claim_templates, part.first_ordinal, coming or (), coming is None)
                shape = msgspec.structs.replace(shape, storage=storage)
            shapes.append((shape, part.replicas))
    return tuple(shapes)


class Victim(NamedTuple):
    """A workload that could be lowered."""

    workload: str
    replicas: int
    #: One of a higher rank is taken only if all those of lower ranks would not be enough.
    rank: int


class Question(NamedTuple):
    """How many more of `demand` fit in one cluster?"""

    demand: Demand
    workload: str = ""
    #: How many of the demand the asker already counts as the workload's here.
    placed: int = 0
    without_reservations: bool = False
    #: With this many free, nobody will ask why there are not more. 0 is never.
    enough: int = 0
    #: Pods that a stock scheduler has placed here. It makes no reservations.
    assumed: Shapes = ()
    #: In order of preference. The answer then has offers of up to `wanted` more than are free.
    victims: tuple[Victim, ...] = ()
    wanted: int = 0


_decode_demand = msgspec.json.Decoder(Demand).decode


@lru_cache(maxsize=4096)
def decode_demand(encoded: bytes) -> Demand:
    """Raises ValueError."""
    if len(encoded) > MAX_DEMAND_BYTES:
        raise ValueError(f"the pod's scheduling rules take over {MAX_DEMAND_BYTES // 1024} KiB")
    try:
        demand = _decode_demand(encoded)
    except RecursionError:
        raise ValueError("the pod's scheduling rules are nested too deeply") from None
    vars(demand).update(encoded=encoded, shapes=_as_written(demand))
    return demand
