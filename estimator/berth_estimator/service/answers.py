"""Answers the questions of one update.

Each step is taken for all of them before the next. That is a fifth faster, since its code stays in cache.
"""

import time
from collections.abc import Hashable
from functools import partial

from berth_contract.demand import Question
from berth_contract.room import Room
from berth_estimator.counting.reservations import Asker
from berth_estimator.member import Member, uncountable
from berth_estimator.service import metrics
from berth_estimator.service.wakeups import likeness
from berth_kube.turns import Turn
from berth_proto.server import berth


async def answer_all(
    member: Member, asker: Asker, asked: list[Question | ValueError], report: berth.Report, turn: Turn
) -> None:
    """An error stands for a question that could not be read."""
    questions = [each for each in asked if not isinstance(each, ValueError)]
    for bare in {each.without_reservations for each in questions}:
        await turn.finish(partial(member.settle, asker, with_reservations=not bare))
    demands_repeat = len({each.demand for each in questions}) < len(questions)
    known: dict[Hashable, tuple[Room, bool]] = {}
    durations = []

    def count(question: Question | ValueError) -> tuple[Room, bool]:
        """The room, and whether a quota applies."""
        if isinstance(question, ValueError):
            metrics.record_request("Session", "error", 0.0)
            return Room(0, uncountable(question).cause), False
        began, key = time.perf_counter(), likeness(member, question) if demands_repeat else question.demand
        if key not in known:
            estimate = member.estimate(question, asker)
            known[key] = estimate.room(), estimate.under_quota
        durations.append(time.perf_counter() - began)
        return known[key]

    for room, under_quota in await turn.map(count, asked):
        _add_answer(report, room, under_quota)
    if durations:
        metrics.record_requests("Session", "success", durations)


def _add_answer(report: berth.Report, room: Room, under_quota: bool) -> None:
    answer = report.answers.add()
    answer.free, answer.limit = room.free, room.limit
    if under_quota or room.elastic or room.minds or room.requests or room.not_judged or room.unfit:
        answer.under_quota, answer.elastic, answer.unfit = under_quota, room.elastic, room.unfit
        answer.minds.extend(room.minds)
        answer.requests.update(room.requests)
        answer.not_judged.extend(room.not_judged)
    for offer in room.offers:
        answer.offers.add(room=offer.room, taken=dict(offer.taken))
