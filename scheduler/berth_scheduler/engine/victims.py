"""The bindings that may be preempted, in the order in which they are."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from berth_contract.demand import Victim
from berth_kube.selectors import untolerated
from berth_scheduler.api.binding import Binding
from berth_scheduler.api.cluster import Cluster
from berth_scheduler.api.stored import Lowering
from berth_scheduler.engine.decider import Decider
from berth_scheduler.engine.safety import why_not_scalable
from berth_scheduler.placement.model import Request
from berth_scheduler.room.summary import summary_room
from berth_scheduler.workloads.requirements import declared

#: In each cluster, this many of the most preferred are offered to its estimator.
MOST_OFFERED = 768
MOST_EARLIER = 256


class Lineup(NamedTuple):
    """For one cluster, the same victims as its estimator is told of them and as bindings."""

    victims: tuple[Victim, ...]
    bindings: list[Binding]


class _Entry(NamedTuple):
    binding: Binding
    identity: str
    #: Equal for those that could go to the same clusters.
    likeness: tuple[int, int]
    request: Request


class Victims:
    def __init__(self, decider: Decider, scheduler_name: str) -> None:
        self._decider = decider
        self._name = scheduler_name
        self._by_priority: dict[int, dict[str, _Entry]] = {}
        self._priority_of: dict[str, int] = {}

    def follow(self, key: str, request: Request | None) -> None:
        if (priority := self._priority_of.pop(key, None)) is not None:
            del self._by_priority[priority][key]
            if not self._by_priority[priority]:
                del self._by_priority[priority]
        if request and self._may_be_lowered(request):
            binding = request.binding
            likeness = id(request.placement), id(binding.requirements)
            self._priority_of[key] = binding.priority
            entry = _Entry(binding, binding.resource.identity, likeness, request)
            self._by_priority.setdefault(binding.priority, {})[key] = entry

    def any_below(self, priority: int) -> bool:
        return any(each < priority for each in self._by_priority)

    def lineups(
        self, priority: int, clusters: Collection[str], busy: Collection[str], earlier: Sequence[Lowering]
    ) -> dict[str, Lineup]:
        """Those that can run elsewhere first, then by priority, then the youngest. `busy` are left out.

        Where `earlier` victims have left, they are listed with nothing, so that their ending pods count.
        """
        groups: dict[tuple[bool, int], dict[str, list[tuple[_Entry, int]]]] = {}
        roomy: dict[tuple[int, int], list[str]] = {}
        for lower in (each for each in self._by_priority if each < priority):
            entries = [entry for key, entry in self._by_priority[lower].items() if key not in busy]
            for entry in sorted(entries, key=lambda each: -each.binding.created):
                if (others := roomy.get(entry.likeness)) is None:
                    others = roomy[entry.likeness] = self._with_room_for(entry.request)
                for target in entry.binding.targets:
                    if target.name in clusters:
                        is_cornered = not others or others == [target.name]
                        by_cluster = groups.setdefault((is_cornered, lower), {})
                        by_cluster.setdefault(target.name, []).append((entry, target.replicas))

        found: dict[str, list[tuple[int, _Entry, int]]] = {}
        for rank, group in enumerate(sorted(groups)):
            for name, its in groups[group].items():
                chosen = found.setdefault(name, [])
                chosen += [(rank, entry, count) for entry, count in its[: MOST_OFFERED - len(chosen)]]
        lineups, bindings = {}, self._decider.objects.bindings
        for name, chosen in found.items():
            lowered = (bindings.get(each.binding) for each in earlier[:MOST_EARLIER] if name in each.kept)
            gone = [each for each in lowered if each and name not in each.placed]
            victims = [Victim(entry.identity, count, rank) for rank, entry, count in chosen]
            victims += [Victim(each.resource.identity, 0, len(groups)) for each in gone]
            lineups[name] = Lineup(tuple(victims), [entry.binding for _, entry, _ in chosen] + gone)
        return lineups

    def _may_be_lowered(self, request: Request) -> bool:
        binding = request.binding
        if not binding.has_priority or not binding.namespace or not binding.belongs_to(self._name):
            return False
        if binding.deleting or binding.move or request.policy_fault or request.options.min_per_cluster:
            return False
        try:
            _ = declared(binding)
            return request.placement.strategy.follows_room and not why_not_scalable(
                binding, self._decider.workloads
            )
        except ValueError:
            return False

    def _with_room_for(self, request: Request) -> list[str]:
        """Up to two clusters that could take a replica, going by their summaries."""
        workload, demand = self._decider.workloads.of(request.binding), declared(request.binding)

        def could_take(cluster: Cluster) -> bool:
            account, placement = self._decider.ledger.account(cluster.name), request.placement
            return (
                summary_room(cluster, demand, account, models=False).free > 0
                and placement.could_choose(cluster)
                and not (cluster.deleting or untolerated(cluster.taints, placement.cluster_tolerations))
            )

        if workload and workload.has_claims:
            return []
        return [each.name for each in self._decider.world.clusters.values() if could_take(each)][:2]
