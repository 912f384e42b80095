"""Something that the scheduler relies on goes away for a moment."""

import time

import pytest

from tests.support.objects import DUPLICATED, DYNAMIC, node, only, static, workload


def test_nothing_moves_when_the_clusters_vanish_for_five_seconds(fleet):
    fleet.start(m1=[16], m2=[16])
    running = [
        fleet.deploy(workload(f"web-{number}", 2), placement)
        for number, placement in enumerate([DYNAMIC, DUPLICATED, static(m1=1, m2=1)])
    ]
    fleet.runs(None, 8)
    with fleet.undisturbed(*running):
        with fleet.plane.clusters_missing():
            time.sleep(5)
        fleet.runs(fleet.deploy(workload("later", 2)), 2)


@pytest.mark.berth_only("Karmada goes by the summary as soon as an estimate fails")
def test_an_estimators_restart_lets_no_waiting_workload_into_a_full_cluster(fleet):
    # The summary counts the tainted node as room. Only the estimator knows better.
    fleet.start(m1=[1, node("reserved", 64, taints=[{"key": "reserved", "effect": "NoSchedule"}])], m2=[])
    fleet.runs(fleet.deploy(workload("first"), DYNAMIC | only("m1")), m1=1)
    waiting = [fleet.deploy(workload(f"web-{number}"), DYNAMIC | only("m1")) for number in range(5)]
    for each in waiting:
        fleet.decided(each, "Unschedulable")
    newcomer = workload("newcomer")
    with fleet.undisturbed(*waiting, newcomer, then=3):
        fleet.stop_estimator("m1")
        fleet.deploy(newcomer, DYNAMIC | only("m1"))
        time.sleep(1)
        fleet.run_estimators(only=["m1"])

    fleet.add_nodes("m1", 8)
    fleet.runs(None, m1=7)
