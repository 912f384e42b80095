"""Each strategy, scaling, failover, and a change of leader."""

import pytest

from tests.support.objects import AGGREGATED, DUPLICATED, DYNAMIC, only, ordered, static, thing, workload


def test_each_strategy(fleet):
    fleet.start(m1=[16, 16], m2=[16])
    dynamic = fleet.deploy(workload("dynamic", 6), DYNAMIC)
    fleet.runs(dynamic, m1=4, m2=2)
    duplicated = fleet.deploy(workload("duplicated", 2), DUPLICATED)
    weighted = fleet.deploy(workload("weighted", 4), static(m1=1, m2=3))
    aggregated = fleet.deploy(workload("aggregated", 3), AGGREGATED)
    fleet.runs(duplicated, m1=2, m2=2)
    fleet.runs(weighted, m1=1, m2=3)
    fleet.runs(aggregated, m1=3)


def test_scaling_up_stops_nothing_and_scaling_down_starts_nothing(fleet):
    fleet.start(m1=[16], m2=[16])
    web = fleet.deploy(workload("web", 4))
    fleet.runs(web, m1=2, m2=2)
    with fleet.watching(web) as seen:
        fleet.edit(web, replicas=10)
        fleet.runs(web, m1=5, m2=5)
        fleet.edit(web, replicas=6)
        fleet.runs(web, m1=3, m2=3)
    assert (seen.fewest_ready, seen.most_pods) == (4, 10)


def test_a_workload_that_does_not_fit_runs_once_a_node_is_added(fleet):
    fleet.start(m1=[2], m2=[2])
    web = fleet.deploy(workload("web", 6))
    fleet.decided(web, "Unschedulable")
    fleet.add_nodes("m2", 8)
    fleet.runs(web, 6)


def test_a_policys_priority_reaches_the_binding(fleet):
    fleet.start(m1=[8], m2=[8])
    fleet.plane.create(thing("scheduling.k8s.io/v1", "PriorityClass", "urgent", value=1000))
    urgent = {"priorityClassSource": "KubePriorityClass", "priorityClassName": "urgent"}
    web = fleet.deploy(workload("web", 2), schedulePriority=urgent)
    fleet.runs(web, 2)
    assert fleet.binding(web)["spec"]["schedulePriority"] == {"priority": 1000}


def test_failover_keeps_the_old_replicas_until_the_new_are_ready(fleet):
    fleet.start(m1=[8], m2=[8])
    web = fleet.deploy(workload("web", 4), DYNAMIC | ordered(primary=["m1"], backup=["m2"]))
    fleet.runs(web, m1=4)
    with fleet.watching(web) as seen:
        fleet.members["m2"].kubelet.starts_pods = False
        fleet.taint("m1")
        fleet.runs(web, m1=4, pending={"m2": 4})
        fleet.members["m2"].kubelet.starts_pods = True
        fleet.runs(web, m2=4)
    assert seen.fewest_ready == 4

    with fleet.undisturbed(web):
        fleet.untaint("m1")
        fleet.runs(fleet.deploy(workload("later", 2), DYNAMIC | only("m1")), m1=2)


def test_a_standby_carries_on_when_the_leader_is_killed(fleet):
    fleet.start(m1=[8], m2=[8])
    web = fleet.deploy(workload("web", 4))
    fleet.add_standby()
    fleet.runs(web, 4)
    with fleet.undisturbed(web):
        fleet.stop_leader()
        fleet.runs(fleet.deploy(workload("later", 2)), 2)


def affinity_group_in_m1(fleet):
    fleet.start(m1=[16], m2=[8])
    together = AGGREGATED | {"workloadAffinity": {"affinity": {"groupByLabelKey": "group"}}}
    group = [workload(name) for name in ("api", "cache")]
    for each in group:
        each["metadata"]["labels"] = {"group": "shop"}
        each |= fleet.deploy(each, together)
        fleet.runs(each, m1=1)
    return group


@pytest.mark.parametrize("loss", ["taint", "unjoin"])
def test_a_workload_affinity_group_leaves_a_lost_cluster_together(fleet, loss):
    group = affinity_group_in_m1(fleet)
    getattr(fleet, loss)("m1")
    for each in group:
        fleet.runs(each, m2=1)


@pytest.mark.berth_only("Karmada refuses the first, because its peer still counts as there")
def test_none_of_a_workload_affinity_group_is_refused_when_its_cluster_leaves(fleet):
    group = affinity_group_in_m1(fleet)
    fleet.unjoin("m1")
    for each in group:
        fleet.runs(each, m2=1)
        fleet.until(lambda each=each: any("m2:1" in e["message"] for e in fleet.events(each)), "its event")
        assert "ScheduleBindingFailed" not in [event["reason"] for event in fleet.events(each)]
