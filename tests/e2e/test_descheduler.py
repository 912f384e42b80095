"""Replicas that cannot start move elsewhere, once."""

import signal

from berth_kube import kinds
from berth_sandbox.process import wait_for
from tests.support import wire
from tests.support.objects import (
    DYNAMIC,
    binding,
    binding_of_workload,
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


def times_asked(estimator):
    requests = "karmada_scheduler_estimator_estimating_request_total"
    return metric(estimator, requests, type="GetUnschedulableReplicas") or 0


def test_stuck_replicas_end_up_elsewhere_and_stay_there(stage):
    estimators = stage.fleet(m1=[node("n0", 100)], m2=[node("n0", 9)])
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

    asked = times_asked(estimators["m1"])
    wait_for(lambda: times_asked(estimators["m1"]) > asked + 6)  # the member still shows the same stuck pods
    assert stage.plane.get(web) == moved
    assert [placed(stage.plane.get(each)) for each in (paused, cornered)] == [{"m1": 5}] * 2
    assert metric(scheduler, "berth_descheduled_replicas_total") == 3


def test_schedulers_of_every_name_deschedule_but_never_beside_the_stock_descheduler(stage):
    estimator = stage.fleet(m1=[node("n0", 100)], m2=[node("n0", 9)])["m1"]
    held = {"holderIdentity": "stock", "leaseDurationSeconds": 600}
    lease = stage.plane.create(
        thing(kinds.LEASES.api_version, "Lease", "karmada-descheduler", "karmada-system", spec=held)
    )
    proxy, schedulers = stage.proxy(stage.plane), []
    for name in "ab":
        run_with_stuck_pods(stage.member(), name, running=0, stuck=2)
        own = f"--scheduler-name={name}", f"--leader-elect-resource-name={name}"
        schedulers.append(stage.scheduler(*FLAGS, "--leader-elect", *own, kubeconfig=proxy.kubeconfig))
        assert stage.place(binding(name, 2, placed={"m1": 2}, schedulerName=name)) == {"m1": 2}
    proxy.requests.clear()
    wait_for(lambda: sum(path.endswith("/karmada-descheduler") for _, path in proxy.requests) >= 4)
    assert times_asked(estimator) == 0

    stage.plane.patch(lease, {"spec": {"holderIdentity": ""}})
    for name in "ab":
        stage.becomes(binding(name), {"m2": 2})
    assert [each.process.stop(signal.SIGTERM) for each in schedulers] == [0, 0]
    wait_for(lambda: not stage.plane.get(lease)["spec"]["holderIdentity"])


def test_a_stock_estimator_is_not_trusted_with_replicas_that_have_claims(stage):
    stage.member().create(node("n0", 100))
    estimator = stage.estimator()
    port, _ = stage.enter_context(wire.karmada_calls_only(estimator.port))
    stage.plane.create_all([cluster("m1", port=port), cluster("m2", port=1)])
    claim = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    for name, volumes in ("db", claim), ("web", []):
        run_with_stuck_pods(stage.member(), name, running=0, stuck=1)
        made = stage.plane.create(workload(name, 1, template(name, volumes=volumes)))
        stage.plane.create(binding_of_workload(made, 1, placed={"m1": 1}))
    scheduler = stage.scheduler(*FLAGS)
    stage.becomes(binding("web"), {"m2": 1})
    assert placed(stage.drained(scheduler)["db"]) == {"m1": 1}
