"""The estimator, over gRPC, on a cluster of the largest size that Kubernetes supports."""

import itertools
import json
import queue
import sys
import threading
import time
from collections.abc import Callable, Iterator
from statistics import median

from bench import inputs
from bench.figures import cpu_seconds, longest_stall, peak_megabytes, percentile, row, timed, until_idle
from bench.rig import BERTH, Rig
from berth_proto import BERTH_SERVICE
from berth_proto.server import berth
from berth_sandbox.api import Json
from berth_sandbox.process import Process, free_port, wait_for
from berth_sandbox.servers import Server
from berth_scheduler.engine.decider import ALWAYS_EXPLAINED
from berth_scheduler.service.batches import BATCH_SIZE
from tests.support import wire
from tests.support.objects import HOSTNAME, ZONE, avoiding, pod_term, quota, spread_over, template

CALLS = 2000
CHECKED = 50


class LargeMember:
    def __init__(self, rig: Rig) -> None:
        self.nodes = inputs.nodes(rig.rng, rig.scaled(5000))
        self.pods = list(inputs.pods(rig.rng, rig.scaled(150_000), len(self.nodes)))
        self.oracle = inputs.Oracle(self.nodes, self.pods)
        self.size = f"{len(self.nodes):,} nodes, {len(self.pods):,} pods"
        self.server: Server = rig.api_server("member").wait_until_ready()
        rig.fill(self.server, self.nodes + self.pods)


def side_by_side(rig: Rig) -> None:
    member, specs = LargeMember(rig), inputs.pod_specs(rig.rng, CALLS)
    requests = [wire.replicas_request("m1", spec) for spec in specs]
    expected = [member.oracle.fits(spec) for spec in specs[:CHECKED]]
    latency, cpu, memory, start, answers, rate = {}, {}, {}, {}, {}, {}
    for side in rig.sides:
        until_idle(member.server)  # it collects garbage for a while after being filled, or listed
        began = time.monotonic()
        program, port = rig.start_estimator(side, member.server, "m1")
        call = first_answer(program.process, port)
        start[side], before = time.monotonic() - began, until_idle(program)
        times, answers[side] = timed(call, requests)
        latency[side], cpu[side] = median(times), (cpu_seconds(program) - before) * 1000 / CALLS
        # Karmada's scheduler asks each estimator one question at a time.
        rate[side] = _rate_in_batches(member, call, rig) if side == BERTH else CALLS * 1000 / sum(times)
        memory[side] = peak_megabytes(program)
        program.process.stop()
        assert answers[side][:CHECKED] == expected and answers[side] == answers[BERTH], f"{side} miscounts"
    row(f"Estimate, {member.size}: median", latency, "ms")
    row("The same: estimates as each side's scheduler asks", rate, "a second", more_is_better=True)
    row("The same: estimator CPU for each call", cpu, "ms")
    row("The same: peak memory", memory, "MB")
    row("The same: start to first answer", start, "s")
    port = free_port()
    idle = rig.run("nothing", sys.executable, "-m", "bench.floors", str(port))
    row(
        "Limit: a grpcio handler that does nothing",
        median(timed(first_answer(idle, port), requests)[0]),
        "ms",
    )


def _rate_in_batches(member: LargeMember, call: wire.Caller, rig: Rig) -> float:
    specs, session = inputs.pod_specs(rig.rng, 100 * BATCH_SIZE), Session(call)
    updates = [_update(specs[at : at + BATCH_SIZE]) for at in range(0, len(specs), BATCH_SIZE)]
    times, answers = timed(session.send, updates)
    session.close()
    assert answers[0][:CHECKED] == [member.oracle.fits(spec) for spec in specs[:CHECKED]]
    return len(specs) * 1000 / sum(times)


