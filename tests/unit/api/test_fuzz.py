"""Karmada's objects with extreme values: each is refused as unreadable, or decided with no harm done."""

import copy
import os
import random
import unicodedata

import msgspec

from berth_scheduler.api.binding import Target
from berth_scheduler.api.policy import MAX_SURGE, MIN_REPLICAS, PARTIAL, PolicyObject, policy_of
from berth_scheduler.api.stored import CLAIM, MOVE, OWED
from berth_scheduler.engine.engine import Engine
from berth_scheduler.engine.observer import Observer
from berth_scheduler.engine.ports import Objects, Outputs, Settings
from berth_scheduler.service.patches import spec_patch, status_patch
from tests.support.deciding import PLUGINS, as_binding, as_cluster
from tests.support.objects import DYNAMIC, binding, cluster, only, ordered, policy, read, spread, static

CASES = int(os.environ.get("BERTH_FUZZ_CASES", "1500"))
NOW = 1.8e9
NUMBERS = [0, -1, 1, 2**31 - 1, 2**31, 2**63 - 1, -(2**63)]
TEXTS = ["", "0", "-1", "8Ei", "1e999", "9" * 200, "x" * 70_000, "a\x1b[2J\nb\x00", "[" * 2000, "m1", "100%"]
TEXTS += ["0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z", '{"version":1,"replicas":2147483647}']
WHEN = "2027-01-01T00:00:00Z"
MEMBER = {
    "clusterName": "m1",
    "applied": True,
    "appliedMessage": "",
    "status": {"replicas": 2, "readyReplicas": 2},
}
STATUS = {
    "schedulerObservedGeneration": 1,
    "schedulerObservingAffinityName": "first",
    "lastScheduledTime": WHEN,
    "conditions": [{"type": "Scheduled", "status": "True", "reason": "Success", "message": ""}],
    "aggregatedStatus": [MEMBER],
}


def some_objects(rng):
    placement = rng.choice(
        [DYNAMIC, static(m1=2, m2=1), DYNAMIC | ordered(first=["m1"], second=["m2"]), spread(region=(1, 2))]
    )
    spec = {
        "rescheduleTriggeredAt": WHEN,
        "schedulePriority": {"priority": 1},
        "gracefulEvictionTasks": [{"fromCluster": "m3", "replicas": 1, "creationTimestamp": WHEN}],
    }
    bound = binding("web", 5, placement, placed={"m1": 2}, policy="web", **spec) | {"status": STATUS}
    bound["metadata"]["annotations"] |= dict.fromkeys([MOVE, OWED, CLAIM], "")
    taints = [{"key": "k", "value": "v", "effect": "PreferNoSchedule"}]
    member = cluster("m1", 4, labels={"a": "b"}, region="r", zones=["z"], taints=taints)
    annotations = {PARTIAL: "true", MAX_SURGE: "1", MIN_REPLICAS: "0"}
    return copy.deepcopy([bound, member, policy("web", placement, annotations=annotations)])


def leaves(value):
    for key, each in value.items() if isinstance(value, dict) else enumerate(value):
        if key not in ("kind", "apiVersion"):
            yield value, key
        if isinstance(each, dict | list):
            yield from leaves(each)


def spoil(rng, found):
    holder, key = rng.choice(list(leaves(found)))
    extremes = {int: NUMBERS, str: TEXTS, bool: [False], dict: [{}, None], list: [[], None]}
    holder[key] = rng.choice(extremes.get(type(holder[key]), [None]))


def test_no_value_gets_an_exception_out_or_affects_a_neighbour():
    decided = 0
    for seed in range(CASES):
        rng = random.Random(seed)
        found = some_objects(rng)
        for _ in range(rng.randint(1, 3)):
            spoil(rng, rng.choice(found))
        try:
            bound, member = as_binding(found[0]), as_cluster(found[1])
            policies = {"default/web": policy_of(read(found[2], PolicyObject))}
        except (ValueError, RecursionError):
            continue
        neighbour = as_binding(binding("neighbour", 1, DYNAMIC | only("own")))
        clusters = [member, *(as_cluster(cluster(name, 2, region=name)) for name in ("m2", "own"))]
        objects = Objects(
            {each.name: each for each in clusters}, {bound.key: bound, neighbour.key: neighbour}
        )
        objects.policies.update(policies)
        engine = Engine(Settings(PLUGINS), objects, {}, Outputs(), lambda: NOW)
        list(Observer(engine).rebuild())
        assert engine.attempt(neighbour.key).plan.changes[0].targets == (Target("own", 1),), seed
        plan = engine.attempt(bound.key).plan
        engine.assume(plan)
        for change in plan.changes:
            decided += 1
            assert msgspec.json.encode(
                [spec_patch(change), status_patch(bound, change.decision, NOW, placed_now=True)]
            )
            assert len(message := change.decision.message) < 5000, seed
            assert not any(unicodedata.category(each) == "Cc" for each in message), seed
    assert decided > CASES / 3
