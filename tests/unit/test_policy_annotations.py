"""require-room, min-replicas-per-cluster and elastic-nodes, as tables."""

import json

import pytest

from berth_contract.pools import decode_pools
from berth_scheduler.api.cluster import ELASTIC_NODES
from berth_scheduler.api.policy import MIN_REPLICAS, REQUIRE_ROOM, PolicyObject, policy_of
from tests.support.deciding import Fleet, as_cluster, settled
from tests.support.members import FedMember
from tests.support.objects import (
    AGGREGATED,
    DUPLICATED,
    DYNAMIC,
    avoiding,
    binding,
    cluster,
    node,
    ordered,
    pod,
    pod_term,
    policy,
    read,
    spread,
    static,
    template,
)

FIRST_THEN_SECOND = ordered(first=["a"], second=["b"])
POOL = {"maxNodes": 3, "allocatable": {"cpu": "4", "memory": "16Gi"}, "labels": {"pool": "auto"}}


def fleet(**rooms):
    return Fleet(*(cluster(name, room) for name, room in rooms.items()))


def asked(replicas, placement, placed):
    return (
        settled(binding("web", 1, placement, placed=placed), replicas=replicas)
        if placed
        else binding("web", replicas, placement)
    )


@pytest.mark.parametrize(
    ("rooms", "replicas", "placement", "placed", "result"),
    [
        pytest.param({"a": 1, "b": 9}, 3, DUPLICATED | FIRST_THEN_SECOND, None, {"b": 3}, id="next affinity"),
        pytest.param(
            {"a": 3, "b": 9}, 3, DUPLICATED | FIRST_THEN_SECOND, None, {"a": 3}, id="first has room"
        ),
        pytest.param({"a": 1, "b": 9, "c": 3}, 3, DUPLICATED, None, {"b": 3, "c": 3}, id="passed over"),
        pytest.param({"a": 1, "b": 2}, 3, DUPLICATED, None, "Unschedulable", id="room nowhere"),
        pytest.param(
            {"a": 1, "b": 9}, 3, DUPLICATED | spread(cluster=(2, 2)), None, "Unschedulable", id="too few"
        ),
        pytest.param(
            {"a": 2, "b": 9, "c": 9}, 10, static(a=6, b=3, c=1), None, {"a": 2, "b": 6, "c": 2}, id="spills"
        ),
        pytest.param(
            {"a": 2, "b": 3, "c": 9}, 6, static(a=1, b=1), None, "Unschedulable", id="not to the unweighted"
        ),
        pytest.param({"a": 0, "b": 0}, 3, DUPLICATED, {"a": 3}, {"a": 3}, id="a full cluster keeps its copy"),
        pytest.param(
            {"a": 0, "b": 9},
            4,
            DUPLICATED | FIRST_THEN_SECOND,
            {"a": 3},
            "Unschedulable",
            id="nor moves to grow",
        ),
        pytest.param(
            {"a": 0, "b": 9}, 8, static(a=1, b=1), {"a": 2, "b": 2}, {"a": 2, "b": 6}, id="grows elsewhere"
        ),
        pytest.param(
            {"a": 0, "b": 0}, 2, static(a=1, b=1), {"a": 2, "b": 2}, {"a": 1, "b": 1}, id="shrinks when full"
        ),
    ],
)
def test_require_room(rooms, replicas, placement, placed, result):
    assert fleet(**rooms).place(asked(replicas, placement, placed), require_room=True) == result


def test_without_require_room_capacity_is_ignored():
    assert fleet(a=1, b=9).place(binding("web", 3, DUPLICATED | FIRST_THEN_SECOND)) == {"a": 3}


