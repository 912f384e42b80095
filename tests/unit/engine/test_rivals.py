"""Schedulers of different names, with no estimator in common."""

import pytest

from tests.support.simulated import Plane

both_sources = pytest.mark.parametrize("estimators", [True, False], ids=["estimator", "summary"])


@both_sources
@pytest.mark.parametrize("order", ["ab", "ba"])
def test_asking_at_once_spends_room_once_and_the_earlier_wins(estimators, order):
    plane = Plane(m1=40, estimators=estimators, schedulers="ab")
    for name in order:
        plane.submit(name, 40, scheduler_name=name, created_after=10)
    assert [plane.run(60).placed(name) for name in order] == [{"m1": 40}, {}]


@both_sources
def test_room_that_appears_for_both_is_spent_once(estimators):
    plane = Plane(m1=0, estimators=estimators, schedulers="ab")
    for name in "ba":
        plane.submit(name, 40, scheduler_name=name, created_after=10)
    plane.run(60).cpus["m1"] = 40
    assert [plane.run(60).placed(name) for name in "ab"] == [{"m1": 40}, {}]


def test_where_there_is_room_for_both_neither_waits():
    plane = Plane(m1=80, schedulers="ab")
    for name in "ab":
        plane.submit(name, 40, scheduler_name=name)
    plane.run(1)
    assert [plane.placed(name) for name in "ab"] == [{"m1": 40}] * 2


def test_a_scheduler_that_is_not_there_costs_seconds_once():
    plane = Plane(m1=40, schedulers="b")
    plane.submit("orphan", 40, scheduler_name="a")
    plane.submit("first", 20, scheduler_name="b")
    assert plane.run(5).placed("first") == {"m1": 20}
    plane.submit("second", 20, scheduler_name="b")
    assert plane.run(1).placed("second") == {"m1": 20}
