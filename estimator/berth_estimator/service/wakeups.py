"""A scheduler's waiting bindings, each to be woken when this cluster has room enough to matter."""

import asyncio
import math
import time
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from functools import partial

from berth_contract.demand import Question
from berth_estimator.counting.prospects import Prospects
from berth_estimator.counting.reservations import Asker
from berth_estimator.member import Member
from berth_kube.turns import Turn

#: While only pods change, counting again for those that the nodes would hold takes this share of the time.
CPU_SHARE = 0.02
#: So does finding out which those are, but it is never put off for longer than this.
LONGEST_REST_SECONDS = 0.5


class Wakeups:
    """A waiter is counted for at once when the nodes come to have room for it.

    If that is not enough, something else is in its way, such as quota, and it is counted for now and then.
    """

    def __init__(self, member: Member, asker: Asker) -> None:
        self._member = member
        self._asker = asker
        self._standing: dict[str, tuple[Question, int]] = {}
        self._unchecked: set[str] = set()
        self._prospects = Prospects()
        self._near: dict[str, None] = {}
        #: Their own pods may be room for them, which the nodes do not show.
        self._always_near: dict[str, None] = {}
        self._indexing, self._counting = _Pace(member, asker), _Pace(member, asker)

    def __len__(self) -> int:
        return len(self._standing)

    def add(self, name: str, question: Question, count: int) -> None:
        self.cancel(name)
        self._standing[name] = question, count
        self._unchecked.add(name)
        if question.demand.shapes and not self._member.knows(question.workload):
            self._prospects.add(name, question.demand, count)
        else:
            self._always_near[name] = None

    def cancel(self, name: str) -> None:
        if self._standing.pop(name, None):
            self._unchecked.discard(name)
            self._prospects.remove(name)
            self._near.pop(name, None)
            self._always_near.pop(name, None)

    async def sweep(self) -> list[str]:
        """Removes and returns those that are met. New ones are always checked: room may have just come."""
        if not self._standing:
            return []
        await Turn().finish(partial(self._member.settle, self._asker))
        unchecked, self._unchecked, met = self._unchecked, set(), []
        if unchecked or self._indexing.is_due:
            with self._indexing.working(LONGEST_REST_SECONDS) as nodes_changed:
                view = partial(self._member.view, self._asker)
                await Turn().map(lambda _: None, self._prospects.update(view, nodes_changed=nodes_changed))
                were_near, self._near = self._near, dict.fromkeys(self._prospects.near())
                fresh = [name for name in self._near if name not in were_near]
                met += await self._check(fresh + [name for name in unchecked if name in self._always_near])
        if self._counting.is_due:
            with self._counting.working():
                met += await self._check([*self._near, *self._always_near])
        return met

    async def _check(self, names: list[str]) -> list[str]:
        answers: dict[Hashable, int] = {}
        met, turn = [], Turn()
        for name in names:
            if name in self._standing:  # it may have been cancelled while others had their turn
                question, count = self._standing[name]
                if (key := likeness(self._member, question)) not in answers:
                    estimate = self._member.estimate(question, self._asker)
                    answers[key] = estimate.free + estimate.elastic
                if answers[key] >= count:
                    self.cancel(name)
                    met.append(name)
            if turn.is_over:
                await turn.wait_for_next()
        return met


class _Pace:
    """Work that is due when nodes have changed, or when anything has and it has had its rest."""

    def __init__(self, member: Member, asker: Asker) -> None:
        self._member = member
        self._asker = asker
        self._seen = self._state()
        self._rested_at = 0.0

    @property
    def is_due(self) -> bool:
        state = self._state()
        is_rested = asyncio.get_running_loop().time() >= self._rested_at
        return state[1:] != self._seen[1:] or (is_rested and state != self._seen)

    @contextmanager
    def working(self, longest_rest: float = math.inf) -> Iterator[bool]:
        """Gives whether nodes have changed since the last time."""
        seen, self._seen, began = self._seen, self._state(), time.process_time()
        yield seen[1:] != self._seen[1:]
        rest = min(longest_rest, (time.process_time() - began) / CPU_SHARE)
        self._rested_at = asyncio.get_running_loop().time() + rest

    def _state(self) -> tuple[object, ...]:
        return *self._member.changes(self._asker), self._asker.pools


def likeness(member: Member, question: Question) -> Hashable:
    """Equal for questions with one answer. The name of a new, plain Deployment changes nothing."""
    workload = question.workload
    is_plain = workload.startswith("apps/Deployment/") and question.demand.is_plain
    if is_plain and not question.victims and not member.knows(workload):
        return question.demand, question.without_reservations, question.enough
    return question
