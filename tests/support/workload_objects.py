"""Builders for overrides and the less usual kinds of workload, and for what the scheduler makes of them."""

from berth_kube.model import Resource
from berth_scheduler.api.override import OverrideObject, override_of
from berth_scheduler.workloads.documents import WholeObject
from berth_scheduler.workloads.templates import packed_claim, workload_of
from tests.support.objects import container, read, template, thing

POD = "/spec/template/spec"
CPU = f"{POD}/containers/0/resources/requests/cpu"
GPU = "example.com/gpu"
REQUIRE_ROOM = {"berth.scheduling/require-room": "true"}
SHARDS = "example.com/v1"


def op(operator, path, *value):
    return {"operator": operator, "path": path} | ({"value": value[0]} if value else {})


def rule(*operations, only=None, **overriders):
    target = {"targetCluster": {"clusterNames": [only]}} if only else {}
    return target | {"overriders": overriders | ({"plaintext": list(operations)} if operations else {})}


def selecting(kind="Deployment", api_version="apps/v1", labels=None, **fields):
    by_label = {"labelSelector": {"matchLabels": labels}} if labels is not None else {}
    return {"apiVersion": api_version, "kind": kind, **fields, **by_label}


def override(name, *rules, namespace="default", selectors=None):
    kind = "OverridePolicy" if namespace else "ClusterOverridePolicy"
    spec = {"overrideRules": list(rules)} | ({"resourceSelectors": selectors} if selectors else {})
    return thing("policy.karmada.io/v1alpha1", kind, name, namespace, spec=spec)


def gpu_template(app, **spec):
    return template(app, containers=[container(1, limits={GPU: "1"})], **spec)


def cron_job(name, pod_template, parallelism=1):
    pod_template["spec"]["restartPolicy"] = "Never"
    job = {"spec": {"parallelism": parallelism, "template": pod_template}}
    return thing("batch/v1", "CronJob", name, "default", spec={"schedule": "0 0 1 1 *", "jobTemplate": job})


def shard(name, replicas, pod_template, **spec):
    """Of a made-up kind."""
    spec |= {"replicas": replicas, "template": pod_template}
    return thing(SHARDS, "Shard", name, "default", spec=spec)


def shard_definition(group="example.com"):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": "Shard", "plural": "shards"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    return thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"shards.{group}", spec=spec)


def right_to_read_shards():
    group, name = "rbac.authorization.k8s.io", "berth-shards"
    rules = [{"apiGroups": ["example.com"], "resources": ["*"], "verbs": ["get", "list", "watch"]}]
    role = {"apiGroup": group, "kind": "ClusterRole", "name": name}
    account = {"kind": "ServiceAccount", "name": "berth-scheduler", "namespace": "karmada-system"}
    return [
        thing(f"{group}/v1", "ClusterRole", name, rules=rules),
        thing(f"{group}/v1", "ClusterRoleBinding", name, roleRef=role, subjects=[account]),
    ]


def stored(found):
    return found | {"metadata": {"uid": found["metadata"]["name"]} | found["metadata"]}


def as_workload(found):
    return workload_of(Resource(found["apiVersion"], found["kind"], ""), read(found, WholeObject))


def as_override(found):
    return override_of(read(found, OverrideObject))


def as_claim(found):
    return packed_claim(read(found, WholeObject))
