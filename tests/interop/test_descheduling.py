"""Replicas that cannot start move to another cluster, unless that would part them from their data."""

import pytest

from tests.interop.storage import database, volume
from tests.support.objects import AGGREGATED, DYNAMIC, workload


def test_a_stuck_replica_moves_and_its_healthy_peers_stay(fleet):
    fleet.start(m1=[8], m2=[8], deschedule=True)
    web = fleet.deploy(workload("web", 4))
    fleet.runs(web, m1=2, m2=2)
    with fleet.watching(web) as seen:
        fleet.cordon("m1")
        fleet.delete_pod(web, "m1")
        fleet.runs(web, m1=1, m2=3)
    assert seen.fewest_ready == 3


@pytest.mark.berth_only("Karmada fills the earlier tier afresh")
def test_only_the_stuck_replica_moves_under_overflow_affinities(fleet):
    fleet.start(m1=[1], m2=[], m3=[8, 8], deschedule=True)
    overflow = [{"affinityName": "overflow", "clusterNames": ["m3"]}]
    tiers = {"affinityName": "primary", "clusterNames": ["m1", "m2"], "overflowAffinities": overflow}
    web = fleet.deploy(workload("web", 10), DYNAMIC | {"clusterAffinities": [tiers]})
    fleet.runs(web, m1=1, m3=9)
    fleet.add_nodes("m2", 8, 8)
    fleet.summarised()
    fleet.cordon("m1")
    fleet.delete_pod(web, "m1")
    fleet.runs(web, m2=1, m3=9, within=20)


def test_a_database_on_a_cordoned_node_stays_with_its_volume(fleet):
    fleet.start(m1=[16], m2=[4], deschedule=True)
    for member in fleet.members.values():
        member.create(volume("disk"))
    db, web = fleet.deploy(database("db"), AGGREGATED), fleet.deploy(workload("web"), AGGREGATED)
    fleet.runs(db, m1=1)
    fleet.runs(web, m1=1)

    fleet.cordon("m1")
    fleet.delete_pod(db, "m1")
    fleet.runs(db, 0, pending={"m1": 1})
    with fleet.undisturbed(db):
        # This one is stuck for less long, so by the time that it moves, the database has been passed over.
        fleet.delete_pod(web, "m1")
        fleet.runs(web, m2=1)
        fleet.cordon("m1", False)
        fleet.runs(db, m1=1)
