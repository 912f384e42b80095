"""Valid but extreme objects, and churn. $BERTH_FUZZ_CASES says how much, from $BERTH_SEED on.

FedMember raises whatever fault the estimator contains, unless it is a stated limit or bad input.
"""

import gc
import os
import random
from collections.abc import Iterator

import msgspec
import pytest

from berth_contract.demand import MAX_COUNT, Demand, Part, Question
from berth_contract.pools import NodePool
from berth_estimator.counting import fit
from berth_estimator.counting.reservations import Asker
from berth_kube.model import rfc3339
from berth_kube.pods import PodTemplate
from berth_proto.server import berth
from tests.support.member_objects import (
    LONG_AGO,
    claim,
    deployed,
    failed_create,
    limit_range,
    name_of,
    pods_of,
    priority_class,
    replica_set,
    runtime_class,
    with_meta,
)
from tests.support.members import FedMember, question
from tests.support.objects import (
    HOSTNAME,
    ZONE,
    avoiding,
    beside,
    container,
    job,
    node,
    pod,
    pod_term,
    quota,
    read,
    spread_over,
    template,
    thing,
    workload,
)
from tests.support.random_clusters import random_node, random_template

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")  # such as numpy's, of an overflow

#: Each history here is some thirty of the other fuzzers' cases long.
CASES = int(os.environ.get("BERTH_FUZZ_CASES", "240")) // 30
FIRST_SEED = int(os.environ.get("BERTH_SEED", "0"))
AMOUNTS = ["0", "1n", "1m", "1", "3", "1Gi", "4Pi", "8Ei", "9223372036854775807", "1e30", "9" * 100]
RESOURCES = ["cpu", "memory", "ephemeral-storage", "hugepages-1Gi", "example.com/gpu"]
COUNTS = [0, 1, 2, 50, MAX_COUNT]
TIMES = ["0001-01-01T00:00:00Z", "1970-01-01T00:00:00Z", rfc3339(LONG_AGO), "9999-12-31T23:59:59Z"]
NODES = ["n0", "n1", "n2"]
VAST = container(extra={"memory": "8Ei"})
VAST_SPEC = {"containers": [VAST], "initContainers": [VAST | {"name": "s", "restartPolicy": "Always"}]}


def amounts(rng):
    return {name: rng.choice(AMOUNTS) for name in rng.sample(RESOURCES, rng.randrange(4))}


def extreme_template(rng):
    made, many = random_template(rng), rng.choice([1, 3, 3, 100, 1000])
    keys = [HOSTNAME, ZONE, "rack", "disk", "absent"]
    terms = [pod_term(made["metadata"]["labels"]["app"], rng.choice(keys)) for _ in range(many)]
    skew = rng.choice(COUNTS[1:])
    oddities = [
        {"containers": [container(name=f"c{n}", extra=amounts(rng)) for n in range(min(many, 50))]},
        {"containers": [container(limits=amounts(rng))]},
        {"containers": [container()]},
        {"containers": [container(extra={f"example.com/r{n}": "1" for n in range(many)})]},
        {"containers": [container(ports=[{"hostPort": 65535 - n} for n in range(many)])]},
        {"initContainers": [container(name="side", extra=amounts(rng), restartPolicy="Always")]},
        {"resources": {"requests": amounts(rng), "limits": amounts(rng)}},
        {"overhead": amounts(rng)},
        {"affinity": avoiding(*terms)},
        {"affinity": beside(*terms)},
        {"topologySpreadConstraints": [spread_over("web", key, skew, minDomains=skew) for key in keys[:3]]},
        {"tolerations": [{"key": f"k{n}", "operator": "Exists"} for n in range(many)]},
        {"runtimeClassName": "kata", "priorityClassName": "high"},
        {"schedulerName": "other"},
    ]
    for each in rng.sample(oddities, rng.randrange(3)):
        made["spec"] |= each
    return made


def extreme_objects(rng, name):
    """Some objects that belong together, under a name that no others have."""
    written, replicas = extreme_template(rng), rng.choice(COUNTS)
    written["metadata"]["labels"] |= {name: name}
    deployment = workload(name, replicas, written)
    claims = [{"metadata": {"name": "data"}}]
    database = workload(
        name,
        replicas,
        written,
        kind="StatefulSet",
        ordinals={"start": rng.choice(COUNTS)},
        volumeClaimTemplates=claims,
    )
    family = rng.choice(
        [
            [deployment, replica_set(deployment, refused=rng.choice(["", "\x00" * 9999]))],
            [database],
            [job(name, replicas)],
        ]
    )
    pods = pods_of(family[-1], *rng.choices([*NODES, "gone", None, None], k=3), **written["spec"])
    pods[0] = with_meta(
        pods[0], **{rng.choice(["creationTimestamp", "deletionTimestamp"]): rng.choice(TIMES)}
    )
    pods[1] = pods[1] | {"status": {"phase": rng.choice(["Failed", "Running"])}}
    odd_node = random_node(rng, rng.choice(NODES))
    odd_node["status"] = {
        "allocatable": odd_node["status"]["allocatable"] | amounts(rng) | {"pods": rng.choice(AMOUNTS)}
    }
    others = [
        odd_node,
        node(
            name,
            extra={f"example.com/{name}": "1"},
            labels={name: name},
            taints=[{"key": name, "effect": "NoSchedule"}],
        ),
        quota(name, amounts(rng), amounts(rng)),
        limit_range(
            rng.choice(["Container", "Pod"]),
            **{rng.choice(["default", "min", "max", "maxLimitRequestRatio"]): amounts(rng)},
        ),
        runtime_class("kata", amounts(rng)),
        priority_class("high", rng.choice(COUNTS), globalDefault=True),
        failed_create(family[-1], at=rng.choice([0, LONG_AGO, 2.5e11])),
        claim(f"data-{name}-{rng.choice(COUNTS)}"),
        thing("v1", "Namespace", name),
    ]
    return written, [*family, *pods, *rng.sample(others, 3)]


