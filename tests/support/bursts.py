"""A burst of workloads of mixed sizes, and what becomes of their pods."""

from berth_kube import kinds
from berth_kube.quantity import add, parse_all, scarcest
from tests.support.objects import condition, container, node, pod, workload

SHAPES = [("100m", "128Mi"), ("250m", "1Gi"), ("500m", "512Mi"), ("500m", "3Gi"), ("1", "2Gi"), ("2", "4Gi")]


def mixed_workload(rng, name):
    cpu, memory = rng.choice(SHAPES)
    pod_template = {
        "metadata": {"labels": {"app": name}},
        "spec": {"containers": [container(cpu, extra={"memory": memory})]},
    }
    return workload(name, rng.randint(1, 6), pod_template)


def small_nodes(count):
    return [node(f"n{number}", 4, memory="16Gi") for number in range(count)]


def smallest_first(workloads):
    """Their pods."""
    for each in sorted(workloads, key=lambda each: [*requests(each["spec"]["template"]["spec"]).values()]):
        name, spec = each["metadata"]["name"], each["spec"]["template"]["spec"]
        yield from (pod(f"{name}-{n}", app=name, owner=each, **spec) for n in range(each["spec"]["replicas"]))


def judged_pods(members, expected):
    """Every pod and whether it is bound, once kube-scheduler has ruled on them all."""
    pods = [each for member in members.values() for each in member.items(kinds.PODS)]
    ruled = [each for each in pods if each["spec"].get("nodeName") or condition(each, "PodScheduled")]
    return len(ruled) == expected and [
        (each["metadata"]["labels"]["app"], "nodeName" in each["spec"]) for each in pods
    ]


def fits_in_leftovers(members, refused):
    free = {}
    for cluster, member in members.items():
        free |= {
            (cluster, each["metadata"]["name"]): parse_all(each["status"]["allocatable"])
            for each in member.items(kinds.NODES)
        }
        for each in member.items(kinds.PODS, fieldSelector="spec.nodeName!="):
            add(free[cluster, each["spec"]["nodeName"]], requests(each["spec"]), -1)
    for each in sorted(refused, key=lambda each: requests(each["spec"]["template"]["spec"])["cpu"]):
        asked, waiting = requests(each["spec"]["template"]["spec"]), each["spec"]["replicas"]
        if sum(scarcest(room, asked)[0] for room in free.values()) >= waiting:
            yield waiting
            for room in free.values():
                taken = min(waiting, scarcest(room, asked)[0])
                add(room, asked, -taken)
                waiting -= taken


def requests(spec):
    return parse_all(spec["containers"][0]["resources"]["requests"]) | {"pods": 1}
