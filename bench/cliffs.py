"""Ordinary inputs that are off the usual path, on a member in this process. Times are CPU times."""

import random
import time
import tracemalloc
from collections.abc import Callable, Iterable
from statistics import median
from typing import TypeVar
from unittest.mock import patch

from bench import inputs
from bench.figures import row
from bench.rig import Rig
from berth_contract.demand import Demand, Part, Question
from berth_estimator.counting import sets
from berth_kube.pods import Pod, PodTemplate
from berth_kube.quantity import scarcest
from berth_kube.turns import Turn
from berth_sandbox.api import Json
from tests.support.member_objects import STUCK
from tests.support.members import FedMember, question
from tests.support.objects import HOSTNAME, ZONE, container, node, pod, read, spread_over

T = TypeVar("T")
CAPACITY_TYPE = "karpenter.sh/capacity-type"


def in_process(rig: Rig) -> None:
    member = _member(rig)
    for measure in (_plain, _sets, _crossed_spread, _wide_spread):
        measure(rig, member)
    _deletion_beside_pending(rig)
    _passing_resource_names(rig)


def _member(rig: Rig) -> FedMember:
    nodes = with_capacity_types(rig.rng, inputs.nodes(rig.rng, rig.scaled(5000)))
    for number, each in enumerate(nodes):
        labels = each["metadata"]["labels"]
        labels["rack"] = str(number % rig.scaled(200))
        labels |= {key: str(rig.rng.randrange(rig.scaled(300))) for key in ("feed", "switch")}
    member = FedMember(*nodes)
    source = member.tables.pod_source
    pods = [read(each, Pod) for each in inputs.pods(rig.rng, 6 * len(nodes), len(nodes))]
    spent = _cpu_ms(lambda each: source.apply(each.metadata.name, None, source.shrink(each)), pods)
    row("Taking in a decoded pod", spent * 1000, "µs")
    return member


def _plain(rig: Rig, member: FedMember) -> None:
    asked = [question({"spec": spec}, f"w{n}") for n, spec in enumerate(inputs.pod_specs(rig.rng, 500))]
    _ask_and_reserve("A plain pod", member, asked)


def _sets(rig: Rig, member: FedMember) -> None:
    def part(replicas: int) -> Part:
        return Part(replicas, read(_template(rig.rng, "set"), PodTemplate))

    asked = [Question(Demand("default", (part(1), part(2), part(4)))) for _ in range(15)]
    row(f"Sets of three components, {member.node_count:,} nodes", _cpu_ms(member.estimate, asked), "ms")
    for each in asked:
        found = member.estimate(each)
        view, eligible = found.fits[0].view, found.fits[0].found.eligible
        totals = {name: int(view.free(name).clip(0).sum(where=eligible)) for name in each.demand.total}
        with patch.object(sets, "MAX_FIRST_FIT_NODES", member.node_count):
            first_fit = member.estimate(each).free
        assert 0.97 * first_fit <= found.free <= scarcest(totals, each.demand.total)[0]


def _crossed_spread(rig: Rig, member: FedMember) -> None:
    asked = [question(spread_three_ways(rig.rng, f"spread-{n}"), f"spread-{n}") for n in range(15)]
    _ask_and_reserve("Spread by zone, hostname and capacity type", member, asked)


def _wide_spread(rig: Rig, member: FedMember) -> None:
    racks, hundreds = rig.scaled(200), rig.scaled(300)
    for work, keys in {
        f"{hundreds} domains across zones": ("feed", ZONE),
        f"{hundreds} domains across {hundreds} others": ("feed", "switch"),
        f"{racks} racks, hostname and capacity type": ("rack", HOSTNAME, CAPACITY_TYPE),
        f"{racks} racks within zones, zone and capacity type": ("rack", ZONE, CAPACITY_TYPE),
    }.items():
        asked = [question(_spread_by(rig.rng, "wide", keys)) for _ in range(15)]
        row(f"Spread by {work}: a count", _cpu_ms(member.estimate, asked), "ms")
        for found in map(member.estimate, asked):
            fit = found.fits[0]
            assert 0 < found.free <= min(cap.admits(fit.room) for cap in fit.found.caps)


def _ask_and_reserve(work: str, member: FedMember, asked: list[Question]) -> None:
    def reserve(each: Question) -> None:
        member.reserve(each, 10)
        member.tick(0)

    row(f"{work}, {member.node_count:,} nodes: a count", _cpu_ms(member.estimate, asked), "ms")
    row("The same: a reservation", _cpu_ms(reserve, asked), "ms")
    for each in asked:
        member.reserve(each, 0)


def _deletion_beside_pending(rig: Rig) -> None:
    nodes, count = rig.scaled(5000), rig.scaled(8000)
    running = [pod(f"running-{number}", f"n{number}") for number in range(nodes)]
    member = FedMember(*(node(f"n{number}", 1) for number in range(nodes)), *running)
    # Half would fit in the room that is freed, and half are kept out of it by a selector.
    selectors = {}, {"pool": "none"}
    for n in range(count):
        member.put(pod(f"p{n}", labels={"own": str(n)}, status=STUCK, nodeSelector=selectors[n * 2 // count]))
    turns: list[float] = []
    is_done: list[bool] = []
    while not any(is_done):
        turns.append(_cpu_ms(lambda turn: is_done.append(member.tick(1, turn.pause)), [Turn()]))
    row(f"Taking in {count:,} Pending pods with labels of their own", sum(turns), "ms")
    row("The same: the longest turn", max(turns), "ms")

    def delete(each: Json) -> None:
        member.delete(each)
        member.tick(1)

    row("A pod is deleted beside them: the slowest", _cpu_ms(delete, running[:20], max), "ms")


def _passing_resource_names(rig: Rig) -> None:
    count = rig.scaled(4000)
    member = FedMember(*inputs.nodes(rig.rng, rig.scaled(5000)))
    tracemalloc.start()
    for number in range(count):
        containers = [container(extra={f"example.com/r{number}": "1"})]
        for on in ("node-0", None):
            member.put(passing := pod("passing", on, containers=containers))
            member.tick(0)
            member.delete(passing)
    row(f"Kept after {count:,} resource names come and go", tracemalloc.get_traced_memory()[0] / 2**20, "MB")
    tracemalloc.stop()


def with_capacity_types(rng: random.Random, nodes: list[Json]) -> list[Json]:
    for each in nodes:
        each["metadata"]["labels"][CAPACITY_TYPE] = rng.choice(["spot", "on-demand"])
    return nodes


def spread_three_ways(rng: random.Random, app: str) -> Json:
    return _spread_by(rng, app, (ZONE, HOSTNAME, CAPACITY_TYPE))


def _spread_by(rng: random.Random, app: str, keys: Iterable[str]) -> Json:
    rules = [spread_over(app, key) for key in keys]
    return _template(rng, app, topologySpreadConstraints=rules, tolerations=[{"operator": "Exists"}])


def _template(rng: random.Random, app: str, **spec: object) -> Json:
    main = container(f"{rng.randrange(100, 2000)}m", extra={"memory": f"{rng.randrange(128, 4096)}Mi"})
    return {"metadata": {"labels": {"app": app}}, "spec": {"containers": [main], **spec}}


def _cpu_ms(
    call: Callable[[T], object], each_of: Iterable[T], summary: Callable[[list[float]], float] = median
) -> float:
    times = []
    for each in each_of:
        began = time.process_time()
        call(each)
        times.append((time.process_time() - began) * 1000)
    return summary(times)
