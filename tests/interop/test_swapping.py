"""Migration, rollback and upgrade move no replica, and every pair that they pass through works."""

import signal

import pytest

from tests.support.objects import AGGREGATED, DUPLICATED, DYNAMIC, node, ordered, static, workload

PLACEMENTS = [DYNAMIC, DUPLICATED, AGGREGATED, static(m1=1, m2=2), DYNAMIC | ordered(a=["m2"], b=["m1"])]


def one_of_each(fleet):
    running = [fleet.deploy(workload(f"web-{n}", 3), placement) for n, placement in enumerate(PLACEMENTS)]
    fleet.runs(None, 18)
    return running


def still_schedules(fleet, name):
    """It is queued behind the bindings that were there at the start, so those have been decided too."""
    fleet.runs(fleet.deploy(workload(name, 2)), 2)


def test_migration_and_rollback_by_changing_the_image(fleet, side, karmada):
    fleet.start(m1=[32], m2=[32], scheduler=karmada, estimator=karmada)
    with fleet.undisturbed(*one_of_each(fleet)):
        fleet.run_estimators(side=side)
        fleet.run_scheduler(side=side)
        still_schedules(fleet, "migrated")
        fleet.run_scheduler(side=karmada)
        fleet.run_estimators(side=karmada)
        still_schedules(fleet, "rolled-back")


def test_rollback_of_our_own_placements_and_migration_side_by_side(fleet, side, karmada):
    fleet.start(m1=[32], m2=[32])
    with fleet.undisturbed(*one_of_each(fleet)):
        for name, successor in (("rolled-back", karmada), ("migrated", side)):
            fleet.add_standby(side=successor)
            fleet.stop_leader(signal.SIGTERM)
            still_schedules(fleet, name)


def test_an_upgrade_and_its_rollback(fleet, side, released):
    fleet.start(m1=[32], m2=[32], scheduler=released, estimator=released)
    with fleet.undisturbed(*one_of_each(fleet)):
        for name, successor in (("upgraded", side), ("rolled-back", released)):
            fleet.run_estimators(side=successor)
            fleet.run_scheduler(side=successor)
            still_schedules(fleet, name)


@pytest.mark.parametrize("other", ["karmada", "released"])
@pytest.mark.parametrize("program", ["scheduler", "estimator"])
def test_a_mixed_pair_places_by_the_estimator_and_deschedules(fleet, request, program, other):
    # By the summaries, most of the room is in m1.
    reserved = node("reserved", 64, taints=[{"key": "reserved", "effect": "NoSchedule"}])
    fleet.start(m1=[4, reserved], m2=[8], deschedule=True, **{program: request.getfixturevalue(other)})
    too_big = fleet.deploy(workload("too-big", 13))
    fleet.decided(too_big, "Unschedulable")
    web = fleet.deploy(workload("web", 3))
    fleet.runs(web, m1=1, m2=2)

    fleet.cordon("m1")
    fleet.delete_pod(web, "m1")
    fleet.runs(web, m2=3)
    fleet.runs(too_big, 0)
