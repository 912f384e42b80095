"""The pod that is counted is the one that the member makes: all placed pods run, and what fits is placed."""

import pytest

from berth_kube.model import Resource
from berth_scheduler.api.cluster import CLUSTERS
from tests.support.member_objects import limit_range, priority_class, runtime_class
from tests.support.objects import (
    DUPLICATED,
    DYNAMIC,
    avoiding,
    container,
    node,
    only,
    placed,
    pod_term,
    spread,
    template,
    thing,
    workload,
)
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

COUNT_SHARDS = "function GetReplicas(shard) return shard.spec.replicas, {resourceRequest = {cpu = '1'}} end"
RESIZE_SHARDS = "function ReviseReplica(shard, count) shard.spec.replicas = count; return shard end"


def one_per_node(app):
    return template(app, affinity=avoiding(pod_term(app)))


def overridden(fleet, name, *rules):
    return fleet.plane.create(override(name, *rules, selectors=[selecting(name=name)]))


@pytest.mark.berth_only("Karmada counts before overrides")
def test_an_override_that_triples_one_clusters_requests(fleet):
    fleet.start(m1=[9], m2=[9])
    overridden(fleet, "web", rule(op("replace", CPU, "3"), only="m1"))
    fleet.runs(fleet.deploy(workload("web", 12)), m1=3, m2=9)


def test_an_override_that_removes_the_anti_affinity(fleet):
    fleet.start(m1=[8], m2=[8])
    overridden(fleet, "web", rule(op("remove", f"{POD}/affinity")))
    fleet.runs(fleet.deploy(workload("web", 10, one_per_node("web"))), m1=5, m2=5)


@pytest.mark.berth_only("Karmada assigns replicas to a cluster that it then sends nothing")
def test_a_patch_that_fails_bars_new_replicas_and_evicts_none(fleet):
    fleet.start(m1=[8], m2=[8])
    web = fleet.deploy(workload("web", 4))
    fleet.runs(web, m1=2, m2=2)
    with fleet.undisturbed(web):
        broken = overridden(fleet, "web", rule(op("replace", f"{POD}/nodeSelector/disk", "ssd"), only="m1"))
        fleet.edit(web, replicas=11)
        assert "OverridePolicy web cannot replace" in fleet.decided(web, "Unschedulable")
    fleet.edit(web, replicas=10)
    fleet.runs(web, m1=2, m2=8)

    fleet.edit(web, replicas=16)
    fleet.decided(web, "Unschedulable")
    fleet.plane.delete(broken)
    fleet.runs(web, m1=8, m2=8)


@pytest.mark.berth_only("Karmada does not count overhead that admission adds")
def test_a_runtime_classes_overhead(fleet):
    fleet.start(m1=[8], m2=[8])
    fleet.members["m1"].create(runtime_class("vm", {"cpu": "3"}))
    fleet.members["m2"].create(runtime_class("vm"))
    fleet.runs(fleet.deploy(workload("web", 10, template("web", runtimeClassName="vm"))), m1=2, m2=8)


@pytest.mark.berth_only("Karmada does not count a LimitRange's defaults")
def test_a_limit_range_beside_pod_level_resources(fleet):
    fleet.start(m1=[8], m2=[8])
    fleet.members["m1"].create(limit_range(defaultRequest={"cpu": "2"}))
    pod = template("web", containers=[container()], resources={"requests": {"memory": "4Gi"}})
    fleet.runs(fleet.deploy(workload("web", 20, pod)), m1=4, m2=16)


@pytest.mark.berth_only("Karmada does not look for the class")
def test_a_priority_class_that_one_member_lacks(fleet):
    fleet.start(m1=[8], m2=[8])
    fleet.members["m2"].create(priority_class("gold"))
    web = fleet.deploy(workload("web", 6, template("web", priorityClassName="gold")))
    fleet.runs(web, m2=6)

    fleet.edit(web, replicas=16)
    assert "gold" in fleet.decided(web, "Unschedulable")
    fleet.members["m1"].create(priority_class("gold"))
    fleet.runs(web, m1=8, m2=8)


@pytest.mark.berth_only("Karmada knows nothing of a CronJob's pods")
def test_a_cron_job_goes_to_the_cluster_with_a_gpu(fleet):
    fleet.start(m1=[64], m2=[node("m2-0", 4, extra={GPU: "1"})])
    one_cluster = DUPLICATED | spread(cluster=(1, 1))
    train = fleet.deploy(cron_job("train", gpu_template("train")), one_cluster, annotations=REQUIRE_ROOM)
    fleet.applied(train)
    assert fleet.binding(train)["spec"]["clusters"] == [{"name": "m2"}]

    member = fleet.members["m2"]  # as `kubectl create job --from`, rather than wait for the schedule
    member.create(
        thing("batch/v1", "Job", "now", "default", spec=member.get(train)["spec"]["jobTemplate"]["spec"])
    )
    fleet.runs(train, m2=1)


@pytest.mark.berth_only("Karmada's requirements have no anti-affinity")
def test_a_custom_kind_with_a_pod_template(fleet):
    fleet.start(m1=[64], m2=[4, 4, 4])
    for server in (fleet.plane, *fleet.members.values()):
        server.create(shard_definition())
    scripts = {
        "replicaResource": {"luaScript": COUNT_SHARDS},
        "replicaRevision": {"luaScript": RESIZE_SHARDS},
    }
    spec = {"target": {"apiVersion": SHARDS, "kind": "Shard"}, "customizations": scripts}
    interpreter = thing("config.karmada.io/v1alpha1", "ResourceInterpreterCustomization", "shards", spec=spec)
    fleet.plane.create_all([interpreter, *right_to_read_shards()])
    fleet.until(lambda: all(SHARDS in str(each) for each in fleet.plane.items(CLUSTERS)), "the new API", 60)

    index = fleet.deploy(shard("index", 4, one_per_node("index")))
    fleet.applied(index)
    for name in placed(fleet.binding(index)):  # what its operator would do
        [its] = [each["spec"] for each in fleet.members[name].items(Resource(SHARDS, "Shard", "shards"))]
        fleet.members[name].create(workload("index", its["replicas"], its["template"], kind="ReplicaSet"))
    fleet.runs(index, m1=1, m2=3)


def test_an_adopted_deployment_is_not_in_its_own_way(fleet):
    fleet.start(m1=[8, 8, 8], m2=[8])
    running = fleet.members["m1"].create(workload("web", 3, one_per_node("web")))
    fleet.runs(running, m1=3)
    with fleet.undisturbed(running):
        adopted = workload("web", 3, one_per_node("web"))
        fleet.applied(fleet.deploy(adopted, DYNAMIC | only("m1"), conflictResolution="Overwrite"))
    fleet.runs(running, m1=3)
