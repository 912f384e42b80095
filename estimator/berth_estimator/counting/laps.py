"""Keeps the work of binding copies apart from their number: what repeats is skipped, and the rest bounded."""

from collections.abc import Hashable, Sequence

import numpy as np

from berth_estimator.cluster.labels import Counts
from berth_estimator.filters.cap import Cap, times

#: Past this much work, in steps that each tell one cap of one cell, what has been bound so far is the answer.
MAX_STEPS = 14_000


class Budget:
    def __init__(self) -> None:
        self.steps = MAX_STEPS

    def spend_round(self, room: Counts, caps: list[Cap]) -> bool:
        """Pays for some vector operations on each cap. Whether any steps are left."""
        self.steps -= len(caps) * (30 + len(room) // 100)
        return self.steps > 0

    def spend_setting_up(self, room: Counts, caps: list[Cap]) -> bool:
        """The same for a look at every cell in turn."""
        self.steps -= len(caps) * (30 + len(room) // 4)
        return self.steps > 0


class Laps:
    """Once the caps allow what they allowed before, all that was bound since may be bound again."""

    def __init__(self, room: Counts, caps: list[Cap]) -> None:
        self._room = room
        self._caps = caps
        self._seen: dict[Hashable, Counts | Sequence[int]] = {}

    def skip(self, state: Hashable, placed: Counts | Sequence[int]) -> Counts | None:
        """The copies after as many more laps as are allowed, if any are. `placed` is kept."""
        earlier, self._seen[state] = self._seen.get(state), placed
        if earlier is None:
            return None
        now = np.asarray(placed)
        lap = now - earlier
        laps = times(self._room - now, lap)
        for cap in self._caps:
            laps = laps and min(laps, cap.repeats(cap.held + cap.totals(now), cap.totals(lap)))
        if not laps:
            return None
        self._seen.clear()
        further: Counts = now + lap * laps
        return further
