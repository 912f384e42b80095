"""What comes of attempting a binding. Each outcome says what the queue does next."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from berth_contract.demand import Question
from berth_scheduler.api.binding import Binding, Target
from berth_scheduler.api.stored import Claim
from berth_scheduler.engine.ports import Unread
from berth_scheduler.placement.model import Decision, Request


class Notice(NamedTuple):
    """An event."""

    reason: str
    message: str


@dataclass(frozen=True, slots=True)
class Change:
    """What to write to one binding: what differs in its spec, and then the decision as its status."""

    binding: Binding
    decision: Decision
    #: None leaves `spec.clusters` as it is.
    targets: tuple[Target, ...] | None = None
    #: None removes one.
    annotations: Mapping[str, str | None] = field(default_factory=dict)
    #: The claim among those, if it makes one.
    claim: Claim | None = None
    #: Given once its spec is written.
    notice: Notice | None = None

    @property
    def writes_spec(self) -> bool:
        return self.targets is not None or bool(self.annotations)

    @property
    def stops(self) -> int:
        """The Ready replicas that it stops, given that a member removes the others first."""
        binding = self.binding
        after = binding.units(binding.targets if self.targets is None else self.targets)
        return sum(
            max(0, min(count, binding.serving_in(name)) - after.get(name, 0))
            for name, count in binding.units(binding.targets).items()
        )

    def has_landed_in(self, binding: Binding) -> bool:
        before = self.binding
        if self.targets is None or (binding.uid, binding.generation) != (before.uid, before.generation + 1):
            return False
        return binding.placed == {target.name: target.replicas for target in self.targets}


@dataclass(frozen=True, slots=True)
class Move:
    """A proposal to change a settled binding."""

    source: "MoveSource"
    key: str
    #: If given, it lapses should the binding's spec change first.
    generation: int | None = None
    #: As in `placement.model.Request`. The source may add to `leave` as it decides.
    leave: dict[str, int] = field(default_factory=dict)
    avoid: Mapping[str, str] = field(default_factory=dict)
    #: The binding is serving as it is, so all other work goes first.
    is_optional: bool = False


class MoveSource(Protocol):
    def propose(self) -> Iterable[Move]: ...

    def decide(self, move: Move, request: Request) -> "Decision | Fetch | None":
        """Where the binding should be, when its turn has come. None drops the move."""

    def carried_out(self, move: Move, change: Change) -> None: ...

    def refused(self, move: Move, binding: Binding, why: str) -> None: ...


@dataclass(frozen=True, slots=True)
class Plan:
    """Changes to be written in order. If one fails, the rest are not."""

    changes: Sequence[Change] = ()
    #: The move that it carries out. None if it is what the binding's own spec calls for.
    cause: Move | None = None
    #: When to attempt the binding again, if nothing else has by then.
    wake_at: float = math.inf

    @property
    def decision(self) -> Decision:
        """For the binding that was attempted, whose change is the first."""
        return self.changes[0].decision

    @property
    def stops(self) -> int:
        return sum(change.stops for change in self.changes)

    @property
    def writes_spec(self) -> bool:
        return any(change.writes_spec for change in self.changes)


@dataclass(frozen=True, slots=True)
class Place:
    """Write the plan. The queue is then done with the binding."""

    plan: Plan


@dataclass(frozen=True, slots=True)
class Wait:
    """It cannot be placed yet. The engine queues it again when something could help."""

    plan: Plan = Plan()


@dataclass(frozen=True, slots=True)
class Retry:
    """It failed for a cause that may pass unseen. Queue it again, with backoff."""

    plan: Plan = Plan()


@dataclass(frozen=True, slots=True)
class Skip:
    """Nothing is to move, though its status may be behind."""

    plan: Plan = Plan()


@dataclass(frozen=True, slots=True)
class Annotate:
    """Write these tickets, or take them away, and no status. Nothing is assumed of them."""

    tickets: Plan
    plan: Plan = Plan()


@dataclass(frozen=True, slots=True)
class Fetch:
    """Get these, and attempt it again within the same batch."""

    #: Each with the cluster to ask.
    questions: Sequence[tuple[str, Question]] = ()
    unread: Unread | None = None
    #: A long search has paused. It goes on from there, even in another batch.
    has_paused: bool = False


Outcome = Place | Wait | Retry | Skip | Annotate | Fetch
