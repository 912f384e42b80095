"""What one replica of a binding, or one set of its components, takes."""

from collections.abc import Mapping

import msgspec

from berth_contract.demand import Demand, Part, Question, Requirements, decode_demand
from berth_scheduler.api.binding import Binding
from berth_scheduler.workloads.templates import Workload

_NO_REQUIREMENTS = Requirements()


class Workloads:
    def __init__(self, by_identity: Mapping[str, Workload]) -> None:
        self._by_identity = by_identity

    def of(self, binding: Binding) -> Workload | None:
        found = self._by_identity.get(binding.resource.identity)
        return found if found and (not found.uid or binding.resource.uid in ("", found.uid)) else None

    def pods(self, binding: Binding, cluster: str) -> Demand:
        """By the workload's template, or failing that by the binding's requirements. Raises ValueError."""
        workload = None if binding.moves_whole else self.of(binding)
        return decode_demand(workload.demand) if workload else declared(binding)

    def question(self, binding: Binding, cluster: str) -> Question:
        placed = binding.units(binding.targets).get(cluster, 0)
        return Question(self.pods(binding, cluster), binding.resource.identity, placed)


def declared(binding: Binding) -> Demand:
    """By the binding's own requirements, as summaries and stock estimators count. Raises ValueError."""
    stated = [(each.replicas, each.replica_requirements) for each in binding.components]
    if not binding.moves_whole:
        stated = [(1, binding.requirements or (stated[0][1] if stated else None))]
    parts = tuple(Part(replicas, requirements=needs or _NO_REQUIREMENTS) for replicas, needs in stated)
    namespace = binding.requirements and binding.requirements.namespace
    return decode_demand(msgspec.json.encode(Demand(namespace or binding.resource.namespace, parts)))
