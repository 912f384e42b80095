"""Seeded overrides: the index agrees with a plain scan, and no patch gets an exception out of the reader."""

import os
import random

from tests.support.member_objects import claim, with_meta
from tests.support.objects import binding_of_workload, container, template, workload
from tests.support.overridden import pods_in, uncounted
from tests.support.workload_objects import POD, cron_job, op, override, rule, selecting, shard

CASES = int(os.environ.get("BERTH_FUZZ_CASES", "200"))
VALUES = [None, 0, -1, 2**70, 1.5, True, "", "lots", [], [None], ["a"], [{}], {}, {"a": 1}, {"template": 1}]


def some_labels(rng):
    return {key: rng.choice("xy") for key in rng.sample("abc", rng.randint(0, 2))}


def closeness(selector, found):
    meta = found["metadata"]
    if selector["kind"] != found["kind"] or selector["namespace"] not in ("", meta["namespace"]):
        return 0
    if selector["name"]:
        return 3 * (selector["name"] == meta["name"])
    if "labelSelector" in selector:
        return 2 * (selector["labelSelector"]["matchLabels"].items() <= meta["labels"].items())
    return 1


def some_selector(rng):
    return selecting(
        rng.choice(["Deployment", "Deployment", "StatefulSet"]),
        labels=rng.choice([None, some_labels(rng), some_labels(rng)]),
        name=rng.choice(["", "", "web", "db"]),
        namespace=rng.choice(["", "", "default", "other"]),
    )


def test_policies_apply_in_the_order_that_a_scan_gives():
    for seed in range(CASES):
        rng, policies, expected = random.Random(seed), [], []
        found = with_meta(workload("web"), labels=some_labels(rng))
        for name in rng.sample("pqrstuvw", 6):
            scope, only = rng.choice([None, "default", "other"]), rng.choice([None, "m1", "m2"])
            selectors = [some_selector(rng) for _ in range(rng.randint(0, 2))]
            adding = rule(op("add", f"{POD}/containers/-", container(name=name)), only=only)
            policies.append(override(name, adding, namespace=scope, selectors=selectors))
            rank = max([closeness(each, found) for each in selectors], default=1)
            if rank and scope != "other" and only != "m2":
                expected.append((bool(scope), rank, name))
        [part] = pods_in("m1", found, *policies).demand.parts
        added = [each.name for each in part.template.spec.containers[1:]]
        assert added == [name for *_, name in sorted(expected)], seed


def paths(value, path):
    yield path
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else [*enumerate(value), (-1, 0), ("-", 0)]:
            yield from paths(each, f"{path}/{key}")


def test_any_patch_gives_pods_or_a_cause():
    pod = template(volumes=[{"name": "d", "persistentVolumeClaim": {"claimName": "data"}}])
    counted = [
        workload("web", 1, pod, kind="StatefulSet", volumeClaimTemplates=[claim("t")]),
        shard("s", 1, pod),
    ]
    cases = [(each, binding_of_workload(each)) for each in counted]
    cases += [(each, uncounted(each)) for each in (cron_job("c", pod), shard("s", 1, pod))]
    for seed in range(CASES):
        rng = random.Random(seed)
        found, binding = rng.choice(cases)
        known = [
            *paths(rng.choice([found, found, claim("data")]), ""),
            "/metadata/labels",
            "spec",
            "/spec/~2",
        ]
        operations = [
            op(rng.choice(["add", "remove", "replace"]), rng.choice(known), rng.choice(VALUES))
            for _ in range(rng.randint(1, 2))
        ]
        first = override("a", rule(*operations), namespace=None)
        relabel = rule(labelsOverrider=[{"operator": "add", "value": {"a": "b"}}])
        then = override("b", relabel, selectors=[selecting(found["kind"], found["apiVersion"], labels={})])
        pods = pods_in("m1", found, claim("data"), first, *[then][: seed % 2], binding=binding)
        assert pods.demand.parts and pods.declared.parts, seed
