"""The nouns of a decision: what is asked, what is known, and what comes of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto
from typing import NamedTuple, Protocol

from msgspec import structs

from berth_contract.gates import GATES
from berth_contract.room import Room
from berth_scheduler.api.binding import Binding, Target
from berth_scheduler.api.cluster import Cluster
from berth_scheduler.api.placement import Affinity, Placement
from berth_scheduler.api.policy import Options
from berth_scheduler.placement.effort import LongSearches
from berth_scheduler.plugins.peers import Peers
from berth_scheduler.plugins.registry import Plugins


class Reason(StrEnum):
    """Of the `Scheduled` condition."""

    SUCCESS = "Success"
    NO_CLUSTER_FIT = "NoClusterFit"
    UNSCHEDULABLE = "Unschedulable"
    QUOTA_EXCEEDED = "QuotaExceeded"
    ERROR = "SchedulerError"


class Trigger(Enum):
    PLACEMENT_CHANGED = auto()
    SCALED = auto()
    RESCHEDULE = auto()
    CLUSTER_LEAVING = auto()
    #: Something has proposed to take replicas out of clusters where they are settled.
    MOVE = auto()
    #: It has asked to be moved to wherever it would be placed today.
    REBALANCE = auto()
    #: Nothing is known to have changed, but the answer depends on which clusters there are.
    RECHECK = auto()


class Unknown(Room, frozen=True):
    """No room may be taken here, and nothing may be concluded from that."""


class Barred(Room, frozen=True):
    """Karmada cannot send the workload here, so no more room would help."""


class Rooms(Protocol):
    def estimate(self, binding: Binding, clusters: Sequence[Cluster]) -> list[Room] | None:
        """None if an estimator has to be asked first."""

    def from_summaries(self, binding: Binding, clusters: Sequence[Cluster]) -> list[Room]: ...

    def pod_slots(self, clusters: Sequence[Cluster]) -> list[Room]: ...


class Absence(NamedTuple):
    """A Cluster that went without having been seen terminating."""

    #: As it last was, or only its name.
    cluster: Cluster
    #: Whether it is still expected back.
    is_recent: bool


@dataclass(frozen=True, slots=True)
class World:
    clusters: Mapping[str, Cluster]
    plugins: Plugins
    peers: Peers
    gates: frozenset[str] = frozenset(GATES)
    propagates_empty: bool = False
    absent: Mapping[str, Absence] = field(default_factory=dict)
    #: Is told the step, the plugin if it is one's, the result and the seconds taken.
    timed: Callable[[str, str, str, float], None] = lambda *_: None
    long_searches: LongSearches = field(default_factory=LongSearches)

    def staying(self, name: str) -> Cluster | None:
        """The cluster, unless replicas have to leave it."""
        if cluster := self.clusters.get(name):
            return None if cluster.deleting else cluster
        absence = self.absent.get(name)
        return absence.cluster if absence and absence.is_recent else None


@dataclass(frozen=True, slots=True)
class Request:
    binding: Binding
    placement: Placement
    options: Options = field(default_factory=Options)
    policy_fault: str = ""
    #: For a move: the replicas to take out of each cluster, and why each of some clusters may take no more.
    leave: Mapping[str, int] = field(default_factory=dict)
    avoid: Mapping[str, str] = field(default_factory=dict)

    #: A change of size only adds replicas, or only removes them.
    keeps: bool = False
    #: Counts are worked out anew, not from what is placed. A request to reschedule means so too.
    fresh: bool = False
    #: Added to each cluster's dynamic weight, when `fresh`.
    bias: Mapping[str, int] = field(default_factory=dict)

    # `decide` fills these in from the trigger.
    #: Placed clusters that pass the filters keep what they have.
    sticky: bool = False
    #: In the unit in which room is counted: replicas, or 1 for a set of components or an uncounted copy.
    size: int = 0

    def resized(self, replicas: int) -> "Request":
        return replace(self, binding=structs.replace(self.binding, replicas=replicas))


@dataclass(slots=True, eq=False)
class Candidate:
    cluster: Cluster
    name: str
    is_placed: bool
    placed: int
    #: Why it may keep what it has but take no more, if that is so.
    frozen: str = ""
    #: Its room is not known, for now.
    unknown: bool = False
    tier: int = 0
    score: int = 0
    free: int = 0
    elastic: int = 0
    limit: str = ""
    not_judged: tuple[str, ...] = ()

    @property
    def total(self) -> int:
        return self.placed + self.free

    @property
    def reach(self) -> int:
        """Its total, with the nodes that an autoscaler could add."""
        return self.placed + self.free + self.elastic


class Refusal(Exception):
    """One affinity cannot take the binding."""

    def __init__(self, reason: Reason, message: str, remedy: str = "") -> None:
        super().__init__(message)
        self.reason = reason
        #: What to change, where that is not simply more room.
        self.remedy = remedy


@dataclass(slots=True)
class Trial:
    """What became of one affinity, kept so that a decision can be explained."""

    affinity: Affinity
    #: By cluster, the filter that rejected it and why.
    rejected: dict[str, tuple[str, str]] = field(default_factory=dict)
    candidates: list[Candidate] = field(default_factory=list)
    refusal: Refusal | None = None
    #: By cluster, the free room at which it is worth deciding again.
    wants: dict[str, int] = field(default_factory=dict)
    #: A spread constraint that the placement breaks and is left to break.
    breach: str = ""
    #: For `World.timed`, which is told only of a trial that comes to an end.
    timings: list[tuple[str, str, str, float]] = field(default_factory=list)

    @property
    def is_blind(self) -> bool:
        return any(each.unknown for each in self.candidates)


@dataclass(frozen=True, slots=True)
class Decision:
    reason: Reason
    message: str = ""
    #: None leaves `spec.clusters` and the annotation as they are.
    targets: tuple[Target, ...] | None = None
    affinity_name: str = ""
    #: None when there was no cause to decide again.
    trigger: Trigger | None = None
    trials: Sequence[Trial] = ()
    breach: str = ""
    #: The cause may pass without any event that we would see.
    retry: bool = False
    blames_reservations: bool = False
    #: Whether its replicas are meant to fit, which Duplicated and static weights do not promise.
    went_by_room: bool = False

    @property
    def wants(self) -> dict[str, int]:
        wants: dict[str, int] = {}
        for trial in self.trials[-1:] if self.reason is Reason.SUCCESS else self.trials:
            for name, free in trial.wants.items():
                wants[name] = min(free, wants.get(name, free))
        return wants

    @property
    def lacked_knowledge(self) -> bool:
        return self.reason is not Reason.SUCCESS and any(trial.is_blind for trial in self.trials)

    @property
    def was_pinched(self) -> bool:
        """Whether a lack of room changed the outcome, beyond the weights."""
        if any(trial.wants for trial in self.trials):
            return True
        counts = {target.name: target.replicas for target in self.targets or ()}
        candidates = self.trials[-1].candidates if self.trials else []
        return any(counts.get(c.name, 0) > c.total * (not c.tier) for c in candidates if c.tier or c.elastic)
