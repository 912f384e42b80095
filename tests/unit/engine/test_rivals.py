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
    assert plane.run(6).placed("first") == {"m1": 20}
    plane.submit("second", 20, scheduler_name="b")
    assert plane.run(1).placed("second") == {"m1": 20}


def test_bindings_that_were_edited_while_refused_take_turns_when_room_appears():
    plane = Plane(m1=9, schedulers="ab")
    plane.remove_cluster("m1")
    for name in "ab":
        plane.submit(name, 3, scheduler_name=name)
    plane.run()
    for name in "ab":
        plane.edit(name, replicas=8)
    plane.run(10).put_cluster("m1")
    assert (plane.run(10).placed("a"), plane.placed("b")) == ({"m1": 8}, {})


def test_a_new_binding_and_two_that_wake_do_not_each_find_room_for_only_one_other():
    plane = Plane(m1=0, schedulers="ab")
    plane.submit("a", 9, scheduler_name="a")
    plane.submit("b", 10, scheduler_name="b")
    plane.run(10).cpus["m1"] = 19
    plane.submit("new", 3, scheduler_name="b")
    assert plane.run(20).free("m1") >= 0
    assert plane.placed("new") == {"m1": 3}
