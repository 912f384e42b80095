"""Runs the `berth` command in this process, on objects saved as files."""

import json
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import NamedTuple

from berth_cli.main import main
from berth_sandbox.assets import binary
from berth_scheduler.api.placement import parse_placement
from tests.support.objects import APPLIED, DYNAMIC, binding, cluster, pod, template, workload

EXAMPLES = Path(__file__).parents[2] / "examples"


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def planned(self):
        return {each["workload"].partition("/")[2]: each["planned"] for each in self.json["workloads"]}

    @property
    def not_judged(self):
        return [f"{each['subject']}: {each['reason']}" for each in self.json.get("notJudged", [])]


def berth(*arguments):
    out, err = StringIO(), StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        status = main([str(each) for each in arguments])
    return Result(status, out.getvalue(), err.getvalue())


def saved(folder, **files):
    """Writes each list of objects to a file of that name, and returns the flag that reads them all."""
    for name, objects in files.items():
        (folder / f"{name}.json").write_text(
            json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        )
    return f"--filename={folder}"


def with_kubectl(monkeypatch):
    monkeypatch.setenv("PATH", str(binary("kubectl").parent))


def running(name, placed, placement=DYNAMIC, by="p", *, ready=None, **spec):
    """A settled binding. `ready` is what its members report, if they have."""
    found = binding(name, sum(placed.values()), placement, placed=placed, policy=by, **spec)
    found["metadata"]["annotations"][APPLIED] = parse_placement(json.dumps(placement)).text
    found["status"] = {
        "conditions": [{"type": "Scheduled", "status": "True", "reason": "Success"}],
        "lastScheduledTime": "2020-01-01T00:00:00Z",
        "aggregatedStatus": [
            {
                "clusterName": each,
                "applied": True,
                "status": {"replicas": placed[each], "readyReplicas": count},
            }
            for each, count in (ready or {}).items()
        ],
    }
    return found


def pods_of(name, nodes, cpu=1, *, wanted=None, refused=None):
    """A Deployment's ReplicaSet and its pods, as a member lists them. None is a pod that fits on no node."""
    replica_set = workload(
        f"{name}-1", wanted or len(nodes), template(name, cpu), kind="ReplicaSet", owner=workload(name)
    )
    if refused:
        replica_set["status"] = {
            "conditions": [{"type": "ReplicaFailure", "status": "True", "message": refused}]
        }
    message = "0/1 nodes are available: 1 Insufficient cpu. preemption: 0/1 nodes are available."
    condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message}
    pending = {"phase": "Pending", "conditions": [condition | {"lastTransitionTime": "2020-01-01T00:00:00Z"}]}
    return [replica_set] + [
        pod(f"{name}-1-{n}", on, cpu, app=name, owner=replica_set, status=None if on else pending)
        for n, on in enumerate(nodes)
    ]


def serving(name, *objects, cpu=100, ready=None):
    """A Cluster that serves the kinds of those objects too."""
    found = cluster(name, cpu)
    found["status"]["apiEnablements"] += [
        {"groupVersion": each["apiVersion"], "resources": [{"kind": each["kind"]}]} for each in objects
    ]
    if ready is not None:
        found["status"]["conditions"] = [{"type": "Ready", "status": str(ready), "message": "no heartbeat"}]
    return found


def selecting(*objects):
    return [{key: each[key] for key in ("apiVersion", "kind")} for each in objects]
