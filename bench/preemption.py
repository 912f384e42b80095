"""Choosing victims on a full fleet: the real engine and ten real members, in one process, by CPU time."""

import time
from statistics import median

from bench.figures import row
from bench.rig import Rig
from berth_scheduler.engine.outcomes import Fetch
from tests.support.member_objects import deployed
from tests.support.members import FedMember
from tests.support.objects import DYNAMIC, node, only
from tests.support.simulated import Plane

CLUSTERS, NODE_CPUS, ROUNDS = 10, 2, 9


def choosing_victims(rig: Rig) -> None:
    count, nodes = rig.scaled(10_000), rig.scaled(2000)
    plane = Plane(settings={"preempts": True}, **{f"m{n}": nodes * NODE_CPUS for n in range(CLUSTERS)})
    size = CLUSTERS * nodes * NODE_CPUS // count
    for number in range(count):
        placement = DYNAMIC | only(f"m{number % CLUSTERS}")
        priority, created = rig.rng.randrange(5), rig.rng.randrange(10**6)
        plane.submit(f"w{number}", size, placement, priority=priority, has_priority=True, created=created)
    plane.run(5)
    members = {name: _member(rig, plane, name, nodes) for name in plane.cpus}
    for replicas in (2, 200):
        plane.submit(name := f"urgent-{replicas}", replicas, priority=9, options={"preempts": True})
        rounds = [_choose(plane, members, f"default/{name}", replicas) for _ in range(ROUNDS)]
        scheduler, slowest, every = map(median, zip(*rounds, strict=True))
        work = f"Choosing victims for {replicas} among {count:,} bindings, {nodes:,} nodes a cluster"
        row(f"{work}: the scheduler and its slowest estimator", scheduler + slowest, "ms")
        row("The same: the slowest estimator alone", slowest, "ms")
        row("The same, with all ten estimators in turn", scheduler + every, "ms")


def _member(rig: Rig, plane: Plane, cluster: str, nodes: int) -> FedMember:
    seats = [f"n{number}" for number in range(nodes)] * NODE_CPUS
    member = FedMember(*(node(name, NODE_CPUS) for name in seats[:nodes]))
    rig.rng.shuffle(seats)
    for binding in plane.objects.bindings.values():
        if count := binding.placed.get(cluster):
            member.put(*deployed(binding.name, *(seats.pop() for _ in range(count))))
    return member


def _choose(plane: Plane, members: dict[str, FedMember], key: str, replicas: int) -> tuple[float, ...]:
    engine, slowest, every, began = plane.engine, 0.0, 0.0, time.process_time()
    engine.begin_batch()
    while isinstance(outcome := engine.attempt(key), Fetch):
        times = [0.0]
        for inquiry in engine.decider.estimates.inquiries([outcome]):
            asked = time.process_time()
            rooms = {each: members[inquiry.cluster].estimate(each).room() for each in inquiry.questions}
            times.append(time.process_time() - asked)
            engine.decider.estimates.learn(inquiry, rooms)
        slowest, every = slowest + max(times), every + sum(times)
    scheduler = time.process_time() - began - every
    assert sum(each.loses for each in outcome.plan.changes[0].claim.victims) == replicas
    return scheduler * 1000, slowest * 1000, every * 1000
