"""What counts as a cluster's room while no estimator answers for it. Losing one must make no room."""

import math

from berth_contract.room import Room
from berth_scheduler.engine.ports import Estimator
from berth_scheduler.placement.model import Unknown

#: An estimator that was answering is waited for this long, which covers a restart.
GRACE_SECONDS = 20.0
#: Until it has been silent for this long, a summary does not overturn its refusals.
REFUSAL_SECONDS = 300.0

_JUST_LOST = Unknown(0, "its estimator has just stopped answering")


def silence(estimator: Estimator | None) -> float:
    return estimator.silent_for if estimator else math.inf


def stand_in(by_summary: Room, silent_for: float, last_answer: int | None) -> Room:
    """`last_answer` is the room on which the estimator last refused this binding, if it did."""
    if silent_for < GRACE_SECONDS:
        return _JUST_LOST
    if silent_for < REFUSAL_SECONDS and last_answer is not None and last_answer < by_summary.free:
        return Room(last_answer, "by its estimator's last answer")
    return by_summary
