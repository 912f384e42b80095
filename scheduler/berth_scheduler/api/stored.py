"""The annotations that Berth writes on bindings. Each carries its format's version."""

import zlib
from datetime import UTC, datetime
from typing import Literal, TypeVar

import msgspec

from berth_contract.demand import Count
from berth_kube.model import Meta, Model
from berth_scheduler.api.placement import Placement

RESCHEDULED = "berth.scheduling/rescheduled"
MOVE = "berth.scheduling/move"
OWED = "berth.scheduling/owed"
CLAIM = "berth.scheduling/claim"
TICKET = "berth.scheduling/ticket"

Counts = dict[str, Count]
T = TypeVar("T")


class Rescheduled(Model, frozen=True):
    """Marks a request as served when it is stamped ahead of our clock, which `lastScheduledTime` cannot."""

    version: Literal[1]
    triggered_at: datetime


class Owed(Model, frozen=True):
    """Replicas were taken from the binding, so up to this size it is placed as far as there is room."""

    version: Literal[1]
    replicas: Count
    #: If it was preempted: by which binding, and where its replicas were before.
    to: str = ""
    counts: Counts = {}


class Ticket(Model, frozen=True):
    """The binding's scheduler is about to add up to this many replicas."""

    version: Literal[1]
    replicas: Count


class Lowering(Model, frozen=True):
    binding: str
    uid: str
    generation: int
    #: The replicas that it loses in all, and those that it keeps where it loses any.
    loses: Count
    kept: Counts


class Claim(Model, frozen=True):
    """Room that victims are to free for the binding."""

    version: Literal[1]
    #: What it was made for: the size, and a checksum of the placement.
    replicas: Count
    placement: int
    counts: Counts
    victims: tuple[Lowering, ...]
    until: datetime

    def describe(self) -> str:
        named = [f"{each.loses} of {each.binding}" for each in self.victims]
        return ", ".join(named[:6]) + (f" and {len(named) - 6} more" if len(named) > 6 else "")


class MoveState(Model, frozen=True):
    """A move in steps. It is written together with `spec.clusters`."""

    version: Literal[1]
    #: What it was planned for: the size, a checksum of the placement, the trigger, and whether afresh.
    replicas: Count
    placement: int
    cause: str
    fresh: bool
    origin: Counts
    goal: Counts
    affinity: str
    #: `spec.clusters` as it was written with this.
    counts: Counts
    #: The end of the present wait: for a step to be Ready, for old pods to go, or to try again.
    until: datetime
    #: The step that is not Ready yet, and the generation that each member's object had before it.
    step: Counts = {}
    generations: dict[str, int] = {}
    #: Why the last step was undone, until it is tried again, and how many in a row have been.
    failure: str = ""
    failures: Count = 0

    def describe(self) -> str:
        def listed(counts: Counts) -> str:
            return ", ".join(f"{name}:{count}" for name, count in counts.items() if count)

        return f"from {{{listed(self.origin)}}} to {{{listed(self.goal)}}}"


def read_stored(meta: Meta, annotation: str, model: type[T]) -> T | None:
    """One that was spoilt, or is of a later version, counts as absent."""
    if annotation not in meta.annotations:
        return None
    try:
        return msgspec.json.decode(meta.annotations[annotation], type=model)
    except (ValueError, RecursionError):
        return None


def as_text(stored: Model) -> str:
    return msgspec.json.encode(stored).decode()


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds), UTC)


def checksum(placement: Placement) -> int:
    return zlib.crc32(placement.text.encode())
