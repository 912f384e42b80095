"""Lowering bindings of low priority for one that is urgent."""

import random

import pytest

from berth_scheduler.engine.preemption import CLAIM_SECONDS
from tests.support.objects import DYNAMIC, only, ordered, static, workload
from tests.support.overridden import WholePlane
from tests.support.simulated import NEVER, Plane
from tests.support.workload_objects import op, override, rule

PREEMPTS = {"preempts": True}


def submit(plane, name, replicas, priority, placement=DYNAMIC, **fields):
    plane.submit(name, replicas, placement, priority=priority, has_priority=True, **fields)


def full(*, enabled=True, **habits):
    plane = Plane(m1=8, settings={"preempts": enabled})
    submit(plane, "batch", 8, 1, **habits)
    return plane.run()


def size(plane, name):
    return sum(plane.placed(name).values())


def test_victims_are_lowered_by_what_is_needed_and_get_it_back():
    plane = full()
    submit(plane, "urgent", 2, 10, options=PREEMPTS)
    assert (plane.run(5).placed("urgent"), plane.placed("batch")) == ({"m1": 2}, {"m1": 6})
    assert plane["urgent"].claim is None
    assert plane.message("batch").startswith("6 of 8 placed, since it was preempted for default/urgent")
    assert [event[:2] for event in plane.events] == [
        ("urgent", "PreemptionInitiated"),
        ("batch", "Preempted"),
    ]
    assert "Deployment default/urgent, of priority 10" in plane.events[1][2]
    plane.run(3600).delete("urgent")
    assert plane.run(5).placed("batch") == {"m1": 8}
    assert (plane["batch"].scheduled.status, plane["batch"].owed) == ("True", None)


def test_the_preemptor_is_placed_only_when_the_pods_have_gone_and_nobody_else_gets_their_room():
    plane = full(applied_after=0)
    plane.habits["default/batch"].applied_after = 20
    submit(plane, "urgent", 2, 10, options=PREEMPTS)
    assert (plane.run(10).placed("urgent"), plane.placed("batch")) == ({}, {"m1": 6})
    assert plane.message("urgent").startswith("waiting for room: preempting 2")
    for number in range(40):
        submit(plane, f"arrival-{number}", 1, (1, 10)[number % 2])
        plane.run(0.5)
    assert (plane.placed("urgent"), plane.placed("batch"), plane.free("m1")) == ({"m1": 2}, {"m1": 6}, 0)


def test_a_claim_does_not_hold_room_against_a_higher_priority():
    plane = full()
    plane.habits["default/batch"].applied_after = 20
    submit(plane, "urgent", 2, 10, options=PREEMPTS)
    plane.run(5).cpus["m1"] = 9
    submit(plane, "critical", 1, 20)
    assert plane.run(3).placed("critical") == {"m1": 1}
    assert (plane.run(90).placed("urgent"), plane.placed("batch")) == ({"m1": 2}, {"m1": 6})


def test_room_that_a_higher_priority_takes_from_a_claim_is_made_again():
    plane = Plane(m1=8, settings=PREEMPTS)
    submit(plane, "quick", 1, 1)
    submit(plane, "slow", 7, 2, applied_after=5)
    submit(plane.run(10), "urgent", 3, 10, options=PREEMPTS)
    submit(plane.run(2), "critical", 1, 20)
    plane.run(2).new_leader()
    assert [size(plane.run(20), name) for name in ("critical", "urgent", "slow")] == [1, 3, 4]


def test_one_that_cannot_fit_even_then_evicts_nothing():
    plane = full()
    submit(plane, "urgent", 9, 10, options=PREEMPTS)
    assert (plane.run(600).placed("urgent"), plane.placed("batch"), plane.events) == ({}, {"m1": 8}, [])


@pytest.mark.parametrize(
    ("enabled", "options", "needs"),
    [
        (True, None, "takes berth.scheduling/preempt"),
        (False, PREEMPTS, "takes --enable-preemption and berth"),
    ],
)
def test_it_takes_both_the_flag_and_the_annotation_and_a_refusal_says_so(enabled, options, needs):
    plane = full(enabled=enabled)
    submit(plane, "urgent", 2, 10, options=options)
    assert plane.run(60).placed("batch") == {"m1": 8}
    assert f"preempting 2 of lower priority would make room, which {needs}" in plane.message("urgent")


def test_a_class_that_never_preempts_is_honoured():
    plane = full()
    submit(plane, "urgent", 2, 10, options=PREEMPTS, never_preempts=True)
    assert plane.run(60).placed("batch") == {"m1": 8}
    assert "preempt" not in plane.message("urgent")


@pytest.mark.parametrize(
    "fields",
    [
        {"priority": 10, "has_priority": True},
        {},
        {"priority": 1, "has_priority": True, "kind": "Job"},
        {"priority": 1, "has_priority": True, "placement": static(m1=1)},
        {"priority": 1, "has_priority": True, "scheduler_name": "other"},
    ],
)
def test_these_are_never_victims(fields):
    plane = Plane(m1=8, settings=PREEMPTS, schedulers=("default-scheduler", "other"))
    plane.submit("batch", 8, **fields)
    submit(plane.run(10), "urgent", 2, 10, options=PREEMPTS)
    assert (plane.run(60).placed("batch"), plane.placed("urgent")) == ({"m1": 8}, {})


