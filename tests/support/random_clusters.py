"""Seeded small clusters and pod templates that use every rule the estimator models."""

from tests.support.objects import HOSTNAME, REQUIRED, ZONE, container, node, pod, pod_term, spread_over

NAMESPACES = {"default": {}, "blue": {"team": "blue"}, "green": {"team": "green"}}
APPS = ("web", "db", "cache")
KEYS = (HOSTNAME, HOSTNAME, ZONE, ZONE, "rack")


def random_node(rng, name):
    labels = {
        "disk": rng.choice(["ssd", "hdd"]),
        "generation": str(rng.randint(1, 4)),
        "rack": f"r{rng.randrange(3)}",
    }
    if rng.random() < 0.9:
        labels[ZONE] = f"z{rng.randrange(3)}"
    taints = [
        {
            "key": "dedicated",
            "value": "batch",
            "effect": rng.choice(["NoSchedule", "NoExecute", "PreferNoSchedule"]),
        }
    ]
    return node(
        name,
        rng.choice(["2", "3900m", "6"]),
        memory=rng.choice(["4Gi", "16G"]),
        pods=rng.choice([4, 8, 110]),
        labels=labels,
        extra={"example.com/gpu": "2"} if rng.random() < 0.4 else None,
        taints=taints if rng.random() < 0.2 else [],
        unschedulable=rng.random() < 0.08,
    )


def _term(rng, own_app):
    term = pod_term(own_app if rng.random() < 0.5 else rng.choice(APPS), rng.choice(KEYS))
    return term | rng.choice(
        [
            {},
            {},
            {},
            {"namespaces": ["blue", "default"]},
            {"namespaceSelector": {}},
            {"namespaceSelector": {"matchLabels": {"team": "blue"}}},
            {"matchLabelKeys": ["track"]},
            {"mismatchLabelKeys": ["track"]},
            {"labelSelector": {"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["db"]}]}},
        ]
    )


def _resources(rng, cpus):
    port = {"containerPort": 80, "hostPort": 80, "protocol": rng.choice(["TCP", "UDP"])}
    port["hostIP"] = rng.choice(["", "0.0.0.0", "127.0.0.1", "127.0.0.2"])
    main = container(rng.choice(cpus), extra={"memory": rng.choice(["200Mi", "1Gi", "1500M"])})
    spec = {"containers": [main | ({"ports": [port]} if rng.random() < 0.12 else {})]}
    if rng.random() < 0.25:
        spec["initContainers"] = [
            container("300m", "sidecar", restartPolicy="Always"),
            container(rng.choice(cpus), "setup"),
        ]
        rng.shuffle(spec["initContainers"])
    elif rng.random() < 0.15:
        spec["resources"] = rng.choice(
            [{"requests": {"cpu": "1600m"}}, {"limits": {"cpu": "2", "memory": "2Gi"}}]
        )
    elif rng.random() < 0.15:
        spec["containers"].append(
            container(None, "limited", limits=rng.choice([{"cpu": "400m"}, {"example.com/gpu": "1"}]))
        )
    return spec


def random_pod(rng, name, on):
    app = rng.choice(APPS)
    made = pod(
        name, on, app=app, namespace=rng.choice(["default", *NAMESPACES]), labels={"track": rng.choice("ab")}
    )
    made["spec"] |= _resources(rng, ["100m", "250m"])
    if rng.random() < 0.15:
        made["spec"]["affinity"] = {"podAntiAffinity": {REQUIRED: [_term(rng, app)]}}
    return made


def random_template(rng):
    app = rng.choice([*APPS, "new", "new"])
    spec, affinity = _resources(rng, ["500m", "700m", "1", "1500m"]), {}
    if rng.random() < 0.15:
        spec["nodeSelector"] = {"disk": "ssd"}
    if rng.random() < 0.2:
        older = {
            "matchExpressions": [{"key": "generation", "operator": rng.choice(["Gt", "Lt"]), "values": ["2"]}]
        }
        named = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n0"]}]}
        affinity["nodeAffinity"] = {REQUIRED: {"nodeSelectorTerms": rng.choice([[older], [older, named]])}}
    if rng.random() < 0.3:
        spec["tolerations"] = [rng.choice([{"operator": "Exists"}, {"key": "dedicated", "value": "batch"}])]
    for kind, chance in ("podAntiAffinity", 0.35), ("podAffinity", 0.2):
        if rng.random() < chance:
            affinity[kind] = {REQUIRED: [_term(rng, app) for _ in range(rng.choice([1, 1, 2]))]}
    if rng.random() < 0.5:
        extras = [{}, {}, {"minDomains": 3}, {"nodeTaintsPolicy": "Honor"}, {"nodeAffinityPolicy": "Ignore"}]
        extras.append({"matchLabelKeys": ["track"]})
        spec["topologySpreadConstraints"] = [
            spread_over(
                app if rng.random() < 0.85 else "db", key, rng.choice([1, 1, 2, 3]), **rng.choice(extras)
            )
            for key in rng.sample([HOSTNAME, ZONE, "rack"], rng.choice([1, 1, 2]))
        ]
    return {"metadata": {"labels": {"app": app, "track": "a"}}, "spec": spec | {"affinity": affinity}}


def random_cluster(rng):
    nodes = [random_node(rng, f"n{number}") for number in range(rng.randint(3, 7))]
    return nodes, [
        random_pod(rng, f"p{n}", rng.choice(nodes)["metadata"]["name"]) for n in range(rng.randrange(9))
    ]
