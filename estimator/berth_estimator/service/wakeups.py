"""A scheduler's waiting bindings, each to be woken when this cluster has room enough to matter."""

import asyncio
import time
from collections.abc import Hashable

from berth_contract.demand import Question
from berth_estimator.counting.reservations import Asker
from berth_estimator.member import Member
from berth_estimator.service.turns import Turn

#: While only pods change, sweeps take at most this share of the time.
CPU_SHARE = 0.02


class Wakeups:
    def __init__(self, member: Member, asker: Asker) -> None:
        self._member = member
        self._asker = asker
        self._standing: dict[str, tuple[Question, int]] = {}
        self._unchecked: dict[str, tuple[Question, int]] = {}
        self._swept = member.changes(asker), asker.pools
        self._rested_at = 0.0

    def __len__(self) -> int:
        return len(self._standing)

    def add(self, name: str, question: Question, count: int) -> None:
        self._standing[name] = self._unchecked[name] = question, count

    def cancel(self, name: str) -> None:
        self._standing.pop(name, None)
        self._unchecked.pop(name, None)

    async def sweep(self) -> list[str]:
        """Removes and returns those that are met. New ones are always checked: room may have just come."""
        clock = asyncio.get_running_loop().time
        (changes, node_changes), pools = self._swept
        now = self._member.changes(self._asker)
        nodes_changed = now[1] != node_changes or self._asker.pools is not pools
        due, self._unchecked = self._unchecked, {}
        if not nodes_changed and (now[0] == changes or clock() < self._rested_at):
            return await self._check(due)
        self._swept, began = (now, self._asker.pools), time.process_time()
        met = await self._check(dict(self._standing))
        self._rested_at = clock() + (time.process_time() - began) / CPU_SHARE
        return met

    async def _check(self, due: dict[str, tuple[Question, int]]) -> list[str]:
        if not due:
            return []
        may_fit = self._member.quick_test(self._asker)
        answers: dict[Hashable, int] = {}
        met, turn = [], Turn()
        for name, wakeup in due.items():
            question, count = wakeup
            if may_fit(question, count):
                key = likeness(self._member, question)
                if key not in answers:
                    estimate = self._member.estimate(question, self._asker)
                    answers[key] = estimate.free + estimate.elastic
                if answers[key] >= count and self._standing.get(name) is wakeup:
                    self.cancel(name)
                    met.append(name)
            if turn.is_over:
                await turn.wait_for_next()
        return met


def likeness(member: Member, question: Question) -> Hashable:
    """Equal for questions with one answer. The name of a new, plain Deployment changes nothing."""
    workload = question.workload
    is_plain = workload.startswith("apps/Deployment/") and question.demand.is_plain
    if is_plain and not question.victims and not member.knows(workload):
        return question.demand, question.without_reservations
    return question
