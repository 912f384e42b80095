"""Quota, reservations and stuck replicas in one member."""

import random

import pytest

from berth_estimator.counting import headroom
from berth_estimator.counting.stuck import stuck_replicas
from tests.support.members import FedMember, question
from tests.support.objects import (
    HOSTNAME,
    ZONE,
    avoiding,
    container,
    node,
    pod,
    pod_term,
    quota,
    spread_over,
    template,
    thing,
    workload,
)
from tests.support.random_clusters import random_node, random_pod, random_template

UNSCHEDULABLE = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
STUCK = {"conditions": [UNSCHEDULABLE | {"lastTransitionTime": "2026-01-01T00:00:00Z"}]}
LIMITED = template(containers=[container(1, limits={"cpu": "2"})])


def of_class(*names):
    return {"matchExpressions": [{"scopeName": "PriorityClass", "operator": "In", "values": list(names)}]}


def reserve(member, name, count, cpu):
    member.reserve(question(template(name, cpu), f"apps/Deployment/default/{name}"), count)


@pytest.mark.parametrize(
    ("limit", "pod_template", "fits"),
    [
        pytest.param(quota("q", {"cpu": "5"}, {"cpu": "1500m"}), template(), 3, id="requests"),
        pytest.param(quota("q", {"limits.cpu": "7"}), LIMITED, 3, id="limits"),
        pytest.param(quota("q", {"limits.cpu": "7"}), template(), 0, id="a tracked limit must be given"),
        pytest.param(quota("q", {"count/pods": "2"}), template(), 2, id="pods"),
        pytest.param(quota("q", {"pods": "2"}, {"pods": "9"}), template(), 0, id="overspent"),
        pytest.param(quota("q", {"pods": "2"}, namespace="other"), template(), 100, id="another namespace"),
        pytest.param(quota("q", {"secrets": "0"}), template(), 100, id="not about pods"),
        pytest.param(quota("q", {"pods": "2"}, scopes=["BestEffort"]), template(), 100, id="out of scope"),
        pytest.param(
            quota("q", {"pods": "2"}, scopes=["Terminating"]),
            template(activeDeadlineSeconds=9),
            2,
            id="in scope",
        ),
        pytest.param(
            quota("q", {"pods": "2"}, scopeSelector=of_class("high")),
            template(priorityClassName="high"),
            2,
            id="class",
        ),
        pytest.param(
            quota("q", {"pods": "2"}, scopes=["Terminating"], scopeSelector=of_class("high")),
            template(priorityClassName="high"),
            100,
            id="all scopes must match",
        ),
    ],
)
def test_quota(limit, pod_template, fits):
    assert FedMember(node("n0", 100), limit).fits(pod_template) == fits


def test_limit_range_defaults_are_what_the_pod_will_request():
    defaults = thing(
        "v1", "LimitRange", "d", "default", spec={"limits": [{"type": "Container", "default": {"cpu": "2"}}]}
    )
    assert FedMember(node("n0", 8), defaults).fits(template(cpu=None)) == 4


@pytest.mark.parametrize(
    ("other", "fits"),
    [
        pytest.param(pod("p", "n0", 3), 5, id="bound"),
        pytest.param(pod("p", "n0", 3, status={"phase": "Succeeded"}), 8, id="finished"),
        pytest.param(pod("p", None, 3), 5, id="about to bind"),
        pytest.param(pod("p", None, 9), 8, id="could never bind"),
        pytest.param(pod("p", None, 3, schedulingGates=[{"name": "wait"}]), 8, id="gated"),
        pytest.param(pod("p", "n0", 1, overhead={"cpu": "2"}), 5, id="overhead"),
        pytest.param(
            pod(
                "p",
                "n0",
                1,
                status={"containerStatuses": [{"name": "app", "resources": {"requests": {"cpu": "4"}}}]},
            ),
            4,
            id="being resized down",
        ),
    ],
)
def test_what_holds_room(other, fits):
    assert FedMember(node("n0", 8), other).fits(template()) == fits


@pytest.mark.parametrize(
    ("wanted", "fits"),
    [
        ({}, 0),
        ({"hostIP": "10.0.0.1"}, 0),
        ({"hostIP": "10.0.0.2"}, 1),
        ({"protocol": "UDP"}, 1),
        ({"hostPort": 81}, 1),
    ],
)
def test_host_ports_collide_by_number_protocol_and_address(wanted, fits):
    def on_port(**port):
        return [container(1, ports=[{"containerPort": 80, "hostPort": 80, **port}])]

    member = FedMember(node("n0"), pod("p", "n0", containers=on_port(hostIP="10.0.0.1")))
    assert member.fits(template(containers=on_port(**wanted))) == fits


