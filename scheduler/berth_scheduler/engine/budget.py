"""What moves may cost the fleet: how many run at once, and whose room they take."""

from collections.abc import Callable

from berth_scheduler.api.binding import Binding
from berth_scheduler.api.stored import MOVE
from berth_scheduler.engine.outcomes import Change, Plan
from berth_scheduler.engine.unschedulable import Unschedulable


class Budget:
    def __init__(self, most: int, unschedulable: Unschedulable, wake: Callable[[str], None]) -> None:
        self._most = most
        self._unschedulable = unschedulable
        self._wake = wake
        self.moving: set[str] = set()
        self._in_line: dict[str, None] = {}

    def has_slot_for(self, key: str) -> bool:
        """If not, the binding is woken when its turn comes."""
        if key in self.moving or len(self.moving) < self._most:
            return True
        self._in_line[key] = None
        return False

    def objection(self, plan: Plan, *, is_optional: bool) -> str:
        """To a move that a source has proposed. Empty if it admits the plan."""
        change = plan.changes[0]
        if plan.stops:
            return f"that would stop {plan.stops} Ready replicas"
        before = change.binding.placed
        gaining = [each.name for each in change.targets or () if each.replicas > before.get(each.name, 0)]
        if is_optional and any(map(self._unschedulable.counts_on, gaining)):
            return "that would take room from a binding that waits"
        return ""

    def assume(self, change: Change) -> None:
        if change.annotations.get(MOVE) and change.decision.trigger:
            self.moving.add(change.binding.key)

    def follow(self, key: str, binding: Binding | None) -> None:
        if binding and binding.move and not binding.move.failure:
            self.moving.add(key)
        else:
            self.moving.discard(key)
        if binding is None:
            self._in_line.pop(key, None)

    def call_next(self) -> None:
        for key in list(self._in_line)[: max(0, self._most - len(self.moving))] if self._in_line else ():
            del self._in_line[key]
            self._wake(key)
