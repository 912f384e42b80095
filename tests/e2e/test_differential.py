"""Compares the estimator with real admission and kube-scheduler, which take copies until they cannot."""

import copy
import os
import random
from collections import Counter

from msgspec.structs import replace

from berth_kube import kinds
from berth_sandbox.api import Rejected
from berth_sandbox.process import wait_for
from tests.support.members import FedMember, question
from tests.support.objects import HOSTNAME, REQUIRED, condition, node, pod, thing
from tests.support.random_admission import INDEX, Admission, maybe_by_ordinal, random_rules
from tests.support.random_clusters import NAMESPACES, random_cluster, random_template
from tests.support.stage import clear

CASES = int(os.environ.get("BERTH_DIFFERENTIAL_CASES", "12"))
FIRST_SEED = int(os.environ.get("BERTH_SEED", "0"))
#: Orders of binding that are tried before a count that differs from Berth's is taken not to depend on order.
MAX_ORDERS = 40
PLUGIN = "ExtendedResourceToleration"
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

    def create(number):
        own = {"copy": "yes", INDEX: str(number)}
        try:
            member.create(thing("v1", "Pod", f"copy-{number}", "default", labels=labels | own, spec=specs()))
        except Rejected as error:
            if error.status not in (403, 422):
                raise

    def ruled():
        pods = member.items(kinds.PODS, "default", **selector)
        return all(condition(each, "PodScheduled") for each in pods) and {"pods": pods}

    while True:
        for number in range(made, made := made + (guess + 1 if not made else 4)):
            create(number)
        if (bound := sum("nodeName" in each["spec"] for each in wait_for(ruled)["pods"])) < made:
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


def estimated(member, template, workload):
    watched = [source.resource for source in FedMember().sources if source.resource != kinds.EVENTS]
    asked = question(template, workload)
    demand = replace(asked.demand, admission_plugins=(PLUGIN,))
    stored = [each for kind in watched for each in member.items(kind)]
    return FedMember(*stored).listed().estimate(asked._replace(demand=demand))


def compare(member, admission, seed):
    rng = random.Random(seed)
    nodes, pods = random_cluster(rng)
    template = random_template(rng)
    rules = random_rules(rng, nodes, template, seed)
    workload = "apps/StatefulSet/default/copy" if maybe_by_ordinal(rng, template) else ""
    member.create_all(nodes + pods)
    catch_up(member, seed)
    admission.enforce(rules)
    found, spec = estimated(member, template, workload), template["spec"]
    estimate, seen = found.free, set()

    def try_an_order(specs):
        if seen and any(each["kind"] == "ResourceQuota" for each in rules):
            admission.enforce(rules)
        seen.add(bind_copies(member, template["metadata"]["labels"], specs, estimate))

    try_an_order(lambda: spec)
    for tried in range(MAX_ORDERS):
        if tried >= 2 and estimate <= max(seen) and (estimate in seen or len(seen) > 1):
            break
        fixed = steered(spec, nodes, rng)
        try_an_order(lambda f=fixed, t=tried: steered(spec, nodes, rng) if t % 3 == 2 else f)
    admission.enforce([])
    clear(member, [kinds.PODS, kinds.NODES])
    if seen == {estimate} and found.admitted.refusal:
        return "exact: refused by admission"
    if len(seen) == 1:
        return "exact" if seen == {estimate} else f"WRONG: seed {seed} gave {estimate}, not {seen}"
    if estimate > max(seen):
        return f"WRONG: seed {seed} gave {estimate}, above {seen}"
    return "depends on order: " + (
        "at or below the lowest seen" if estimate <= min(seen) else "within the range seen"
    )


def test_the_estimate_is_what_kube_scheduler_binds(stage):
    member = stage.sandbox.api_server(
        "admitting", f"--enable-admission-plugins={PLUGIN}", runtime_classes=True
    )
    member.wait_until_ready().ensure_namespace("karmada-system")
    admission = Admission(member)
    for name, labels in NAMESPACES.items():
        member.ensure_namespace(name)
        member.patch(thing("v1", "Namespace", name), {"metadata": {"labels": labels}})
    stage.sandbox.kube_scheduler(member, PROFILES)
    verdicts = Counter(compare(member, admission, seed) for seed in range(FIRST_SEED, FIRST_SEED + CASES))
    print(*(f"{count:4} {verdict}" for verdict, count in verdicts.most_common()), sep="\n")
    assert [verdict for verdict in verdicts if verdict.startswith("WRONG")] == []
