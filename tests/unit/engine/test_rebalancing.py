"""Failback: workloads that have asked for it move by themselves, and then stop."""

import random

import pytest
from msgspec.structs import replace

from berth_contract.room import Room
from berth_kube.selectors import Taint
from berth_scheduler.api.policy import Options
from tests.support.objects import AGGREGATED, DUPLICATED, DYNAMIC, only, ordered, static
from tests.support.simulated import Plane

REBALANCE = {"rebalance": True}
TIERS = {"affinityName": "own", "clusterNames": ["m1"]}
TIERS["overflowAffinities"] = [{"affinityName": "cloud", "clusterNames": ["m2"]}]


def recovered(placement, options=REBALANCE, **fields):
    """m1 has failed, and has just come back."""
    plane = Plane(m1=12, m2=12, rebalance_after=300)
    plane.submit("web", 8, placement, options=options, **fields)
    plane.run(10).evict("m1")
    plane.run(10).end_evictions()
    assert plane.placed("web") == {"m2": 8}
    plane.put_cluster("m1", taints=())
    return plane


@pytest.mark.parametrize(
    ("placement", "result"),
    [
        pytest.param(DYNAMIC | ordered(first=["m1"], second=["m2"]), {"m1": 8}, id="affinity"),
        pytest.param(DUPLICATED | ordered(first=["m1"], second=["m2"]), {"m1": 8}, id="Duplicated"),
        pytest.param(DYNAMIC | {"clusterAffinities": [TIERS]}, {"m1": 8}, id="tier"),
        pytest.param(DYNAMIC, {"m1": 4, "m2": 4}, id="dynamic"),
        pytest.param(static(m1=3, m2=1), {"m1": 6, "m2": 2}, id="static"),
    ],
)
def test_it_returns_after_five_minutes_without_a_dip_and_stays(placement, result):
    plane = recovered(placement)
    assert plane.run(298).placed("web") == {"m2": 8}
    assert (plane.watch("web", 60), plane.placed("web")) == ((8, 10), result)
    assert plane.run(1000).reasons() == ["MoveStarted", "MoveSucceed"]


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda: recovered(DYNAMIC, options=None), id="not asked for"),
        pytest.param(lambda: recovered(DYNAMIC, workload={"has_claims": True}), id="claims"),
        pytest.param(lambda: recovered(AGGREGATED), id="as aggregated as can be"),
    ],
)
def test_what_stays(make):
    assert make().run(1000).placed("web") == {"m2": 8}


def test_a_cluster_that_has_stopped_matching_is_left():
    plane = Plane(m1=12, m2=12, rebalance_after=10)
    for name in plane.cpus:
        plane.put_cluster(name, labels={"env": "live"})
    live = {"clusterAffinity": {"labelSelector": {"matchLabels": {"env": "live"}}}}
    plane.submit("web", 8, DYNAMIC | live, options=REBALANCE)
    plane.run(10).put_cluster("m1", labels={})
    assert (plane.watch("web", 60)[0], plane.placed("web")) == (8, {"m2": 8})


@pytest.mark.parametrize(("options", "result"), [(None, {"m1": 4, "m2": 4}), (REBALANCE, {"m2": 8})])
def test_a_template_that_cannot_run_where_it_is_is_warned_of_and_moves_only_on_request(options, result):
    plane = Plane(m1=12, m2=12, rebalance_after=10)
    plane.submit("web", 8, options=options)
    estimator = plane.run(10).leaders["default-scheduler"].estimators["m1"]
    estimator.answer = lambda question: Room(0, "no gpu", unfit=question.placed)
    plane.edit_workload("web", demand=b'{"parts":[{}]}')
    assert (plane.watch("web", 60)[0], plane.placed("web")) == (8, result)
    assert plane.events[0][1:] == (
        "RolloutCheckFailed",
        "The rollout cannot finish. No room for the new pods: 4 of 4 in m1 (no gpu)",
    )


@pytest.mark.parametrize("by", ["taint", "nodes"])
def test_a_cluster_that_flaps_every_minute_attracts_nothing(by):
    plane = recovered(DYNAMIC | ordered(first=["m1"], second=["m2"]))
    for minute in range(30):
        if by == "taint":
            plane.run(60).put_cluster("m1", taints=(Taint("outage", effect="NoExecute"),) * (minute % 2 == 0))
        else:
            plane.run(60).cpus["m1"] = 12 * (minute % 2)
    assert plane.events == []


def test_no_move_takes_room_from_a_binding_that_waits():
    plane = recovered(DYNAMIC | ordered(first=["m1"], second=["m2"]))
    plane.submit("large", 13, DYNAMIC | only("m1"))
    assert plane.run(1000).placed("web") == {"m2": 8}
    plane.delete("large")
    assert plane.run(400).placed("web") == {"m1": 8}


def test_a_destination_that_is_never_ready_leaves_it_serving_and_scheduled():
    plane = recovered(DYNAMIC | ordered(first=["m1"], second=["m2"]))
    plane.habits["default/web"].unready_in = ("m1",)
    assert (plane.watch("web", 560), plane.placed("web")) == ((8, 10), {"m2": 8})
    assert (plane.reasons(), plane["web"].scheduled.status) == (["MoveStarted", "MoveFailed"], "True")


def test_a_thousand_workloads_return_with_few_moves_to_spare_and_then_stop_for_good():
    rng, moved, at_once = random.Random(1), [], []
    settings = {
        "policy_defaults": replace(Options(), rebalance=True, max_surge="100%"),
        "max_concurrent_moves": 200,
    }
    plane = Plane(m1=10_000, m2=10_000, rebalance_after=1, settings=settings)
    plane.put_cluster("m1", taints=(Taint("outage", effect="NoExecute"),))
    sizes = [rng.choice([2, 4, 4, 6, 12]) for _ in range(1000)]
    for number, size in enumerate(sizes):
        plane.submit(f"w{number}", size, ready_after=0)

    def count(change):
        before = change.binding.placed
        moved.extend(max(0, each.replicas - before.get(each.name, 0)) for each in change.targets or ())
        at_once.append(len(plane.engine.budget.moving))

    plane.run(2).on_write = count
    plane.put_cluster("m1", taints=())
    plane.run(12)
    assert all(abs(plane.placed(f"w{n}").get("m1", 0) - size / 2) <= size / 8 for n, size in enumerate(sizes))
    assert sum(moved) <= 1.1 * sum(sizes) / 2
    assert max(at_once) == 200
    moved.clear()
    plane.run(21)
    assert moved == []