def test_a_reservation_goes_on_the_emptiest_nodes_and_does_not_count_against_itself():
    member = FedMember(node("n0", 4), node("n1", 4))
    reserve(member, "web", 2, cpu=1)
    assert [member.fits(template(cpu=cpu)) for cpu in (4, 3, 1)] == [0, 2, 6]
    assert member.fits(template(), workload="apps/Deployment/default/web") == 8


def test_a_reservation_that_lost_its_node_to_a_bad_guess_still_holds_its_room():
    member = FedMember(node("n0", 4), node("n1", 4))
    reserve(member, "small", 2, cpu=2)
    reserve(member, "large", 1, cpu=3)
    assert member.fits(template(cpu=1)) == 1
    member.put(*(pod(f"small-{n}", f"n{n}", 2, owner=workload("small")) for n in range(2)))
    assert member.fits(template(cpu=1)) == 4  # now it is no guess: the large pod has no node


def test_headroom_is_kept_during_a_mixed_burst_and_for_no_longer():
    member = FedMember(node("n0", 16), node("n1", 16))
    member.keeps_headroom = True
    reserve(member, "web", 4, cpu=2)
    assert member.fits(template(cpu=2)) == 12
    assert member.ask(template(cpu=1)).room().limit == "cpu, until promised pods land"
    assert member.fits(template(cpu=1)) == 20
    member.tick(headroom.SECONDS)
    assert member.fits(template(cpu=1)) == 24


def test_a_member_that_followed_every_change_equals_one_built_afresh():
    rng, member, present = random.Random(1), FedMember(), {}
    for step in range(1500):
        on = f"n{rng.randrange(12)}"
        found = random_node(rng, on) if rng.random() < 0.2 else random_pod(rng, f"p{rng.randrange(15)}", on)
        key = found["kind"], found["metadata"].get("namespace"), found["metadata"]["name"]
        if rng.random() < 0.3 and key in present:
            member.delete(present.pop(key))
        else:
            present[key] = found
            member.put(found)
        member.reserve(
            question(random_template(rng), f"apps/Deployment/default/w{step % 5}"),
            rng.randint(1, 20),
        )
        member.ask(random_template(rng), workload="apps/Deployment/default/w0")
        if step % 25 == 0:
            for number in range(5):
                reserve(member, f"w{number}", 0, cpu=1)
            plain = template(cpu="100m")
            assert member.fits(plain) == FedMember(*present.values()).fits(plain), step


@pytest.mark.parametrize(
    ("states", "stuck"),
    [("rrss", 2), ("rsrs", 1), ("srrr", 0), ("rs--", 3), ("rr--", 0)],
)
def test_only_a_stateful_sets_trailing_ordinals_are_stuck(states, stuck):
    """For each ordinal: running, stuck, or not created."""
    owner = workload("db", 4, kind="StatefulSet")
    pods = [
        pod(f"db-{n}", "n0" if state == "r" else None, owner=owner, status=STUCK if state == "s" else None)
        for n, state in enumerate(states)
        if state != "-"
    ]
    member = FedMember(node("n0", 2), owner, *pods)
    assert (
        stuck_replicas(member.tables, member.tables.owners.controllers["apps/StatefulSet/default/db"], 2e9)
        == stuck
    )


@pytest.mark.parametrize(("before", "stuck"), [(2e9, 3), (1e9, 0)])
def test_pods_that_quota_refuses_are_stuck_after_the_threshold(before, stuck):
    deployment = workload("web", 4)
    refusal = {"type": "ReplicaFailure", "status": "True", "message": "exceeded quota: team"}
    replica_set = workload("web-1", 4, template("web"), kind="ReplicaSet", owner=deployment)
    replica_set["status"] = {"conditions": [refusal | {"lastTransitionTime": "2026-01-01T00:00:00Z"}]}
    member = FedMember(node("n0"), deployment, replica_set, pod("web-1-a", "n0", owner=replica_set))
    assert (
        stuck_replicas(member.tables, member.tables.owners.controllers["apps/Deployment/default/web"], before)
        == stuck
    )


@pytest.mark.parametrize(("key", "fits"), [(HOSTNAME, 1500), ("rack", 750)])
def test_anti_affinity_with_spread_is_counted_in_full_on_a_large_cluster(key, fits):
    member = FedMember(
        *(node(f"n{n}", labels={ZONE: f"z{n // 2 % 3}", "rack": f"r{n // 2}"}) for n in range(1500))
    )
    member.put(pod("ahead", "n0", app="web"))
    rules = {"affinity": avoiding(pod_term("web", key)), "topologySpreadConstraints": [spread_over("web")]}
    assert member.fits(template(**rules)) == fits - 1