@pytest.mark.parametrize(
    ("rooms", "replicas", "placement", "placed", "result"),
    [
        pytest.param({"a": 99, "b": 2}, 10, DYNAMIC, None, {"a": 8, "b": 2}, id="dynamic"),
        pytest.param(
            {"a": 99, "b": 50, "c": 9}, 10, AGGREGATED, None, {"a": 6, "b": 2, "c": 2}, id="aggregated"
        ),
        pytest.param({"a": 0, "b": 0}, 14, static(a=9, b=1), None, {"a": 11, "b": 3}, id="static"),
        pytest.param(
            {"a": 9, "b": 8, "c": 7},
            4,
            DYNAMIC | spread(cluster=(1, 2)),
            None,
            {"a": 2, "b": 2},
            id="selected only",
        ),
        pytest.param({"a": 9, "b": 9}, 4, DYNAMIC, {"a": 18, "b": 2}, {"a": 2, "b": 2}, id="scale-down"),
        pytest.param(
            {"a": 9, "b": 9}, 6, DYNAMIC, {"a": 6}, {"a": 4, "b": 2}, id="added to a running workload"
        ),
    ],
)
def test_min_replicas(rooms, replicas, placement, placed, result):
    assert fleet(**rooms).place(asked(replicas, placement, placed), min_per_cluster=2) == result


@pytest.mark.parametrize(
    ("rooms", "replicas", "why"),
    [
        ({"a": 9, "b": 9}, 3, "of 2 in a, b takes 4 replicas, and there are 3"),
        ({"a": 9, "b": 1}, 6, "needs 2 in each cluster, room: b 1"),
    ],
)
def test_an_impossible_minimum_says_why(rooms, replicas, why):
    decision = fleet(**rooms).decide(binding("web", replicas), min_per_cluster=2)
    assert (decision.reason, decision.targets) == ("Unschedulable", None)
    assert decision.message.startswith(f"{MIN_REPLICAS} {why}")


@pytest.mark.parametrize(
    "annotations",
    [{REQUIRE_ROOM: "yes"}, *({MIN_REPLICAS: each} for each in ("-1", "two", "1.5", "", "9" * 11))],
)
def test_an_invalid_value_is_a_fault_that_names_the_annotation(annotations):
    assert policy_of(read(policy("p", DYNAMIC, annotations=annotations), PolicyObject)).fault.startswith(
        *annotations
    )


@pytest.mark.parametrize(
    ("replicas", "cpu", "result"),
    [
        (3, 1, {"fixed": 3}),
        (9, 1, {"elastic": 4, "fixed": 5}),
        (17, 1, {"elastic": 12, "fixed": 5}),
        (18, 1, "Unschedulable"),
        (1, 6, "Unschedulable"),
    ],
)
def test_elastic_nodes_by_summary_come_after_real_room(replicas, cpu, result):
    elastic = cluster("elastic", 0, annotations={ELASTIC_NODES: json.dumps([POOL])})
    assert Fleet(elastic, cluster("fixed", 5)).place(binding("web", replicas, cpu=cpu)) == result


@pytest.mark.parametrize(
    ("pool", "pod_template", "elastic"),
    [
        pytest.param({}, template(), 8, id="existing nodes count towards the most"),
        pytest.param({}, template(cpu=5), 0, id="too large for any"),
        pytest.param({}, template(nodeSelector={"pool": "other"}), 0, id="selector"),
        pytest.param({"taints": [{"key": "gpu", "effect": "NoSchedule"}]}, template(), 0, id="taint"),
        pytest.param({}, template(affinity=avoiding(pod_term("web"))), 2, id="anti-affinity"),
        pytest.param({"maxNodes": 1}, template(), 0, id="at its most"),
    ],
)
def test_elastic_nodes_in_the_estimator(pool, pod_template, elastic):
    member = FedMember(node("n0", 4, labels={"pool": "auto"}), pod("full", "n0", 4))
    member.set_pools(decode_pools(json.dumps([POOL | pool])))
    estimate = member.ask(pod_template)
    assert (estimate.free, estimate.elastic) == (0, elastic)
    member.put(pod("waiting", cpu=1))
    assert member.ask(pod_template).elastic in (elastic, elastic - 1)


@pytest.mark.parametrize(
    "text",
    ["{", '[{"maxNodes": 1}]', json.dumps([POOL | {"maxNodes": 10**6}]), json.dumps([POOL | {"lables": {}}])],
)
def test_invalid_elastic_nodes_add_no_room_and_are_named_in_the_refusal(text):
    found = as_cluster(cluster("a", 1, annotations={ELASTIC_NODES: text}))
    assert f"invalid {ELASTIC_NODES}" in Fleet(found).decide(binding("web", 2)).message
