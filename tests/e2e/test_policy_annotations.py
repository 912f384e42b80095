"""Berth's opt-in annotations, read from the policy or Cluster while the scheduler runs."""

import json

from berth_sandbox.process import wait_for
from berth_scheduler.api.cluster import ELASTIC_NODES
from berth_scheduler.api.policy import MIN_REPLICAS, REQUIRE_ROOM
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
    policy,
)
from tests.support.proxy import failure
from tests.support.stage import metric

ESTIMATORS = "--enable-scheduler-estimator"


def annotate(stage, found, name, value):
    stage.plane.patch(found, {"metadata": {"annotations": {name: value}}})


def test_require_room_passes_over_a_full_first_choice(stage):
    stage.member().create(pod("busy", "n0", 3))
    stage.fleet(m1=[node("n0", 4)], m2=[node("n0", 4)])
    proxy = stage.proxy(stage.plane)

    async def lag(request):  # the policy is too new for the cache, and must count all the same
        return (
            failure(500)
            if request.path.endswith("/propagationpolicies") and "watch" in request.query
            else None
        )

    proxy.before = lag
    stage.scheduler(ESTIMATORS, kubeconfig=proxy.kubeconfig)
    placement = DUPLICATED | ordered(first=["m1"], second=["m2"])
    stage.plane.create(policy("careful", placement, annotations={REQUIRE_ROOM: "true"}))
    assert stage.place(binding("web", 1, placement, cpu=3, policy="careful")) == {"m2": 1}
    assert stage.place(binding("as-ever", 1, placement, cpu=3)) == {"m1": 1}
    assert placed(stage.decided(stage.scale(binding("web"), 2), "Unschedulable")) == {"m2": 1}


def test_min_replicas_follows_edits_and_a_bad_value_moves_nothing(stage):
    its_policy, *_ = stage.plane.create_all([policy("p", DYNAMIC), cluster("a", 100), cluster("b", 4)])
    stage.scheduler()
    web = binding("web", 6, policy="p")
    assert stage.place(web) == {"a": 6}
    annotate(stage, its_policy, MIN_REPLICAS, "2")
    stage.becomes(web, {"a": 4, "b": 2})

    annotate(stage, its_policy, MIN_REPLICAS, "4")
    impossible = stage.decided(web, "Unschedulable")
    assert (
        condition(impossible)["message"] == f"{MIN_REPLICAS} of 4 in a, b takes 8 replicas, and there are 6"
    )
    annotate(stage, its_policy, MIN_REPLICAS, "two")
    invalid = stage.decided(web, "SchedulerError")
    assert (
        condition(invalid)["message"] == f"policy default/p: {MIN_REPLICAS} must be a whole number, not 'two'"
    )
    annotate(stage, its_policy, MIN_REPLICAS, None)
    assert placed(stage.decided(web)) == placed(invalid) == placed(impossible) == {"a": 4, "b": 2}


def test_elastic_nodes_take_what_real_room_cannot(stage):
    pool = {"allocatable": {"cpu": "4", "memory": "16Gi"}, "labels": {"pool": "burst"}, "maxNodes": 3}
    stage.fleet(m1=[node("n0", 0, labels={"pool": "burst"})], m2=[node("n0", 3)])
    scheduler = stage.scheduler(ESTIMATORS)
    stage.refuse(binding("web", 7))
    annotate(stage, cluster("m1"), ELASTIC_NODES, "[{")
    wait_for(lambda: "invalid " + ELASTIC_NODES in condition(stage.plane.get(binding("web")))["message"])
    annotate(stage, cluster("m1"), ELASTIC_NODES, json.dumps([pool]))
    stage.becomes(binding("web"), {"m1": 4, "m2": 3})
    assert "room for 4" in stage.refuse(binding("beyond-the-most-nodes", 5))
    assert "room for 0" in stage.refuse(binding("too-big-for-any-node", 1, cpu=5))
    assert metric(scheduler, "berth_reserved_replicas", cluster="m1") == 4
