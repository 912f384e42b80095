"""`make bench`: runs the named benchmarks, or all, and prints a row for each figure."""

import argparse
import os
import random
from pathlib import Path

from bench import (
    burst,
    changes,
    cliffs,
    commands,
    drains,
    estimates,
    outstanding,
    overrides,
    preemption,
    scale,
    storage,
    storms,
    waking,
)
from bench.rig import Rig
from berth_sandbox.network import isolate_network

BENCHMARKS = {
    "estimate": estimates.side_by_side,
    "drain": drains.with_estimators,
    "drain-far": drains.with_round_trips,
    "drain-summaries": drains.without_estimators,
    "drain-names": drains.under_two_names,
    "drain-dialling": drains.with_estimators_that_dial,
    "failover": changes.mass_failover,
    "rescale": changes.rolling_scale,
    "moves": changes.moves_in_steps,
    "unmeetable": changes.beside_unmeetable_spreads,
    "overrides": overrides.cost_to_a_drain,
    "lone": drains.lone_binding,
    "features": estimates.each_feature,
    "storms": storms.stalls,
    "preemption": preemption.choosing_victims,
    "cliffs": cliffs.in_process,
    "spread": outstanding.spread_deployments,
    "reconnect": outstanding.plain_reservations,
    "burst": burst.smallest_pods_first,
    "storage": storage.volumes_and_devices,
    "clusters": scale.many_clusters,
    "restart": scale.restart,
    "waking": waking.each_cliff,
    "waiting": scale.waiting,
    "commands": commands.on_dumps,
    "status": commands.status_of_a_fleet,
}
#: Each command and feature is run small, and then ten times as large.
AT_TWO_SIZES = {
    "drain-names",
    "drain-dialling",
    "moves",
    "overrides",
    "features",
    "preemption",
    "storage",
    "commands",
    "status",
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--karmada", type=Path, help="A folder with karmada-scheduler and its estimator.")
    parser.add_argument(
        "--scale", type=float, help="Multiplies every size. Default: 1, and 0.1 too for features."
    )
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="Default: a new one.")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"no benchmark {unknown.pop()}")
    if options.karmada:
        isolate_network()
    print(f"{os.cpu_count()} cores, seed {options.seed}\n")
    print("| Work | Berth | Karmada | Ratio |\n|---|---|---|---|", flush=True)
    for name in options.names or BENCHMARKS:
        for size in [options.scale] if options.scale else [0.1, 1] if name in AT_TWO_SIZES else [1]:
            with Rig(options.karmada, size, options.seed) as rig:
                BENCHMARKS[name](rig)


main()
