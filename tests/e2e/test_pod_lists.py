"""A real API server's pods give the same records in protobuf as in JSON."""

import asyncio
import random

from berth_estimator.cluster.pods import pod_record
from berth_estimator.service.pod_lists import read_pods
from berth_kube import kinds
from berth_kube.client import Client
from berth_kube.credentials import Kubeconfig
from berth_kube.pods import Pod
from berth_kube.protobuf_lists import MEDIA_TYPE, short_lists
from tests.support.member_objects import STUCK
from tests.support.objects import avoiding, container, pod, pod_term, read, thing
from tests.support.random_clusters import random_template

OWNER = thing("apps/v1", "ReplicaSet", "web")
APP = {"matchLabels": {"app": "web"}, "matchExpressions": [{"key": "k", "operator": "In", "values": ["v"]}]}
CLAIM = {
    "metadata": {"annotations": {"volume.beta.kubernetes.io/storage-class": "old"}},
    "spec": {
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": "1Gi"}},
        "selector": APP,
        "volumeName": "v",
        "storageClassName": "",
        "volumeMode": "Block",
        "volumeAttributesClassName": "fast",
    },
}
TERM = pod_term("web", namespaces=["a"], namespaceSelector={}, matchLabelKeys=["x"], mismatchLabelKeys=["y"])
PORT = {"containerPort": 80, "hostPort": 80, "hostIP": "10.0.0.1", "protocol": "UDP"}
PREFERRED = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "podAffinityTerm": TERM}]}
SPECS = [
    {"volumes": [{"name": "scratch", "ephemeral": {"volumeClaimTemplate": CLAIM}}]},
    {"volumes": [{"name": "a", "emptyDir": {}}, {"name": "b", "persistentVolumeClaim": {"claimName": "c"}}]},
    {"containers": [container(1, ports=[PORT])], "hostNetwork": True},
    {"initContainers": [container(2, "mesh", restartPolicy="Always"), container(3, "once")]},
    {"resources": {"requests": {"cpu": "4"}, "limits": {"cpu": "5"}}},
    {"overhead": {"cpu": "100m"}, "runtimeClassName": "kata"},
    {"affinity": avoiding(TERM) | {"podAffinity": PREFERRED}},
    {"tolerations": [{"key": "k", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 0}]},
    {"activeDeadlineSeconds": 5, "schedulerName": "other", "priorityClassName": "system-node-critical"},
    {
        "resourceClaims": [
            {"name": "a", "resourceClaimName": "x"},
            {"name": "b", "resourceClaimTemplateName": "y"},
        ]
    },
]
RESIZED = {"name": "app", "resources": {"requests": {"cpu": "500m"}}, "allocatedResources": {"cpu": "600m"}}
INFEASIBLE = {"type": "PodResizePending", "status": "True", "reason": "Infeasible"}
STATUSES = [
    STUCK,
    {"phase": "Succeeded"},
    {"containerStatuses": [RESIZED], "conditions": [INFEASIBLE]},
]


def test_protobuf_and_json_give_the_same_records(stage):
    member, rng = stage.member(), random.Random(1)
    specs = SPECS + [random_template(rng)["spec"] for _ in range(20)]
    pods = [pod("gated", schedulingGates=[{"name": "example.com/wait"}]), pod("leaving", "n1", owner=OWNER)]
    for on, owner in (None, OWNER), ("n1", OWNER), ("n2", OWNER), ("n1", None):
        pods += [pod(f"p{len(pods)}-{n}", on, owner=owner, **spec) for n, spec in enumerate(specs)]
        for status in STATUSES:
            member.patch_status(member.create(pod(f"s{rng.random()}", on, owner=owner)), status)
    member.create_all(pods)
    member.call("DELETE", kinds.PODS.path("default", "leaving"), gracePeriodSeconds=3600)

    async def in_protobuf():
        async with Client(Kubeconfig(str(member.kubeconfig)), "test") as client:
            chunks = client.chunks(kinds.PODS.path(), {}, 30, MEDIA_TYPE)
            parts = [read_pods(data) async for data in short_lists(chunks)]
        return {key: (version, part.shrink(each)) for part in parts for key, version, each in part.objects}

    in_json = [read(each, Pod) for each in member.items(kinds.PODS)]
    assert len(in_json) > len(pods)
    assert asyncio.run(in_protobuf()) == {
        each.metadata.key: (int(each.metadata.resource_version), pod_record(each)) for each in in_json
    }
