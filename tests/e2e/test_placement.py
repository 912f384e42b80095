"""berth-scheduler as a process, placing by status summaries."""

from collections import Counter
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from berth_sandbox.process import wait_for
from tests.support.objects import (
    AGGREGATED,
    APPLIED,
    DUPLICATED,
    DYNAMIC,
    binding,
    cases,
    cluster,
    condition,
    only,
    ordered,
    placed,
    policy,
    spread,
    static,
    weighted,
)
from tests.support.stage import is_level, metric

ALONE = "--feature-gates=SchedulingOvercommitProtection=false"
#: A partial failover. With no reservations and a summary that never falls, the rest would follow at once.
PLACED_IN_PART = "case-2-319"


def outcome(found, expected):
    actual = {
        "reason": condition(found)["reason"],
        "clusters": placed(found),
        "affinity": found["status"].get("schedulerObservingAffinityName"),
        "appliedPlacement": found["metadata"].get("annotations", {}).get(APPLIED),
    }
    return {key: actual[key] for key in expected}


@pytest.mark.parametrize("file", ["placement-6-clusters", "placement-12-clusters", "faults"])
def test_recorded_cases_and_a_silent_restart(stage, file):
    recorded = cases(file)
    whole = [case for case in recorded["cases"] if case["binding"]["metadata"]["name"] != PLACED_IN_PART]
    stage.plane.create_all(recorded["clusters"] + [case["binding"] for case in whole])
    scheduler = stage.scheduler(ALONE)
    found = stage.drained(scheduler)
    for case in whole:
        result = found[case["binding"]["metadata"]["name"]]
        assert outcome(result, case["expect"]) == case["expect"]
        assert is_level(result) == (case["expect"]["reason"] == "Success")

    scheduler.process.stop()
    proxy = stage.proxy(stage.plane)
    assert stage.drained(stage.scheduler(ALONE, kubeconfig=proxy.kubeconfig)) == found
    assert proxy.writes() == []


def test_a_partial_failover_stays_as_it_is_through_a_restart(stage):
    recorded = cases("placement-12-clusters")
    [found] = [
        case["binding"] for case in recorded["cases"] if case["binding"]["metadata"]["name"] == PLACED_IN_PART
    ]
    stage.plane.create_all([*recorded["clusters"], found])
    scheduler = stage.scheduler()
    result = stage.drained(scheduler)[PLACED_IN_PART]
    assert condition(result)["reason"] == "Unschedulable"
    assert 0 < sum(placed(result).values()) < found["spec"]["replicas"]
    scheduler.process.stop()
    assert placed(stage.drained(stage.scheduler())[PLACED_IN_PART]) == placed(result)


def as_karmada_left(case):
    found, expected = case["binding"], case["expect"]
    found["metadata"]["annotations"] = {APPLIED: expected["appliedPlacement"]}
    found["spec"]["clusters"] = [
        {"name": name} | ({"replicas": n} if n else {}) for name, n in expected["clusters"].items()
    ]
    done = {"type": "Scheduled", "status": "True", "reason": "Success", "message": "Done."}
    found["status"] = {
        "conditions": [done | {"lastTransitionTime": "2026-03-01T00:00:00Z"}],
        "lastScheduledTime": "2026-03-01T00:00:00Z",
        "schedulerObservedGeneration": 1,
        "schedulerObservingAffinityName": expected["affinity"],
    }
    return found


@pytest.mark.parametrize("file", ["placement-6-clusters", "placement-12-clusters"])
def test_taking_over_from_karmada_writes_nothing_even_though_capacity_has_changed(stage, file):
    recorded = cases(file)
    summaries = [each["status"]["resourceSummary"] for each in recorded["clusters"]]
    for each in recorded["clusters"]:
        each["status"]["resourceSummary"] = summaries.pop()
    left = [as_karmada_left(case) for case in recorded["cases"] if case["expect"]["reason"] == "Success"]
    stage.plane.create_all(recorded["clusters"] + left)
    before, proxy = stage.bindings(), stage.proxy(stage.plane)
    assert stage.drained(stage.scheduler(kubeconfig=proxy.kubeconfig)) == before
    assert proxy.writes() == []


def test_single_replicas_spread_evenly_over_equal_clusters(stage):
    stage.plane.create_all([*map(cluster, "abc"), *(binding(f"w{n}", 1, weighted()) for n in range(300))])
    tally = Counter(name for each in stage.drained(stage.scheduler()).values() for name in placed(each))
    assert tally.total() == 300
    assert all(75 <= tally[name] <= 125 for name in "abc")


