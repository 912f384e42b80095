"""Make before break."""

import pytest
from msgspec import convert

from berth_scheduler.api.binding import Failover, Suspension
from tests.support.objects import DUPLICATED, DYNAMIC, only, ordered, static
from tests.support.simulated import Plane

TWO_AFFINITIES = DYNAMIC | ordered(first=["m1"], second=["m2"])


def four_in_m1(placement=TWO_AFFINITIES, **fields):
    plane = Plane(m1=5, m2=20)
    plane.submit("web", 4, placement, **fields)
    assert plane.run(10).placed("web") == {"m1": 4}
    return plane


def test_a_scale_up_that_has_to_move_never_dips():
    plane = four_in_m1()
    plane.edit("web", replicas=8)
    assert plane.watch("web", 60) == (4, 10)
    web = plane["web"]
    assert (web.placed, web.observed_affinity, web.move) == ({"m2": 8}, "second", None)
    assert plane.events == [
        ("web", "MoveStarted", "Moving from {m1:4} to {m2:8}"),
        ("web", "MoveSucceed", "Moved from {m1:4} to {m2:8}"),
    ]


def test_a_new_leader_at_any_moment_carries_on():
    for half_seconds in range(1, 20):
        plane = four_in_m1()
        plane.edit("web", replicas=8)
        before = plane.watch("web", half_seconds / 2)
        plane.new_leader()
        fewest, most = plane.watch("web", 60)
        assert (min(fewest, before[0]), plane.placed("web")) == (4, {"m2": 8})
        assert max(most, before[1]) == 10


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"workload": {"has_claims": True}}, "has volume claims"),
        ({"workload": {"retains_replicas": True}}, "is scaled by its members' own autoscalers"),
        ({"kind": "Job"}, "is a Job"),
        ({"preserves_resources": True}, "would leave its pods behind"),
        (
            {"failover": convert({"cluster": {"purgeMode": "Directly"}}, Failover)},
            "must never run two copies",
        ),
        ({"evicted_from": ("m3",)}, "is being evicted"),
    ],
)
def test_what_cannot_be_moved_safely_stays_and_reports_the_shortage(fields, why):
    plane = four_in_m1(**fields)
    plane.edit("web", replicas=8)
    assert plane.run(60).placed("web") == {"m1": 4}
    assert plane.message("web") == f"first: needs 8, room for 5: m1 5 (cpu); it is not moved, since it {why}"
    plane.cpus["m1"] = 8
    assert plane.run().placed("web") == {"m1": 8}


def test_a_held_release_is_not_moved():
    plane = four_in_m1()
    plane.edit("web", replicas=8, suspension=Suspension(dispatching=True))
    assert plane.run(60).placed("web") == {"m1": 4}


@pytest.mark.parametrize(("has_claims", "result"), [(False, {"m1": 5, "m2": 5}), (True, {"m1": 2, "m2": 8})])
def test_static_weights_even_out_at_a_scale_up_without_a_dip(has_claims, result):
    plane = Plane(m1=20, m2=20)
    plane.submit("web", 8, static(m1=1, m2=1), workload={"has_claims": has_claims})
    plane.run(10).evict("m1")
    plane.run(10).end_evictions()
    plane.put_cluster("m1", taints=())
    plane.edit("web", replicas=10)
    assert (plane.watch("web", 60)[0], plane.placed("web")) == (8, result)


@pytest.mark.parametrize(
    ("surge", "autoscaled", "most"),
    [("3", False, 23), ("50%", False, 30), ("1%", False, 21), ("50%", True, 22)],
)
@pytest.mark.parametrize("strategy", [DYNAMIC, DUPLICATED], ids=["Divided", "Duplicated"])
def test_a_policy_edit_moves_by_its_max_surge(strategy, surge, autoscaled, most):
    plane = Plane(m1=20, m2=20)
    plane.objects.may_be_autoscaled = lambda _: autoscaled
    plane.submit("web", 20, strategy | only("m1"), options={"max_surge": surge})
    plane.run(10).edit("web", placement=strategy | only("m2"))
    assert (plane.watch("web", 200), plane.placed("web")) == ((20, most), {"m2": 20})
    assert plane["web"].applied_placement == plane["web"].placement.text


def test_without_max_surge_a_policy_edit_is_one_write():
    plane = four_in_m1()
    plane.edit("web", placement=DYNAMIC | only("m2"))
    assert plane.run(1).placed("web") == {"m2": 4}


