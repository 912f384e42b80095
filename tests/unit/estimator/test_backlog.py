"""A flood of Pending pods is seated in steps, and no answer meanwhile offers their room."""

import pytest

from berth_estimator.counting import assumed
from tests.support.member_objects import STUCK, limit_range
from tests.support.members import FedMember, question
from tests.support.objects import node, pod, template

PODS = 40


def flooded(nodes=PODS + 2, **status):
    member = FedMember(*(node(f"n{n}", 1) for n in range(nodes)))
    member.put(*(pod(f"p{n}", labels={"own": str(n)}, **status) for n in range(PODS)))
    return member


@pytest.fixture
def counts(monkeypatch):
    """Has an item for each time that pods were looked for a node."""
    counts, fit = [], assumed.Fit
    monkeypatch.setattr(assumed, "Fit", lambda *given: counts.append(1) or fit(*given))
    return counts


def counts_in_each_step(step, counts):
    each, is_finished = [], False
    while not is_finished:
        counts.clear()
        is_finished = step(lambda: True)
        each.append(len(counts))
    return each


@pytest.mark.parametrize("status", [{}, {"status": STUCK}])
def test_a_tick_pauses_after_any_group_and_leaves_nothing_for_an_estimate(counts, status):
    member = flooded(**status)
    assert max(counts_in_each_step(lambda pause: member.tick(1, pause), counts)) <= 2
    counts.clear()
    assert (member.ask(template()).free, counts) == (2, [])


@pytest.mark.parametrize("steps", [1, PODS // 2, PODS + 1, PODS + PODS // 2])
def test_an_answer_between_steps_counts_every_pod(steps):
    member = flooded()
    assert not any(member.settle(None, lambda: True) for _ in range(steps))
    assert member.ask(template()).free == 2


def test_pods_that_go_between_steps_hold_nothing():
    member = flooded()
    for _ in range(PODS + PODS // 2):
        member.settle(None, lambda: True)
    member.delete(*(pod(f"p{n}") for n in range(0, PODS, 2)))
    assert member.ask(template()).free == 2 + PODS // 2


def test_room_for_them_all_at_once_is_taken_in_steps_too(counts):
    member = flooded(nodes=1)
    member.tick(1)
    member.put(node("vast", PODS + 1))
    assert max(counts_in_each_step(lambda pause: member.settle(None, pause), counts)) == 1
    assert member.ask(template()).free == 2


def test_reservations_are_admitted_again_in_steps():
    member = FedMember(node("n0", 10))
    for number in range(3):
        member.reserve(question(template(cpu=None), f"apps/Deployment/default/w{number}"), 1)
    member.put(limit_range(defaultRequest={"cpu": "2"}))
    assert not member.settle(None, lambda: True)
    assert member.ask(template()).free == 4
