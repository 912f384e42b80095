"""Replicas that cannot start move elsewhere, once."""

import signal
import time

from berth_kube import kinds
from berth_sandbox.process import wait_for
from tests.support.objects import (
    DYNAMIC,
    binding,
    cluster,
    node,
    only,
    placed,
    pod,
    template,
    thing,
    workload,
)
from tests.support.stage import metric

FLAGS = "--enable-scheduler-estimator", "--enable-descheduler", "--descheduling-interval=100ms"
REFUSED = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
STUCK = {"conditions": [REFUSED | {"lastTransitionTime": "2026-01-01T00:00:00Z"}]}


def run_with_stuck_pods(member, name, running, stuck):
    deployment = member.create(workload(name, running + stuck))
    owner = member.create(
        workload(f"{name}-1", running + stuck, template(name), kind="ReplicaSet", owner=deployment)
    )
    member.create_all(pod(f"{name}-{n}", "n0", owner=owner) for n in range(running))
    member.create_all(pod(f"{name}-stuck-{n}", owner=owner, status=STUCK) for n in range(stuck))


def test_stuck_replicas_end_up_elsewhere_and_stay_there(stage):
    stage.fleet(m1=[node("n0", 100)], m2=[node("n0", 9)])
    stage.plane.create(cluster("unreachable", 0, port=1))
    for name in ("web", "paused", "cornered"):
        run_with_stuck_pods(stage.member(), name, running=2, stuck=3)
    scheduler = stage.scheduler(*FLAGS, "--scheduler-name=berth")
    web, paused, cornered = stage.plane.create_all(
        [
            binding("web", 5, placed={"m1": 5}, schedulerName="berth"),
            binding("paused", 5, placed={"m1": 5}, schedulerName="berth", suspension={"scheduling": True}),
            binding("cornered", 5, DYNAMIC | only("m1"), placed={"m1": 5}, schedulerName="berth"),
        ]
    )
    moved = stage.becomes(web, {"m1": 2, "m2": 3})
    event = stage.event(web, "DescheduleBindingSucceed")
    assert event["source"] == {"component": "karmada-descheduler"}
    assert "3 from m1" in event["message"]
    assert "its replicas are stuck" in stage.event(cornered, "DescheduleBindingFailed")["message"]

    time.sleep(1)  # ten more rounds, with the member still showing the same stuck pods
    assert stage.plane.get(web) == moved
    assert [placed(stage.plane.get(each)) for each in (paused, cornered)] == [{"m1": 5}] * 2
    assert metric(scheduler, "berth_descheduled_replicas_total") == 3


def test_it_never_runs_beside_the_stock_descheduler(stage):
    stage.fleet(m1=[node("n0", 100)], m2=[node("n0", 9)])
    run_with_stuck_pods(stage.member(), "web", running=0, stuck=2)
    held = {"holderIdentity": "stock", "leaseDurationSeconds": 600}
    lease = stage.plane.create(
        thing(kinds.LEASES.api_version, "Lease", "karmada-descheduler", "karmada-system", spec=held)
    )
    scheduler = stage.scheduler(*FLAGS, "--leader-elect")
    assert stage.place(binding("web", 2, placed={"m1": 2})) == {"m1": 2}
    time.sleep(1)
    assert placed(stage.plane.get(binding("web"))) == {"m1": 2}

    stage.plane.patch(lease, {"spec": {"holderIdentity": ""}})
    stage.becomes(binding("web"), {"m2": 2})
    assert scheduler.process.stop(signal.SIGTERM) == 0
    wait_for(lambda: not stage.plane.get(lease)["spec"]["holderIdentity"])
