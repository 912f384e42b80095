"""The scheduler when many bindings that are already placed change at once."""

import time
from statistics import median

from msgspec.structs import replace

from bench.drains import Fleet, as_settled, drain
from bench.figures import longest_stall, row, until_idle
from bench.rig import BERTH, Rig
from bench.watch import Watch
from berth_kube.selectors import Taint
from berth_sandbox.api import Json
from berth_sandbox.process import wait_for
from berth_scheduler.api.policy import Options
from tests.support.objects import DYNAMIC, binding, cluster, spread
from tests.support.simulated import Plane
from tests.support.stage import metric


def mass_failover(rig: Rig) -> None:
    """The bindings are as the taint manager leaves them."""
    count, nodes = rig.scaled(2000), rig.scaled(2000)
    fleet = Fleet(rig, 10, count, nodes)
    lost, *others = fleet.names
    fleet.plane.patch(cluster(lost), {"spec": {"taints": [{"key": "outage", "effect": "NoExecute"}]}})
    task = {"fromCluster": lost, "producer": "TaintManager", "reason": "TaintUntolerated"}
    for number, each in enumerate(fleet.bindings):
        kept = rig.rng.randrange(each["spec"]["replicas"])
        tasks = [task | {"replicas": each["spec"]["replicas"] - kept}]
        fleet.bindings[number] = _edited(each, _shared_out(rig, kept, others), gracefulEvictionTasks=tasks)
    drain(fleet, f"Fail {count:,} over from one of 10 clusters, estimators of {nodes:,} nodes")


def rolling_scale(rig: Rig) -> None:
    count, nodes = rig.scaled(1000), rig.scaled(2000)
    fleet = Fleet(rig, 10, count, nodes)
    for number, each in enumerate(fleet.bindings):
        was = each["spec"]["replicas"]
        fleet.bindings[number] = _edited(
            each, _shared_out(rig, was, fleet.names), replicas=was + rig.rng.randint(1, 5)
        )
    drain(fleet, f"Scale up {count:,} that are running, 10 estimators of {nodes:,} nodes")


def moves_in_steps(rig: Rig) -> None:
    """The engine in the tests' simulation, whose own time is counted too."""
    count, options = rig.scaled(1000), replace(Options(), rebalance=True)
    plane = Plane(
        m1=10**5,
        m2=10**5,
        rebalance_after=1,
        settings={"policy_defaults": options, "max_concurrent_moves": 200},
    )
    plane.put_cluster("m1", taints=(Taint("outage", effect="NoExecute"),))
    for number in range(count):
        plane.submit(f"w{number}", rig.rng.choice([4, 6, 12]), ready_after=0)
    plane.run(2).put_cluster("m1", taints=())
    began = time.process_time()
    while plane.reasons().count("MoveSucceed") < count:
        plane.run(1)
    row(
        f"{count:,} workloads return to a cluster in steps: CPU for each",
        (time.process_time() - began) * 1000 / count,
        "ms",
    )


def beside_unmeetable_spreads(rig: Rig) -> None:
    """Twelve clusters within three racks and three rows, which no bound rules out and no choice gives."""
    plane, count, rng = rig.control_plane(), rig.scaled(100), rig.rng
    plane.create_all(
        cluster(f"c{n}", 10**5, labels={"rack": str(n % 10), "row": str(n // 10)}) for n in range(100)
    )
    placement = DYNAMIC | spread(cluster=(12, 20), rack=(1, 3), row=(1, 3))
    plane.create_all(binding(f"w{n}", rng.randint(20, 200), placement) for n in range(count))
    scheduler = rig.start_scheduler(BERTH, plane.kubeconfig).wait_until_ready()
    wait_for(lambda: time.sleep(1) or metric(scheduler, "berth_pending_bindings") == count, "refusals", 300)
    until_idle(scheduler)
    watch, times = Watch(plane), []
    plane.patch(cluster("c0"), {"metadata": {"labels": {"rack": "new"}}})
    for number in range(1, 11):
        time.sleep(0.1)
        began = time.monotonic()
        plane.create(binding(f"ordinary-{number}"))
        times.append((watch.until(number) - began) * 1000)
    watch.close()
    work = f"A cluster's label changes under {count} whose spread cannot be met: an ordinary binding"
    row(f"{work}, median", median(times), "ms")
    row("The same: the slowest of ten", max(times), "ms")
    row("The same: the scheduler's longest stall", longest_stall(scheduler), "ms")


def _shared_out(rig: Rig, replicas: int, names: list[str]) -> list[Json]:
    chosen = rig.rng.choices(names, k=replicas)
    return [{"name": name, "replicas": chosen.count(name)} for name in sorted(set(chosen))]


def _edited(found: Json, clusters: list[Json], **spec: object) -> Json:
    settled = as_settled(found | {"spec": found["spec"] | {"clusters": clusters, **spec}})
    return settled | {"metadata": settled["metadata"] | {"generation": 2}}
