"""A workload's own pods are room only so far as its present template fits in their place."""

import random

import pytest

from berth_contract.pools import NodePool
from berth_estimator.counting.pending import DISPROVED_AFTER_SECONDS
from berth_estimator.counting.refused import GRACE_SECONDS
from tests.support.member_objects import (
    deployed,
    limit_range,
    name_of,
    pods_of,
    priority_class,
    replica_set,
    with_meta,
)
from tests.support.members import FedMember, question
from tests.support.objects import avoiding, container, job, node, pod, pod_term, quota, template, workload
from tests.support.random_clusters import random_cluster, random_template

WEB = "apps/Deployment/default/web"
ONE_PER_NODE = template(affinity=avoiding(pod_term("web")))


def room(member, pod_template, placed, name=WEB):
    found = member.ask(pod_template, name, placed)
    return found.free, found.unfit


def test_pods_are_no_room_for_a_template_that_needs_what_their_nodes_lack():
    member = FedMember(node("n0", 8), *deployed("web", "n0", "n0"))
    assert room(member, template(), 2) == (6, 0)
    assert room(member, template(containers=[container(1, limits={"example.com/gpu": "1"})]), 2) == (0, 2)
    assert member.fits(template()) == 6


@pytest.mark.parametrize(("placed", "expected"), [(2, (1, 0)), (9, (0, 6))])
def test_after_a_new_selector_only_the_selected_nodes_count(placed, expected):
    member = FedMember(
        node("n0", 20), node("n1", 3, labels={"disk": "ssd"}), *deployed("web", *["n0"] * placed)
    )
    assert room(member, template(nodeSelector={"disk": "ssd"}), placed) == expected


@pytest.mark.parametrize(("cpu", "expected"), [("500m", (4, 0)), ("1000m", (0, 0)), (2, (0, 2))])
@pytest.mark.parametrize("full", [[node("n0", 4)], [node("n0", 99), quota("q", {"cpu": "4"}, {"cpu": "4"})]])
def test_resized_pods_get_the_room_and_the_quota_of_those_that_they_replace(full, cpu, expected):
    assert room(FedMember(*full, *deployed("web", *["n0"] * 4)), template(cpu=cpu), 4) == expected


def test_an_adopted_workloads_pods_are_not_in_its_way():
    member = FedMember(
        node("n0"), node("n1"), node("n2"), *deployed("web", "n0", "n1", pod_template=ONE_PER_NODE)
    )
    assert [room(member, ONE_PER_NODE, placed) for placed in (0, 2)] == [(3, 0), (1, 0)]


def test_own_pending_pods_are_counted_once_and_those_with_no_node_are_unfit():
    member = FedMember(node("n0", 3), *deployed("web", "n0", None, None, None))
    assert room(member, template(), 4) == (0, 1)
    member.put(node("n0", 6))
    assert room(member, template(), 4) == (2, 0)


def test_pods_that_an_autoscaler_will_find_nodes_for_are_not_unfit():
    member = FedMember(node("n0", 1), *deployed("web", "n0", None))
    member.set_pools((NodePool({"cpu": "4", "memory": "1Gi"}, 1, {"pool": "a"}),))
    found = member.ask(template(), WEB, 2)
    assert (found.free, found.elastic, found.unfit) == (0, 3, 0)


def test_own_terminating_pods_are_about_to_make_room():
    deployment, owner, *pods = deployed("web", "n0", "n0")
    leaving = [with_meta(each, deletionTimestamp="2026-01-01T00:00:00Z") for each in pods]
    assert room(FedMember(node("n0", 2), deployment, owner, *leaving), template(), 2) == (0, 0)


def test_a_stateful_sets_pods_of_an_older_revision_must_fit_again():
    owner = workload("db", 2, template(cpu=3), kind="StatefulSet") | {"status": {"updateRevision": "new"}}
    old = pods_of(owner, "n0", labels={"controller-revision-hash": "old"}, containers=[container(1)])
    new = pods_of(owner, "n0", first=1, labels={"controller-revision-hash": "new"})
    assert room(FedMember(node("n0", 5), owner, *old, *new), template(cpu=3), 2, name_of(owner)) == (0, 1)


def test_room_that_is_only_kept_back_makes_nothing_unfit():
    member = FedMember(node("n0", 16), node("n1", 16), *deployed("web", *["n0", "n1"] * 12))
    member.keeps_headroom = True
    member.reserve(question(template("other", 2), "apps/Deployment/default/other"), 4)
    assert room(member, template(containers=[container(1, "renamed")]), 24) == (0, 0)


