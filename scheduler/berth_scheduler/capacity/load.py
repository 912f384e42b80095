"""What one replica of a binding, or one set of its components, takes."""

import msgspec

from berth_contract.demand import Demand, Part, Question, Requirements, decode_demand
from berth_contract.shape import Shape
from berth_kube.selectors import matches
from berth_scheduler.api.binding import Binding

_NO_REQUIREMENTS = Requirements()


def declared_load(binding: Binding) -> Demand:
    """By the binding's own requirements. Raises ValueError for a bad quantity."""
    declared = [(each.replicas, each.replica_requirements) for each in binding.components]
    if not binding.moves_whole:
        declared = [(1, binding.requirements or (declared[0][1] if declared else None))]
    parts = tuple(Part(replicas, requirements=needs or _NO_REQUIREMENTS) for replicas, needs in declared)
    namespace = binding.requirements and binding.requirements.namespace
    return decode_demand(msgspec.json.encode(Demand(namespace or binding.resource.namespace, parts)))


def question_for(binding: Binding, load: Demand, cluster: str) -> Question:
    """The workload is named only if that can change the answer, so that like bindings share one question."""
    placed = next((1 if binding.moves_whole else t.replicas for t in binding.targets if t.name == cluster), 0)
    return Question(load, binding.resource.identity if placed or not load.is_plain else "", placed)


def displaces(newcomer: Demand, other: Demand) -> int:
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


def entangled(newcomer: Demand, other: Demand) -> bool:
    """Whether `newcomer` could change the count for `other` in a way that `displaces` does not bound."""
    if newcomer.is_plain and other.is_plain:
        return False
    return any(_entangled(shape, wanted) for shape, _ in newcomer.shapes for wanted, _ in other.shapes)


def _entangled(newcomer: Shape, other: Shape) -> bool:
    return (
        bool(other.spread or other.affinity)
        or any(port.collides(taken) for port in other.ports for taken in newcomer.ports)
        or any(matches(term.selector, newcomer.labels or {}) for term in other.anti_affinity)
        or any(matches(term.selector, other.labels or {}) for term in newcomer.anti_affinity)
    )
