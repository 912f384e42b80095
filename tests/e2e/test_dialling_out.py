"""Estimators that dial the scheduler, as processes."""

import asyncio
import signal
from pathlib import Path

import pytest

from berth_estimator import main as estimator_main
from berth_proto.client import berth
from berth_sandbox.api import path_of
from berth_sandbox.process import free_port, wait_for
from berth_sandbox.servers import Program, script
from berth_scheduler import main as scheduler_main
from tests.e2e.test_descheduler import run_with_stuck_pods
from tests.support.background import Background
from tests.support.chart import rbac, render
from tests.support.dialling import Balancer, Hub, agent, report_on
from tests.support.objects import DYNAMIC, binding, cluster, node, only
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


def test_a_member_hears_only_of_what_could_be_placed_there(stage, hub):
    taint = {"key": "edge", "effect": "NoSchedule"}
    tolerant = DYNAMIC | {"clusterTolerations": [{"key": "edge", "operator": "Exists"}]}
    stage.plane.create_all([cluster("edge", syncMode="Pull", taints=[taint]), cluster("core", 10)])
    scheduler = stage.scheduler("--enable-scheduler-estimator", *hub.scheduler_flags(port := free_port()))
    member = stage.enter_context(Eavesdropper(hub, port, "edge"))
    scheduler.process.wait_until(lambda: metric(scheduler, "berth_estimator_up", cluster="edge"))

    assert stage.place(binding("secret-elsewhere", 1, tolerant | only("core"))) == {"core": 1}
    assert stage.place(binding("secret-intolerant", 1)) == {"core": 1}
    stage.refuse(binding("secret-waiting", 50))
    for name, where in ("secret-foreign", "core"), ("foreign", "edge"):
        foreign = stage.plane.create(binding(name, 1, schedulerName="other"))
        stage.plane.patch(foreign, {"spec": {"clusters": [{"name": where, "replicas": 1}]}})
    stage.refuse(binding("waiting", 50, tolerant))

    def heard(sort):
        return [each for update in list(member.updates) for each in getattr(update, sort)]

    wait_for(lambda: heard("reservations") and heard("wakeups"), "the reservation and the wake-up")
    assert {each.workload.rpartition("/")[2] for each in heard("questions")} == {"waiting"}
    assert [each.workload.rpartition("/")[2] for each in heard("reservations")] == ["foreign"]
    assert not any(b"secret" in each.SerializeToString() for each in member.updates)


class Eavesdropper(Background):
    """An estimator that has no room, and keeps all that it is sent."""

    def __init__(self, hub, port, name):
        self.updates, self._dialler = [], hub.dialler(port, name, agent(name))

    async def start(self):
        self._stream = await self._dialler.dial([])
        self._answering = asyncio.create_task(self._answer())

    async def stop(self):
        await self._stream.close()

    async def _answer(self):
        while True:
            self.updates.append(update := berth.Update.FromString(await self._stream.read()))
            await self._stream.write(report_on(update, free=0).SerializeToString())


def test_the_chart_installs_both_ends(stage):
    def install(values):
        found = render({"image": {"repository": "berth"}} | values)
        for each in found:
            collection = path_of(each).rpartition("/")[0]
            stage.member().call("POST", collection, each, dryRun="All", fieldValidation="Strict")
        [pod] = [each["spec"]["template"]["spec"] for each in found if each["kind"] == "Deployment"]
        return pod, {(each["kind"], each["metadata"]["name"]): each.get("spec") for each in found}

    def secret_behind(pod, file):
        [mount] = [
            m for m in pod["containers"][0]["volumeMounts"] if m["mountPath"] == str(Path(file).parent)
        ]
        return next(each["secret"]["secretName"] for each in pod["volumes"] if each["name"] == mount["name"])

    pod, found = install({"scheduler": {"listen": {"secret": "listen"}}})
    flags, service = (
        scheduler_main.read_flags(pod["containers"][0]["args"]),
        found["Service", "berth-scheduler-listen"],
    )
    ports = {each["name"]: each["containerPort"] for each in pod["containers"][0]["ports"]}
    assert flags.estimator_listen_address == ("", ports[service["ports"][0]["targetPort"]])
    assert service["selector"] == found["Deployment", "berth-scheduler"]["selector"]["matchLabels"]
    assert secret_behind(pod, flags.estimator_listen_client_ca_file) == "listen"
    assert not pod["automountServiceAccountToken"]

    edge = {"name": "edge1", "dial": {"address": "hub.invalid:10353", "secret": "dial"}}
    pod, found = install({"scheduler": {"enabled": False}, "members": [edge]})
    flags = estimator_main.read_flags(pod["containers"][0]["args"])
    assert (flags.scheduler_address, flags.server_port, flags.kubeconfig) == (
        ("hub.invalid", 10353),
        None,
        "",
    )
    assert secret_behind(pod, flags.scheduler_key_file) == "dial"
    assert pod["automountServiceAccountToken"]
    assert pod["serviceAccountName"] == rbac("estimator")[0]["metadata"]["name"]
    assert "Secret" not in {kind for kind, _ in found}
