"""How long the estimator's event loop is held while very many things change at once."""

import time
from collections.abc import Iterator
from functools import partial

from bench import inputs
from bench.estimates import LargeMember, Session, first_answer
from bench.figures import cpu_seconds, longest_stall, row, until_idle
from bench.rig import BERTH, Rig
from berth_sandbox.api import Json
from berth_sandbox.process import wait_for
from berth_sandbox.servers import Program
from tests.support.member_objects import STUCK
from tests.support.objects import container, node, pod, template
from tests.support.stage import metric


def stalls(rig: Rig) -> None:
    member = LargeMember(rig)
    program, port = rig.start_estimator(BERTH, member.server, "m1")
    call = first_answer(program.process, port)
    row(f"Longest stall so far, {member.size}: after the start", longest_stall(program), "ms")
    for number, (storm, objects) in enumerate(_storms(rig, member.nodes, member.pods)):
        before = cpu_seconds(program)
        # Each kind's watch is in order, so the storm is over when one of these two is left.
        mark = f"example.com/mark-{number}"
        last = pod(f"mark-{number}", f"mark-{number}", containers=[container(extra={mark: "1"})])
        rig.store(member.server, objects)
        rig.store(member.server, [node(f"mark-{number}", extra={mark: "2"}), last])
        wait_for(partial(_is_one_left, program, mark), "the storm to pass", 300)
        # A scheduler that connects and reserves gets an outlook of its own, with every Pending pod in it.
        session = Session(call)
        session.ask(template()["spec"], reserving=f"apps/Deployment/x/w{number}")
        session.close()
        spent = until_idle(program) - before
        row(f"After {len(objects):,} {storm}", longest_stall(program), "ms")
        row("The same: CPU in all", spent, "s")


def _is_one_left(program: Program, resource: str) -> bool:
    time.sleep(0.5)
    return bool(metric(program, "berth_estimator_free", resource=resource) == 1)


def _storms(rig: Rig, nodes: list[Json], pods: list[Json]) -> Iterator[tuple[str, list[Json]]]:
    def relabelled(value: str) -> list[Json]:
        for each in nodes:
            each["metadata"]["labels"]["storm"] = value
        return nodes

    yield "nodes are relabelled", relabelled("first")
    requests = {"cpu": "10m", "memory": "16Mi"}
    on = (f"node-{rig.rng.randrange(len(nodes))}" for _ in range(rig.scaled(50_000)))
    yield "pods start", [inputs.running_pod(n, name, requests) for n, name in enumerate(on, len(pods))]
    selectors, count = ({}, {"pool": "none"}), rig.scaled(8000)
    pending = [
        pod(f"p{n}", labels={"own": str(n)}, status=STUCK, nodeSelector=selectors[n % 2])
        for n in range(count)
    ]
    yield "Pending pods come, with labels of their own", pending
    yield "nodes are relabelled under them", relabelled("second")
