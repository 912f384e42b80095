"""An absence is not an instruction."""

import pytest

from berth_kube.selectors import Taint
from berth_scheduler.api.binding import WorkloadGroups
from tests.support.objects import AGGREGATED, DUPLICATED, DYNAMIC, only, ordered, spread, static
from tests.support.simulated import Plane

PLACEMENTS = {
    "dynamic": DYNAMIC,
    "aggregated": AGGREGATED,
    "static": static(m1=1, m2=1),
    "copies": DUPLICATED,
    "one copy": DUPLICATED | spread(cluster=(1, 1)),
    "ordered": DYNAMIC | ordered(first=["m1"], second=["m2"]),
}


def running(**cpus):
    plane = Plane(**cpus)
    for name, placement in PLACEMENTS.items():
        plane.submit(name, 4, placement)
    return plane.run(10)


@pytest.mark.parametrize("new_leader", [False, True])
def test_a_restore_writes_nothing(new_leader):
    plane = running(m1=100, m2=100)
    before = dict(plane.objects.bindings)
    for name in ("m1", "m2"):
        plane.remove_cluster(name)
    if new_leader:
        plane.new_leader()
    for name in ("m2", "m1"):
        plane.run(250).put_cluster(name)
    assert plane.run(900).objects.bindings == before


def test_after_ten_minutes_replicas_move_where_others_can_take_them():
    plane = running(m1=100, m2=100)
    plane.remove_cluster("m1")
    assert "m1" in plane.run(598).placed("dynamic")
    plane.run(5)
    assert {name: plane.placed(name) for name in PLACEMENTS} == dict.fromkeys(PLACEMENTS, {"m2": 4})  # noqa: RUF024


@pytest.mark.parametrize("placement", [DYNAMIC, static(m1=3, m2=1), DYNAMIC | only("m1")])
def test_what_no_other_can_take_stays_listed_for_good(placement):
    plane = Plane(m1=10, m2=1 if placement == static(m1=3, m2=1) else 0)
    plane.submit("web", 4, placement)
    before = plane.run(10).placed("web")
    plane.remove_cluster("m1")
    assert plane.run(3 * 86_400).placed("web") == before
    assert plane["web"].scheduled.status == "False"
    plane.put_cluster("m1")
    assert (plane.run().placed("web"), plane["web"].scheduled.status) == (before, "True")


def test_a_scale_up_meanwhile_grows_elsewhere_and_does_not_change_affinity():
    plane = running(m1=100, m2=100)
    there = plane.placed("dynamic")["m1"]
    plane.remove_cluster("m1")
    plane.edit("dynamic", replicas=9)
    plane.edit("ordered", replicas=9)
    assert plane.run().placed("dynamic") == {"m1": there, "m2": 9 - there}
    assert plane.placed("ordered") == {"m1": 4}
    plane.put_cluster("m1")
    assert plane.run().placed("ordered") == {"m1": 9}


def test_a_policy_that_names_an_absent_cluster_withdraws_nothing_and_one_that_names_none_does():
    plane = Plane(m1=10, m2=10)
    plane.submit("web", 2, DYNAMIC | only("m1"))
    plane.run().remove_cluster("m2")
    plane.edit("web", placement=DYNAMIC | only("m2"))
    assert plane.run().placed("web") == {"m1": 2}
    assert plane.message("web").endswith("the Cluster object is missing for m2")
    plane.edit("web", placement=DYNAMIC | only("nowhere"))
    assert plane.run().placed("web") == {}


def test_a_cluster_that_was_seen_terminating_is_left_at_once():
    plane = running(m1=100, m2=100)
    plane.put_cluster("m1", deleting=True)
    plane.remove_cluster("m1")
    assert plane.run().placed("dynamic") == {"m2": 4}


@pytest.mark.parametrize("how", ["deleted", "evicted"])
def test_an_affinity_group_leaves_a_lost_cluster_together(how):
    plane = Plane(m1=100, m2=50, m3=50)
    for name in ("a", "b", "c"):
        plane.submit(name, 2, DYNAMIC | spread(cluster=(1, 1)), groups=WorkloadGroups("shop"))
    assert plane.run().placed("a") == {"m1": 2}
    if how == "deleted":
        plane.put_cluster("m1", deleting=True)
    else:
        plane.put_cluster("m1", taints=(Taint("down", effect="NoExecute"),))
        for name in ("a", "b", "c"):  # the taint manager takes its time
            plane.edit(name, targets=(), evicted_from=("m1",))
            assert plane.run().placed(name) == {"m2": 2}
    assert [plane.run().placed(name) for name in ("a", "b", "c")] == [{"m2": 2}] * 3


def test_one_that_fails_over_alone_is_not_parted_from_a_group_that_stays():
    plane = Plane(m1=100, m2=50)
    for name in ("a", "b"):
        plane.submit(name, 2, DYNAMIC | spread(cluster=(1, 1)), groups=WorkloadGroups("shop"))
    plane.run().edit("a", targets=(), evicted_from=("m1",))
    assert plane.run()["a"].scheduled.reason == "NoClusterFit"
