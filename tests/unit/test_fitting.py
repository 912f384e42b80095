"""Quota, and what takes room in one member."""

import random

import pytest

from berth_estimator.counting import headroom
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
    workload,
)
from tests.support.random_clusters import random_node, random_pod, random_template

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
    assert member.ask(template(cpu=1)).room().limit == "cpu, until reserved pods land"
    assert member.fits(template(cpu=1)) == 20
    member.tick(headroom.SECONDS)
    assert member.fits(template(cpu=1)) == 24


def test_a_member_that_followed_every_change_equals_one_built_afresh():
    rng, member, present = random.Random(1), FedMember(), {}
    for step in range(500):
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


@pytest.mark.parametrize(("key", "fits"), [(HOSTNAME, 1500), ("rack", 750)])
def test_anti_affinity_with_spread_is_counted_in_full_on_a_large_cluster(key, fits):
    member = FedMember(
        *(node(f"n{n}", labels={ZONE: f"z{n // 2 % 3}", "rack": f"r{n // 2}"}) for n in range(1500))
    )
    member.put(pod("ahead", "n0", app="web"))
    rules = {"affinity": avoiding(pod_term("web", key)), "topologySpreadConstraints": [spread_over("web")]}
    assert member.fits(template(**rules)) == fits - 1
