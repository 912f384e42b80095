"""A search for a spread that takes more than one stretch."""

import random

import pytest
from msgspec.structs import replace

from berth_scheduler.engine.outcomes import Fetch
from berth_scheduler.placement import effort
from berth_scheduler.placement.model import Request
from tests.support.deciding import Fleet, as_binding, as_cluster, counts
from tests.support.objects import DYNAMIC, binding, cluster, spread


def grid(seed, size=100, values=20):
    rng = random.Random(seed)
    labels = [{"a": str(rng.randrange(values)), "b": str(rng.randrange(values))} for _ in range(size)]
    return Fleet(*(cluster(f"c{n}", rng.randint(5, 50), labels=each) for n, each in enumerate(labels)))


def dense(least, replicas=40):
    return as_binding(binding("web", replicas, DYNAMIC | spread(cluster=(least, 20), a=(1, 3), b=(1, 3))))


def stretches(fleet, found, between=lambda: None):
    for count in range(1, 2000):
        if not isinstance(decision := fleet.engine.decider.decide(Request(found, found.placement)), Fetch):
            return count, decision
        between()
    raise AssertionError("it never ends")


def test_it_ends_as_it_would_have_in_one_go(monkeypatch):
    cases = [(seed, least) for seed in range(3) for least in (8, 11)]
    monkeypatch.setattr(effort, "STRETCH", 300)
    paused = [stretches(grid(seed, 40, 12), dense(least)) for seed, least in cases]
    monkeypatch.setattr(effort, "STRETCH", 10 * effort.BUDGET)
    whole = [stretches(grid(seed, 40, 12), dense(least)) for seed, least in cases]
    assert [(each.message, counts(each)) for _, each in paused] == [(e.message, counts(e)) for _, e in whole]
    assert {each.reason for count, each in paused if count > 1} == {"Success", "SchedulerError"}


@pytest.mark.parametrize(("size", "values", "ending"), [(100, 20, "gave up"), (25, 8, "no choice")])
def test_room_that_keeps_growing_does_not_keep_it_from_ending(monkeypatch, size, values, ending):
    monkeypatch.setattr(effort, "BUDGET", 30_000)
    monkeypatch.setattr(effort, "STRETCH", 500)
    fleet, cpus = grid(1, size, values), iter(range(100, 3000))

    def grow():
        summary = as_cluster(cluster("c0", next(cpus))).summary
        fleet.world.clusters["c0"] = replace(fleet.world.clusters["c0"], summary=summary)

    count, decision = stretches(fleet, dense(11), grow)
    assert count > 3 and decision.message.startswith(ending)


def test_it_is_repeated_only_for_a_change_that_bears_on_it(monkeypatch):
    monkeypatch.setattr(effort, "BUDGET", 10_000)
    fleet = grid(1)
    stretches(fleet, dense(12))
    for label, is_repeated in ("unrelated", False), ("a", True):
        old = fleet.world.clusters["c0"]
        fleet.world.clusters["c0"] = replace(old, labels=old.labels | {label: "new"})
        assert (stretches(fleet, dense(12))[0] > 1) == is_repeated
