"""Bounds on how far one placement can lower another workload's count, without asking again."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

from berth_contract.demand import Demand
from berth_contract.room import ANY_POD, Room, tags_of
from berth_kube.quantity import Resources

_ANYTHING = frozenset([ANY_POD])


@dataclass(frozen=True, eq=False)
class Footprint:
    """A demand as one cluster would run it."""

    demand: Demand
    #: Each kind of pod's requests, and how many there are of it.
    pods: tuple[tuple[Resources, int], ...]
    minds: frozenset[str]

    @cached_property
    def tags(self) -> frozenset[str]:
        return tags_of(self.demand) | self.minds


def footprint_of(demand: Demand, answer: Room | None = None) -> Footprint:
    """Without an answer about it, a demand with any rule about other pods may mind them all."""
    if answer is None:
        return _footprint(demand, frozenset() if demand.is_plain else _ANYTHING, ())
    return _footprint(demand, answer.minds, tuple(answer.requests.items()))


def displaces(newcomer: Footprint, other: Footprint) -> int:
    """The most that one `newcomer` can lower the count for `other`, through resources alone."""
    most = 0
    for takes, replicas in newcomer.pods:
        worst = 1
        for wanted, _ in other.pods:
            for name, amount in wanted.items():
                if amount and (lost := -(-takes.get(name, 0) // amount)) > worst:
                    worst = lost
        most += worst * replicas
    return most


def entangled(one: Footprint, other: Footprint) -> bool:
    """Whether either could change the other's count in a way that `displaces` does not bound."""
    return bool((one.minds and one.minds & other.tags) or (other.minds and other.minds & one.tags))


@lru_cache(maxsize=4096)
def _footprint(demand: Demand, minds: frozenset[str], admitted: tuple[tuple[str, int], ...]) -> Footprint:
    pods = tuple((shape.requests, replicas) for shape, replicas in demand.shapes)
    if not admitted:
        return Footprint(demand, pods, minds)
    if sum(replicas for _, replicas in pods) == 1:
        return Footprint(demand, ((dict(admitted), 1),), minds)
    return Footprint(demand, pods, _ANYTHING)  # a total does not say which pod has grown
