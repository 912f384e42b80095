"""Twice the mixed workloads that small nodes can hold, whose pods reach kube-scheduler smallest first."""

import time
from functools import partial

from bench.drains import ESTIMATORS
from bench.figures import row
from bench.rig import BERTH, Rig
from bench.watch import Watch
from berth_sandbox.process import wait_for
from berth_scheduler.api.binding import RESOURCE_BINDINGS
from tests.support.bursts import fits_in_leftovers, judged_pods, mixed_workload, small_nodes, smallest_first
from tests.support.objects import binding_of_workload, cluster, placed

WORKLOADS_A_NODE = 3
#: A wave is over when nothing has been placed for this long.
QUIET_SECONDS = 1.5


def smallest_pods_first(rig: Rig) -> None:
    plane, member = rig.control_plane(), rig.api_server("member").wait_until_ready()
    nodes = member.create_all(small_nodes(rig.scaled(100)))
    estimator, port = rig.start_estimator(BERTH, member, "m1")
    plane.create(cluster("m1", 10**6, port=port))
    rig.kube_scheduler(member)
    made = plane.create_all(mixed_workload(rig.rng, f"w{n}") for n in range(WORKLOADS_A_NODE * len(nodes)))
    plane.create_all(binding_of_workload(each, each["spec"]["replicas"]) for each in made)
    estimator.wait_until_ready()
    watch = Watch(plane)
    rig.start_scheduler(BERTH, plane.kubeconfig, ESTIMATORS)
    watch.until(1)

    waiting, pods, waits = {each["metadata"]["name"]: each for each in made}, 0, []
    while True:
        landed = time.monotonic()
        wait_for(partial(_is_quiet, watch, landed), "a wave to end")
        names = {each["metadata"]["name"] for each in plane.items(RESOURCE_BINDINGS) if placed(each)}
        if not (wave := [waiting.pop(name) for name in sorted(names & waiting.keys())]):
            break
        waits.append(max(watch.scheduled.values()) - landed)
        pods += len(member.create_all(smallest_first(wave)))
        judged = wait_for(lambda count=pods: judged_pods({"m1": member}, count), "kube-scheduler", 120)
    watch.close()

    assert waiting, "the burst did not fill the nodes"
    work = f"A mixed burst on {len(nodes)} nodes of 4 CPUs, smallest pods first: Pending, of {pods:,} pods"
    row(work, 100 * sum(not bound for _, bound in judged) / pods, "%")
    row("The same: refused pods that would fit", sum(fits_in_leftovers({"m1": member}, waiting.values())), "")
    row("The same: waves of placements", len(waits), "")
    row(
        "The same: longest from a wave's pods being bound to the next being placed",
        max([0, *waits[1:]]),
        "s",
    )


def _is_quiet(watch: Watch, since: float) -> bool:
    return time.monotonic() - max([since, *watch.scheduled.values()]) > QUIET_SECONDS
