"""A workload whose pods are not coming leaves the room to its neighbours."""

import pytest

from tests.support.objects import DUPLICATED, job, quota, template, workload


def neighbour_runs(fleet, name="neighbour"):
    neighbour = fleet.deploy(workload(name, 4))
    fleet.runs(neighbour, 4, within=10)
    return neighbour


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_a_misspelt_priority_class(fleet, kind):
    fleet.start(m1=[8], m2=[8])
    typo = fleet.deploy(
        workload("typo", 8, template("typo", priorityClassName="hihg"), kind=kind), DUPLICATED
    )
    fleet.applied(typo)
    neighbour_runs(fleet)

    fleet.edit(typo, replicas=9)
    fleet.until(lambda: fleet.members["m1"].get(typo)["spec"]["replicas"] == 9, "the scale to arrive")
    neighbour_runs(fleet, "second")


def test_a_suspended_job(fleet):
    fleet.start(m1=[8], m2=[8])
    batch = job("batch", 8)
    batch["spec"]["suspend"] = True
    fleet.applied(fleet.deploy(batch, DUPLICATED))
    fleet.remove(neighbour_runs(fleet))

    fleet.edit(batch, suspend=False)
    fleet.runs(batch, m1=8, m2=8)


def test_a_held_release(fleet):
    fleet.start(m1=[8], m2=[8])
    held = fleet.deploy(workload("held", 8), DUPLICATED, suspension={"dispatching": True})
    fleet.decided(held)
    fleet.remove(neighbour_runs(fleet))

    fleet.runs(held, 0)
    fleet.edit_policy(held, suspension=None)
    fleet.runs(held, m1=8, m2=8)


def test_a_members_quota_that_refuses_the_pods(fleet):
    fleet.start(m1=[8], m2=[8])
    fleet.namespace("team")
    for member in fleet.members.values():
        member.create(quota("small", {"requests.cpu": "1"}, namespace="team"))
    fleet.runs(fleet.deploy(workload("greedy", 8, namespace="team"), DUPLICATED), m1=1, m2=1)
    neighbour_runs(fleet)


def test_a_work_that_fails_to_apply(fleet):
    fleet.start(m1=[8], m2=[8])
    for member in fleet.members.values():
        member.create(workload("clash", 0))  # not Karmada's, so Karmada will not overwrite it
    fleet.applied(fleet.deploy(workload("clash", 8), DUPLICATED), False)
    neighbour_runs(fleet)
