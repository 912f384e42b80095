"""Ordinary days on which something that the scheduler relies on is missing, stale or wrong."""

import asyncio
import json
import threading
import time

from berth_kube.model import rfc3339
from berth_sandbox.process import wait_for
from berth_scheduler.api.policy import FEDERATED_QUOTAS
from tests.support.objects import (
    DUPLICATED,
    DYNAMIC,
    binding,
    binding_of_workload,
    cluster,
    condition,
    job,
    node,
    ordered,
    placed,
    spread,
    thing,
)
from tests.support.proxy import failure
from tests.support.stage import metric

ESTIMATORS = "--enable-scheduler-estimator"


def test_clusters_that_vanish_and_return_move_nothing(stage):
    clusters = stage.plane.create_all(map(cluster, "abc"))
    stage.plane.create_all(binding(f"w{n}", 9, (DYNAMIC, DUPLICATED)[n % 2]) for n in range(6))
    scheduler = stage.scheduler()
    before = stage.drained(scheduler)
    for each in clusters:
        stage.plane.delete(each)
    wait_for(lambda: scheduler.process.output().count("a Cluster is missing") == len(clusters))
    stage.refuse(binding("newcomer"), "NoClusterFit")
    stage.plane.create(cluster("c"))
    stage.becomes(binding("newcomer"), {"c": 1})
    assert before.items() <= stage.drained(scheduler).items()


def test_pods_that_are_not_coming_hold_no_room(stage):
    plane, paused = stage.plane, job("paused", 10)
    stage.fleet(m1=[node("n0", 10)])
    scheduler = stage.scheduler(ESTIMATORS)
    paused["spec"]["suspend"] = True
    stage.place(binding_of_workload(plane.create(paused), 10, DUPLICATED))
    stage.place(binding("held", 10, DUPLICATED, suspension={"dispatching": True}))
    assert stage.place(binding("denied", 10)) == {"m1": 10}

    assert stage.refuse(binding("neighbour", 2)).endswith("most of all for 10 of Deployment denied")
    denial = {"clusterName": "m1", "applied": False, "appliedMessage": "denied by a webhook"}
    plane.patch_status(binding("denied"), {"aggregatedStatus": [denial]})
    stage.becomes(binding("neighbour"), {"m1": 2})

    plane.patch(paused, {"spec": {"suspend": False}})
    plane.patch(binding("held"), {"spec": {"suspension": None}})
    wait_for(lambda: metric(scheduler, "berth_reserved_replicas") == 22)


def test_a_write_that_keeps_failing_is_reported_and_gives_its_room_back(stage):
    stage.plane.create(cluster("m1", 10))
    proxy = stage.proxy(stage.plane)

    async def fail(request):
        return (
            failure(500, message="webhook down")
            if request.method == "PATCH" and request.path.endswith("/web")
            else None
        )

    proxy.before = fail
    stage.scheduler("--rate-limiter-base-delay=1h", kubeconfig=proxy.kubeconfig)
    message = stage.refuse(binding("web", 8), "SchedulerError")
    assert message == "the placement could not be written: webhook down"
    assert stage.event(stage.plane.get(binding("web")), "ScheduleBindingFailed")["message"] == message
    assert stage.place(binding("neighbour", 8)) == {"m1": 8}


def test_two_scheduler_names_asking_at_once_spend_room_once(stage):
    stage.fleet(m1=[node("n0", 40)])
    proxy = stage.proxy(stage.plane)

    async def slow_down(request):
        await asyncio.sleep(0.3 if request.method == "PATCH" else 0)

    proxy.before = slow_down
    for name in "ab":
        stage.scheduler(ESTIMATORS, f"--scheduler-name={name}", kubeconfig=proxy.kubeconfig)
    stage.plane.create_all(binding(name, 40, schedulerName=name) for name in "ab")
    wait_for(lambda: all(map(condition, stage.bindings().values())))
    assert sorted(map(placed, stage.bindings().values()), key=len) == [{}, {"m1": 40}]


