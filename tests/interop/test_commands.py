"""The `berth` command, reading members through Karmada's cluster proxy."""

import json

import pytest

from berth_sandbox.api import Rejected
from tests.support.commands import berth
from tests.support.objects import DUPLICATED, policy, quota, template, workload
from tests.support.refused_policies import ACCEPTED, REFUSED


def test_explain_counts_room_through_the_cluster_proxy(fleet):
    fleet.start(m1=[3, 3], m2=[1])
    fleet.decided(fleet.deploy(workload("web", 8)), "Unschedulable")
    result = fleet.berth("explain", "deployment/web")
    assert "cluster proxy" in result.out, result
    assert "needs 8, room for 7" in result.out


def test_no_command_says_that_a_workload_with_pending_pods_fits(fleet, tmp_path):
    fleet.start(m1=[4])
    fleet.namespace("capped")
    fleet.members["m1"].create(quota("team", {"pods": "1"}, namespace="capped"))
    small = {"cpu": "10m"}
    fine = workload("fine", 1, template("fine", **small))
    reasons = [
        (workload("crowded", 2, template("crowded", 3)), "Insufficient cpu"),
        (workload("picky", 1, template("picky", nodeSelector={"a": "b"}, **small)), "node affinity/selector"),
        (workload("gated", 1, template("gated", schedulingGates=[{"name": "a.b/c"}], **small)), "gates"),
        (workload("capped", 2, template("capped", **small), namespace="capped"), "exceeded quota"),
        (
            workload("typo", 1, template("typo", priorityClassName="hihg", **small), kind="StatefulSet"),
            "hihg",
        ),
    ]
    fleet.runs(fleet.deploy(fine), 1)
    assert fleet.berth("status").status == 0
    for each, _ in reasons:
        fleet.applied(fleet.deploy(each, DUPLICATED))

    def causes():
        found = fleet.berth("status", "-ojson").json["workloads"]
        return {each["workload"].partition("/")[2]: each["cause"] for each in found}

    def is_all_told():
        now = causes()
        return len(now) == len(reasons) and all(
            why in now.get(each["metadata"]["name"], "") for each, why in reasons
        )

    fleet.until(is_all_told, "status to give each member's reason", 60)
    assert fleet.berth("status").status == 1
    for each, why in reasons:
        meta = each["metadata"]
        explained = fleet.berth("explain", f"{each['kind']}/{meta['name']}", "-n", meta["namespace"]).out
        assert (why in explained, "It fits" in explained) == (True, False), explained

    (path := tmp_path / "app.json").write_text(
        "\n".join(map(json.dumps, [fine, *(each for each, _ in reasons)]))
    )
    for result in (
        fleet.berth("plan", "-ojson", "--all"),
        fleet.berth("plan", "-ojson", "-f", path),
        berth("capacity", "-ojson", "-f", path, f"--kubeconfig={fleet.members['m1'].kubeconfig}"),
    ):
        fitting = [each["workload"] for each in result.json["workloads"] if each["fits"]]
        assert (result.status, fitting) == (1, ["deployment/fine"]), result
    assert "is a Karmada control plane" in fleet.berth("capacity", "-f", path).err


def test_karmada_refuses_the_policies_that_plan_does(fleet):
    for _, each in REFUSED:
        with pytest.raises(Rejected):
            fleet.plane.create(each)
    for number, each in enumerate(ACCEPTED):
        fleet.plane.create(each | {"metadata": policy(f"p{number}", {})["metadata"]})
