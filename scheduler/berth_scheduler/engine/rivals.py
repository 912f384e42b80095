"""Keeps schedulers of different names from spending the same room at the same moment.

They share nothing but the control plane, where each sees the other's bindings change in the same order. So
where room is tight, a binding lets the other scheduler's earlier ones go first, and then counts their pods.
Bindings that wait are woken together when room appears, and those go in the order of their schedulers' names.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice

from berth_kube.model import ordinal
from berth_scheduler.api.binding import Binding
from berth_scheduler.api.placement import Strategy
from berth_scheduler.engine.timers import Timers
from berth_scheduler.placement.model import Decision
from berth_scheduler.room.displacement import displaces, footprint_of
from berth_scheduler.workloads.requirements import declared

#: A scheduler that decides nothing for this long is not waited for.
PATIENCE_SECONDS = 3.0
#: Nor is any one binding for longer than this.
LONGEST_SECONDS = 30.0
#: The head start that each scheduler has on the next, when room appears.
TURN_SECONDS = 1.5
#: Behind this many bindings, room is taken to be tight.
MOST_COMPARED = 256


@dataclass(slots=True)
class _Unplaced:
    binding: Binding
    units: int
    #: The resource version at which it came to need them.
    ticket: int
    since: float
    is_refused: bool


class Rivals:
    def __init__(self, scheduler_name: str, timers: Timers, wake: Callable[[str], None]) -> None:
        self._name = scheduler_name
        self._timers = timers
        self._wake = wake
        self._ours: dict[str, _Unplaced] = {}
        # Theirs are in one of these two, in the order of their arrival there.
        self._deciding: dict[str, _Unplaced] = {}
        self._waiting: dict[str, _Unplaced] = {}
        self._last_decided = 0.0
        #: By binding of theirs, ours that go next; and by binding of ours, when its turn comes.
        self._behind: dict[str, list[str]] = {}
        self._turn_at: dict[str, float] = {}

    def observe(self, key: str, old: Binding | None, new: Binding | None) -> None:
        was = self._ours.get(key) or self._deciding.get(key) or self._waiting.get(key)
        units = _units_wanted(new) if new else 0
        is_same = old and new and (old.generation, old.scheduled) == (new.generation, new.scheduled)
        if was and units and is_same:
            return
        if was:
            self._remove(key)
        if new and units:
            is_refused = new.scheduled.status == "False" and (not old or old.generation == new.generation)
            entry = _Unplaced(new, units, ordinal(new.version), self._timers.now(), is_refused)
            ours = new.scheduler_name == self._name
            (self._ours if ours else self._waiting if is_refused else self._deciding)[key] = entry

    def defers(self, binding: Binding, decision: Decision) -> bool:
        """Whether it must let theirs go first. If so, it is woken when they have had their chance."""
        if not (self._deciding or self._waiting) or (slack := _slack(binding, decision)) is None:
            return False
        key, now, own = binding.key, self._timers.now(), self._ours.get(binding.key)
        self._retire_unanswered(now)
        if not _is_tight(binding, chain(self._deciding.values(), self._waiting.values()), slack):
            return False
        # A second refusal may change no status. By now the others have stopped waiting for it all the same.
        was_woken = own is None or own.is_refused or now >= own.since + PATIENCE_SECONDS
        earlier = (
            each for each in self._deciding.values() if was_woken or (own and each.ticket < own.ticket)
        )
        if ahead := list(islice(earlier, MOST_COMPARED)):
            self._behind.setdefault(ahead[-1].binding.key, []).append(key)
            self._wake_at(key, now + PATIENCE_SECONDS / 3)
            return True
        first = (each for each in self._waiting.values() if each.binding.scheduler_name < self._name)
        if not was_woken or not (ahead := list(islice(first, MOST_COMPARED))):
            return False
        if now > self._turn_at.get(key, 0) + TURN_SECONDS:
            self._turn_at[key] = now + TURN_SECONDS * len({each.binding.scheduler_name for each in ahead})
            self._timers.set((self, key, "turn"), self._turn_at[key], lambda: self._give_turn(key))
        return now < self._turn_at[key]

    def _give_turn(self, key: str) -> None:
        self._timers.set((self, key, "turn"), self._turn_at[key] + TURN_SECONDS, lambda: self._end_turn(key))
        self._wake(key)

    def _end_turn(self, key: str) -> None:
        del self._turn_at[key]

    def _wake_at(self, key: str, when: float) -> None:
        self._timers.set((self, key), when, lambda: self._wake(key))

    def _remove(self, key: str) -> None:
        self._ours.pop(key, None)
        self._waiting.pop(key, None)
        self._timers.cancel((self, key))
        if self._deciding.pop(key, None):
            self._last_decided = self._timers.now()
        for follower in self._behind.pop(key, ()):
            self._wake(follower)

    def _retire_unanswered(self, now: float) -> None:
        while self._deciding:
            key, oldest = next(iter(self._deciding.items()))
            if now < min(
                max(oldest.since, self._last_decided) + PATIENCE_SECONDS, oldest.since + LONGEST_SECONDS
            ):
                return
            self._waiting[key] = self._deciding.pop(key)


def _units_wanted(binding: Binding) -> int:
    """The most that its scheduler may be about to add to any one cluster."""
    if not binding.is_schedulable or binding.deleting or not binding.placement:
        return 0
    size, held = 1 if binding.moves_whole else binding.replicas, binding.units(binding.targets).values()
    if binding.observed_generation != binding.generation and (
        binding.wants_reschedule or not binding.applied_placement
    ):
        return size
    with suppress(ValueError):
        if binding.placement.strategy is Strategy.DUPLICATED:
            return max(0, size - min(held, default=0))
    return max(0, size - sum(held))


def _slack(binding: Binding, decision: Decision) -> int | None:
    """The least room that the decision leaves where it adds replicas. None if it did not go by room."""
    after = binding.units(decision.targets or ())
    candidates = [each for trial in decision.trials for each in trial.candidates]
    left = [each.reach - after[each.name] for each in candidates if after.get(each.name, 0) > each.placed]
    return min(left) if left and decision.went_by_room else None


def _is_tight(binding: Binding, theirs: Iterator[_Unplaced], slack: int) -> bool:
    """Unless all of `theirs` together would fit in `slack`. Those behind count too, so that all agree."""
    own, compared, taken = footprint_of(declared(binding)), list(islice(theirs, MOST_COMPARED)), 0
    for each in compared:
        with suppress(ValueError):
            taken += each.units * displaces(footprint_of(declared(each.binding)), own)
    return taken > slack or len(compared) == MOST_COMPARED
