"""A scheduler's waiting bindings, each to be woken when this cluster has room enough to matter."""

import asyncio
import time

from berth_contract.demand import Question
from berth_estimator.fitting.member import Member
from berth_estimator.fitting.nodes import goes_into

#: While only pods change, sweeps take at most this share of the time.
CPU_SHARE = 0.02
_SECONDS_BETWEEN_YIELDS = 0.002


class Watches:
    def __init__(self, member: Member) -> None:
        self.rested_at = 0.0
        self._member = member
        self._watches: dict[str, tuple[Question, int]] = {}
        self._unchecked: dict[str, tuple[Question, int]] = {}

    def add(self, name: str, question: Question, count: int) -> None:
        self._watches[name] = self._unchecked[name] = question, count

    def cancel(self, name: str) -> None:
        self._watches.pop(name, None)
        self._unchecked.pop(name, None)

    async def sweep(self, *, everything: bool) -> list[str]:
        """Removes and returns those that are met. New ones are always checked: room may have just come."""
        due, self._unchecked = dict(self._watches) if everything else self._unchecked, {}
        if not due:
            return []
        began, table = time.process_time(), self._member.table
        self._member.settle()
        nodes = table.real | table.elastic
        roomiest, total = table.roomiest(nodes), table.total_free(nodes)
        answers: dict[tuple[int, str, int], int] = {}
        met, yield_at = [], time.monotonic() + _SECONDS_BETWEEN_YIELDS
        for name, watch in due.items():
            question, count = watch
            if question.workload not in self._member.promises and any(
                goes_into(roomiest, shape) < 1 or goes_into(total, shape) < count * replicas
                for shape, replicas in question.demand.shapes
            ):
                continue
            key = id(question.demand), question.workload, question.placed
            if key not in answers:
                estimate = self._member.estimate(question)
                answers[key] = estimate.free + estimate.elastic
            if answers[key] >= count and self._watches.get(name) is watch:
                self.cancel(name)
                met.append(name)
            if time.monotonic() > yield_at:
                await asyncio.sleep(0)
                yield_at = time.monotonic() + _SECONDS_BETWEEN_YIELDS
        if everything:
            self.rested_at = time.monotonic() + (time.process_time() - began) / CPU_SHARE
        return met