def each_feature(rig: Rig) -> None:
    member, rng = LargeMember(rig), rig.rng
    member.server.ensure_namespace("limited")
    member.server.create_all(
        quota(f"q{n}", {"pods": str(70 + n), "cpu": "1M"}, namespace="limited") for n in range(5)
    )
    program, port = rig.start_estimator(BERTH, member.server, "m1", "--max-cache-age=1h")
    call = first_answer(program.process, port)
    session = Session(call)

    def report_stall(after: str) -> None:
        row(f"Longest stall so far, after {after}", longest_stall(program), "ms")

    report_stall("the start")

    def report(work: str, ask: Callable[[Json], int], is_right: Callable[[Json, int], bool]) -> None:
        specs = inputs.pod_specs(rng, 300)
        times, answers = timed(ask, specs)
        assert all(map(is_right, specs[:10], answers)), work
        row(f"{work}: median", median(times), "ms")

    def within_room(spec: Json, count: int) -> bool:
        return 0 <= count <= member.oracle.fits(spec)

    def with_rules(**rules: object) -> Callable[[Json], int]:
        return lambda spec: session.ask(
            spec | rules | {"affinity": spec.get("affinity", {}) | rules.get("affinity", {})}
        )

    def nodes_with_room(spec: Json, count: int) -> bool:
        taken = {each["spec"]["nodeName"] for each in member.pods[: inputs.PODS_PER_APP]}
        return count == sum(
            room > 0 and name not in taken for name, room in member.oracle.by_node(spec).items()
        )

    report(f"Template, {member.size}", session.ask, lambda spec, count: count == member.oracle.fits(spec))
    report("With anti-affinity", with_rules(affinity=avoiding(pod_term("app-0"))), nodes_with_room)
    by_zone, by_node = spread_over("app-0", ZONE), spread_over("app-0", HOSTNAME, 2)
    report("With spread by zone", with_rules(topologySpreadConstraints=[by_zone]), within_room)
    report(
        "With spread by zone and by node",
        with_rules(topologySpreadConstraints=[by_zone, by_node]),
        within_room,
    )
    crossing = with_rules(topologySpreadConstraints=[by_zone, spread_over("app-0", "disk"), by_node])
    report("With spread by zone, by disk type and by node", crossing, within_room)
    both = with_rules(topologySpreadConstraints=[by_zone], affinity=avoiding(pod_term("app-0")))
    report("With anti-affinity and spread", both, within_room)
    report(
        "Under five quotas",
        lambda spec: call(wire.replicas_request("m1", spec, namespace="limited")),
        lambda _, n: n == 70,
    )
    others = [wire.component(spec, n) for n, spec in enumerate(inputs.pod_specs(rng, 2), 2)]
    report(
        "Sets of three components",
        lambda spec: call(wire.sets_request("m1", wire.component(spec, 1), *others), wire.METHODS[1]),
        within_room,
    )

    reserved = inputs.pod_specs(rng, rig.scaled(5000))
    times, _ = timed(
        lambda each: session.ask(each[1], reserving=f"apps/Deployment/x/w{each[0]}"), enumerate(reserved)
    )
    row(
        f"A reservation and an estimate, up to {len(reserved):,} outstanding: median of the first 100",
        median(times[:100]),
        "ms",
    )
    row("The same: median of the last 100", median(times[-100:]), "ms")
    session.close()
    until_idle(program)
    report_stall("those estimates and reservations")

    requests = itertools.cycle([wire.replicas_request("m1", spec) for spec in inputs.pod_specs(rng, CALLS)])
    churning = threading.Thread(
        target=churn, args=(rig, member.server, len(member.nodes), len(member.pods), 1000, 15)
    )
    churning.start()
    row(
        "Estimate during 1,000 pod events a second: 99th percentile",
        _slowest(call, requests, churning.is_alive),
        "ms",
    )
    report_stall("those events")

    member.server.process.stop()
    rig.store(member.server, member.pods[:1])  # a restarted server cannot resume a watch from before this
    member.server.process.start()

    def relisting() -> bool:
        return "too old" in [line for line in program.process.output().splitlines() if "kind=Pod" in line][-1]

    wait_for(lambda: "kind=Pod" in program.process.output() and relisting(), "the relist to begin", 200)
    row("Estimate during a relist: 99th percentile", _slowest(call, requests, relisting), "ms")
    report_stall("the relist")


def churn(rig: Rig, server: Server, nodes: int, pods: int, rate: int, seconds: int) -> None:
    """Moves and resizes pods, ten times a second."""
    began, rng = time.monotonic(), rig.rng
    for tick in range(seconds * 10):
        requests = {"cpu": f"{rng.randrange(50, 1000)}m", "memory": "1Gi"}
        numbers = rng.sample(range(pods), rate // 10)
        rig.store(server, (inputs.running_pod(n, f"node-{rng.randrange(nodes)}", requests) for n in numbers))
        time.sleep(max(0, began + (tick + 1) / 10 - time.monotonic()))


class Session:
    """Berth's own stream, as its scheduler uses it."""

    def __init__(self, call: wire.Caller) -> None:
        self._updates: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._reports = call.channel.stream_stream(f"/{BERTH_SERVICE}/Session")(iter(self._updates.get, None))

    def ask(self, spec: Json, reserving: str = "") -> int:
        update = _update([spec])
        if reserving:
            update.reservations.add(workload=reserving, count=3)
        return self.send(update)[0]

    def send(self, update: berth.Update) -> list[int]:
        self._updates.put(update.SerializeToString())
        report = next(each for each in map(berth.Report.FromString, self._reports) if each.serial)
        return [each.free for each in report.answers]

    def close(self) -> None:
        self._updates.put(None)


def _update(specs: list[Json]) -> berth.Update:
    update = berth.Update(serial=1, cluster="m1")
    for place, spec in enumerate(specs):
        part = {"template": {"metadata": {"labels": {"app": "app-0"}}, "spec": spec}}
        update.demands.append(json.dumps({"namespace": "team-0", "parts": [part]}).encode())
        update.questions.add(
            demand=place, workload=f"apps/Deployment/team-0/new-{place}", enough=ALWAYS_EXPLAINED
        )
    return update


def first_answer(process: Process, port: int, cluster: str = "m1") -> wire.Caller:
    call, request = wire.Caller(port), wire.replicas_request(cluster, template()["spec"])
    process.wait_until(lambda: isinstance(call(request), int), 90)
    return call


def _slowest(call: wire.Caller, requests: Iterator[bytes], going: Callable[[], bool]) -> float:
    times = []
    while going() or not times:
        took, answers = timed(call, [next(requests)])
        assert isinstance(answers[0], int), answers
        times += took
        time.sleep(0.005)
    assert len(times) >= 20, "too few calls to judge by"
    return percentile(times, 99)
