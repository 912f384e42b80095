"""Both services catch up after losing their API server."""

import contextlib

import pytest

from berth_sandbox.api import Rejected
from berth_sandbox.crds import install_crds
from berth_sandbox.process import wait_for
from tests.support.objects import (
    binding,
    cluster,
    node,
    placed,
    pod,
)
from tests.support.relay import Relay


class Outage:
    """Both services against one server, and changes made where they cannot see them."""

    def __init__(self, stage, server, kubeconfig, *estimator_flags):
        self.stage, self.server = stage, server
        self.doomed = server.create_all([node("gone", 5), pod("gone", "n0", 2), cluster("gone")])
        server.create_all([node("n0", 8), cluster("a"), binding("everywhere", None, {})])
        self.estimator = stage.start_estimator("m1", *estimator_flags, kubeconfig=kubeconfig)
        self.scheduler = stage.scheduler(kubeconfig=kubeconfig)
        wait_for(lambda: self.estimator.fits() == 11 and len(placed(server.get(binding("everywhere")))) == 2)

    def change_things(self):
        for each in self.doomed:
            self.server.delete(each)
        self.server.create(cluster("late"))

    def assert_caught_up(self):
        def has_cluster(name, wanted):
            return wanted in (found := placed(self.server.get(binding(name)))) and sorted(found)

        assert wait_for(lambda: has_cluster("everywhere", "late")) == ["a", "gone", "late"]
        self.server.create(binding("new", None, {}))
        assert wait_for(lambda: has_cluster("new", "late")) == ["a", "late"]
        wait_for(lambda: self.estimator.fits() == 8, "the estimator to catch up")


@pytest.fixture
def outage_server(stage):
    """The control plane, standing in for a member as well."""
    yield stage.plane
    for each in (node("n0"), node("gone")):
        with contextlib.suppress(Rejected):
            stage.plane.delete(each)


def test_both_catch_up_after_silence_and_a_cut_off_estimator_says_so(stage, outage_server):
    relay = stage.enter_context(Relay(outage_server.port))
    kubeconfig = stage.sandbox.write_kubeconfig({"relayed": f"https://127.0.0.1:{relay.port}"})
    outage = Outage(stage, outage_server, kubeconfig, "--max-cache-age=8s")
    relay.go_silent()
    outage.change_things()
    wait_for(lambda: outage.estimator.fits() == "UNAVAILABLE")
    assert "cut off from cluster m1" in outage.estimator.call.details
    assert outage.estimator.fetch("/readyz") is None
    wait_for(lambda: "refusing estimates" in outage.estimator.process.output())
    relay.recover()
    outage.assert_caught_up()


def test_both_catch_up_after_the_api_server_restarts(stage):
    server = stage.sandbox.api_server("restarting").wait_until_ready()
    install_crds(server, schemaless=True)
    relay = stage.enter_context(Relay(server.port))
    outage = Outage(
        stage, server, stage.sandbox.write_kubeconfig({"relayed": f"https://127.0.0.1:{relay.port}"})
    )
    server.process.stop()
    relay.target_port = 1
    server.process.start()
    wait_for(server.is_ready, timeout=60)
    outage.change_things()
    relay.target_port = server.port
    outage.assert_caught_up()
