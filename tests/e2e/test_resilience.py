"""Crashes, races and malformed objects."""

import asyncio
import json

from aiohttp import web

from berth_sandbox.crds import install_crds
from berth_sandbox.process import wait_for
from tests.support.objects import (
    DUPLICATED,
    DYNAMIC,
    binding,
    cluster,
    condition,
    node,
    ordered,
    placed,
    pod,
)
from tests.support.stage import is_level, metric


def test_kill_9_during_a_drain_leaves_nothing_stuck_and_moves_nothing(stage):
    a, _ = stage.plane.create_all([cluster("a", 1000), cluster("b", 2000)])
    placements = (
        DYNAMIC,
        DUPLICATED | ordered(first=["absent"], second=["a"]),
        DYNAMIC | ordered(first=["late"], second=["b"]),
    )
    stage.plane.create_all(binding(f"w{n}", 3, placements[n % 3]) for n in range(300))
    proxy = stage.proxy(stage.plane)

    async def stall_statuses(request):
        if request.path.endswith("/status") and len(proxy.writes()) > 150:
            await asyncio.Future()

    proxy.before = stall_statuses
    scheduler = stage.scheduler(kubeconfig=proxy.kubeconfig)
    wait_for(lambda: len(proxy.writes()) > 170)
    scheduler.process.stop()
    before = stage.bindings()
    assert any(placed(each) and not condition(each) for each in before.values())
    assert not all(map(placed, before.values()))

    # Deciding afresh would now give other answers.
    stage.plane.patch_status(a, {"resourceSummary": {"allocatable": {"cpu": "90000"}}})
    stage.plane.create_all([cluster("absent", 1000), cluster("late", 1000)])
    for name, each in stage.drained(stage.scheduler()).items():
        assert condition(each)["status"] == "True"
        assert is_level(each)
        if placed(before[name]):
            assert each["spec"] == before[name]["spec"]
            assert each["status"].get("schedulerObservingAffinityName") in (None, "second")


def test_concurrent_evictions_and_conditions_are_never_overwritten(stage):
    plane = stage.plane
    plane.create_all([cluster("a", 9000), cluster("b", 9000)])
    proxy, raced = stage.proxy(plane), set()
    applied = {
        "type": "FullyApplied",
        "status": "True",
        "reason": "Done",
        "message": "",
        "observedGeneration": 1,
    }
    applied["lastTransitionTime"] = "2026-01-01T00:00:00Z"
    eviction = {"fromCluster": "a", "reason": "TaintUntolerated", "producer": "TaintManager"}

    async def get_there_first(request):
        if request.method == "PATCH" and request.path not in raced:
            raced.add(request.path)
            change = {
                "spec": {"clusters": [{"name": "b", "replicas": 1}], "gracefulEvictionTasks": [eviction]}
            }
            patch = {"status": {"conditions": [applied]}} if request.path.endswith("/status") else change
            await asyncio.to_thread(plane.call, "PATCH", request.path, patch)

    proxy.before = get_there_first
    plane.create_all(binding(f"w{n}", 4, placed={"a": 1, "b": 1}) for n in range(200))
    for each in stage.drained(stage.scheduler(kubeconfig=proxy.kubeconfig)).values():
        assert placed(each) == {"b": 4}
        assert condition(each, "FullyApplied") == applied
        assert condition(each)["status"] == "True"
        assert is_level(each)


def test_malformed_objects_are_reported_and_the_rest_carry_on(stage):
    server = stage.sandbox.api_server("lenient").wait_until_ready()
    install_crds(server, schemaless=True)
    server.create_all(
        [cluster("good"), cluster("bad"), binding("copies", 2, DUPLICATED), binding("shares", 4)]
    )
    scheduler = stage.scheduler(kubeconfig=server.kubeconfig)

    def becomes(name, clusters):
        wait_for(lambda: placed(server.get(binding(name))) == clusters)

    becomes("shares", {"good": 2, "bad": 2})
    becomes("copies", {"good": 2, "bad": 2})
    server.patch_status(cluster("bad"), {"resourceSummary": {"allocatable": {"cpu": "plenty"}}})
    wait_for(lambda: "cpu: 'plenty' is not a quantity" in scheduler.process.output())
    scheduler.process.stop()
    server.create_all(
        [binding("typo", "three"), binding("bad-quantity", 1, cpu="1 core"), binding("fine", 1)]
    )
    server.patch(binding("shares"), {"spec": {"replicas": 7}})

    scheduler = stage.scheduler(kubeconfig=server.kubeconfig)  # this one has never seen "bad" whole
    becomes("fine", {"good": 1})
    becomes("shares", {"good": 5, "bad": 2})
    assert placed(server.get(binding("copies"))) == {"good": 2, "bad": 2}
    assert (
        "'1 core' is not a quantity"
        in wait_for(lambda: condition(server.get(binding("bad-quantity"))))["message"]
    )
    assert "Expected `int`, got `str` - at `$.spec.replicas`" in scheduler.process.output()
    assert metric(scheduler, "berth_unreadable_objects_total") == 2
    server.patch(binding("typo"), {"spec": {"replicas": 3}})
    becomes("typo", {"good": 3})


def test_a_malformed_node_is_skipped_and_a_malformed_pod_takes_what_can_be_read(stage):
    """The API server would not store these, so they are spoilt on their way from it."""
    stage.member().create_all(
        [node("n0", 8), node("spoilt", 77), pod("fine", "n0", 1), pod("spoilt", "n0", 77)]
    )
    proxy = stage.proxy(stage.member())

    async def spoil(request):
        if request.path.endswith(("/nodes", "/pods")) and "watch" not in request.query:
            listed = await asyncio.to_thread(stage.member().call, "GET", request.path)
            return web.Response(text=json.dumps(listed).replace('"cpu": "77"', '"cpu": "7x7"'))
        return None

    proxy.before = spoil
    estimator = stage.estimator(kubeconfig=proxy.kubeconfig)
    assert estimator.fits() == 7
    assert "kind=Node object=spoilt error=\"cpu: '7x7' is not a quantity" in estimator.process.output()
