"""Placing what fits."""

import pytest

from tests.support.objects import DYNAMIC, ordered, spread, static
from tests.support.simulated import Plane

PARTIAL = {"partial": True}


@pytest.mark.parametrize("estimators", [True, False])
def test_a_failover_takes_what_room_there_is_and_the_rest_when_it_comes(estimators):
    plane = Plane(m1=12, m2=12, estimators=estimators)
    plane.submit("web", 14)
    plane.run(10).evict("m1")
    assert plane.run(10).placed("web") == {"m2": 12}
    assert plane["web"].scheduled.reason == "Unschedulable"
    assert plane.message("web").startswith("12 of 14 placed; needs 14, room for 12")
    plane.end_evictions()
    plane.run(600).new_leader()
    plane.cpus["m2"] = 13
    assert plane.run(10).placed("web") == {"m2": 13}
    plane.put_cluster("m1", taints=())
    assert plane.run(10).placed("web") == {"m2": 13, "m1": 1}
    assert (plane["web"].scheduled.status, plane["web"].owed) == ("True", None)


def test_what_is_owed_is_remembered_when_there_was_no_room_at_first():
    plane = Plane(m1=7, m2=7)
    plane.submit("web", 14)
    plane.run(10).evict("m1")
    plane.run(10).end_evictions()
    plane.cpus["m2"] = 9
    assert plane.run(10).placed("web") == {"m2": 9}


def test_a_count_that_is_mistyped_during_a_failover_does_not_take_the_fleet():
    plane = Plane(m1=12, m2=12)
    plane.submit("web", 14)
    plane.run(10).evict("m1")
    plane.run(10).edit("web", replicas=1400)
    plane.cpus["m2"] = 100
    assert plane.run(10).placed("web") == {"m2": 14}


def test_a_departing_cluster_keeps_only_what_has_not_been_replaced():
    plane = Plane(m1=12, m2=12)
    plane.submit("web", 14)
    plane.run(10).put_cluster("m1", deleting=True)
    assert plane.run(10).placed("web") == {"m2": 12, "m1": 2}
    plane.cpus["m2"] = 14
    assert plane.run(10).placed("web") == {"m2": 14}


@pytest.mark.parametrize(
    ("options", "grown", "new"), [(None, {"m1": 4}, {}), (PARTIAL, {"m1": 12}, {"m1": 12})]
)
def test_first_placements_and_scale_ups_are_partial_only_on_request(options, grown, new):
    plane = Plane(m1=12)
    plane.submit("web", 4, options=options)
    plane.run(10).edit("web", replicas=13)
    assert plane.run(10).placed("web") == grown
    plane.delete("web")
    plane.submit("new", 13, options=options)
    assert plane.run(10).placed("new") == new
    assert bool(plane["new"].last_scheduled) == bool(new)  # or Karmada would collect no status


@pytest.mark.parametrize(
    ("placement", "fields", "result"),
    [
        (DYNAMIC | spread(cluster=(1, 1)), {}, {"m2": 5}),
        (DYNAMIC | ordered(first=["m1"], second=["m2"]), {}, {"m2": 5}),
        (DYNAMIC, {"kind": "Job"}, {}),
        (static(m1=1, m2=1), {}, {}),
    ],
)
def test_it_keeps_the_policys_rules_and_is_not_for_jobs_or_static_weights(placement, fields, result):
    plane = Plane(m1=3, m2=5)
    plane.submit("web", 9, placement, options=PARTIAL | {"require_room": True}, **fields)
    before = plane.run(10)["web"]
    assert before.placed == result
    assert plane.run(900)["web"].generation == before.generation
