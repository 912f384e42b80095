"""Compares the estimator with a real kube-scheduler that binds copies until it cannot."""

import copy
import os
import random
from collections import Counter

from berth_kube import kinds
from berth_sandbox.process import wait_for
from tests.support.members import FedMember
from tests.support.objects import HOSTNAME, REQUIRED, condition, node, pod, thing
from tests.support.random_clusters import NAMESPACES, random_cluster, random_template
from tests.support.stage import clear

CASES = int(os.environ.get("BERTH_DIFFERENTIAL_CASES", "12"))
FIRST_SEED = int(os.environ.get("BERTH_SEED", "0"))
#: Orders of binding that are tried before a count that differs from Berth's is taken not to depend on order.
MAX_ORDERS = 40
NO_PREEMPTION = {"postFilter": {"disabled": [{"name": "*"}]}}
PROFILES = [
    {"schedulerName": "default-scheduler", "plugins": NO_PREEMPTION},
    # Binds wherever the pod's preferences say, which lets a test choose the order.
    {
        "schedulerName": "steered",
        "plugins": NO_PREEMPTION
        | {"score": {"disabled": [{"name": "*"}], "enabled": [{"name": "NodeAffinity"}]}},
    },
]


def steered(spec, nodes, rng):
    spec, names = copy.deepcopy(spec), [each["metadata"]["name"] for each in nodes]
    preferences = [
        {
            "weight": weight,
            "preference": {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": [name]}]},
        }
        for name, weight in zip(names, rng.sample(range(10, 101, 10), len(names)), strict=True)
    ]
    spec["affinity"].setdefault("nodeAffinity", {})["preferredDuringSchedulingIgnoredDuringExecution"] = (
        preferences
    )
    return spec | {"schedulerName": "steered"}


def bind_copies(member, labels, specs, guess):
    """Copies are alike, so the first that is refused ends it."""
    made, selector = 0, {"labelSelector": "copy=yes"}

    def ruled():
        pods = member.items(kinds.PODS, "default", **selector)
        return all(condition(each, "PodScheduled") for each in pods) and pods

    while True:
        batch = range(made, made := made + (guess + 1 if not made else 4))
        member.create_all(
            thing("v1", "Pod", f"copy-{n}", "default", labels=labels | {"copy": "yes"}, spec=specs())
            for n in batch
        )
        if (bound := sum("nodeName" in each["spec"] for each in wait_for(ruled))) < made:
            member.call("DELETE", kinds.PODS.path("default"), gracePeriodSeconds=0, **selector)
            return bound


def catch_up(member, seed):
    """kube-scheduler has seen all earlier nodes and pods once it binds the last pod to the last node."""
    last = node(f"last-{seed}", pods=1)
    del last["metadata"]["labels"]
    member.create(last)
    only_there = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [f"last-{seed}"]}]}
    affinity = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [only_there]}}}
    marker = member.create(pod("marker", cpu=None, affinity=affinity, namespace="karmada-system"))
    wait_for(lambda: "nodeName" in member.get(marker)["spec"])


def compare(member, seed):
    rng = random.Random(seed)
    nodes, pods = random_cluster(rng)
    template = random_template(rng)
    member.create_all(nodes + pods)
    catch_up(member, seed)
    stored = [each for kind in (kinds.NAMESPACES, kinds.NODES, kinds.PODS) for each in member.items(kind)]
    estimate, labels, spec = (
        FedMember(*stored).fits(template),
        template["metadata"]["labels"],
        template["spec"],
    )

    seen = {bind_copies(member, labels, lambda: spec, estimate)}
    for tried in range(MAX_ORDERS):
        if tried >= 2 and estimate <= max(seen) and (estimate in seen or len(seen) > 1):
            break
        fixed = steered(spec, nodes, rng)
        seen.add(
            bind_copies(
                member,
                labels,
                lambda f=fixed, t=tried: steered(spec, nodes, rng) if t % 3 == 2 else f,
                estimate,
            )
        )
    clear(member, [kinds.PODS, kinds.NODES])
    if len(seen) == 1:
        return "exact" if seen == {estimate} else f"WRONG: seed {seed} gave {estimate}, not {seen}"
    if estimate > max(seen):
        return f"WRONG: seed {seed} gave {estimate}, above {seen}"
    return "depends on order: " + (
        "at or below the lowest seen" if estimate <= min(seen) else "within the range seen"
    )


def test_the_estimate_is_what_kube_scheduler_binds(stage):
    member = stage.member()
    for name, labels in NAMESPACES.items():
        member.ensure_namespace(name)
        member.patch(thing("v1", "Namespace", name), {"metadata": {"labels": labels}})
    stage.sandbox.kube_scheduler(member, PROFILES)
    verdicts = Counter(compare(member, seed) for seed in range(FIRST_SEED, FIRST_SEED + CASES))
    print(*(f"{count:4} {verdict}" for verdict, count in verdicts.most_common()), sep="\n")
    assert [verdict for verdict in verdicts if verdict.startswith("WRONG")] == []
