"""Schedulers of different names, with no estimator in common."""

import random

import pytest

from berth_scheduler.engine.rivals import MOST_REMOVALS, PATIENCE_SECONDS
from tests.support.simulated import STEP, Plane

both_sources = pytest.mark.parametrize("estimators", [True, False], ids=["estimator", "summary"])


@both_sources
@pytest.mark.parametrize("order", ["ab", "ba"])
def test_asking_at_once_spends_room_once(estimators, order):
    plane = Plane(m1=40, estimators=estimators, schedulers="ab")
    for name in order:
        plane.submit(name, 40, scheduler_name=name, created_after=10)
    assert sorted(map(plane.run(60).placed, order), key=len) == [{}, {"m1": 40}]


@both_sources
def test_room_that_appears_for_both_is_spent_once(estimators):
    plane = Plane(m1=0, estimators=estimators, schedulers="ab")
    for name in "ba":
        plane.submit(name, 40, scheduler_name=name, created_after=10)
    plane.run(60).cpus["m1"] = 40
    assert [plane.run(60).placed(name) for name in "ab"] == [{"m1": 40}, {}]


def introduced(schedulers="ab", **more):
    plane = Plane(schedulers=schedulers, **more)
    for name in schedulers:
        plane.submit(f"old-{name}", 0, scheduler_name=name)
    return plane.run(10)


def stalled_with_a_ticket(plane, replicas):
    """The placement of `slow` is decided, and stays on its way."""
    plane.submit("slow", replicas, scheduler_name="a")
    plane.run(2 * STEP).frozen.add("a")
    assert plane["slow"].ticket and "default/slow" in plane.leaders["a"].engine.assumed


def test_a_scheduler_that_is_alone_takes_no_ticket():
    plane = Plane(m1=40)
    plane.submit("dependency", 0, scheduler_name="other", labels={})
    plane.submit("web", 40)
    assert plane.run(2 * STEP).placed("web") == {"m1": 40}


def test_where_there_is_room_for_both_neither_waits():
    plane = introduced(m1=80)
    stalled_with_a_ticket(plane, 40)
    plane.submit("quick", 40, scheduler_name="b")
    assert plane.run(3 * STEP).placed("quick") == {"m1": 40}
    assert plane["slow"].ticket and not plane["quick"].ticket


def test_a_scheduler_that_is_not_there_delays_nothing():
    plane = introduced("b", m1=40)
    plane.submit("orphan", 40, scheduler_name="a")
    plane.submit("web", 20, scheduler_name="b")
    assert plane.run(3 * STEP).placed("web") == {"m1": 20}


def test_a_placement_that_comes_after_its_ticket_was_taken_away_does_not_land():
    plane = introduced(m1=40)
    stalled_with_a_ticket(plane, 40)
    plane.submit("quick", 40, scheduler_name="b")
    assert plane.run(PATIENCE_SECONDS - STEP).placed("quick") == {}
    assert plane.run(3).placed("quick") == {"m1": 40}
    plane.frozen.clear()
    assert (plane.run(60).placed("slow"), plane["slow"].ticket) == ({}, None)


def test_a_ticket_that_cannot_be_taken_away_is_passed_over_in_the_end():
    plane = introduced(m1=40)
    stalled_with_a_ticket(plane, 40)
    plane.submit("quick", 40, scheduler_name="b")
    plane.run(2 * STEP).fates += ["refused"] * MOST_REMOVALS
    assert plane.run(30).placed("quick") == {"m1": 40}
    assert plane["slow"].ticket


def test_a_ticket_is_not_used_before_the_watch_has_reached_it():
    plane = introduced(m1=40)
    plane.objects.watched_up_to = lambda _: 0
    plane.submit("web", 40, scheduler_name="a")
    assert plane.run(10).placed("web") == {}
    del plane.objects.watched_up_to
    assert plane.run(2 * STEP).placed("web") == {"m1": 40}


def test_a_ticket_is_given_back_when_the_room_has_gone():
    plane = introduced(m1=40)
    for name in "ab":
        plane.submit(name, 40, scheduler_name=name)
    plane.run(8 * STEP)
    assert (plane["b"].scheduled.reason, plane["b"].ticket) == ("Unschedulable", None)


def test_a_new_leader_uses_the_ticket_that_it_finds():
    plane = introduced(m1=40)
    stalled_with_a_ticket(plane, 40)
    plane.new_leader()
    plane.frozen.clear()
    assert plane.run(2 * STEP).placed("slow") == {"m1": 40}


@both_sources
def test_however_they_stall_room_is_spent_once_and_what_fits_is_placed(estimators):
    for seed in range(60):
        rng, plane = random.Random(seed), introduced("abc", m1=0, estimators=estimators)

        def check(plane=plane, seed=seed):
            assert plane.free("m1") >= 0, f"seed {seed}"

        for number in range(12):
            plane.submit(f"w{number}", rng.randint(1, 6), scheduler_name=rng.choice("abc"))
            plane.cpus["m1"] += rng.choice([0, 0, 3, 7])
            plane.frozen = set(rng.sample("abc", rng.randint(0, 2)))
            plane.run(rng.choice([0, STEP, 2 * STEP, 5]), check)
        plane.frozen.clear()
        plane.run(120, check)
        for each in plane.objects.bindings.values():
            assert not each.ticket and (each.targets or not 0 < each.replicas <= plane.free("m1")), seed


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
    assert sum(bool(plane.placed(name)) for name in ("a", "b", "new")) == 2