def test_the_life_of_a_binding(stage):
    plane = stage.plane
    _, b = plane.create_all([cluster("a", 20), cluster("b", 10)])
    scheduler = stage.scheduler(ALONE)

    web = stage.decided(plane.create(binding("web", 6)))
    assert placed(web) == {"a": 4, "b": 2}
    assert web["status"]["lastScheduledTime"]
    event = stage.event(web, "ScheduleBindingSucceed")
    assert (event["source"], event["type"]) == ({"component": "default-scheduler"}, "Normal")
    assert "a:4, b:2" in event["message"]
    assert stage.event({"metadata": web["spec"]["resource"]}, "ScheduleBindingSucceed")

    stage.becomes(stage.scale(web, 12), {"a": 8, "b": 4})
    stage.becomes(stage.scale(web, 3), {"a": 2, "b": 1})
    refused = stage.decided(stage.scale(web, 99), "Unschedulable")
    assert placed(refused) == {"a": 2, "b": 1}
    assert condition(refused)["message"].startswith("needs 99, room for 33: a 22 (cpu")
    assert stage.event(web, "ScheduleBindingFailed")["type"] == "Warning"
    assert metric(scheduler, "berth_pending_bindings", reason="Unschedulable") == 1
    assert placed(stage.decided(stage.scale(web, 3))) == {"a": 2, "b": 1}

    plane.patch(b, {"metadata": {"finalizers": ["example.com/hold"]}})
    plane.delete(b)
    stage.becomes(web, {"a": 3})
    withdrawn = stage.decided(plane.patch(web, {"spec": {"placement": only("nowhere")}}), "NoClusterFit")
    assert "clusters" not in withdrawn["spec"]
    assert condition(withdrawn)["message"] == (
        "0/2 clusters are available: 1 does not match the cluster affinity, 1 is being deleted"
    )
    plane.create(cluster("nowhere"))
    stage.becomes(web, {"nowhere": 3})

    assert stage.place(binding("cluster-wide", 4, AGGREGATED, namespace=None)) == {"nowhere": 4}
    assert metric(scheduler, "karmada_scheduler_schedule_attempts_total", result="error") >= 2


def test_only_its_own_bindings_are_handled(stage):
    plane = stage.plane
    plane.create(cluster("a"))
    stage.scheduler("--scheduler-name=berth", "--enable-empty-workload-propagation")
    unclaimed = binding("unclaimed", schedulerName="berth")
    del unclaimed["metadata"]["labels"]
    others = plane.create_all(
        [
            unclaimed,
            binding("theirs"),
            binding("suspended", schedulerName="berth", suspension={"scheduling": True}),
        ]
    )
    assert stage.place(binding("empty", 0, schedulerName="berth")) == {"a": 0}
    assert [plane.get(each) for each in others] == others
    stage.becomes(plane.patch(others[2], {"spec": {"suspension": None}}), {"a": 1})


def test_a_binding_without_a_placement_follows_its_policy(stage):
    plane = stage.plane
    plane.create_all(map(cluster, "ab"))
    stage.scheduler()
    old_style, wide = binding("old-style", 3, None), binding("wide", 2, None, namespace=None)
    old_style["metadata"]["labels"] = {
        "propagationpolicy.karmada.io/name": "p",
        "propagationpolicy.karmada.io/namespace": "default",
    }
    wide["metadata"]["labels"] = {"clusterpropagationpolicy.karmada.io/name": "p"}
    plane.create_all([old_style, wide])
    its_policy = plane.create(policy("p", static(a=2, b=1)))
    plane.create(policy("p", DUPLICATED | only("b"), None))
    stage.becomes(old_style, {"a": 2, "b": 1})
    stage.becomes(wide, {"b": 2})
    plane.patch(its_policy, {"spec": {"placement": static(b=1)}})
    stage.becomes(old_style, {"b": 3})


