"""Estimators that dial the scheduler, as processes."""

import signal
from pathlib import Path

import pytest

from berth_sandbox.process import free_port, wait_for
from berth_sandbox.servers import Program, script
from tests.e2e.test_descheduler import run_with_stuck_pods
from tests.support.dialling import Balancer, Hub, agent
from tests.support.objects import binding, cluster, node
from tests.support.stage import metric

FLAGS = (
    "--enable-scheduler-estimator",
    "--disable-scheduler-estimator-in-pull-mode",
    "--enable-descheduler",
    "--descheduling-interval=100ms",
    "--leader-elect",
)


@pytest.fixture
def hub(tmp_path):
    return Hub(tmp_path)


def listening_ports(program):
    sockets = {each.readlink().name for each in Path(f"/proc/{program.process.pid}/fd").iterdir()}
    tables = [Path("/proc/net", name) for name in ("tcp", "tcp6")]
    rows = [line.split() for each in tables if each.exists() for line in each.read_text().splitlines()]
    return {int(row[1][-4:], 16) for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets}


def has_reservation(estimator):
    return metric(estimator, "berth_estimator_promises") == 1


def test_a_pull_cluster_is_counted_and_descheduled_through_a_change_of_either_end(stage, servers, hub):
    def start_estimator():
        flags = hub.estimator_flags(balancer.port, agent("m1"))
        kubeconfig = f"--kubeconfig={servers.restricted('m1')}"
        return Program(
            stage.sandbox, [script("berth-estimator"), kubeconfig, "--cluster-name=m1", *flags], None
        )

    def start_scheduler():
        balancer.ports.append(port := free_port())
        return stage.start_scheduler(*FLAGS, *hub.scheduler_flags(port))

    stage.member().create_all([node("n0", 5), node("n1", 3)])
    run_with_stuck_pods(stage.member(), "web", running=2, stuck=1)
    stage.plane.create(cluster("m1", 10_000, syncMode="Pull"))
    balancer = stage.enter_context(Balancer())
    first = start_estimator()
    first.process.wait_until(lambda: "cannot reach a scheduler" in first.process.output())
    assert first.fetch("/readyz") is None

    # It is there before the scheduler is, and only the summary has room for it.
    early = stage.plane.create(binding("early", 50))
    leader = start_scheduler()
    stage.decided(early, "Unschedulable")
    assert listening_ports(first.wait_until_ready()) == {int(first.probes.rpartition(":")[2])}

    standby, second = start_scheduler(), start_estimator()
    wait_for(
        lambda: [metric(each, "berth_estimator_sessions") for each in (first, second)] == [2, 2], timeout=90
    )
    assert leader.process.stop(signal.SIGTERM) == 0
    assert "m1 6" in stage.refuse(binding("seven", 7))
    assert stage.place(binding("five", 5)) == {"m1": 5}

    used = wait_for(lambda: next(filter(has_reservation, (first, second)), None), "the reservation")
    spare = second if used is first else first
    used.process.stop(signal.SIGKILL)
    wait_for(lambda: has_reservation(spare), "the spare to take over")
    two = stage.plane.create(binding("two", 2))
    stage.decided(two, "Unschedulable")
    stage.member().create(node("n2", 1))
    stage.becomes(two, {"m1": 2})

    stage.plane.create(cluster("m2", 1, syncMode="Pull"))
    stage.becomes(stage.plane.create(binding("web", 3, placed={"m1": 3})), {"m1": 2, "m2": 1})

    assert spare.process.stop(signal.SIGTERM) == 0
    wait_for(lambda: metric(standby, "berth_estimator_up", cluster="m1") == 0, "the link to go down")
    assert "has just stopped answering" in stage.refuse(binding("late", 50))
    assert metric(standby, "berth_estimator_up", cluster="m2") is None