def test_a_placement_that_is_held_up_on_its_way_cannot_spend_room_that_a_rival_has_taken_since(stage):
    stage.fleet(m1=[node("n0", 40)])
    proxy, is_held = stage.proxy(stage.plane), threading.Event()

    async def hold_up(request):
        if request.method == "PATCH" and b'"clusters"' in await request.read():
            is_held.set()
            await asyncio.to_thread(wait_for, lambda: placed(stage.bindings()["b"]))

    proxy.before = hold_up
    stage.scheduler(ESTIMATORS, "--scheduler-name=a", kubeconfig=proxy.kubeconfig)
    stage.scheduler(ESTIMATORS, "--scheduler-name=b")
    stage.plane.create(binding("b", 0, schedulerName="b"))
    stage.plane.create(binding("a", 40, schedulerName="a"))
    wait_for(is_held.is_set)
    stage.plane.patch(binding("b"), {"spec": {"replicas": 40}})
    wait_for(lambda: condition(stage.bindings()["a"]))
    assert {name: placed(each) for name, each in stage.bindings().items()} == {"a": {}, "b": {"m1": 40}}


def test_an_estimator_that_restarts_releases_nothing_into_a_full_cluster(stage):
    estimator = stage.fleet(m1=[node("n0", 1)])["m1"]
    scheduler = stage.scheduler(ESTIMATORS)
    stage.refuse(binding("waiting", 2))
    estimator.process.stop()
    wait_for(lambda: "estimator is down" in scheduler.process.output())
    assert "its estimator has just stopped answering" in stage.refuse(binding("newcomer", 1))
    estimator.process.start()
    stage.becomes(binding("newcomer"), {"m1": 1})
    assert placed(stage.drained(scheduler)["waiting"]) == {}


def test_a_status_nested_1000_deep_stops_nothing(stage):
    stage.plane.create_all([cluster("a"), binding("deep", 1)])
    nested = '{"a":' * 1000 + "1" + "}" * 1000
    patch = json.dumps({"status": {"aggregatedStatus": [{"clusterName": "a", "status": "HERE"}]}})
    path = "/apis/work.karmada.io/v1alpha2/namespaces/default/resourcebindings/deep"
    stage.send("PATCH", f"{path}/status", patch.replace('"HERE"', nested))
    try:
        stage.scheduler()
        wait_for(lambda: b'"reason":"Success"' in stage.send("GET", path))
    finally:
        stage.send("DELETE", path)


def test_a_namespace_with_a_federated_quota_is_written_one_binding_at_a_time(stage):
    plane, proxy = stage.plane, stage.proxy(stage.plane)
    plane.ensure_namespace("team")
    quota = thing(
        FEDERATED_QUOTAS.api_version, FEDERATED_QUOTAS.kind, "q", "team", spec={"overall": {"cpu": "80"}}
    )
    plane.create_all([cluster("a"), quota])
    plane.create_all(
        binding(f"{space}-{n}", namespace=space) for space in ("team", "default") for n in range(6)
    )
    in_flight, most = {"team": 0, "default": 0}, {"team": 0, "default": 0}

    async def count(request):
        if request.method == "PATCH" and not request.path.endswith("/status"):
            space = request.path.split("/")[5]
            in_flight[space] += 1
            most[space] = max(most[space], in_flight[space])
            await asyncio.sleep(0.1)
            in_flight[space] -= 1

    proxy.before = count
    assert all(map(placed, stage.drained(stage.scheduler(kubeconfig=proxy.kubeconfig)).values()))
    assert most["team"] == 1 < most["default"]


def test_a_reschedule_stamped_an_hour_ahead_disables_no_later_one(stage):
    plane = stage.plane
    plane.create(cluster("b"))
    stage.scheduler()
    web = stage.decided(plane.create(binding("web", 1, DYNAMIC | ordered(x=["a"], y=["b"]))))
    served = stage.decided(plane.patch(web, {"spec": {"rescheduleTriggeredAt": rfc3339(time.time() + 3600)}}))
    assert served["status"]["lastScheduledTime"] <= rfc3339(time.time())
    plane.create(cluster("a"))
    stage.place(binding("barrier", 1, DYNAMIC | ordered(x=["a"])))
    plane.patch(web, {"spec": {"rescheduleTriggeredAt": rfc3339(time.time() + 1)}})
    stage.becomes(web, {"a": 1})


def test_an_affinity_group_leaves_a_deleted_cluster(stage):
    doomed = cluster("a", 200)
    doomed["metadata"]["finalizers"] = ["example.com/hold"]
    group = {"workloadAffinityGroups": {"affinityGroup": "shop"}}
    members = [binding(name, 1, DYNAMIC | spread(cluster=(1, 1)), **group) for name in ("web", "db")]
    stage.plane.create_all([doomed, cluster("b"), *members])
    stage.drained(stage.scheduler())
    stage.plane.delete(doomed)
    for each in members:
        stage.becomes(each, {"b": 1})
        assert [
            event["reason"] for event in stage.events(stage.plane.get(each)) if event["type"] == "Warning"
        ] == []
