"""The scheduler's and estimator's own work with very many waiting bindings or weights, in one process."""

import asyncio
import time

from msgspec.structs import replace

from bench.figures import row
from bench.rig import Rig
from berth_estimator.counting.reservations import Asker
from berth_estimator.service.session import NEWS_INTERVAL
from berth_estimator.service.wakeups import Wakeups
from tests.support.deciding import Fleet, as_binding, as_cluster
from tests.support.members import FedMember, question
from tests.support.objects import binding, cluster, node, pod, static, template
from tests.support.simulated import Plane


def each_cliff(rig: Rig) -> None:
    _on_summaries(rig.scaled(10_000), rig.scaled(100))
    asyncio.run(_on_an_estimator(rig.scaled(10_000), rig.scaled(2000)))
    for clusters in (rig.scaled(300), rig.scaled(3000)):
        names = [f"m{number}" for number in range(clusters)]
        fleet = Fleet(*map(cluster, names))
        found = as_binding(binding("web", 10 * clusters, static(**{n: rig.rng.randint(1, 9) for n in names})))
        began = time.perf_counter()
        assert sum(fleet.place(found).values()) == 10 * clusters
        row(f"A decision with a static weight for each of {clusters:,} clusters", _since(began), "ms")


def _on_summaries(count: int, clusters: int) -> None:
    plane = Plane(estimators=False, **{f"m{number}": 1 for number in range(clusters)})
    for number in range(count):
        plane.submit(f"w{number}", 1, requirements=as_binding(binding("w", cpu=100 + number)).requirements)
    (leader,) = plane.run().leaders.values()
    for when, cpu in (("the first time", 100), ("later", 101)):
        leader.queue.clear()
        began, stall = time.perf_counter(), 0.0
        for name, old in plane.objects.clusters.items():
            plane.objects.clusters[name] = new = replace(old, summary=as_cluster(cluster(name, cpu)).summary)
            leader.observer.cluster_changed(name, old, new)
        while not leader.queue:
            sliced = time.perf_counter()
            assert leader.observer.tick(), "it rests"
            stall = max(stall, _since(sliced))
        work = f"Room appears in all {clusters} summaries with {count:,} waiting, {when}"
        row(f"{work}: until the one that fits is queued", _since(began), "ms")
        row("The same: the longest stall", stall, "ms")


async def _on_an_estimator(count: int, nodes: int) -> None:
    """Half the nodes are empty, but not of the pool that the waiters select, so totals rule none out."""
    pods = [pod(f"p{number}", f"n{number}", cpu=64) for number in range(0, nodes, 2)]
    member = FedMember(*(node(f"n{n}", 64, labels={"pool": "ab"[n % 2]}) for n in range(nodes)), *pods)
    wakeups = Wakeups(member, Asker(verified=True))
    for number in range(count):
        wanted = template(cpu=f"{32_001 + number}m", nodeSelector={"pool": "a"})
        wakeups.add(f"w{number}", question(wanted), 1 if number == 0 else 2)
    assert not await wakeups.sweep()
    member.delete(pods[0])
    began = time.perf_counter()
    while not (fired := await wakeups.sweep()):  # noqa: ASYNC110
        await asyncio.sleep(NEWS_INTERVAL)
    assert fired == ["w0"]
    row(f"A pod ends with {count:,} waiting on an estimator: until the wake-up fires", _since(began), "ms")


def _since(began: float) -> float:
    return (time.perf_counter() - began) * 1000
