"""What override policies cost a drain."""

import time
from statistics import median

from bench.drains import Fleet
from bench.figures import cpu_seconds, row
from bench.rig import BERTH, Rig
from bench.watch import Watch
from berth_sandbox.api import Json
from berth_scheduler.api.override import OVERRIDE_KINDS
from tests.support.stage import clear
from tests.support.workload_objects import CPU, op, override, rule, selecting

ROUNDS = 3


def cost_to_a_drain(rig: Rig) -> None:
    count = rig.scaled(1000)
    fleet = Fleet(rig, 10, count, 200)  # on fewer nodes, some selectors would match none
    cases = {
        "no overrides": [],
        f"{count:,} overrides, which resize one workload in ten": _policies(fleet, count, 10),
        f"{count:,} overrides, which resize every workload": _policies(fleet, count, 1),
    }
    figures: dict[str, list[tuple[float, float]]] = {case: [] for case in cases}
    for _ in range(ROUNDS):
        for case, policies in cases.items():
            clear(fleet.plane, list(OVERRIDE_KINDS))
            fleet.plane.create_all(policies)
            figures[case].append(_drain(fleet))
    for case, found in figures.items():
        rate, cpu = map(median, zip(*found, strict=True))
        row(f"Drain {count:,} with 10 estimators and {case}", rate, "a second")
        row("The same: the scheduler's CPU for each binding, its start included", cpu, "ms")


def _policies(fleet: Fleet, count: int, one_in: int) -> list[Json]:
    """Of both scopes. Those that resize nothing select, by name or label, workloads that are not there."""
    policies = []
    for number in range(count):
        selector = selecting(name=f"w{number}")
        if number % one_in:
            selector = selecting(name=f"x{number}") if number % 2 else selecting(labels={"app": f"x{number}"})
        resize = rule(op("replace", CPU, f"{100 + number}m"), only=fleet.rig.rng.choice(fleet.names))
        namespace = fleet.rig.rng.choice(["default", None])
        policies.append(override(f"o{number}", resize, namespace=namespace, selectors=[selector]))
    return policies


def _drain(fleet: Fleet) -> tuple[float, float]:
    count = len(fleet.bindings)
    with fleet.estimators(BERTH):
        fleet.plane.create_all(fleet.bindings)
        time.sleep(2)
        watch, scheduler = Watch(fleet.plane), fleet.scheduler(BERTH)
        done = watch.until(count)
        cpu = cpu_seconds(scheduler)
        watch.close()
        scheduler.process.stop()
        fleet.checked()
    return count / (done - watch.first_write), cpu * 1000 / count
