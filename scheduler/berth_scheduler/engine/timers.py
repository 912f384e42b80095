"""Things to do at a time, each under a key that can move or cancel it."""

import heapq
import itertools
import math
from collections.abc import Callable, Hashable

from berth_scheduler.engine.ports import Clock


class Timers:
    def __init__(self, clock: Clock) -> None:
        self.now = clock
        self._due: dict[Hashable, tuple[float, Callable[[], None]]] = {}
        # Every key in `_due` has an entry that is no later than its time. The others are dead.
        self._heap: list[tuple[float, int, Hashable]] = []
        self._order = itertools.count()

    @property
    def next_due(self) -> float:
        """Nothing is due before this."""
        return self._heap[0][0] if self._heap else math.inf

    def set(self, key: Hashable, when: float, action: Callable[[], None]) -> None:
        if key not in self._due or when < self._due[key][0]:
            heapq.heappush(self._heap, (when, next(self._order), key))
        self._due[key] = when, action

    def cancel(self, key: Hashable) -> None:
        self._due.pop(key, None)

    def run_due(self, most: int) -> bool:
        """Whether there may be more."""
        now = self.now()
        for _ in range(most):
            if self.next_due > now:
                return False
            key = heapq.heappop(self._heap)[2]
            if key in self._due and self._due[key][0] > now:
                heapq.heappush(self._heap, (self._due[key][0], next(self._order), key))
            elif key in self._due:
                self._due.pop(key)[1]()
        return True
