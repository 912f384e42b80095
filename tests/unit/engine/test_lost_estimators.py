"""Losing an estimator makes no room, even where the summary claims plenty."""

import pytest

from berth_contract.room import Room
from tests.support.objects import DUPLICATED, DYNAMIC, only, ordered, spread
from tests.support.simulated import Plane


@pytest.fixture
def plane():
    """Only its estimator knows that m1 is full."""
    plane = Plane(m1=100, m2=10)
    plane.leaders["default-scheduler"].estimators["m1"].answer = lambda _: Room(0, "no such node")
    return plane


def test_a_restart_releases_nothing(plane):
    plane.submit("waiting", 4, DYNAMIC | only("m1"))
    before = plane.run()["waiting"]
    plane.set_estimator("m1", up=False)
    plane.run(1).set_estimator("m1", up=True)
    assert plane.run(900)["waiting"] == before


def test_for_20s_only_what_fits_elsewhere_under_its_present_affinity_is_placed(plane):
    plane.set_estimator("m1", up=False)
    plane.submit("elsewhere", 4)
    plane.submit("ordered", 4, DYNAMIC | ordered(first=["m1"], second=["m2"]))
    plane.submit("ignores-room", 1, DUPLICATED)
    plane.run(19)
    assert (plane.placed("elsewhere"), plane.placed("ordered")) == ({"m2": 4}, {})
    assert "m1 0 (its estimator has just stopped answering)" in plane.message("ordered")
    assert plane.placed("ignores-room") == {"m1": 1, "m2": 1}
    assert plane.run(3).placed("ordered") == {"m1": 4}


@pytest.mark.parametrize("new_leader", [False, True])
def test_for_five_minutes_the_summary_does_not_overturn_a_refusal(plane, new_leader):
    plane.submit("waiting", 4, DYNAMIC | only("m1"))
    plane.run().set_estimator("m1", up=False)
    if new_leader:
        plane.new_leader()
    plane.run(100).edit("waiting", replicas=3)
    assert plane.run(198).placed("waiting") == {}
    assert "m1 0 (by its estimator's last answer)" in plane.message("waiting")
    assert plane.run(5).placed("waiting") == {"m1": 3}


@pytest.mark.parametrize("change", [{"replicas": 6}, {"reschedule_at": 2e9}], ids=["scaled", "rescheduled"])
def test_nothing_is_taken_from_a_cluster_because_its_room_is_unknown(change):
    plane = Plane(m1=100, m2=50)
    plane.submit("web", 4, DYNAMIC | spread(cluster=(1, 1 if "replicas" in change else 2)))
    before = plane.run(10).placed("web")
    plane.set_estimator("m1", up=False)
    plane.edit("web", **change)
    assert plane.run(10).placed("web") == before


def test_a_scale_down_does_not_wait():
    plane = Plane(m1=100)
    plane.submit("web", 4)
    plane.run().set_estimator("m1", up=False)
    plane.edit("web", replicas=2)
    assert plane.run().placed("web") == {"m1": 2}
