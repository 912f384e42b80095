"""The pods of each kind of workload, and when the binding's own figures serve instead."""

import pytest

from berth_scheduler.api.policy import Options
from berth_scheduler.engine.engine import Engine
from berth_scheduler.engine.ports import Objects, Outputs, Settings
from berth_scheduler.placement.model import Request
from tests.support.deciding import PLUGINS, as_binding, as_cluster, counts, settled
from tests.support.member_objects import claim
from tests.support.objects import (
    DUPLICATED,
    DYNAMIC,
    beside,
    binding_of_workload,
    cluster,
    pod_term,
    spread,
    template,
    thing,
    workload,
)
from tests.support.overridden import pods_in, uncounted
from tests.support.workload_objects import (
    GPU,
    as_workload,
    cron_job,
    gpu_template,
    op,
    override,
    rule,
    shard,
)

DISAGREES = ("the pod templates, which disagree with the binding",)
SMALL, BIG = {"template": template("small", 1)}, {"template": template("big", 2), "replicas": 3}
RAY = {"headGroupSpec": SMALL, "workerGroupSpecs": [BIG]}
TRAIN = cron_job("train", gpu_template("train"), parallelism=2)


def custom(api_version, kind, **spec):
    return thing(api_version, kind, "it", "default", spec=spec)


def of_components(found, **replicas):
    components = [{"name": name, "replicas": count} for name, count in replicas.items()]
    return uncounted(found, components=components)


def parts(pods):
    return [
        (each.template and each.template.metadata.labels["app"], each.replicas) for each in pods.demand.parts
    ]


@pytest.mark.parametrize(
    ("found", "small", "big"),
    [
        (custom("ray.io/v1", "RayCluster", **RAY), "ray-head", "worker-1"),
        (
            custom(
                "ray.io/v1", "RayJob", rayClusterSpec=RAY | {"workerGroupSpecs": [BIG | {"groupName": "g"}]}
            ),
            "ray-head",
            "g",
        ),
        (custom("batch.volcano.sh/v1alpha1", "Job", tasks=[SMALL, BIG | {"name": "t"}]), "task-0", "t"),
        (
            custom("kubeflow.org/v1", "PyTorchJob", pytorchReplicaSpecs={"Master": SMALL, "Worker": BIG}),
            "master",
            "worker",
        ),
        (custom("kubeflow.org/v1", "TFJob", tfReplicaSpecs={"PS": SMALL, "Worker": BIG}), "ps", "worker"),
        (
            custom("kubeflow.org/v2beta1", "MPIJob", mpiReplicaSpecs={"Launcher": SMALL, "Worker": BIG}),
            "Launcher",
            "Worker",
        ),
    ],
)
def test_components_are_paired_with_their_templates_by_name(found, small, big):
    def pods(**replicas):
        return pods_in("m1", found, binding=of_components(found, **replicas))

    assert parts(pods(**{big: 5, small: 1})) == [("big", 5), ("small", 1)]
    assert parts(pods_in("m1", found, binding=uncounted(found))) == [("small", 1), ("big", 3)]
    for others in {small: 1, "other": 5}, {small: 1}:
        assert parts(pods(**others)) == [(None, count) for count in others.values()]
        assert pods(**others).not_judged == DISAGREES


def test_an_override_reaches_one_component():
    found = custom("ray.io/v1", "RayCluster", **RAY)
    path = "/spec/workerGroupSpecs/0/template/spec/containers/0/resources/requests/cpu"
    binding = of_components(found, **{"ray-head": 1, "worker-1": 3})
    pods = pods_in("m1", found, override("o", rule(op("replace", path, "4"))), binding=binding)
    assert (pods.demand.total["cpu"], pods.declared.total["cpu"]) == (13_000, 12_000)


@pytest.mark.parametrize(
    "found",
    [
        custom("ray.io/v1", "RayJob", suspend=True),
        custom("kubeflow.org/v1", "TFJob", runPolicy={"suspend": True}),
        shard("it", 1, template(), suspend=True),
    ],
)
def test_a_kinds_own_suspend_is_read(found):
    assert pods_in("m1", found).suspended