def test_nothing_is_preempted_on_the_word_of_a_summary():
    plane = Plane(m1=8, settings=PREEMPTS, estimators=False)
    submit(plane, "batch", 8, 1)
    submit(plane.run(10), "urgent", 2, 10, options=PREEMPTS)
    assert plane.run(60).placed("batch") == {"m1": 8}


def test_free_room_under_a_later_affinity_comes_first():
    plane = Plane(m1=8, m2=2, settings=PREEMPTS)
    submit(plane, "batch", 8, 1, DYNAMIC | only("m1"))
    submit(plane.run(), "urgent", 2, 10, DYNAMIC | ordered(first=["m1"], second=["m2"]), options=PREEMPTS)
    assert (plane.run(10).placed("urgent"), plane.placed("batch")) == ({"m2": 2}, {"m1": 8})


def test_those_that_can_run_elsewhere_go_first_then_the_lowest_then_the_youngest():
    plane = Plane(m1=8, m2=0, settings=PREEMPTS)
    here = DYNAMIC | only("m1")
    submit(plane, "mobile", 2, 5)
    submit(plane, "middling", 2, 3, here)
    submit(plane, "old", 2, 1, here, created=1)
    submit(plane, "young", 2, 1, here, created=2)
    plane.run(10).cpus["m2"] = 2
    submit(plane.run(), "urgent", 5, 10, here, options=PREEMPTS)
    plane.run(10)
    assert {name: plane.placed(name) for name in ("mobile", "young", "old", "middling")} == {
        "mobile": {"m2": 2},
        "young": {"m1": 0},
        "old": {"m1": 1},
        "middling": {"m1": 2},
    }


def test_a_victim_does_not_preempt_in_turn():
    plane = Plane(m1=4, m2=4, settings=PREEMPTS)
    submit(plane, "least", 4, 1, DYNAMIC | only("m2"))
    submit(plane.run(), "middling", 4, 5, options=PREEMPTS)
    submit(plane.run(), "urgent", 2, 10, DYNAMIC | only("m1"), options=PREEMPTS)
    assert [size(plane.run(600), name) for name in ("urgent", "middling", "least")] == [2, 2, 4]


def test_a_claim_expires_and_its_victims_are_given_back():
    plane = full()
    plane.habits["default/batch"].applied_after = NEVER
    submit(plane, "urgent", 2, 10, options=PREEMPTS)
    assert plane.run(CLAIM_SECONDS - 10).placed("batch") == {"m1": 6}
    plane.cpus["m1"] = 8
    assert plane.run(20)["urgent"].claim is None
    assert plane.reserved("m1") == 0
    assert plane.reasons().count("Preempted") == 1


@pytest.mark.parametrize("writes", range(4))
@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_leader_that_dies_at_any_write_is_carried_on_from(writes, is_deleted):
    plane = Plane(m1=4, settings=PREEMPTS)
    for name in "ab":
        submit(plane, name, 2, 1)
    submit(plane.run(), "urgent", 3, 10, options=PREEMPTS)
    (leader,) = plane.leaders.values()
    leader.decide()
    ((_, plan),) = leader.in_flight
    assert [change.binding.name for change in plan.changes] == ["urgent", "a", "b"]
    for change in plan.changes[:writes]:
        assert plane.write_spec(change)
    if is_deleted:
        plane.delete("urgent")
    plane.new_leader()
    plane.run(20)
    assert size(plane, "a") + size(plane, "b") == (4 if is_deleted else 1)
    assert is_deleted or (size(plane, "urgent"), plane.reasons().count("Preempted")) == (3, 2)


@pytest.mark.parametrize("seed", range(12))
def test_through_rivals_crashes_and_failed_writes_no_more_is_taken_than_is_used(seed):
    rng = random.Random(seed)
    plane = Plane(m1=6, m2=6, settings=PREEMPTS)
    for name in "abc":
        submit(plane, name, 4, rng.randint(1, 2))
    plane.run(10)
    for name in "abc":
        plane.habits[f"default/{name}"].applied_after = rng.choice([0, 3])
    wanted = {"first": rng.randint(1, 5), "second": rng.randint(1, 5)}
    for name, count in wanted.items():
        submit(plane, name, count, rng.randint(9, 10), options=PREEMPTS)
    plane.fates = rng.choices(["lands", "refused", "lands unanswered", "lost unanswered"], [3, 1, 1, 1], k=6)
    fewest = 12
    for number in range(40):
        if rng.random() < 0.1:
            plane.new_leader()
        submit(plane, f"arrival-{number}", 1, 0)
        fewest = min(fewest, sum(size(plane.run(0.5), name) for name in "abc"))
    plane.run(90)
    assert {name: size(plane, name) for name in wanted} == wanted
    assert min(fewest, sum(size(plane, name) for name in "abc")) == 12 - sum(wanted.values())
    assert plane.free("m1") == plane.free("m2") == 0


def test_a_workload_whose_count_an_override_sets_is_no_victim():
    plane = WholePlane(m1=8, settings=PREEMPTS)
    plane.put_override(override("pinned", rule(op("replace", "/spec/replicas", 8))))
    plane.deploy(workload("batch", 8), 8, priority=1, has_priority=True)
    submit(plane.run(), "urgent", 2, 10, options=PREEMPTS)
    assert (plane.run(60).placed("batch"), plane.placed("urgent")) == ({"m1": 8}, {})
