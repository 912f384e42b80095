"""Small builders for Kubernetes and Karmada objects, as JSON."""

import json
import uuid
from pathlib import Path

import msgspec

from berth_scheduler.api.cluster import ESTIMATOR_ADDRESS

DATA = Path(__file__).parents[1] / "data"
HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
APPLIED = "policy.karmada.io/applied-placement"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"

DUPLICATED = {"replicaScheduling": {"replicaSchedulingType": "Duplicated"}}
AGGREGATED = {
    "replicaScheduling": {"replicaSchedulingType": "Divided", "replicaDivisionPreference": "Aggregated"}
}


def weighted(**preference):
    scheduling = {"replicaSchedulingType": "Divided", "replicaDivisionPreference": "Weighted"}
    return {"replicaScheduling": scheduling | ({"weightPreference": preference} if preference else {})}


DYNAMIC = weighted(dynamicWeight="AvailableReplicas")


def static(**weights):
    return weighted(
        staticWeightList=[{"targetCluster": {"clusterNames": [n]}, "weight": w} for n, w in weights.items()]
    )


def only(*names):
    return {"clusterAffinity": {"clusterNames": list(names)}}


def ordered(**terms):
    return {"clusterAffinities": [{"affinityName": n, "clusterNames": names} for n, names in terms.items()]}


def spread(**bounds):
    """Such as `spread(cluster=(1, 2), rack=(2, 2))`, where a name that is not a field is a label."""
    fields = ("cluster", "region", "zone", "provider")
    return {
        "spreadConstraints": [
            {"spreadByField" if by in fields else "spreadByLabel": by, "minGroups": least, "maxGroups": most}
            for by, (least, most) in bounds.items()
        ]
    }


def read(found, model):
    return msgspec.json.decode(json.dumps(found), type=model)


def cases(name):
    return json.loads((DATA / f"{name}.json").read_text())


def thing(api_version, kind, name, namespace=None, *, labels=None, annotations=None, owner=None, **parts):
    meta = {"name": name, "namespace": namespace, "labels": labels, "annotations": annotations}
    if owner:
        reference = {
            "apiVersion": owner["apiVersion"],
            "kind": owner["kind"],
            "name": owner["metadata"]["name"],
        }
        meta["ownerReferences"] = [
            reference | {"uid": owner["metadata"].get("uid", "owner"), "controller": True}
        ]
    return {
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {k: v for k, v in meta.items() if v},
        **parts,
    }


def cluster(name, cpu=100, *, labels=None, annotations=None, port=None, **spec):
    apis = {
        "apps/v1": ["Deployment", "StatefulSet", "ReplicaSet"],
        "batch/v1": ["Job"],
        "v1": ["ConfigMap", "Pod"],
    }
    status = {
        "apiEnablements": [
            {
                "groupVersion": version,
                "resources": [{"kind": kind, "name": f"{kind.lower()}s"} for kind in kinds],
            }
            for version, kinds in apis.items()
        ],
        "resourceSummary": {"allocatable": {"cpu": str(cpu), "memory": "1000Ti", "pods": "10000000"}},
    }
    annotations = (annotations or {}) | ({ESTIMATOR_ADDRESS: f"127.0.0.1:{port}"} if port else {})
    spec = {"syncMode": "Push", **spec}
    return thing(
        "cluster.karmada.io/v1alpha1",
        "Cluster",
        name,
        labels=labels,
        annotations=annotations,
        spec=spec,
        status=status,
    )


def binding(
    name, replicas=1, placement=DYNAMIC, *, cpu="1", namespace="default", placed=None, policy=None, **spec
):
    """Without a namespace, a ClusterResourceBinding. With `replicas=None`, of a ConfigMap."""
    kind = ("v1", "ConfigMap") if replicas is None else ("apps/v1", "Deployment")
    resource = {"apiVersion": kind[0], "kind": kind[1], "namespace": namespace or "default", "name": name}
    made = {"resource": resource | {"uid": str(uuid.uuid5(uuid.NAMESPACE_OID, name))}, "placement": placement}
    if replicas is not None:
        made |= {"replicas": replicas, "replicaRequirements": {"resourceRequest": {"cpu": str(cpu)}}}
    if placed:
        made["clusters"] = [{"name": each, "replicas": count} for each, count in placed.items()]
    names = policy and {
        "propagationpolicy.karmada.io/name": policy,
        "propagationpolicy.karmada.io/namespace": namespace,
    }
    return thing(
        "work.karmada.io/v1alpha2",
        "ResourceBinding" if namespace else "ClusterResourceBinding",
        name,
        namespace,
        labels={"propagationpolicy.karmada.io/permanent-id": "policy"},
        annotations=names,
        spec={key: value for key, value in (made | spec).items() if value is not None},
    )


