"""A member whose estimator has no port. Karmada cannot do this, so these run Berth whatever the side."""

import signal

import pytest

from berth_sandbox.process import free_port, is_listening
from tests.support.dialling import Balancer, Hub, estimator_of
from tests.support.objects import node, workload

#: A status summary counts this node, and no pod here can use it.
RESERVED = {"taints": [{"key": "example.com/reserved", "effect": "NoSchedule"}]}


@pytest.fixture
def start(fleet, berth, tmp_path):
    """Starts two schedulers behind one address. m1 dials them, and they dial m2."""

    def start(**nodes):
        hub, balancer.ports = Hub(tmp_path), [free_port(), free_port()]
        fleet.nodes(**nodes)
        fleet.run_dialling_estimator(
            "m1", *hub.estimator_flags(balancer.port, estimator_of("m1")), side=berth
        )
        fleet.run_estimators(only=["m2"], side=berth)
        fleet.summarised()
        for run, port in zip((fleet.run_scheduler, fleet.add_standby), balancer.ports, strict=True):
            run(*hub.scheduler_flags(port), side=berth, deschedule=True)
        assert not is_listening(fleet.members["m1"].estimator_port)

    with Balancer() as balancer:
        yield start


def test_placements_are_exact_through_a_leader_change_and_safe_once_the_estimator_goes(fleet, start):
    start(m1=[4, node("reserved", 64, **RESERVED)], m2=[4])
    web = fleet.deploy(workload("web", 8))
    fleet.runs(web, m1=4, m2=4)

    fleet.add_nodes("m1", 4)
    fleet.stop_leader(signal.SIGKILL)
    api = fleet.deploy(workload("api", 5))
    assert "needs 5, room for 4" in fleet.decided(api, "Unschedulable")
    fleet.add_nodes("m1", 2)
    fleet.runs(api, m1=5)
    big = fleet.deploy(workload("big", 10))
    assert "needs 10, room for 1" in fleet.decided(big, "Unschedulable")

    with fleet.undisturbed(web, api, big):
        fleet.stop_estimator("m1", signal.SIGKILL)
        small = fleet.deploy(workload("small", 1))
        assert "has just stopped answering" in fleet.decided(small, "Unschedulable")
        # The summary now counts. It has room for the big one too, which the estimator refused.
        fleet.runs(small, m1=1, within=40)
    fleet.decided(big, "Unschedulable")


def test_a_stuck_replica_leaves_it(fleet, start):
    start(m1=[8], m2=[8])
    web = fleet.deploy(workload("web", 4))
    fleet.runs(web, m1=2, m2=2)
    fleet.cordon("m1")
    fleet.delete_pod(web, "m1")
    fleet.runs(web, m1=1, m2=3)
