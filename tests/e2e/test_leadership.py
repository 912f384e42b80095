"""One scheduler acts at a time, and the next one takes over. The timings are in tests/unit/kube."""

import signal

from berth_kube import kinds
from berth_sandbox.process import wait_for
from tests.support.objects import binding, cluster, thing
from tests.support.stage import metric

LEASE = thing(kinds.LEASES.api_version, "Lease", "karmada-scheduler", "karmada-system")
SHORT_LEASE = (
    "--leader-elect-lease-duration=3s",
    "--leader-elect-renew-deadline=2s",
    "--leader-elect-retry-period=250ms",
)


def leader_and_standby(stage, *flags, **options):
    stage.plane.create(cluster("a"))
    leader = stage.scheduler("--leader-elect", *flags, **options)
    standby = stage.start_scheduler("--leader-elect", *flags).wait_until_ready()
    assert (metric(leader, "berth_leader"), metric(standby, "berth_leader")) == (1, 0)
    return leader, standby


def test_a_leader_hands_over_on_sigterm(stage):
    """The lease outlasts the test, so only its release can let the standby in."""
    leader, standby = leader_and_standby(stage, "--leader-elect-lease-duration=1h")
    leader.process.send_signal(signal.SIGTERM)
    wait_for(lambda: "stopping" in leader.process.output())
    stage.place(binding("web"))
    assert metric(standby, "berth_leader") == 1
    assert stage.plane.get(LEASE)["spec"]["leaseTransitions"] == 1


def test_a_leader_paused_past_its_lease_writes_nothing_more(stage):
    proxy = stage.proxy(stage.plane)
    leader, standby = leader_and_standby(stage, *SHORT_LEASE, kubeconfig=proxy.kubeconfig)
    leader.process.send_signal(signal.SIGSTOP)
    stage.plane.create_all(binding(f"w{n}") for n in range(20))
    stage.decided(binding("w19"))
    standby.process.stop()
    stage.plane.patch(LEASE, {"spec": {"holderIdentity": "karmada", "leaseDurationSeconds": 600}})
    stage.plane.create(binding("tempting"))

    leader.process.send_signal(signal.SIGCONT)
    wait_for(lambda: "lost the lease" in leader.process.output())
    lost_at = len(proxy.requests)
    wait_for(lambda: any("/leases" in path for _, path in proxy.requests[lost_at:]), "it to stand by")
    assert proxy.writes() == []
    assert stage.plane.get(LEASE)["spec"]["holderIdentity"] == "karmada"
    stage.plane.patch(LEASE, {"spec": {"holderIdentity": ""}})
    stage.decided(binding("tempting"))
