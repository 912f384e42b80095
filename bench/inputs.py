"""Seeded clusters and workloads. No two requests or bindings have the same shape."""

import random
from collections.abc import Iterator

from berth_kube.quantity import parse
from berth_sandbox.api import Json
from tests.support.objects import REQUIRED, ZONE, container, node, thing

PODS_PER_APP = 25
NAMESPACES = 50
_MOMENT = "2026-01-01T00:00:00Z"


def nodes(rng: random.Random, count: int) -> list[Json]:
    made = []
    for number in range(count):
        cpu, pool = rng.choice([32, 48, 64]), f"pool-{rng.randrange(10)}"
        labels = {ZONE: f"zone-{number % 5}", "pool": pool, "disk": rng.choice(["ssd", "hdd"])}
        labels |= {
            "generation": str(rng.randint(1, 6)),
            "kubernetes.io/os": "linux",
            "kubernetes.io/arch": "amd64",
        }
        taints = [{"key": "dedicated", "value": pool, "effect": "NoSchedule"}] if rng.random() < 0.15 else []
        made.append(node(f"node-{number}", cpu, memory=f"{cpu * 4}Gi", labels=labels, taints=taints))
    return made


def pods(rng: random.Random, count: int, node_count: int) -> Iterator[Json]:
    for number in range(count):
        if number % PODS_PER_APP == 0:
            requests = {
                "cpu": f"{rng.randrange(50, 1000, 50)}m",
                "memory": f"{rng.randrange(64, 2048, 64)}Mi",
            }
        yield running_pod(number, f"node-{rng.randrange(node_count)}", requests)


def running_pod(number: int, on: str, requests: Json) -> Json:
    """About 2 KB of JSON, with the status that a kubelet writes."""
    app = f"app-{number // PODS_PER_APP}"
    main = {
        "name": "app",
        "image": f"example.com/team/{app}:1.2.3",
        "ports": [{"name": "http", "containerPort": 8080}],
        "env": [{"name": name, "value": app} for name in ("SERVICE", "LOG_PREFIX", "TRACE_NAME")],
        "resources": {"requests": requests, "limits": {"memory": requests["memory"]}},
        "readinessProbe": {"httpGet": {"path": "/ready", "port": 8080}},
    }
    state = {"name": "app", "ready": True, "restartCount": 0, "started": True, "image": main["image"]}
    state |= {"state": {"running": {"startedAt": _MOMENT}}, "containerID": f"containerd://{number:064x}"}
    conditions = ("Initialized", "Ready", "ContainersReady", "PodScheduled")
    return thing(
        "v1",
        "Pod",
        f"{app}-5d4f8c7b9-{number:06}",
        f"team-{number // PODS_PER_APP % NAMESPACES}",
        labels={"app": app, "pod-template-hash": "5d4f8c7b9"},
        owner=thing("apps/v1", "ReplicaSet", f"{app}-5d4f8c7b9"),
        spec={"nodeName": on, "containers": [main]},
        status={
            "phase": "Running",
            "conditions": [
                {"type": each, "status": "True", "lastTransitionTime": _MOMENT} for each in conditions
            ],
            "containerStatuses": [state],
            "startTime": _MOMENT,
            "qosClass": "Burstable",
        },
    )


def pod_specs(rng: random.Random, count: int) -> list[Json]:
    """Mixed selectors, node affinities and tolerations."""
    specs = []
    for cpu in rng.sample(range(100, max(2100, 100 + count)), count):
        spec: Json = {"containers": [container(f"{cpu}m", extra={"memory": f"{rng.randrange(128, 4096)}Mi"})]}
        if rng.random() < 0.5:
            spec["nodeSelector"] = rng.choice([{"disk": "ssd"}, {"kubernetes.io/os": "linux"}])
        if rng.random() < 0.5:
            expressions = [
                {"key": ZONE, "operator": "In", "values": [f"zone-{n}" for n in rng.sample(range(5), 3)]},
                {
                    "key": "pool",
                    "operator": "NotIn",
                    "values": [f"pool-{n}" for n in rng.sample(range(10), 2)],
                },
                {"key": "generation", "operator": "Gt", "values": [str(rng.randrange(4))]},
            ]
            term = {"matchExpressions": rng.sample(expressions, rng.randint(1, 2))}
            spec["affinity"] = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}}
        if rng.random() < 0.5:
            spec["tolerations"] = [
                {"key": "dedicated", "operator": "Equal", "value": f"pool-{rng.randrange(10)}"}
            ]
        specs.append(spec)
    return specs


def requirements_of(spec: Json) -> Json:
    claim = {name: spec[name] for name in ("nodeSelector", "tolerations") if name in spec}
    if "affinity" in spec:
        claim["hardNodeAffinity"] = spec["affinity"]["nodeAffinity"][REQUIRED]
    return {"resourceRequest": spec["containers"][0]["resources"]["requests"], "nodeClaim": claim}


class Oracle:
    """Counts node by node, sharing no code with the estimator beyond reading quantities."""

    def __init__(self, its_nodes: list[Json], its_pods: list[Json]) -> None:
        self._nodes = its_nodes
        self._free = {each["metadata"]["name"]: _amounts(each["status"]["allocatable"]) for each in its_nodes}
        for each in its_pods:
            for name, amount in _requests(each["spec"]).items():
                self._free[each["spec"]["nodeName"]][name] -= amount

    def fits(self, spec: Json) -> int:
        return sum(self.by_node(spec).values())

    def by_node(self, spec: Json) -> dict[str, int]:
        requests, names = (
            _requests(spec),
            [each["metadata"]["name"] for each in self._nodes if _accepts(spec, each)],
        )
        return {name: max(0, min(self._free[name][r] // n for r, n in requests.items())) for name in names}


def _accepts(spec: Json, found: Json) -> bool:
    labels, tolerated = found["metadata"]["labels"], [each["value"] for each in spec.get("tolerations", ())]
    tests = {
        "In": lambda value, values: value in values,
        "NotIn": lambda value, values: value not in values,
        "Gt": lambda value, values: int(value) > int(values[0]),
    }
    terms = spec.get("affinity", {}).get("nodeAffinity", {}).get(REQUIRED, {}).get("nodeSelectorTerms", ())
    return (
        spec.get("nodeSelector", {}).items() <= labels.items()
        and all(taint["value"] in tolerated for taint in found["spec"]["taints"])
        and all(
            tests[e["operator"]](labels[e["key"]], e["values"]) for t in terms for e in t["matchExpressions"]
        )
    )


def _requests(spec: Json) -> dict[str, int]:
    return _amounts(spec["containers"][0]["resources"]["requests"]) | {"pods": 1}


def _amounts(quantities: Json) -> dict[str, int]:
    return {name: parse(name, quantity) for name, quantity in quantities.items()}