@pytest.mark.parametrize("other", ["text", None, [], {"deploymentTemplate": {}}, {"spec": {"containers": 1}}])
def test_a_custom_kind_may_keep_anything_at_spec_template(other):
    pods = pods_in("m1", shard("it", 1, other))
    assert (parts(pods), pods.not_judged) == ([(None, 1)], ("the pod template, which was not found",))


@pytest.mark.parametrize(
    "stated",
    [
        {"resourceRequest": {"cpu": "2"}},
        {"nodeClaim": {"nodeSelector": {"disk": "ssd"}}},
        {"nodeClaim": {"tolerations": [{"operator": "Exists"}]}},
    ],
)
def test_an_interpreter_that_knows_more_than_the_template_is_believed(stated):
    found = shard("it", 1, template())
    assert parts(pods_in("m1", found)) == [("web", 1)]
    pods = pods_in("m1", found, binding=binding_of_workload(found, replicaRequirements=stated))
    assert (parts(pods), pods.not_judged) == ([(None, 1)], DISAGREES)


def test_a_custom_kind_is_not_refused_for_what_its_operator_may_add():
    volumes = [{"name": "d", "persistentVolumeClaim": {"claimName": "data"}}]
    pods = pods_in("m1", shard("it", 1, template(affinity=beside(pod_term("added")), volumes=volumes)))
    assert (pods.demand.shapes[0][0].affinity, pods.demand.claims, len(pods.not_judged)) == ((), None, 2)


def test_a_stateful_sets_claim_templates_go_with_the_question():
    found = workload("db", kind="StatefulSet", volumeClaimTemplates=[claim("data")], ordinals={"start": 3})
    [part] = pods_in("m1", found).demand.parts
    assert ([each.metadata.name for each in part.claim_templates], part.first_ordinal) == (["data"], 3)


@pytest.mark.parametrize(
    ("found", "pods"),
    [
        (TRAIN, 2),
        (thing("apps/v1", "DaemonSet", "it", "default", spec={"template": template("train")}), 1),
        (workload("train", 4) | {"apiVersion": "v1", "kind": "ReplicationController"}, 4),
        (shard("it", 5, template("train")), 5),
    ],
)
def test_a_kind_that_karmada_does_not_count_needs_room_for_a_whole_copy(found, pods):
    copy = pods_in("m1", found, binding=uncounted(found))
    assert (parts(copy), copy.declared.total["cpu"]) == ([("train", pods)], pods * 1000)


def decided(binding, gpus, *, require_room=True, found=TRAIN):
    binding, clusters = as_binding(binding), {}
    for name, count in gpus.items():
        made = cluster(name, 100 - count)
        made["status"]["resourceSummary"]["allocatable"][GPU] = count
        made["status"]["apiEnablements"][1]["resources"].append({"kind": "CronJob"})
        clusters[name] = as_cluster(made)
    known = {binding.resource.identity: as_workload(found)} if found else {}
    engine = Engine(Settings(PLUGINS), Objects(clusters, workloads=known), {}, Outputs(), lambda: 0.0)
    return engine.decider.decide(Request(binding, binding.placement, Options(require_room)))


@pytest.mark.parametrize("placement", [DUPLICATED, DYNAMIC, DUPLICATED | spread(cluster=(1, 1))])
def test_a_cron_job_goes_where_it_has_room_and_gets_no_replica_count(placement):
    assert counts(decided(uncounted(TRAIN, placement), {"m1": 1, "m2": 2})) == {"m2": 0}
    refusal = decided(uncounted(TRAIN, placement), {"m1": 1})
    assert (refusal.reason, refusal.targets, refusal.wants) == ("Unschedulable", None, {"m1": 1})
    assert GPU in refusal.message


@pytest.mark.parametrize("placement", [DUPLICATED, DYNAMIC])
def test_a_cron_job_is_never_taken_from_a_cluster_that_has_filled(placement):
    binding = settled(uncounted(TRAIN, placement, placed={"m1": 0}))
    assert counts(decided(binding, {"m1": 0, "m2": 2, "m3": 0})) == {"m1": 0, "m2": 0}


@pytest.mark.parametrize("options", [{"require_room": False}, {"found": None}])
def test_a_cron_job_is_placed_as_by_karmada_unless_room_is_required_and_known(options):
    assert counts(decided(uncounted(TRAIN, DUPLICATED), {"m1": 0, "m2": 2}, **options)) == {"m1": 0, "m2": 0}
