"""A burst of mixed shapes, run for real: member controllers make the pods, and kube-schedulers bind them."""

import os
import random

from berth_sandbox.process import wait_for
from tests.support.bursts import fits_in_leftovers, judged_pods, mixed_workload
from tests.support.objects import binding_of_workload, node, placed
from tests.support.stage import metric


def test_what_is_placed_runs_and_what_would_run_is_placed(stage):
    rng = random.Random(int(os.environ.get("BERTH_SEED", "1")))
    sizes = [(16, "64Gi"), (32, "64Gi"), (32, "128Gi")]
    stage.fleet(
        **{
            name: [node(f"n{n}", cpu, memory=memory) for n, (cpu, memory) in enumerate(sizes * 2)]
            for name in ("m1", "m2")
        }
    )
    members = {name: stage.member(name) for name in ("m1", "m2")}
    for member in members.values():
        stage.sandbox.kube_scheduler(member)
        stage.sandbox.workload_controllers(member)
    wanted = {f"w{n}": mixed_workload(rng, f"w{n}") for n in range(180)}
    made = stage.plane.create_all(wanted.values())
    scheduler = stage.scheduler("--enable-scheduler-estimator")
    stage.plane.create_all(binding_of_workload(each, each["spec"]["replicas"]) for each in made)

    def run_in(cluster, name, replicas):
        members[cluster].create(wanted[name] | {"spec": wanted[name]["spec"] | {"replicas": replicas}})

    # Plays Karmada's execution controller until the scheduler places no more.
    started, count = set(), 0

    def newly_placed():
        """In the order in which they were written, as a controller that watches would see them."""
        found = sorted(
            stage.drained(scheduler).items(), key=lambda each: int(each[1]["metadata"]["resourceVersion"])
        )
        return {name: placed(each) for name, each in found if placed(each) and name not in started}

    def placed_late():
        """Kept promises can free room, and that wakes refused bindings a moment later."""
        wait_for(lambda: metric(scheduler, "berth_reserved_replicas") == 0 or newly_placed())
        return newly_placed()

    while fresh := newly_placed() or placed_late():
        for name, clusters in fresh.items():
            started.add(name)
            for cluster, replicas in clusters.items():
                run_in(cluster, name, replicas)
                count += replicas
        pods = wait_for(lambda expected=count: judged_pods(members, expected), timeout=90)
    pending = sum(not bound for _, bound in pods)

    # What else would have fitted? Try each refused workload in what is left, smallest first.
    missed = sum(fits_in_leftovers(members, [each for name, each in wanted.items() if name not in started]))
    print(f"placed {count} pods, {pending} Pending, {missed} more would fit")
    assert len(started) < len(wanted)
    assert pending <= 0.01 * count
    assert count - pending >= 0.95 * (count - pending + missed)
