"""Room for one workload's pods in one cluster, and the rule by which they are taken to be coming."""

import math
from dataclasses import dataclass
from enum import Enum, auto

from berth_contract.demand import Demand
from berth_scheduler.api.progress import Progress

#: No reservation holds room for longer.
LONGEST_SECONDS = 300.0
#: Once the Work is applied, each new pod must come within this long of the last.
QUIET_SECONDS = 30.0
#: A Work often fails once, such as when it gets to a member ahead of its namespace.
FAILING_SECONDS = 4.0


class State(Enum):
    HOLDING = auto()
    #: The workload or its dispatch is suspended, or an override fails. It holds once that lifts.
    SUSPENDED = auto()
    #: The pods did not come. It holds again at a sign that they will, and a change of size is none.
    LAPSED = auto()


@dataclass(slots=True, eq=False)
class Reservation:
    binding: str
    workload: str
    cluster: str
    declared: Demand
    #: The member's last report.
    seen: Progress
    #: The workload's whole size in the cluster. Berth's estimator subtracts the pods that it sees.
    count: int = 0
    #: How many of those are new, and so missing from a summary or a stock estimator's count.
    fresh: int = 0
    state: State = State.HOLDING
    #: Its pods come one by one, each waiting for the last to be Ready.
    is_ordered: bool = False
    #: A report of this generation of the member's object, or an older one, predates the placement.
    outdated: int = 0
    began: float = 0.0
    has_advanced: bool = False
    quiet_since: float = math.inf
    failing_since: float = math.inf

    @property
    def held(self) -> int:
        return self.fresh if self.state is State.HOLDING else 0

    @property
    def lacks_pods(self) -> bool:
        """Whether pods are known to be missing. Some kinds do not say."""
        existing = self.seen.existing
        return not self.seen.applied if existing is None else existing < self.count

    @property
    def deadline(self) -> float:
        quiet = math.inf if self.is_ordered and self.lacks_pods else self.quiet_since + QUIET_SECONDS
        return min(self.began + LONGEST_SECONDS, quiet, self.failing_since + FAILING_SECONDS)

    def begin(self, now: float) -> None:
        self.state, self.began, self.has_advanced = State.HOLDING, now, False
        self.quiet_since = self.failing_since = math.inf

    def advance(self, now: float) -> None:
        self.has_advanced, self.quiet_since = True, math.inf if self._is_unapplied else now

    def note(self, progress: Progress, now: float) -> None:
        has_new_pod, self.seen = (progress.existing or 0) > (self.seen.existing or 0), progress
        if has_new_pod:
            self.advance(now)
        if progress.applied and not self._is_unapplied:
            self.quiet_since = min(self.quiet_since, now)
        self.failing_since = min(self.failing_since, now) if progress.failure else math.inf

    def is_revived_by(self, progress: Progress) -> bool:
        seen = self.seen
        return (
            (progress.existing or 0) > (seen.existing or 0)
            or progress.applied > seen.applied
            or (progress.existing is None and progress.healthy > seen.healthy)
        )

    @property
    def _is_unapplied(self) -> bool:
        return 0 < self.seen.generation <= self.outdated
