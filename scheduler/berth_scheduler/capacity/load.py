"""What one replica of a binding, or one set of its components, takes."""

from functools import lru_cache
from typing import NamedTuple

import msgspec

from berth_kube.capacity import Demand, EncodedDemand, Part, Requirements, Shapes, decode_demand
from berth_kube.quantity import Resources, add
from berth_kube.selectors import matches
from berth_kube.shape import Shape
from berth_scheduler.api.binding import Binding

MAX_DEMAND_BYTES = 512 * 1024
_NO_REQUIREMENTS = Requirements()


class Load(msgspec.Struct, frozen=True, eq=False, gc=False):
    encoded: EncodedDemand
    demand: Demand
    shapes: Shapes
    total: Resources
    minds_other_pods: bool


class Question(NamedTuple):
    load: Load
    workload: str = ""
    placed: int = 0


@lru_cache(maxsize=4096)
def load_of(encoded: EncodedDemand) -> Load:
    """Raises ValueError."""
    if len(encoded) > MAX_DEMAND_BYTES:
        raise ValueError(f"the pod's scheduling rules take over {MAX_DEMAND_BYTES // 1024} KiB")
    demand, shapes = decode_demand(encoded)
    total: Resources = {}
    for shape, replicas in shapes:
        add(total, shape.requests, replicas)
    return Load(encoded, demand, shapes, total, any(shape.minds_other_pods for shape, _ in shapes))


def declared_load(binding: Binding) -> Load:
    """By the binding's own requirements. Raises ValueError for a bad quantity."""
    declared = [(each.replicas, each.replica_requirements) for each in binding.components]
    if not binding.moves_whole:
        declared = [(1, binding.requirements or (declared[0][1] if declared else None))]
    parts = tuple(Part(replicas, requirements=needs or _NO_REQUIREMENTS) for replicas, needs in declared)
    namespace = binding.requirements and binding.requirements.namespace
    return load_of(msgspec.json.encode(Demand(namespace or binding.resource.namespace, parts)))


def question_for(binding: Binding, load: Load, cluster: str) -> Question:
    """The workload is named only if that can change the answer, so that like bindings share one question."""
    placed = next((1 if binding.moves_whole else t.replicas for t in binding.targets if t.name == cluster), 0)
    return Question(load, binding.resource.identity if placed or load.minds_other_pods else "", placed)


def displaces(newcomer: Load, other: Load) -> int:
    """The most that one `newcomer` can lower the count for `other`, through resources alone."""
    most = 0
    for shape, replicas in newcomer.shapes:
        worst, takes = 1, shape.requests
        for wanted, _ in other.shapes:
            for name, amount in wanted.requests.items():
                if (lost := -(-takes.get(name, 0) // amount)) > worst:
                    worst = lost
        most += worst * replicas
    return most


def entangled(newcomer: Load, other: Load) -> bool:
    """Whether `newcomer` could change the count for `other` in a way that `displaces` does not bound."""
    if not (newcomer.minds_other_pods or other.minds_other_pods):
        return False
    return any(_entangled(shape, wanted) for shape, _ in newcomer.shapes for wanted, _ in other.shapes)


def _entangled(newcomer: Shape, other: Shape) -> bool:
    return (
        bool(other.spread or other.affinity)
        or any(port.collides(taken) for port in other.ports for taken in newcomer.ports)
        or any(matches(term.selector, newcomer.labels or {}) for term in other.anti_affinity)
        or any(matches(term.selector, other.labels or {}) for term in newcomer.anti_affinity)
    )
