"""The pod that is counted is the one that the member would create."""

import pytest
from msgspec.structs import replace

from berth_contract.room import ANY_POD, label_tag, namespace_tag
from tests.support.member_objects import (
    deployed,
    limit_range,
    name_of,
    pods_of,
    priority_class,
    runtime_class,
)
from tests.support.members import FedMember, question
from tests.support.objects import (
    HOSTNAME,
    avoiding,
    beside,
    container,
    node,
    pod,
    pod_term,
    quota,
    spread_over,
    template,
    workload,
)

GPU = "example.com/gpu"
DB = "apps/StatefulSet/default/db"
INDEX = "apps.kubernetes.io/pod-index"
DEDICATED = {"key": "dedicated", "effect": "NoSchedule"}


def limited(request, limit):
    return template(containers=[container(request, limits={"cpu": str(limit)})])


def pod_level(cpu=None, **resources):
    return template(cpu=cpu, resources={side: {"cpu": amount} for side, amount in resources.items()})


@pytest.mark.parametrize(
    ("bounds", "pod_template", "fits", "cause"),
    [
        (limit_range(default={"cpu": "2"}), template(cpu=None), 4, "cpu"),
        (limit_range(max={"cpu": "4"}), template(cpu=None), 2, "cpu"),
        (limit_range(min={"cpu": "2"}), template(), 0, "at least 2 cpu per container"),
        (limit_range(max={"cpu": "1"}), limited(1, 2), 0, "at most 1 cpu per container"),
        (limit_range(max={"cpu": "2"}), limited(1, 2), 8, "cpu"),
        (limit_range(maxLimitRequestRatio={"cpu": "1.5"}), limited(1, 2), 0, "at most 1.5 times the request"),
        (limit_range(maxLimitRequestRatio={"cpu": "2"}), limited(1, 2), 8, "cpu"),
        (limit_range("Pod", max={"cpu": "4"}), template(), 0, "at most 4 cpu per pod"),
        (limit_range(default={"cpu": "500m"}), template(), 0, "default cpu limit is below the request"),
        (limit_range(default={"cpu": "100m"}), pod_level(limits="2"), 4, "cpu"),
        (limit_range(default={"cpu": "3"}), pod_level(requests="2"), 0, "add up to more than the pod's"),
        (limit_range(default={"cpu": "3"}), pod_level(1, limits="2"), 0, "limit is above the pod's"),
    ],
)
def test_limit_ranges(bounds, pod_template, fits, cause):
    found = FedMember(node("n0", 8), bounds).ask(pod_template)
    assert found.free == fits
    assert cause in found.limit().cause
    assert found.limit().remedy


def test_a_runtime_class_adds_its_overhead_selector_and_tolerations():
    kata = runtime_class(
        "kata", {"cpu": "1"}, nodeSelector={"vm": "yes"}, tolerations=[{"operator": "Exists"}]
    )
    member = FedMember(node("n0", 100), node("n1", 8, labels={"vm": "yes"}, taints=[DEDICATED]), kata)
    room = member.ask(template(runtimeClassName="kata")).room()
    assert (room.free, room.requests) == (4, {"cpu": 2000, "pods": 1})
    assert member.ask(template()).room().requests == {}
    at_odds = template(runtimeClassName="kata", nodeSelector={"vm": "no"})
    assert member.ask(at_odds).limit() == (
        "RuntimeClass kata selects vm=yes",
        "drop vm from the node selector",
    )


@pytest.mark.parametrize("kind", ["Priority", "Runtime"])
def test_a_class_is_missing_only_if_its_kind_has_been_listed(kind):
    member, pod_template = FedMember(node("n0", 8)), template(**{f"{kind.lower()}ClassName": "typo"})
    unknown = member.ask(pod_template).room()
    assert (unknown.free, unknown.not_judged) == (8, (f"{kind}Class typo, which was not read",))
    missing = member.listed().ask(pod_template).room()
    assert (missing.free, missing.limit, missing.not_judged) == (0, f"no {kind}Class typo", ())


def test_the_default_priority_class_puts_a_pod_under_its_quota():
    scope = {"matchExpressions": [{"scopeName": "PriorityClass", "operator": "In", "values": ["usual"]}]}
    member = FedMember(node("n0", 8), quota("q", {"pods": "2"}, scopeSelector=scope), priority_class("other"))
    member.put(priority_class("usual", globalDefault=True))
    assert [member.fits(each) for each in (template(), template(priorityClassName="other"))] == [2, 8]


