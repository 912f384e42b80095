"""Mixed bursts on small nodes, against a model of kube-scheduler's default score."""

import random

from berth_kube.quantity import add, parse_all, scarcest
from tests.support.bursts import mixed_workload, requests, small_nodes, smallest_first
from tests.support.members import FedMember, question
from tests.support.objects import template


def place(member, workload):
    spec, name = workload["spec"], workload["metadata"]["name"]
    asked = question(spec["template"], f"apps/Deployment/default/{name}")
    if fits := member.estimate(asked).free >= spec["replicas"]:
        member.reserve(asked, spec["replicas"])
    return fits


def bind(free, size, asked):
    def score(name):
        cpu, memory = ((free[name][each] - asked[each]) / size[each] for each in ("cpu", "memory"))
        return cpu + memory - abs(cpu - memory)

    if chosen := max((name for name in free if scarcest(free[name], asked)[0]), key=score, default=None):
        add(free[chosen], asked, -1)
    return chosen


def burst(rng, nodes):
    """Places all that is offered and lands its pods, again and again. Gives their nodes, and the waves."""
    member, size = FedMember(*nodes), parse_all(nodes[0]["status"]["allocatable"])
    member.keeps_headroom = True
    free = {each["metadata"]["name"]: dict(size) for each in nodes}
    waiting, bound, waves = [mixed_workload(rng, f"w{n}") for n in range(3 * len(nodes))], [], 0
    while wave := [each for each in waiting if place(member, each)]:
        waiting, waves = [each for each in waiting if each not in wave], waves + 1
        for pod in smallest_first(wave):
            bound.append(bind(free, size, requests(pod["spec"])))
            member.put(pod | {"spec": pod["spec"] | {"nodeName": bound[-1] or ""}})
    assert sum(each["cpu"] for each in free.values()) < 0.1 * len(nodes) * size["cpu"]
    return bound, waves


def test_small_pods_that_come_first_strand_few_large_ones_and_the_nodes_still_fill():
    results = [burst(random.Random(seed), small_nodes(30)) for seed in range(4)]
    bound = [node for each, _ in results for node in each]
    assert bound.count(None) <= 0.01 * len(bound)
    assert max(waves for _, waves in results) <= 8


def test_a_light_burst_keeps_back_no_more_than_an_eighth_of_each_node():
    member = FedMember(*small_nodes(40))
    member.keeps_headroom = True
    member.reserve(question(template(cpu=2), "apps/Deployment/default/large"), 4)
    assert member.fits(template(cpu="250m")) == (40 * 3.5 - 4 * 2) * 4
