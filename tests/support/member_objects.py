"""Builders for what a member's controllers and administrators make."""

from berth_kube.model import identity, rfc3339
from tests.support.objects import pod, template, thing, workload

LONG_AGO = 1.5e9
UNSCHEDULABLE = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
STUCK = {"conditions": [UNSCHEDULABLE | {"lastTransitionTime": rfc3339(LONG_AGO)}]}


def name_of(found):
    return identity(
        found["apiVersion"], found["kind"], found["metadata"]["namespace"], found["metadata"]["name"]
    )


def replica_set(deployment, revision="1", replicas=None, pod_template=None, refused=""):
    spec, name = deployment["spec"], f"{deployment['metadata']['name']}-{revision}"
    replicas = spec["replicas"] if replicas is None else replicas
    made = workload(name, replicas, pod_template or spec["template"], kind="ReplicaSet", owner=deployment)
    failure = {"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate", "message": refused}
    conditions = [failure | {"lastTransitionTime": rfc3339(LONG_AGO)}] if refused else []
    return made | {"status": {"conditions": conditions}}


def pods_of(owner, *nodes, first=0, labels=None, **spec):
    """One from the owner's template for each node. With None for a node, it is Unschedulable."""
    name, written = owner["metadata"]["name"], owner["spec"]["template"]
    labels, spec = written["metadata"]["labels"] | (labels or {}), written["spec"] | spec
    return [
        pod(f"{name}-{number}", on, owner=owner, labels=labels, status=None if on else STUCK, **spec)
        for number, on in enumerate(nodes, first)
    ]


def deployed(name, *nodes, pod_template=None):
    """A Deployment, its ReplicaSet and their pods."""
    deployment = workload(name, len(nodes), pod_template or template(name))
    owner = replica_set(deployment)
    return [deployment, owner, *pods_of(owner, *nodes)]


def failed_create(owner, message="denied by a webhook", at=LONG_AGO, count=1):
    meta = owner["metadata"]
    about = {key: owner[key] for key in ("apiVersion", "kind")}
    about |= {key: meta[key] for key in ("namespace", "name", "uid") if key in meta}
    fields = {"reason": "FailedCreate", "message": message, "count": count, "lastTimestamp": rfc3339(at)}
    return thing("v1", "Event", f"{meta['name']}.1", meta["namespace"], involvedObject=about, **fields)


def with_meta(found, **fields):
    return found | {"metadata": found["metadata"] | fields}


def claim(name, volume="some-volume"):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return thing("v1", "PersistentVolumeClaim", name, "default", spec=spec | {"volumeName": volume})


def limit_range(kind="Container", **item):
    return thing("v1", "LimitRange", "bounds", "default", spec={"limits": [{"type": kind, **item}]})


def priority_class(name, value=1, **fields):
    return thing("scheduling.k8s.io/v1", "PriorityClass", name, value=value, **fields)


def runtime_class(name, overhead=None, **scheduling):
    parts = {"scheduling": scheduling} | ({"overhead": {"podFixed": overhead}} if overhead else {})
    return thing("node.k8s.io/v1", "RuntimeClass", name, handler="sandboxed", **parts)
