"""What the engine needs of whatever drives it."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import NamedTuple, Protocol

from berth_contract.demand import Demand, Question
from berth_contract.gates import GATES
from berth_kube.model import Resource
from berth_scheduler.api.binding import DEFAULT_SCHEDULER, Binding
from berth_scheduler.api.cluster import Cluster
from berth_scheduler.api.override import Override
from berth_scheduler.api.policy import Options, Policy
from berth_scheduler.plugins.registry import Plugins
from berth_scheduler.workloads.templates import Workload

#: Seconds since the epoch, as the times in objects are.
Clock = Callable[[], float]


@dataclass(frozen=True)
class Settings:
    plugins: Plugins
    scheduler_name: str = DEFAULT_SCHEDULER
    gates: frozenset[str] = frozenset(GATES)
    propagates_empty: bool = False
    policy_defaults: Options = field(default_factory=Options)
    max_concurrent_moves: int = 10
    preempts: bool = False


class Unread(NamedTuple):
    """An object that a cache may be behind on."""

    kind: Resource
    key: str


@dataclass
class Objects:
    """The control plane as it is known. The driver changes it, and then tells the engine's observer."""

    clusters: Mapping[str, Cluster] = field(default_factory=dict)
    bindings: Mapping[str, Binding] = field(default_factory=dict)
    policies: Mapping[str, Policy] = field(default_factory=dict)
    #: By identity.
    workloads: Mapping[str, Workload] = field(default_factory=dict)
    #: Of both scopes, by key.
    overrides: Mapping[str, Override] = field(default_factory=dict)
    #: By key, as `packed_claim` gives them. One that is not here is taken not to be coming.
    claims: Mapping[str, bytes] = field(default_factory=dict)
    #: The kinds of override or claim that may exist, and could not be read.
    withheld: Collection[Resource] = ()
    #: By name, whether each PriorityClass may preempt.
    priority_classes: Mapping[str, bool] = field(default_factory=dict)

    def may_be_autoscaled(self, binding: Binding) -> bool:
        """Whether a FederatedHPA may have its workload as its target."""
        return False

    def watched_up_to(self, key: str) -> float:
        """The resource version up to which every change to bindings of this one's kind has been seen."""
        return math.inf

    def unread_policy(self, binding: Binding) -> Unread | None:
        return None

    def unread_workload(self, binding: Binding) -> Unread | None:
        return None


class Mode(Enum):
    #: Not known yet, but worth waiting one timeout for.
    DIALLING = auto()
    BERTH = auto()
    STOCK = auto()
    DOWN = auto()


class Wakeup(NamedTuple):
    """Asks to be told once the answer to the question is at least `room`."""

    question: Question
    room: int


class Estimator(Protocol):
    @property
    def mode(self) -> Mode: ...

    @property
    def silent_for(self) -> float:
        """While it is down, the seconds since it last answered. Infinite if it never has."""

    def reserve(self, workload: str, demand: Demand, count: int) -> None: ...

    def unreserve(self, workload: str) -> None: ...

    def set_wakeup(self, binding: str, wakeup: Wakeup | None) -> None: ...


class Cause(StrEnum):
    """Why a binding is queued, in the words of Karmada's metric."""

    ADDED = "BindingAdd"
    UPDATED = "BindingUpdate"
    CLUSTER_CHANGED = "ClusterChanged"
    FAILED = "ScheduleAttemptFailure"


class Outputs:
    """Where the engine's news goes. As it stands, nowhere."""

    def enqueue(self, key: str, priority: int, cause: Cause) -> None:
        """The binding should be attempted."""

    def announce(self, binding: Binding, reason: str, message: str, source: str = "") -> None:
        """An event for the binding and its workload."""

    def timed(self, step: str, plugin: str, result: str, seconds: float) -> None:
        """A step of a decision, or one plugin's part in it."""
