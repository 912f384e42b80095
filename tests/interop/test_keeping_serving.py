"""Failover onto too little room, moves without a dip, and failback. Pods take 2 s to be Ready."""

import pytest

from berth_scheduler.api.policy import MAX_SURGE, PARTIAL, REBALANCE
from tests.support.objects import DYNAMIC, only, ordered, placed, workload

TWO_AFFINITIES = DYNAMIC | ordered(first=["m1"], second=["m2"])


@pytest.mark.berth_only("Karmada places none of a failover that does not fit whole")
def test_a_failover_runs_what_fits_and_the_rest_once_the_cluster_is_back(fleet):
    fleet.start(m1=[12], m2=[12])
    web = fleet.deploy(workload("web", 14))
    fleet.runs(web, m1=7, m2=7)
    fleet.taint("m1")
    fleet.runs(web, m1=7, m2=12, within=90)  # the evicted ones serve for as long as Karmada lets them
    assert fleet.decided(web, "Unschedulable").startswith("12 of 14 placed")
    binding = fleet.binding(web)
    ending = [task | {"gracePeriodSeconds": 1} for task in binding["spec"]["gracefulEvictionTasks"]]
    fleet.plane.patch(binding, {"spec": {"gracefulEvictionTasks": ending}})
    fleet.runs(web, m2=12)
    fleet.untaint("m1")
    fleet.runs(web, m1=2, m2=12)
    fleet.decided(web)


@pytest.mark.berth_only("the annotation is Berth's")
def test_a_partial_scale_up_runs_what_fits(fleet):
    fleet.start(m1=[12])
    web = fleet.deploy(workload("web", 4), annotations={PARTIAL: "true"})
    fleet.runs(web, 4)
    fleet.edit(web, replicas=13)
    fleet.runs(web, 12)


QUICK_LEASE = (
    "--leader-elect-lease-duration=4s",
    "--leader-elect-renew-deadline=3s",
    "--leader-elect-retry-period=500ms",
)


def kill_the_leader_in_mid_move(fleet, web, destination):
    fleet.until(lambda: destination in placed(fleet.binding(web)), "the first step")
    fleet.stop_leader()


@pytest.mark.berth_only("Karmada stops all four first")
def test_a_scale_up_that_has_to_move_never_dips_even_if_the_leader_is_killed(fleet):
    fleet.start(*QUICK_LEASE, m1=[5], m2=[12])
    web = fleet.deploy(workload("web", 4), TWO_AFFINITIES)
    fleet.add_standby(*QUICK_LEASE)
    fleet.runs(web, m1=4)
    with fleet.watching(web) as seen:
        fleet.edit(web, replicas=8)
        kill_the_leader_in_mid_move(fleet, web, "m2")
        fleet.runs(web, m2=8, within=90)
    assert (seen.fewest_ready, seen.most_pods) == (4, 10)


@pytest.mark.berth_only("Karmada moves nothing back")
def test_failback_never_dips_even_if_the_leader_is_killed(fleet):
    flags = *QUICK_LEASE, "--rebalance-after=3s"
    fleet.start(*flags, m1=[8], m2=[8])
    web = fleet.deploy(workload("web", 8), TWO_AFFINITIES, annotations={REBALANCE: "true"})
    fleet.add_standby(*flags)
    fleet.runs(web, m1=8)
    fleet.taint("m1")
    fleet.runs(web, m2=8, within=90)
    with fleet.watching(web) as seen:
        fleet.untaint("m1")
        kill_the_leader_in_mid_move(fleet, web, "m1")
        fleet.runs(web, m1=8, within=120)
    assert (seen.fewest_ready, seen.most_pods) == (8, 10)


@pytest.mark.berth_only("the annotation is Berth's")
def test_with_a_destination_that_is_never_ready_the_old_replicas_keep_serving(fleet):
    fleet.start(m1=[8], m2=[8])
    # Its application failover shortens the wait for a step from four minutes to 16 s.
    failover = {"application": {"decisionConditions": {"tolerationSeconds": 20}}}
    web = fleet.deploy(
        workload("web", 4),
        DYNAMIC | only("m1"),
        annotations={MAX_SURGE: "2"},
        failover=failover,
        propagateDeps=True,
    )
    fleet.runs(web, m1=4)
    fleet.members["m2"].kubelet.starts_pods = False
    with fleet.watching(web) as seen:
        fleet.edit_policy(web, placement=only("m2"))
        fleet.runs(web, m1=4, pending={"m2": 2})
        assert "were not Ready in time" in fleet.decided(web, "Unschedulable", within=60)
        fleet.runs(web, m1=4)
    assert (seen.fewest_ready, seen.most_pods) == (4, 6)


@pytest.mark.berth_only("the move is Berth's")
def test_the_total_settles_if_karmadas_scheduler_returns_in_mid_move(fleet, karmada):
    fleet.start(m1=[5], m2=[12])
    web = fleet.deploy(workload("web", 4), TWO_AFFINITIES)
    fleet.runs(web, m1=4)
    fleet.members["m2"].kubelet.starts_pods = False
    fleet.edit(web, replicas=8)
    fleet.runs(web, m1=4, pending={"m2": 6})
    fleet.run_scheduler(side=karmada)
    fleet.members["m2"].kubelet.starts_pods = True
    fleet.runs(web, 8, within=60)
    assert sum(placed(fleet.binding(web)).values()) == 8
