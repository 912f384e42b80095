"""Replicas that cannot start move to another cluster, unless that would part them from their data."""

from tests.support.objects import AGGREGATED, thing, workload

DISK = {"accessModes": ["ReadWriteOnce"], "storageClassName": "disk"}


def volume(name):
    return thing(
        "v1",
        "PersistentVolume",
        name,
        spec=DISK | {"capacity": {"storage": "1Gi"}, "hostPath": {"path": "/data"}},
    )


def database(name):
    claim = {"metadata": {"name": "data"}, "spec": DISK | {"resources": {"requests": {"storage": "1Gi"}}}}
    return workload(name, kind="StatefulSet", volumeClaimTemplates=[claim])


def test_a_stuck_replica_moves_and_its_healthy_peers_stay(fleet):
    fleet.start(m1=[8], m2=[8], deschedule=True)
    web = fleet.deploy(workload("web", 4))
    fleet.runs(web, m1=2, m2=2)
    with fleet.watching(web) as seen:
        fleet.cordon("m1")
        fleet.delete_pod(web, "m1")
        fleet.runs(web, m1=1, m2=3)
    assert seen.fewest_ready == 3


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
