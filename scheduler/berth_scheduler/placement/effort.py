"""Bounds the search for a spread: in all, and at a stretch. A long one goes on where it was left."""

from collections.abc import Callable, Generator, Hashable, Mapping
from dataclasses import dataclass
from functools import lru_cache

#: Clusters looked at, in all, for one affinity of one binding.
BUDGET = 200_000
#: A few milliseconds' worth.
STRETCH = 2000
#: The searches that are remembered, and how many of each: for real, elastic and supposed room.
REMEMBERED, VARIANTS = 1024, 4

#: Yields the steps that it is about to take, and returns the names of the chosen clusters, if any will do.
Exploration = Generator[int, None, list[str] | None]


class GaveUp(Exception):
    pass


class Unfinished(Exception):
    """Decide again when other work has had a turn."""


@dataclass(slots=True)
class _Run:
    #: None once it is over.
    exploration: Exploration | None
    room: Mapping[str, int]
    spent: int = 0
    found: list[str] | None = None

    def go_on(self, steps: int, budget: int) -> None:
        until = min(self.spent + steps, budget)
        try:
            while self.exploration and self.spent <= until:
                self.spent += next(self.exploration)
        except StopIteration as end:
            self.exploration, self.found = None, end.value
        if self.spent > budget:
            self.exploration = None

    def settles(self, room: Mapping[str, int], need: int) -> bool:
        if self.found is not None:
            return sum(map(room.__getitem__, self.found)) >= need
        return not self.exploration and all(free <= self.room[name] for name, free in room.items())


class LongSearches:
    def __init__(self) -> None:
        self.of: Callable[[Hashable], list[_Run]] = lru_cache(maxsize=REMEMBERED)(lambda _: [])


class Effort:
    """For one affinity of one binding."""

    def __init__(self, binding: str, long_searches: LongSearches) -> None:
        self._binding = binding
        self._long_searches = long_searches
        self._left = BUDGET

    def spend(self, steps: int) -> None:
        self._left -= steps
        if self._left < 0:
            raise GaveUp

    def explore(
        self, exploration: Exploration, problem: Hashable, room: Mapping[str, int], need: int
    ) -> list[str] | None:
        """`problem` is all that the result depends on but for `room`, which keeps changing meanwhile."""
        run = _Run(exploration, room)
        run.go_on(STRETCH // 10, self._left)
        if run.exploration:
            run = self._carry_on(run, self._long_searches.of((self._binding, problem, need)), need)
        self.spend(run.spent)
        return run.found

    def _carry_on(self, fresh: _Run, runs: list[_Run], need: int) -> _Run:
        if settled := next((each for each in runs if each.settles(fresh.room, need)), None):
            return settled
        if not (runs and runs[-1].exploration):
            runs[:] = [*runs[1 - VARIANTS :], fresh]
        run = runs[-1]
        run.go_on(STRETCH, self._left)
        # Room may have grown meanwhile, but a search that starts again for that every time never ends.
        if run.spent > self._left or (not run.exploration and len(runs) == VARIANTS):
            run.room = fresh.room
        if not run.settles(fresh.room, need):
            raise Unfinished
        return run
