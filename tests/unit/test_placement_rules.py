"""Triggers, affinities and components, one row for each rule."""

import pytest

from berth_scheduler.api.binding import Component, Target
from berth_scheduler.placement.model import Trigger
from berth_scheduler.plugins.registry import load_plugins
from tests.support.deciding import Fleet, as_binding, counts, settled
from tests.support.objects import (
    AGGREGATED,
    DUPLICATED,
    DYNAMIC,
    binding,
    cluster,
    only,
    ordered,
    spread,
    static,
)

RUNNING = binding("web", 4, placed={"a": 3, "b": 1})


@pytest.mark.parametrize(
    ("change", "trigger", "result"),
    [
        ({}, None, None),
        ({"replicas": 6}, Trigger.SCALED, {"a": 3, "b": 3}),
        ({"replicas": 0}, Trigger.SCALED, {}),
        ({"applied_placement": "{broken"}, Trigger.PLACEMENT_CHANGED, {"a": 3, "b": 1}),
        ({"reschedule_at": 9.0}, Trigger.RESCHEDULE, {"b": 4}),
        ({"replicas": 5, "evicted_from": ("b",)}, Trigger.SCALED, {"a": 5}),
    ],
)
def test_triggers(change, trigger, result):
    decision = Fleet(cluster("a", 2), cluster("b", 100)).decide(settled(RUNNING, **change))
    assert (decision.trigger, counts(decision)) == (trigger, result)


def test_a_terminating_cluster_is_left():
    leaving = cluster("a")
    leaving["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    assert Fleet(leaving, cluster("b")).place(settled(RUNNING)) == {"b": 4}


@pytest.mark.parametrize(
    ("room", "result"), [(9, {"own": 5}), (3, {"own": 3, "cloud": 2}), (0, {"cloud": 5})]
)
def test_overflow_takes_only_what_does_not_fit(room, result):
    term = {"affinityName": "own", "clusterNames": ["own"]}
    term["overflowAffinities"] = [{"affinityName": "cloud", "clusterNames": ["cloud"]}]
    assert (
        Fleet(cluster("own", room), cluster("cloud")).place(
            binding("web", 5, DYNAMIC | {"clusterAffinities": [term]})
        )
        == result
    )


def test_ordered_affinities_wrap_and_a_shortage_clears_nothing():
    asked = settled(
        binding("web", 2, DYNAMIC | ordered(x=["a"], y=["b"], z=["none"]), placed={"b": 2}),
        observed_affinity="y",
        replicas=5,
    )
    assert Fleet(cluster("a", 9), cluster("b", 0)).place(asked) == {"a": 5}
    refusal = Fleet(cluster("a", 1), cluster("b", 0)).decide(asked)
    assert (refusal.reason, refusal.targets) == ("Unschedulable", None)


def test_a_policy_that_matches_nothing_withdraws_the_workload():
    decision = Fleet(cluster("a")).decide(binding("web", 2, DYNAMIC | only("gone"), placed={"a": 2}))
    assert (decision.reason, decision.targets) == ("NoClusterFit", ())


def test_a_settled_placement_that_breaks_its_spread_is_reported_and_left():
    fleet = Fleet(*(cluster(name, zones=[zone]) for name, zone in ("a1", "b1", "c2")))
    asked = binding("web", 2, DUPLICATED | spread(cluster=(2, 2), zone=(2, 2)), placed={"a": 2, "b": 2})
    decision = fleet.decide(settled(asked))
    assert (counts(decision), decision.breach) == ({"a": 2, "b": 2}, "2 zones")
    assert fleet.place(settled(asked, reschedule_at=9.0)) == {"a": 2, "c": 2}


def test_components_are_itemised_in_the_result():
    needs = {"resourceRequest": {"cpu": "2"}}
    parts = [
        {"name": name, "replicas": count, "replicaRequirements": needs}
        for name, count in (("m", 1), ("w", 4))
    ]
    asked = as_binding(
        binding("flink", 0, AGGREGATED | spread(cluster=(1, 1)), components=parts, replicaRequirements=None)
    )
    targets = Fleet(cluster("a", 9), cluster("b", 10)).decide(asked).targets
    assert targets == (Target("b", components=(Component("m", 1), Component("w", 4))),)


def test_empty_workload_propagation_lists_every_selected_cluster():
    fleet = Fleet(cluster("a", 9), cluster("b", 0), propagates_empty=True)
    assert fleet.place(binding("web", 2)) == {"a": 2, "b": 0}


def test_a_refusal_is_of_bounded_length():
    message = Fleet(*(cluster(f"cluster-{n}", 1) for n in range(500))).decide(binding("web", 501)).message
    assert message.startswith("needs 501, room for 500: cluster-0 1 (cpu, by status summary), ")
    assert message.endswith(" and 494 more")


@pytest.mark.parametrize(
    ("choice", "filters"),
    [("TaintToleration,APIEnablement,-APIEnablement", 1), ("*,-TaintToleration", 6), ("*,Nope", 7)],
)
def test_choosing_plugins(choice, filters):
    assert len(load_plugins(choice, ["WorkloadAffinity"]).filters) == filters


def tiers(primary, *overflow):
    rest = [{"affinityName": name, "clusterNames": [name]} for name in overflow]
    term = {"affinityName": "primary", "clusterNames": primary, "overflowAffinities": rest}
    return DYNAMIC | {"clusterAffinities": [term]}


def test_a_stuck_replica_takes_no_healthy_ones_out_of_the_overflow():
    fleet = Fleet(cluster("p1"), cluster("p2"), cluster("overflow"))
    asked = settled(binding("web", 10, tiers(["p1", "p2"], "overflow"), placed={"p1": 1, "overflow": 9}))
    assert fleet.place(asked, stuck={"p1": 1}) == {"p2": 1, "overflow": 9}


@pytest.mark.parametrize(
    ("placement", "now"),
    [
        (tiers(["a", "b"], "c"), {"a": 1, "b": 1, "c": 8}),
        (static(a=1, b=1), {"a": 2, "b": 1}),
        (static(a=1, b=1), {"a": 1, "b": 2}),
    ],
)
def test_a_placement_that_meets_its_minimum_stays(placement, now):
    asked = settled(binding("web", sum(now.values()), placement, placed=now))
    assert Fleet(*map(cluster, now)).place(asked, min_per_cluster=1) == now


def test_a_new_cluster_takes_only_its_minimum_from_the_overflow():
    asked = settled(binding("web", 10, tiers(["a", "b"], "c"), placed={"a": 1, "c": 9}))
    assert Fleet(*map(cluster, "abc")).place(asked, min_per_cluster=1) == {"a": 1, "b": 1, "c": 8}


def test_control_characters_from_objects_reach_no_condition():
    tainted = cluster("a", taints=[{"key": "\x1b[2J\nforged", "effect": "NoSchedule"}])
    assert "taint \\x1b[2J\\nforged:NoSchedule" in Fleet(tainted).decide(binding("web")).message
