"""The scheduler reads overrides, claims and further kinds from a real server, with only its own rights."""

from berth_kube.model import Resource
from berth_sandbox.api import Rejected
from berth_sandbox.process import wait_for
from berth_scheduler.api.cluster import CLUSTERS
from tests.support.objects import (
    DUPLICATED,
    avoiding,
    binding,
    binding_of_workload,
    node,
    pod_term,
    policy,
    template,
    workload,
)
from tests.support.overridden import uncounted
from tests.support.workload_objects import (
    CPU,
    GPU,
    POD,
    REQUIRE_ROOM,
    SHARDS,
    cron_job,
    gpu_template,
    op,
    override,
    right_to_read_shards,
    rule,
    selecting,
    shard,
    shard_definition,
)

ESTIMATORS = "--enable-scheduler-estimator"
UNRESERVED = "--feature-gates=SchedulingOvercommitProtection=false"
SECRET = "secret.example.com/v1"
UNREAD = (SECRET, "Shard"), (SHARDS, "Unserved"), ("unserved.example.com/v1", "Shard")


def for_this_test(stage, *objects):
    """Of kinds that the stage does not clear."""
    made = [stage.plane.create(each) for each in objects]
    for each in made:
        stage.callback(stage.plane.delete, each)
    return made


def serve(stage, *kinds):
    for cluster in stage.plane.items(CLUSTERS):
        apis = [
            {"groupVersion": version, "resources": [{"kind": kind, "name": "any"}]} for version, kind in kinds
        ]
        status = {"apiEnablements": cluster["status"]["apiEnablements"] + apis}
        stage.plane.call(
            "PATCH", CLUSTERS.path(name=cluster["metadata"]["name"]) + "/status", {"status": status}
        )


def is_served(server, kind):
    try:
        return server.items(kind, resourceVersion=0) == []
    except Rejected:
        return False


def test_overrides_and_further_kinds(stage):
    plane = stage.plane
    for_this_test(stage, shard_definition(), shard_definition("secret.example.com"), *right_to_read_shards())
    stage.fleet(m1=[node("n", 9)], m2=[node("n", 9, extra={GPU: "1"})])
    serve(stage, ("batch/v1", "CronJob"), (SHARDS, "Shard"), *UNREAD)
    tripling = override("web", rule(op("replace", CPU, "3"), only="m1"), selectors=[selecting(name="web")])
    for_this_test(stage, tripling)
    stage.scheduler(ESTIMATORS, UNRESERVED)

    web = binding_of_workload(plane.create(workload("web", 13)), 13)
    assert stage.refuse(web) == "needs 13, room for 12: m2 9 (cpu), m1 3 (cpu)"
    # This needs a field that only the server's defaults give the Deployment.
    harmless = rule(op("replace", f"{POD}/dnsPolicy", "Default"))
    plane.patch(tripling, {"spec": {"overrideRules": [harmless]}})
    stage.decided(web)

    plane.create(policy("roomy", DUPLICATED, annotations=REQUIRE_ROOM))
    [train] = for_this_test(stage, cron_job("train", gpu_template("train")))
    assert stage.decided(plane.create(uncounted(train, DUPLICATED, policy="roomy")))["spec"]["clusters"] == [
        {"name": "m2"}
    ]

    wait_for(lambda: is_served(plane, Resource(SHARDS, "Shard", "shards")), "the new kind")
    index = plane.create(shard("index", 3, template("index", affinity=avoiding(pod_term("index")))))
    assert "needs 3, room for 2" in stage.refuse(binding_of_workload(index, 3))
    plane.patch(index, {"spec": {"template": {"spec": {"affinity": None}}}})
    stage.decided(binding("index"))

    # What is not served, or may not be read, goes by its binding.
    wait_for(lambda: is_served(plane, Resource(SECRET, "Shard", "shards")), "the other new kind")
    plane.create(shard("it", 18, template("it", affinity=avoiding(pod_term("it")))) | {"apiVersion": SECRET})
    for number, (api_version, kind) in enumerate(UNREAD):
        named = {"apiVersion": api_version, "kind": kind, "namespace": "default", "name": "it"}
        assert stage.place(binding(f"unread-{number}", 18, resource=named)) == {"m1": 9, "m2": 9}