def test_cluster_changes_wake_exactly_whom_they_affect(stage):
    plane = stage.plane
    a = plane.create(cluster("a", 10))
    stage.scheduler()
    for found in (
        binding("config", None, {}),
        binding("divided", 4),
        binding("failover", 1, DYNAMIC | ordered(x=["b"], y=["a"])),
    ):
        stage.place(found)
    divided, failover = plane.get(binding("divided")), plane.get(binding("failover"))
    assert failover["status"]["schedulerObservingAffinityName"] == "y"
    stage.refuse(binding("large", 50, DYNAMIC | only("a")))
    job = {"apiVersion": "example.com/v1", "kind": "Task", "namespace": "default", "name": "task"}
    stage.refuse(binding("task", resource=job), "NoClusterFit")

    plane.create(cluster("b", 10))
    stage.becomes(binding("config"), {"a": 0, "b": 0})
    plane.patch_status(a, {"resourceSummary": {"allocatable": {"cpu": "100"}}})
    stage.becomes(binding("large"), {"a": 50})
    plane.patch_status(
        a, {"apiEnablements": [{"groupVersion": "example.com/v1", "resources": [{"kind": "Task"}]}]}
    )
    stage.becomes(binding("task"), {"a": 1})
    assert (plane.get(divided), plane.get(failover)) == (divided, failover)

    plane.patch(failover, {"spec": {"rescheduleTriggeredAt": "2100-01-01T00:00:00Z"}})
    assert stage.becomes(failover, {"b": 1})["status"]["schedulerObservingAffinityName"] == "x"


def test_workload_affinity_sees_decisions_that_are_not_written_yet(stage):
    def grouped(name, **groups):
        return binding(name, 1, DUPLICATED | spread(cluster=(1, 1)), workloadAffinityGroups=groups)

    rivals = [grouped(f"rival{n}", antiAffinityGroup="db") for n in range(4)]
    friends = [grouped(f"friend{n}", affinityGroup="shop") for n in range(6)]
    stage.plane.create_all([*map(cluster, "abc"), *rivals, *friends])
    found = stage.drained(stage.scheduler())
    assert len({name for n in range(6) for name in placed(found[f"friend{n}"])}) == 1
    assert sorted(name for n in range(4) for name in placed(found[f"rival{n}"])) == ["a", "b", "c"]
    assert condition(found["rival3"])["reason"] == "NoClusterFit"
    stage.plane.delete(rivals[0])
    stage.becomes(rivals[3], placed(found["rival0"]))


def test_components_go_whole_to_the_cluster_with_room_for_a_set(stage):
    parts = [
        {"name": "manager", "replicas": 1, "replicaRequirements": {"resourceRequest": {"cpu": "2"}}},
        {"name": "worker", "replicas": 4, "replicaRequirements": {"resourceRequest": {"cpu": "2"}}},
    ]

    def flink(name):
        return binding(
            name, 0, AGGREGATED | spread(cluster=(1, 1)), components=parts, replicaRequirements=None
        )

    stage.plane.create_all([cluster("a", 9), cluster("b", 12)])
    scheduler = stage.scheduler()
    assert stage.place(flink("first")) == {"b": 0}
    assert "needs 1" in stage.refuse(flink("second"), "SchedulerError")
    before = stage.bindings()
    scheduler.process.stop()
    assert stage.drained(stage.scheduler()) == before


def test_a_large_urgent_binding_goes_before_small_ones(stage):
    small = [binding(f"a-small-{n}", 1) for n in range(100)]
    stage.plane.create_all(
        [cluster("a", 50), *small, binding("urgent", 45, schedulePriority={"priority": 10})]
    )
    found = stage.drained(stage.scheduler())
    assert placed(found["urgent"]) == {"a": 45}
    assert sum(bool(placed(each)) for each in found.values()) == 6


def test_plugins_from_another_package(stage, tmp_path):
    example = Path(__file__).parents[2] / "examples" / "cheapest-plugin"
    wheel = next(WheelBuilder(str(example)).build(directory=str(tmp_path), versions=["standard"]))
    stage.plane.create_all(
        [
            cluster("dear", 100, labels={"example.com/cost": "9"}),
            cluster(
                "cheap",
                50,
                labels={"example.com/cost": "2"},
                taints=[{"key": "spot", "effect": "NoSchedule"}],
            ),
            cluster("mislabelled", labels={"example.com/cost": "free"}),
        ]
    )
    scheduler = stage.scheduler("--plugins=*,-TaintToleration", env={"PYTHONPATH": wheel})
    one = DYNAMIC | spread(cluster=(1, 1))
    assert "plugin PreferCheaper failed: ValueError" in stage.refuse(
        binding("unlucky", 2, one), "SchedulerError"
    )
    assert stage.place(binding("web", 2, one | only("dear", "cheap"))) == {"cheap": 2}
    wait_for(
        lambda: metric(scheduler, "karmada_scheduler_plugin_execution_duration_seconds_count", result="Error")
    )