def binding_of_workload(workload, replicas=1, placement=DYNAMIC, **spec):
    meta = workload["metadata"]
    resource = {key: workload[key] for key in ("apiVersion", "kind")}
    resource |= {key: meta[key] for key in ("namespace", "name", "uid", "resourceVersion") if key in meta}
    return binding(meta["name"], replicas, placement, namespace=meta["namespace"], resource=resource, **spec)


def policy(name, placement, namespace="default", *, annotations=None, selectors=None, **spec):
    selectors = selectors or [{"apiVersion": "apps/v1", "kind": "Deployment"}]
    kind = "PropagationPolicy" if namespace else "ClusterPropagationPolicy"
    spec |= {"resourceSelectors": selectors, "placement": placement}
    return thing("policy.karmada.io/v1alpha1", kind, name, namespace, annotations=annotations, spec=spec)


def node(name, cpu=4, *, memory="64Gi", pods=110, labels=None, extra=None, **spec):
    amounts = {"cpu": str(cpu), "memory": memory, "pods": str(pods), **(extra or {})}
    status = {"allocatable": amounts, "capacity": amounts}
    return thing("v1", "Node", name, labels={HOSTNAME: name, **(labels or {})}, spec=spec, status=status)


def container(cpu=None, name="app", *, limits=None, extra=None, **fields):
    requests = ({"cpu": str(cpu)} if cpu else {}) | (extra or {})
    return {
        "name": name,
        "image": "app",
        "resources": {"requests": requests, "limits": limits or {}},
        **fields,
    }


def template(app="web", cpu=1, **spec):
    return {"metadata": {"labels": {"app": app}}, "spec": {"containers": [container(cpu)], **spec}}


def pod(
    name, on=None, cpu=1, *, app="other", namespace="default", owner=None, labels=None, status=None, **spec
):
    spec = template(app, cpu, **spec)["spec"] | ({"nodeName": on} if on else {})
    parts = {"spec": spec} | ({"status": status} if status else {})
    return thing("v1", "Pod", name, namespace, labels={"app": app, **(labels or {})}, owner=owner, **parts)


def workload(
    name, replicas=1, pod_template=None, *, kind="Deployment", namespace="default", owner=None, **spec
):
    pod_template = pod_template or template(name)
    selector = {"matchLabels": dict(pod_template["metadata"]["labels"])}
    spec |= {"replicas": replicas, "selector": selector, "template": pod_template}
    return thing("apps/v1", kind, name, namespace, owner=owner, spec=spec)


def job(name, parallelism, cpu=1):
    spec = {
        "parallelism": parallelism,
        "completions": parallelism,
        "template": template(name, cpu, restartPolicy="Never"),
    }
    return thing("batch/v1", "Job", name, "default", spec=spec)


def quota(name, hard, used=None, namespace="default", **spec):
    status = {"hard": hard, "used": dict.fromkeys(hard, "0") | (used or {})}
    return thing("v1", "ResourceQuota", name, namespace, spec={"hard": hard, **spec}, status=status)


def pod_term(app, key=HOSTNAME, **fields):
    return {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key, **fields}


def avoiding(*terms):
    return {"podAntiAffinity": {REQUIRED: list(terms)}}


def beside(*terms):
    return {"podAffinity": {REQUIRED: list(terms)}}


def spread_over(app, key=ZONE, skew=1, **fields):
    return pod_term(app, key, maxSkew=skew, whenUnsatisfiable="DoNotSchedule", **fields)


def placed(found):
    return {each["name"]: each.get("replicas", 0) for each in found["spec"].get("clusters", [])}


def condition(found, kind="Scheduled"):
    return next((each for each in found.get("status", {}).get("conditions", []) if each["type"] == kind), {})
