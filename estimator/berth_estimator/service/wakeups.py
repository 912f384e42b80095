"""A scheduler's waiting bindings, each to be woken when this cluster has room enough to matter."""

import asyncio
import time
from collections.abc import Hashable
from functools import partial

from berth_contract.demand import Question
from berth_contract.shortfalls import Shortfalls
from berth_estimator.counting.reservations import Asker
from berth_estimator.member import Member
from berth_kube.turns import Turn

#: While only pods change, counting for those that the totals would hold takes at most this share of the time.
CPU_SHARE = 0.02


class Wakeups:
    def __init__(self, member: Member, asker: Asker) -> None:
        self._member = member
        self._asker = asker
        self._standing: dict[str, tuple[Question, int]] = {}
        self._unchecked: set[str] = set()
        self._shortfalls = Shortfalls(lambda name: member.needs(*self._standing[name]))
        self._swept = member.changes(asker), asker.pools
        self._rested_at = 0.0

    def __len__(self) -> int:
        return len(self._standing)

    def add(self, name: str, question: Question, count: int) -> None:
        self.cancel(name)
        self._standing[name] = question, count
        self._unchecked.add(name)
        self._shortfalls.add(name)

    def cancel(self, name: str) -> None:
        if self._standing.pop(name, None):
            self._unchecked.discard(name)
            self._shortfalls.remove(name)

    async def sweep(self) -> list[str]:
        """Removes and returns those that are met. New ones are always checked: room may have just come."""
        if self._standing:
            await Turn().finish(partial(self._member.settle, self._asker))
        clock = asyncio.get_running_loop().time
        (changes, node_changes), pools = self._swept
        now = self._member.changes(self._asker)
        nodes_changed = now[1] != node_changes or self._asker.pools is not pools
        unchecked, self._unchecked = self._unchecked, set()
        is_for_all = nodes_changed or (now[0] != changes and clock() >= self._rested_at)
        if not self._standing or not (is_for_all or unchecked):
            return []
        near = self._shortfalls.within(self._member.ceiling(self._asker))
        if not is_for_all:
            return await self._check([name for name in near if name in unchecked])
        self._swept, began = (now, self._asker.pools), time.process_time()
        met = await self._check(near)
        self._rested_at = clock() + (time.process_time() - began) / CPU_SHARE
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


def likeness(member: Member, question: Question) -> Hashable:
    """Equal for questions with one answer. The name of a new, plain Deployment changes nothing."""
    workload = question.workload
    is_plain = workload.startswith("apps/Deployment/") and question.demand.is_plain
    if is_plain and not question.victims and not member.knows(workload):
        return question.demand, question.without_reservations
    return question
