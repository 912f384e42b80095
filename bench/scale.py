"""The scheduler with very many clusters, settled bindings or waiting bindings."""

import time

from bench import estimates, inputs
from bench.drains import ESTIMATORS, Fleet, as_settled, drain
from bench.figures import cpu_seconds, longest_stall, peak_megabytes, row, until_idle
from bench.rig import BERTH, Rig
from bench.watch import Watch
from berth_sandbox.process import wait_for
from tests.support.objects import binding, cluster, node
from tests.support.stage import metric


def many_clusters(rig: Rig) -> None:
    clusters = rig.scaled(1000)
    drain(Fleet(rig, clusters, 300), f"Drain 300 over {clusters:,} clusters, no estimators")


def restart(rig: Rig) -> None:
    plane, count, rng = rig.control_plane(), rig.scaled(100_000), rig.rng
    plane.create_all(cluster(f"c{number}", 10**6) for number in range(20))
    settled = []
    for number in range(count):
        clusters = {f"c{each}": 2 for each in rng.sample(range(20), 3)}
        found = binding(
            f"w{number}", 6, cpu=f"{100 + number}m", namespace=f"team-{number % 200}", placed=clusters
        )
        settled.append(as_settled(found))
    rig.fill(plane, settled)
    seconds, memory, stall = {}, {}, {}
    for side in rig.sides:
        watch = Watch(plane)
        plane.create(binding(f"zz-new-{side.lower()}"))
        began, scheduler = time.monotonic(), rig.start_scheduler(side, plane.kubeconfig)
        seconds[side] = watch.until(1) - began
        until_idle(scheduler)
        memory[side] = peak_megabytes(scheduler)
        if side == BERTH:
            stall[side] = longest_stall(scheduler)
        scheduler.process.stop()
        watch.close()
        assert len(watch.scheduled) == 1, "a settled binding was written"
    row(f"Restart over {count:,} settled bindings: until a new one is placed", seconds, "s")
    row("The same: peak memory", memory, "MB")
    row("The same: the scheduler's longest stall", stall, "ms")


def waiting(rig: Rig) -> None:
    plane, member, count = rig.control_plane(), rig.api_server("member").wait_until_ready(), rig.scaled(5000)
    rig.fill(member, [*inputs.nodes(rig.rng, 500), *inputs.pods(rig.rng, 10_000, 500)])
    estimator, port = rig.start_estimator(BERTH, member, "m1")
    plane.create(cluster("m1", 10**6, port=port))
    # Each would fit a node and the cluster's total, so that none can be dismissed at a glance.
    rig.fill(
        plane,
        [binding(f"w{n}", 480, cpu=f"{30_000 + n}m") for n in range(count)] + [binding("large", cpu=100)],
    )
    estimator.wait_until_ready()
    began, scheduler = time.monotonic(), rig.start_scheduler(BERTH, plane.kubeconfig, ESTIMATORS)
    wait_for(
        lambda: time.sleep(1) or metric(scheduler, "berth_pending_bindings") == count + 1, "refusals", 600
    )
    until_idle(scheduler)
    row(f"{count:,} bindings that cannot fit: to refuse them all, with events", time.monotonic() - began, "s")

    def writes() -> float:
        return sum(
            metric(scheduler, "berth_api_requests_total", method=each) or 0 for each in ("PATCH", "POST")
        )

    written, before = writes(), [cpu_seconds(each) for each in (scheduler, estimator)]
    estimates.churn(rig, member, 500, 10_000, 100, 60)
    for name, program, earlier in zip(
        ("scheduler", "estimator"), (scheduler, estimator), before, strict=True
    ):
        row(
            f"The same, a minute of 100 pod events a second: {name} CPU",
            (cpu_seconds(program) - earlier) / 0.6,
            "%",
        )
    row("The same: API writes", writes() - written, "")
    watch, began = Watch(plane), time.monotonic()
    member.create(node("large", 100))
    row("The same: from a node joining to its binding being placed", watch.until(1) - began, "s")
    for name, program in ("scheduler", scheduler), ("estimator", estimator):
        row(f"The same: the {name}'s longest stall", longest_stall(program), "ms")