@pytest.mark.parametrize(
    ("name", "objects"),
    [
        pytest.param(WEB, [pod("untraced", "n0", 4)], id="pods that cannot be traced"),
        pytest.param(
            WEB, [d := workload("web", 4), *pods_of(replica_set(d), *["n0"] * 4)], id="no ReplicaSets"
        ),
        pytest.param(WEB, [pod("other", "n0", 2), *deployed("web", "n0", "n0")], id="scaled in the member"),
        pytest.param(name_of(job("web", 4)), [job("web", 4), pod("other", "n0", 4)], id="a Job that is done"),
    ],
)
def test_pods_that_are_not_missing_are_not_unfit(name, objects):
    assert room(FedMember(node("n0", 4), *objects).listed(), template(), 4, name) == (0, 0)


def test_a_healthy_workload_is_never_unfit_whatever_has_happened_around_it():
    rng = random.Random(0)
    for _ in range(150):
        (nodes, others), written = random_cluster(rng), random_template(rng)
        written["spec"]["priorityClassName"] = rng.choice(["", "since-deleted"])
        on = [each["metadata"]["name"] for each in rng.choices(nodes, k=rng.randint(1, 9))]
        hostile = rng.sample([quota("q", {"pods": "0"}), limit_range(max={"cpu": "1m"})], rng.randrange(3))
        member = FedMember(*nodes, *others, *hostile, *deployed("web", *on, pod_template=written)).listed()
        found = member.ask(written, WEB, len(on))
        assert found.unfit == 0
        assert member.fits(written, workload=WEB) == len(on) + found.free


def test_pods_that_stay_pending_for_no_known_cause_stop_more_until_they_start_or_the_template_changes():
    objects = deployed("web", "n0", None, None)
    member = FedMember(node("n0", 8), *objects)
    member.tick(1)
    assert room(member, template(), 3) == (5, 0)
    member.tick(1 + DISPROVED_AFTER_SECONDS)
    assert room(member, template(), 3) == (0, 2)
    assert "stay Pending" in member.ask(template(), WEB, 3).limit().cause
    assert room(member, template(cpu=2), 3) == (1, 0)
    member.put(*pods_of(objects[1], "n0", first=1))
    assert room(member, template(), 3) == (5, 0)


def test_pods_that_are_refused_for_no_known_cause_stop_more_until_they_start_or_the_template_changes():
    deployment = workload("web", 3)
    refused = replica_set(deployment, refused='pods "web-x" is forbidden: violates\nPodSecurity')
    member = FedMember(node("n0", 8), deployment, refused)
    member.tick(GRACE_SECONDS)
    assert room(member, template(), 3) == (0, 3)
    assert member.ask(template(), WEB, 3).limit().cause == "its pods are refused: violates PodSecurity"
    assert room(member, template(cpu=2), 3) == (1, 0)
    member.put(replica_set(deployment))
    assert room(member, template(), 3) == (5, 0)


def test_a_refusal_stops_nothing_once_its_cause_has_gone_even_before_the_controller_tries_again():
    written = template(priorityClassName="high")
    deployment = workload("web", 3, written)
    refused = replica_set(deployment, refused="no PriorityClass with name high was found")
    member = FedMember(node("n0", 8), deployment, refused).listed()
    member.tick(GRACE_SECONDS)
    assert member.ask(written, WEB, 3).limit().cause == "no PriorityClass high"
    member.put(priority_class("high"))
    assert room(member, written, 3) == (5, 0)


def test_what_the_member_adds_to_a_template_makes_no_healthy_pod_unfit():
    tolerating = template(tolerations=[{"operator": "Exists"}])
    deployment, owner, *pods = deployed("web", "n0", "n0", pod_template=tolerating)
    member = FedMember(node("n0", taints=[{"key": "spot", "effect": "NoSchedule"}]), deployment, owner, *pods)
    found = member.ask(template(), WEB, 2).room()
    assert (found.unfit, found.not_judged) == (0, ("what only the member's copy of the template has",))
    member.put(workload("web", 2))  # so the toleration was taken out on purpose
    assert room(member, template(), 2) == (0, 2)


def test_pods_that_a_webhook_has_changed_so_that_they_fit_nowhere_stop_more():
    deployment, owner = deployed("web", None, None)[:2]
    member = FedMember(
        node("n0"), deployment, owner, *pods_of(owner, None, None, nodeSelector={"no": "such"})
    )
    assert room(member, template(), 2) == (0, 2)
    assert member.ask(template(), WEB, 2).limit().cause == "its pods, as created: node selector or affinity"
    member.put(node("n1", labels={"no": "such"}))
    assert room(member, template(), 2)[1] == 0
