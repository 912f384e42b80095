"""`berth status`, and how tables are drawn."""

import io
import json
import sys

import pytest

from berth_cli import watching
from berth_cli.main import main
from berth_scheduler.api.stored import MOVE
from tests.support.commands import EXAMPLES, berth, pods_of, running, saved, serving
from tests.support.objects import binding, cluster, node, pod

REFUSED = {"type": "Scheduled", "status": "False", "reason": "Unschedulable", "message": "needs 9"}
MOVING = {"version": 1, "replicas": 1, "placement": 0, "cause": "REBALANCE", "fresh": True, "affinity": ""}
MOVING |= {
    "origin": {"m1": 1},
    "goal": {"m2": 1},
    "counts": {"m1": 1, "m2": 1},
    "until": "2020-01-01T00:00:00Z",
}


def status(folder, *flags, **files):
    return berth("status", "-ojson", saved(folder, **files), *flags)


def test_room_is_used_reserved_or_free(tmp_path):
    coming = binding("coming", 2, placed={"m1": 1, "m2": 1})
    coming["metadata"]["generation"] = 2
    gpus = node("gpus", 16, extra={"a.b/gpu": "2"}, taints=[{"key": "gpu", "effect": "NoSchedule"}])
    member = [node("n0", 8, memory="1Gi"), gpus, node("off", 32, unschedulable=True), pod("p", "n0", "2500m")]
    result = status(tmp_path, m1=member, karmada=[serving("m1", ready=True), cluster("m2", 10), coming])
    m1, m2 = result.json["clusters"]
    assert (result.status, m1["ready"], m1["nodes"]) == (0, True, 3)
    assert m1["resources"]["cpu"] == {"allocatable": 56, "used": 2.5, "reserved": 1, "free": 20.5}
    assert m1["largestPod"] == {"cpu": 4.5, "memory": 2**30, "a.b/gpu": 2}
    assert m2["resources"]["cpu"] == {"allocatable": 10, "used": 0, "reserved": 1, "free": 9}
    assert "largestPod" not in m2


def test_what_waits_is_pending_or_moves_is_listed_with_its_cause_and_age(tmp_path):
    waiting = binding("big", 9, namespace="shop")
    waiting["status"] = {"conditions": [REFUSED | {"lastTransitionTime": "2020-01-01T00:00:00Z"}]}
    moving = running("moving", {"m1": 1, "m2": 1}, namespace="calm")
    moving["metadata"]["annotations"][MOVE] = json.dumps(MOVING)
    settled = running("fine", {"m2": 1}, ready={"m2": 1})
    bindings = [moving, running("web", {"m1": 3}, ready={"m1": 1}), settled, waiting, binding("unseen")]
    member = [node("n0", 1), *pods_of("web", ["n0", None, None])]
    result = status(tmp_path, m1=member, karmada=[cluster("m1"), cluster("m2"), *bindings])
    assert result.status == 1
    assert [
        [each.get(key) for key in ("workload", "state", "replicas", "cause")]
        for each in result.json["workloads"]
    ] == [
        ["deployment/big", "Waiting", None, "Unschedulable: needs 9"],
        ["deployment/unseen", "Waiting", None, "scheduler default-scheduler has not decided it"],
        ["deployment/web", "Pending", 2, "0/1 nodes are available: 1 Insufficient cpu."],
        ["deployment/moving", "Moving", None, "from {m1:1} to {m2:1}"],
    ]
    assert result.json["workloads"][2]["since"] == "2020-01-01T00:00:00Z"
    assert berth("status", f"-f{tmp_path}").out.endswith("5 bindings: 2 waiting, 1 Pending, 1 moving.\n")
    assert status(tmp_path, "-n", "calm").status == 0


def test_the_pods_of_a_cluster_that_is_not_ready_are_not_judged(tmp_path):
    result = status(
        tmp_path, karmada=[serving("m1", ready=False), running("web", {"m1": 1}, ready={"m1": 1})]
    )
    assert (result.status, result.not_judged) == (3, ["the pods in m1: m1 is not Ready: no heartbeat"])


def test_watching_prints_each_change_and_outlasts_a_failure(tmp_path, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    events = [
        lambda: None,
        lambda: (tmp_path / "karmada.json").write_text("{"),
        lambda: saved(tmp_path, karmada=[cluster("m1"), binding("web")]),
        interrupt,
    ]
    monkeypatch.setattr(watching.time, "sleep", lambda _: events.pop(0)())
    code, out, err = berth("status", "--watch", saved(tmp_path, karmada=[cluster("m1")]))
    assert (code, out.count("CPU FREE"), out.count("1 waiting"), err.count("trying again")) == (130, 2, 1, 1)


class Terminal(io.TextIOWrapper):
    def isatty(self):
        return True


@pytest.mark.parametrize("columns", [64, 80])
def test_a_table_wraps_in_a_narrow_ascii_terminal(monkeypatch, columns):
    monkeypatch.setattr(sys, "stdout", screen := Terminal(io.BytesIO(), "ascii", write_through=True))
    monkeypatch.setenv("COLUMNS", str(columns))
    monkeypatch.setenv("NO_COLOR", "1")
    assert main(["explain", "indexer", "-f", str(EXAMPLES)]) == 0
    table = screen.buffer.getvalue().decode().split("\n\n")[1]
    assert max(map(len, table.splitlines())) <= columns
    assert "#####" in table
    assert "affinity" in table