def test_extended_resource_toleration_counts_where_it_is_named_and_is_suggested_elsewhere():
    member = FedMember(node("n0", extra={GPU: "2"}, taints=[{"key": GPU, "effect": "NoSchedule"}]))
    asked = question(template(containers=[container(1, limits={GPU: "1"})]))
    refusal = member.estimate(asked)
    assert refusal.free == 0
    assert "ExtendedResourceToleration" in refusal.limit().cause
    assert "berth.scheduling/admission-plugins" in refusal.limit().remedy
    assert "Extended" not in member.ask(template()).limit().cause
    named = replace(asked.demand, admission_plugins=("ExtendedResourceToleration", "PodNodeSelector"))
    room = member.estimate(asked._replace(demand=named)).room()
    assert (room.free, room.not_judged) == (2, ("the admission plugin PodNodeSelector",))


@pytest.mark.parametrize(("effect", "fits"), [("NoSchedule", 4), ("NoExecute", 0)])
def test_a_pod_that_names_its_node_meets_only_the_kubelet(effect, fits):
    member = FedMember(node("n0", 4, unschedulable=True, taints=[DEDICATED | {"effect": effect}]), node("n1"))
    assert member.fits(template(nodeName="n0", affinity=avoiding(pod_term("web")))) == fits


@pytest.mark.parametrize(
    ("rules", "fits"),
    [
        (avoiding(pod_term("web", matchLabelKeys=[INDEX])), 8),
        (avoiding(pod_term("web", mismatchLabelKeys=[INDEX])), 2),
        (
            avoiding(
                {
                    "topologyKey": HOSTNAME,
                    "labelSelector": {"matchExpressions": [{"key": INDEX, "operator": "Exists"}]},
                }
            ),
            2,
        ),
        (beside(pod_term("cache", matchLabelKeys=[INDEX])), 8),
    ],
)
def test_each_pod_of_a_stateful_set_has_labels_of_its_own(rules, fits):
    assert FedMember(node("n0"), node("n1")).fits(template(affinity=rules), workload=DB) == fits


@pytest.mark.parametrize(
    "injected",
    [
        {"containers": [container(1), container(1, "proxy")]},
        {"initContainers": [container(1, "proxy", restartPolicy="Always")]},
    ],
)
def test_sidecars_are_learnt_from_the_workloads_pods(injected):
    deployment, owner = deployed("web", "n0")[:2]
    member = FedMember(node("n0", 10), deployment, owner, *pods_of(owner, "n0", **injected))
    room = member.ask(template(), name_of(deployment), 1).room()
    assert (room.free, room.requests["cpu"]) == (4, 2000)
    assert member.fits(template()) == 8


def test_a_container_that_was_taken_out_of_the_template_is_no_sidecar():
    objects = deployed("web", "n0", pod_template=template(containers=[container(1), container(1, "logs")]))
    assert (
        FedMember(node("n0", 10), *objects, workload("web")).ask(template(), name_of(objects[0]), 1).free == 9
    )


def test_what_cannot_be_read_or_modelled_is_placed_as_karmada_would_and_named():
    member = FedMember(node("n0"), pod("peer", "n0", app="db", namespace="blue"))
    foreign = member.ask(template(schedulerName="volcano", affinity=avoiding(pod_term("web")))).room()
    assert (foreign.free, foreign.not_judged) == (3, ("the rules of the scheduler volcano",))
    assert member.ask(template(schedulingGates=[{"name": "queue"}])).room().not_judged == (
        "scheduling gates",
    )
    term = pod_term("db", namespaceSelector={"matchLabels": {"team": "blue"}})
    blind = member.listed(False).ask(template(affinity=beside(term))).room()
    assert blind.free == 3
    assert [each.split()[0] for each in blind.not_judged] == ["ResourceQuotas,", "LimitRanges,", "namespace"]


@pytest.mark.parametrize(
    ("rules", "minds"),
    [
        ({}, set()),
        ({"affinity": avoiding(pod_term("db"))}, {label_tag("app", "db")}),
        ({"affinity": beside(pod_term("db"))}, {label_tag("app", "db")}),
        ({"topologySpreadConstraints": [spread_over("web", HOSTNAME)]}, {label_tag("app", "web")}),
        (
            {
                "affinity": avoiding(
                    {"topologyKey": HOSTNAME, "labelSelector": {}, "matchLabelKeys": ["pod-template-hash"]}
                )
            },
            {ANY_POD},
        ),
        ({"containers": [container(1, ports=[{"hostPort": 80}])]}, {"port:80"}),
    ],
)
def test_an_answer_says_which_other_pods_it_minds(rules, minds):
    member, name = FedMember(node("n0")), name_of(workload("web"))
    assert member.ask(template(**rules), name).room().minds == minds
    member.put(quota("q", {"pods": "9"}))
    assert member.ask(template(**rules), name).room().minds == minds | {namespace_tag("default")}