def play(rng, member, steps):
    """A random history, in which everything that comes goes again."""
    askers, present = [Asker(verified=True), Asker(verified=True), Asker(verified=False)], []
    for step in range(steps):
        written, objects = extreme_objects(rng, f"churn-{step}")
        name, asker = name_of(objects[0]), rng.choice(askers)
        member.reserve(question(written, name), rng.choice(COUNTS), asker)
        member.set_pools(
            rng.choice([(), (NodePool({"cpu": "4", "memory": rng.choice(AMOUNTS)}, 2, {"pool": "a"}),)]),
            asker,
        )
        member.put(*rng.sample(objects, len(objects)))
        present += objects
        member.tick(20 * step)
        templates = rng.choice([[written], [extreme_template(rng)], [written, extreme_template(rng)]])
        parts = tuple(Part(rng.choice([1, *COUNTS]), read(each, PodTemplate)) for each in templates)
        placed = rng.choice(COUNTS)
        for demand in (Demand("default", parts), question(written).demand):
            found = member.estimate(Question(demand, name, placed, rng.random() < 0.3), rng.choice(askers))
            room = found.room()
            found.losses()
            assert berth.Answer(
                free=room.free, limit=room.limit, elastic=room.elastic, requests=room.requests
            )
            assert room.limit.isprintable()
            assert 0 <= room.unfit <= placed
            assert not (room.free and room.unfit)
        if objects[0]["kind"] != "Job":
            assert 0 <= member.stuck(name) <= objects[0]["spec"]["replicas"]
        rng.shuffle(present)
        while len(present) > 20:
            member.delete(present.pop())
    member.delete(*present)
    for asker in askers:
        member.forget(asker)


@pytest.mark.parametrize("first", range(FIRST_SEED, FIRST_SEED + CASES, 100))
def test_extreme_objects_raise_nothing_and_leave_the_tables_as_they_were(first):
    for seed in range(first, min(first + 100, FIRST_SEED + CASES)):
        print("seed", seed)
        member = FedMember(*map(node, NODES)).listed()
        member.keeps_headroom = True
        play(random.Random(seed), member, 12)
        member.put(*map(node, NODES))
        assert member.fits(template()) == 12
        assert member.fits(template(cpu=None)) == 330
        assert member.fits(template(affinity=avoiding(pod_term("web")))) == 3


def texts_within(root) -> Iterator[str]:
    """Every string that can be reached through containers and Berth's own objects."""
    seen, stack = {}, [root]
    while stack:
        found = stack.pop()
        if id(found) in seen or isinstance(found, type):
            continue
        seen[id(found)] = found
        if isinstance(found, str | bytes):
            yield str(found)
        elif isinstance(found, msgspec.Struct):
            stack += msgspec.structs.astuple(found)
        elif isinstance(found, dict):
            stack += [*found, *found.values()]
        elif isinstance(found, list | tuple | set) or type(found).__module__.startswith(("berth", "tests")):
            stack += gc.get_referents(found)


def test_nothing_is_kept_under_a_name_that_has_gone():
    member = FedMember(*map(node, NODES)).listed()
    staying = extreme_objects(random.Random(0), "stays")[1]
    member.put(*staying)
    play(random.Random(1), member, 40)
    assert any("stays" in each for each in texts_within(member))
    member.delete(*staying, *map(node, NODES))  # a label's column keeps a bounded number of old values
    member.tick(1e6)
    assert [each for each in texts_within(member) if "churn" in each or "stays" in each] == []


@pytest.mark.parametrize(
    ("spec", "on", "fits"),
    [
        pytest.param(VAST_SPEC, None, 4, id="8Ei and a sidecar"),
        pytest.param({"affinity": avoiding(*[pod_term("other")] * 1000)}, None, 4, id="1000 terms"),
        pytest.param({"affinity": avoiding(*[pod_term("other")] * 1000)}, "n0", 3, id="1000 terms, bound"),
        pytest.param({"containers": [container(1, extra={"memory": "9" * 200})]}, "n0", 3, id="unreadable"),
    ],
)
def test_one_odd_pod_takes_what_it_can_be_seen_to_take_and_no_more(spec, on, fits):
    assert FedMember(node("n0"), pod("odd", on, **spec)).fits(template()) == fits


def test_a_fault_in_counting_stays_with_the_pods_that_caused_it(monkeypatch):
    def faulty(shape, view, found):
        if shape.labels == {"app": "cursed"}:
            raise ValueError("a filter broke")

    monkeypatch.setattr(fit, "FILTERS", (*fit.FILTERS, faulty))
    objects = deployed("web", "n0")
    member = FedMember(node("n0"), *objects, pod("cursed", app="cursed"))
    member.reserve(question(template("cursed"), "apps/Deployment/default/cursed"), 2)
    room = member.ask(template("cursed", 2), name_of(objects[0]), 1).room()
    assert (room.free, room.unfit, room.limit) == (0, 0, "cannot be counted: a filter broke")
    assert member.fits(template()) == 3
