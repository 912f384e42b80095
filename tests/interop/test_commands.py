"""The `berth` command, reading members through Karmada's cluster proxy."""

from tests.support.objects import workload


def test_explain_counts_room_through_the_cluster_proxy(fleet):
    fleet.start(m1=[3, 3], m2=[1])
    fleet.decided(fleet.deploy(workload("web", 8)), "Unschedulable")
    result = fleet.berth("explain", "deployment/web")
    assert "cluster proxy" in result.out, result
    assert "needs 8, room for 7" in result.out
