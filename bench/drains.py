"""The scheduler: from bindings on the API server to placements on the API server."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median

import uvloop

from bench import floors, inputs
from bench.estimates import first_answer
from bench.figures import cpu_seconds, longest_stall, row
from bench.rig import BERTH, Rig
from bench.watch import LONG_AGO, Watch
from berth_kube import kinds
from berth_sandbox.api import Json
from berth_sandbox.process import free_port, wait_for
from berth_sandbox.servers import Program, script
from berth_scheduler.api.binding import RESOURCE_BINDINGS
from berth_scheduler.api.placement import parse_placement
from tests.support.dialling import Hub, agent
from tests.support.objects import APPLIED, binding_of_workload, cluster, condition, placed, thing, workload
from tests.support.relay import Relay
from tests.support.stage import clear

ESTIMATORS = "--enable-scheduler-estimator"
_COUNTS = "replicas", "readyReplicas", "availableReplicas", "updatedReplicas"


class Fleet:
    """A control plane with Deployments to place. Its estimators, if any, all watch one member."""

    def __init__(
        self, rig: Rig, clusters: int, deployments: int, nodes: int = 0, round_trip: float = 0
    ) -> None:
        self.rig, self.plane, self._round_trip = rig, rig.control_plane(), round_trip
        self.names = [f"c{number}" for number in range(clusters)]
        self.plane.create_all(cluster(name, rig.rng.randrange(50_000, 100_000)) for name in self.names)
        self.member = rig.api_server("member").wait_until_ready() if nodes else None
        if self.member:
            rig.fill(self.member, [*inputs.nodes(rig.rng, nodes), *inputs.pods(rig.rng, nodes * 10, nodes)])
        specs = inputs.pod_specs(rig.rng, deployments)
        made = self.plane.create_all(
            workload(
                f"w{n}", rig.rng.randint(1, 10), {"metadata": {"labels": {"app": f"w{n}"}}, "spec": spec}
            )
            for n, spec in enumerate(specs)
        )
        self.bindings = [
            binding_of_workload(
                each, each["spec"]["replicas"], replicaRequirements=inputs.requirements_of(spec)
            )
            for each, spec in zip(made, specs, strict=True)
        ]
        self.kubeconfig = rig.write_kubeconfig(
            {"plane": f"https://127.0.0.1:{self._port_for(self.plane.port)}"}
        )

    @contextmanager
    def estimators(self, side: str) -> Iterator[list[Program]]:
        clear(self.plane, [kinds.SERVICES, RESOURCE_BINDINGS, kinds.EVENTS])
        started = {
            name: self.rig.start_estimator(side, self.member, name) for name in self.names if self.member
        }
        for name, (program, port) in started.items():
            first_answer(program.process, port, name).channel.close()
            spec = {"type": "ExternalName", "externalName": "127.0.0.1"}
            spec["ports"] = [{"port": 10352, "targetPort": self._port_for(port)}]
            self.plane.create(
                thing("v1", "Service", f"karmada-scheduler-estimator-{name}", "karmada-system", spec=spec)
            )
        yield [program for program, _ in started.values()]
        for program, _ in started.values():
            program.process.stop()

    def submit(self) -> None:
        if "status" in self.bindings[0]:  # which only a second request could give it
            self.rig.fill(self.plane, self.bindings)
        else:
            self.plane.create_all(self.bindings)

    def scheduler(self, side: str, *flags: str) -> Program:
        return self.rig.start_scheduler(side, self.kubeconfig, *([ESTIMATORS] if self.member else []), *flags)

    def checked(self) -> list[Json]:
        found = self.plane.items(RESOURCE_BINDINGS)
        for each in found:
            assert condition(each)["status"] == "True"
            assert sum(placed(each).values()) == each["spec"]["replicas"]
            evictions = each["spec"].get("gracefulEvictionTasks", ())
            assert not any(task["fromCluster"] in placed(each) for task in evictions)
        return found

    def _port_for(self, port: int) -> int:
        return self.rig.enter_context(Relay(port, self._round_trip)).port if self._round_trip else port


class DiallingFleet(Fleet):
    """Its estimators dial the scheduler, over mutual TLS."""

    @contextmanager
    def estimators(self, side: str) -> Iterator[list[Program]]:
        assert self.member
        self._hub, self._port = Hub(self.rig.folder), free_port()
        command = [script("berth-estimator"), f"--kubeconfig={self.member.kubeconfig}"]
        started = []
        for name in self.names:
            self.plane.patch(cluster(name), {"spec": {"syncMode": "Pull"}})
            flags = self._hub.estimator_flags(self._port, agent(name))
            started.append(Program(self.rig, [*command, f"--cluster-name={name}", *flags], None))
        for each in started:
            each.process.wait_until(
                lambda each=each: "cannot reach a scheduler" in each.process.output(), 120
            )
        yield started

    def scheduler(self, side: str, *flags: str) -> Program:
        return super().scheduler(side, *flags, *self._hub.scheduler_flags(self._port))


def as_settled(found: Json) -> Json:
    """Scheduled long ago to the clusters that it names, and Ready there."""
    done = {
        "type": "Scheduled",
        "status": "True",
        "reason": "Success",
        "message": "",
        "lastTransitionTime": LONG_AGO,
    }
    members = [
        {"clusterName": name, "applied": True, "health": "Healthy", "status": dict.fromkeys(_COUNTS, count)}
        for name, count in placed(found).items()
    ]
    status = {"conditions": [done], "lastScheduledTime": LONG_AGO, "schedulerObservedGeneration": 1}
    applied = {APPLIED: parse_placement(json.dumps(found["spec"]["placement"])).text}
    return found | {
        "metadata": found["metadata"] | {"annotations": applied},
        "status": status | {"aggregatedStatus": members},
    }


def drain(fleet: Fleet, work: str, *, with_limit: bool = False) -> None:
    rig, count = fleet.rig, len(fleet.bindings)
    rate, whole, events, cpu, stall = {}, {}, {}, {}, {}
    for side in rig.sides:
        with fleet.estimators(side) as estimators:
            fleet.submit()
            time.sleep(2)
            watch, idle, began = Watch(fleet.plane), sum(map(cpu_seconds, estimators)), time.monotonic()
            scheduler = fleet.scheduler(side)
            done = watch.until(count)
            watch.close()
            rate[side], whole[side] = count / (done - watch.first_write), done - began
            cpu[side] = (sum(map(cpu_seconds, [scheduler, *estimators])) - idle) * 1000 / count
            if side == BERTH:  # Karmada drops events when it is busy, so there is no last one to wait for
                wait_for(lambda: rig.count_stored(fleet.plane, "events") >= 2 * count, "the events", 300)
                events[side], stall[side] = time.monotonic() - done, longest_stall(scheduler)
            scheduler.process.stop()
            assert (
                "Traceback" not in scheduler.process.output() and "is down" not in scheduler.process.output()
            )
            results = fleet.checked()
    row(work, rate, "a second", more_is_better=True)
    row("The same: from starting the scheduler to the last placement", whole, "s")
    row("The same: CPU of scheduler and estimators for each binding", cpu, "ms")
    row("The same: from the last placement to the last event", events, "s")
    row("The same: the scheduler's longest stall", stall, "ms")
    if with_limit:
        clear(fleet.plane, [RESOURCE_BINDINGS])
        fleet.plane.create_all(fleet.bindings)
        row(
            "Limit: two bare patches a binding",
            count / uvloop.run(floors.patch_twice(fleet.kubeconfig, results)),
            "a second",
        )


def with_estimators(rig: Rig) -> None:
    count, nodes = rig.scaled(1000), rig.scaled(2000)
    drain(Fleet(rig, 10, count, nodes), f"Drain {count:,}, 10 estimators of {nodes:,} nodes", with_limit=True)


def with_round_trips(rig: Rig) -> None:
    count, nodes = rig.scaled(1000), rig.scaled(500)
    drain(
        Fleet(rig, 10, count, nodes, 0.02),
        f"Drain {count:,}, 10 estimators of {nodes:,} nodes, 20 ms round trips",
    )


def with_estimators_that_dial(rig: Rig) -> None:
    count, nodes, rig.sides = rig.scaled(1000), rig.scaled(2000), [BERTH]
    drain(
        DiallingFleet(rig, 10, count, nodes),
        f"Drain {count:,}, 10 estimators of {nodes:,} nodes that dial out",
    )


def without_estimators(rig: Rig) -> None:
    count = rig.scaled(1000)
    drain(Fleet(rig, 100, count), f"Drain {count:,} over 100 clusters, no estimators", with_limit=True)


def under_two_names(rig: Rig) -> None:
    fleet = Fleet(rig, 10, count := rig.scaled(1000))
    for number, each in enumerate(fleet.bindings):
        each["spec"]["schedulerName"] = "ab"[number % 2]
    rate = {}
    for side in rig.sides:
        with fleet.estimators(side):
            fleet.submit()
            time.sleep(2)
            watch = Watch(fleet.plane)
            schedulers = [fleet.scheduler(side, f"--scheduler-name={name}") for name in "ab"]
            rate[side] = count / (watch.until(count) - watch.first_write)
            watch.close()
            for each in schedulers:
                each.process.stop()
            fleet.checked()
    row(
        f"Drain {count:,} by two scheduler names over 10 clusters, no estimators",
        rate,
        "a second",
        more_is_better=True,
    )


def lone_binding(rig: Rig) -> None:
    for clusters, nodes in (3, rig.scaled(500)), (3, 0):
        fleet, medians = Fleet(rig, clusters, 60, nodes), {}
        for side in rig.sides:
            with fleet.estimators(side):
                watch, scheduler, times = Watch(fleet.plane), fleet.scheduler(side), []
                for number, each in enumerate(fleet.bindings, 1):
                    began = time.monotonic()
                    fleet.plane.create(each)
                    times.append((watch.until(number) - began) * 1000)
                    time.sleep(0.2)
                watch.close()
                medians[side] = median(times[10:])
                scheduler.process.stop()
                fleet.checked()
        source = f"{clusters} estimators of {nodes:,} nodes" if nodes else "no estimators"
        row(f"A lone binding, creation to Scheduled, {source}: median", medians, "ms")
