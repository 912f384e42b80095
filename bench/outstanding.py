"""Reservations that are costly or many, between the real scheduler and estimator, across a reconnect."""

import json
import time

from bench import inputs
from bench.cliffs import spread_three_ways, with_capacity_types
from bench.drains import ESTIMATORS
from bench.figures import longest_stall, row
from bench.rig import BERTH, Rig
from bench.watch import Watch
from berth_kube import kinds
from berth_sandbox.api import Json
from berth_sandbox.process import wait_for
from berth_scheduler.api.binding import RESOURCE_BINDINGS
from berth_scheduler.api.placement import parse_placement
from tests.support.objects import (
    APPLIED,
    DYNAMIC,
    binding,
    binding_of_workload,
    cluster,
    container,
    placed,
    workload,
)
from tests.support.relay import Relay
from tests.support.stage import metric

#: More than any node has, and far less than the cluster's summary.
TOO_LARGE = 100


class _Pair:
    """A scheduler and one estimator, with a connection between them that can be cut."""

    def __init__(self, rig: Rig, nodes: int) -> None:
        self.plane, self.member = rig.control_plane(), rig.api_server("member").wait_until_ready()
        its_nodes = with_capacity_types(rig.rng, inputs.nodes(rig.rng, nodes))
        rig.fill(self.member, [*its_nodes, *inputs.pods(rig.rng, nodes * 5, nodes)])
        self.estimator, port = rig.start_estimator(BERTH, self.member, "m1")
        self._rig, self._relay = rig, rig.enter_context(Relay(port))
        self.plane.create(cluster("m1", 10**6, port=self._relay.port))
        self.estimator.wait_until_ready()

    def start_scheduler(self) -> None:
        self.scheduler = self._rig.start_scheduler(BERTH, self.plane.kubeconfig, ESTIMATORS)

    def reconnect(self, reservations: int) -> None:
        wait_for(lambda: metric(self.estimator, "berth_estimator_promises") == reservations, timeout=120)
        time.sleep(2)  # a connection that drops at once is taken never to have worked
        watch, began = Watch(self.plane), time.monotonic()
        self._relay.cut()
        self.plane.create(binding("after", 1))
        seconds = watch.until(1) - began
        watch.close()
        assert self._relay.connections > 1
        assert metric(self.estimator, "berth_estimator_promises") >= reservations
        row(f"A reconnect with {reservations:,} of those reserved: until the next placement", seconds, "s")
        row("The same: times marked down", self.scheduler.process.output().count("is down"), "")
        row("The same: the estimator's longest stall", longest_stall(self.estimator), "ms")
        row("The same: the scheduler's longest stall", longest_stall(self.scheduler), "ms")


def spread_deployments(rig: Rig) -> None:
    count, nodes = rig.scaled(100), rig.scaled(2000)
    pair, wanted = _Pair(rig, nodes), [_spread_deployment(rig, number) for number in range(count)]
    fitting = {each["metadata"]["name"]: each for number, each in enumerate(wanted) if number % 10 < 9}
    made = pair.plane.create_all(wanted)
    pair.plane.create_all(binding_of_workload(each, each["spec"]["replicas"]) for each in made)
    watch = Watch(pair.plane)
    pair.start_scheduler()
    seconds = watch.until(len(fitting)) - watch.first_write
    watch.close()
    wait_for(lambda: metric(pair.scheduler, "berth_pending_bindings") == count - len(fitting), "the refusals")
    found = {each["metadata"]["name"]: placed(each) for each in pair.plane.items(RESOURCE_BINDINGS)}
    assert {name: its for name, its in found.items() if its} == {
        name: {"m1": each["spec"]["replicas"]} for name, each in fitting.items()
    }
    row(f"{count} Deployments spread by zone, hostname and capacity type, {nodes:,} nodes", seconds, "s")
    pair.reconnect(len(fitting))

    rig.kube_scheduler(pair.member)
    rig.workload_controllers(pair.member)
    pair.member.create_all(fitting.values())
    pods = sum(each["spec"]["replicas"] for each in fitting.values())
    row(f"The same: of their {pods} pods, those that kube-scheduler leaves Pending", _pending(pair, pods), "")


def plain_reservations(rig: Rig) -> None:
    count, pair = rig.scaled(5000), _Pair(rig, rig.scaled(2000))
    just_now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    scheduled = {"type": "Scheduled", "status": "True", "reason": "Success", "message": ""}
    status = {"conditions": [scheduled | {"lastTransitionTime": just_now}], "lastScheduledTime": just_now}
    just_placed = [binding(f"w{n}", 2, cpu=f"{100 + n}m", placed={"m1": 2}) for n in range(count)]
    for each in just_placed:
        each["metadata"]["annotations"] = {APPLIED: parse_placement(json.dumps(DYNAMIC)).text}
        each["status"] = status | {"schedulerObservedGeneration": 1}
    rig.fill(pair.plane, just_placed)
    began = time.monotonic()
    pair.start_scheduler()
    wait_for(lambda: metric(pair.estimator, "berth_estimator_promises") == count, timeout=120)
    row(f"A new leader reserves for {count:,} plain Deployments", time.monotonic() - began, "s")
    pair.reconnect(count)


def _spread_deployment(rig: Rig, number: int) -> Json:
    name = f"spread-{number}"
    template = spread_three_ways(rig.rng, name)
    if number % 10 == 9:
        template["spec"]["containers"] = [container(TOO_LARGE)]
    return workload(name, rig.rng.randint(1, 10), template)


def _pending(pair: _Pair, expected: int) -> int:
    def ruled_on() -> list[Json]:
        pods = [each for each in pair.member.items(kinds.PODS, "default") if each["status"].get("conditions")]
        return pods if len(pods) == expected else []

    pods = wait_for(lambda: time.sleep(1) or ruled_on(), "kube-scheduler", 180)
    return sum("nodeName" not in each["spec"] for each in pods)
