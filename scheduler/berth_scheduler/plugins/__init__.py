"""The public interface for filters and scores. See docs/plugins.md.

A plugin goes by the name of its entry point. One instance serves every binding, on the scheduler's event
loop, so it must be quick and must not wait on anything.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import Enum, auto

from berth_scheduler.api.binding import Binding
from berth_scheduler.api.cluster import Cluster
from berth_scheduler.api.placement import Affinity, Placement
from berth_scheduler.plugins.peers import Peers

__all__ = ["Attempt", "Binding", "Cluster", "Filter", "IfPlaced", "Score"]


@dataclass(frozen=True, slots=True)
class Attempt:
    """One try at placing a binding under one of its affinities."""

    binding: Binding
    placement: Placement
    affinity: Affinity
    #: The binding's replicas in each cluster that it is in now.
    placed: dict[str, int]
    peers: Peers
    #: Clusters that the binding's affinity group is in, and is being driven out of.
    lost: frozenset[str] = frozenset()


class IfPlaced(Enum):
    """What a filter's rejection means for a cluster that the binding is already in."""

    LEAVE = auto()
    #: A Divided workload keeps what it has there, and grows elsewhere.
    STOP_GROWING = auto()
    IGNORE = auto()


class Filter(ABC):
    if_placed = IfPlaced.LEAVE
    #: What `berth explain` advises when this filter stands in the way, with `{cluster}` for its name.
    remedy = ""

    def applies(self, attempt: Attempt) -> bool:
        """False skips `reject` for every cluster."""
        return True

    @abstractmethod
    def reject(self, attempt: Attempt, cluster: Cluster) -> str | None:
        """Why the cluster will not do, in a few words, or None. Equal reasons are tallied together."""


class Score(ABC):
    @abstractmethod
    def score(self, attempt: Attempt, cluster: Cluster) -> int:
        """Higher is better. Scores are summed; being placed there already is worth 100."""
