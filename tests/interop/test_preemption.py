"""An urgent Deployment on a fleet that is full of work of low priority."""

import time

import pytest

from berth_scheduler.api.policy import PREEMPT
from tests.support.member_objects import priority_class
from tests.support.objects import placed, template, workload

pytestmark = pytest.mark.berth_only("Karmada does not preempt")
PREEMPTS = {PREEMPT: "true"}


def deploy(fleet, found, value, policy="PreemptLowerPriority", **more):
    name = f"for-{found['metadata']['name']}"
    fleet.plane.create(priority_class(name, value, preemptionPolicy=policy))
    given = {"priorityClassSource": "KubePriorityClass", "priorityClassName": name}
    return fleet.deploy(found, schedulePriority=given, **more)


def test_exactly_what_is_needed_is_lowered_and_returns(fleet):
    fleet.start("--enable-preemption", m1=[4], m2=[4])
    batch = deploy(fleet, workload("batch", 8), 1)
    fleet.runs(batch, 8)
    with fleet.watching(batch) as seen:
        urgent = deploy(fleet, workload("urgent", 2), 100, annotations=PREEMPTS)
        fleet.runs(batch, 6)
        ended = time.monotonic()
        fleet.runs(urgent, 2, within=10)
        print(f"Ready {time.monotonic() - ended:.1f} s after the victims' pods ended")
    assert (seen.fewest_ready, sum(placed(fleet.binding(batch)).values())) == (6, 6)
    for found, reason in ((urgent, "PreemptionInitiated"), (batch, "Preempted")):
        assert reason in [event["reason"] for event in fleet.events(found)]
    fleet.remove(urgent)
    fleet.runs(batch, 8)
    fleet.decided(batch)


def test_nothing_is_evicted_in_vain_or_against_a_class_that_says_never(fleet):
    fleet.start("--enable-preemption", m1=[4, 4, 4, 4])
    steady = fleet.deploy(workload("steady", 4, template("steady", cpu=3)))
    fleet.runs(steady, 4)
    small = deploy(fleet, workload("small", 4), 1)
    fleet.runs(small, 4)
    with fleet.undisturbed(steady, small, then=3):
        for found, policy in (
            (workload("whole-node", 1, template("whole-node", cpu=4)), "PreemptLowerPriority"),
            (workload("too-many", 5), "PreemptLowerPriority"),
            (workload("polite", 1), "Never"),
        ):
            fleet.decided(deploy(fleet, found, 100, policy, annotations=PREEMPTS), "Unschedulable")