def test_a_requested_reschedule_moves_in_steps_once():
    plane = Plane(m1=0, m2=10)
    plane.submit("web", 4, TWO_AFFINITIES, options={"max_surge": "1"})
    plane.run(10).cpus["m1"] = 10
    plane.edit("web", reschedule_at=plane.now)
    assert (plane.watch("web", 100), plane.placed("web")) == ((4, 5), {"m1": 4})
    assert plane.reasons() == ["MoveStarted", "MoveSucceed"]


def test_a_step_that_is_never_ready_is_undone_and_retried_with_backoff():
    plane = four_in_m1(unready_in=("m2",))
    plane.edit("web", replicas=8)
    assert (plane.watch("web", 235), plane.placed("web")) == ((4, 10), {"m1": 4, "m2": 6})
    assert (plane.watch("web", 10)[0], plane.placed("web")) == (4, {"m1": 4})
    assert plane.message("web").endswith("is put off: its new replicas in m2 were not Ready in time")
    plane.new_leader()
    assert plane.watch("web", 1000)[0] == 4
    waits = [message.rpartition(" ")[2] for _, reason, message in plane.events if reason == "MoveFailed"]
    assert waits == ["60s", "120s", "240s"]
    plane.habits["default/web"].unready_in = ()
    assert plane.watch("web", 600)[0] >= 4
    assert plane.placed("web") == {"m2": 8}


def test_a_step_ends_before_application_failover_would_evict():
    failover = convert({"application": {"decisionConditions": {"tolerationSeconds": 60}}}, Failover)
    plane = four_in_m1(unready_in=("m2",), failover=failover)
    plane.edit("web", replicas=8)
    assert plane.run(50).placed("web") == {"m1": 4}


def test_while_it_is_put_off_room_where_it_is_ends_the_matter():
    plane = four_in_m1(unready_in=("m2",))
    plane.edit("web", replicas=8)
    plane.run(245).cpus["m1"] = 8
    assert (plane.run(60).placed("web"), plane["web"].move) == ({"m1": 8}, None)


@pytest.mark.parametrize("after", [1, 4, 6])
@pytest.mark.parametrize(
    ("change", "fewest", "total"),
    [
        ({"replicas": 4}, 4, 4),
        ({"replicas": 12}, 4, 12),
        ({"replicas": 2}, 2, 2),
        ({"placement": DYNAMIC}, 4, 8),
    ],
)
def test_a_change_in_mid_move_replans(after, change, fewest, total):
    plane = four_in_m1()
    plane.edit("web", replicas=8)
    plane.run(after).edit("web", **change)
    assert plane.watch("web", 100)[0] >= fewest
    assert (sum(plane.placed("web").values()), plane["web"].move) == (total, None)


def test_a_destination_that_fills_up_meanwhile_gets_no_pod_without_room():
    plane = Plane(m1=8, m2=8)
    plane.submit("web", 8, DYNAMIC | only("m1"), options={"max_surge": "2"})
    plane.run(10).edit("web", placement=DYNAMIC | only("m2"))
    plane.run(1).submit("other", 5, DYNAMIC | only("m2"))
    assert (plane.watch("web", 50)[0], plane.placed("web"), plane.free("m2")) == (8, {"m1": 5, "m2": 3}, 0)
    plane.delete("other")
    assert (plane.watch("web", 100)[0], plane.placed("web")) == (8, {"m2": 8})


def test_a_failover_that_needs_the_next_affinity_keeps_its_survivors_until_they_are_replaced():
    plane = Plane(m1=4, m2=4, m3=20)
    plane.submit("web", 8, DYNAMIC | ordered(first=["m1", "m2"], second=["m3"]))
    plane.run(10).evict("m1")
    assert (plane.watch("web", 60)[0], plane.placed("web")) == (4, {"m3": 8})


@pytest.mark.parametrize(("size", "fewest"), [(8, 8), (99, 10)])
def test_a_resize_in_mid_move_keeps_the_replicas_that_have_just_become_ready(size, fewest):
    plane = Plane(m1=8, m2=12)
    plane.submit("web", 6, DYNAMIC | ordered(first=["m1"], second=["m2"]))
    plane.run(10).edit("web", replicas=10)
    while not plane["web"].ready_in("m2"):
        plane.now += 0.5
        (leader,) = plane.leaders.values()
        leader.write()
        plane.run_members()
        if not plane["web"].ready_in("m2"):
            leader.decide()
    plane.edit("web", replicas=size)
    assert plane.watch("web", 60)[0] >= fewest
