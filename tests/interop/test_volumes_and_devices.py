"""Replicas go where their volumes and devices are: every placed pod is bound, and what fits is placed."""

import pytest

from tests.support import storage_objects as make
from tests.support.objects import DYNAMIC, template, workload

LOCAL = make.storage_class(provisioner=make.NO_PROVISIONER)
LARGE = f'device.attributes["{make.GPUS}"].model == "large"'


def disks(host, count):
    return [make.volume(f"{host}-{number}", at=make.on_host(host)) for number in range(count)]


def with_gpu(name, replicas):
    return workload(name, replicas, template(name, resourceClaims=[make.from_template()]))


def offer_gpus(fleet, **by_member):
    for name, devices in by_member.items():
        slices = [make.resource_slice(f"{name}-0", devices)] if devices else []
        wanted = make.device_template(make.wanting(1, LARGE))
        fleet.members[name].create_all([make.device_class(), wanted, *slices])


@pytest.mark.berth_only("Karmada does not count devices")
def test_replicas_go_to_matching_devices_and_more_follow_when_a_slice_arrives(fleet):
    fleet.start(m1=[32], m2=[8])
    offer_gpus(fleet, m1=make.gpus(4, model="small"), m2=make.gpus(3, model="large"))
    model = fleet.deploy(with_gpu("model", 3), DYNAMIC)
    fleet.runs(model, m2=3)
    with fleet.undisturbed(model):
        fleet.edit(model, replicas=5)
        assert "devices of class gpu" in fleet.decided(model, "Unschedulable")
    fleet.members["m1"].create(make.resource_slice("new", make.gpus(2, model="large"), nodeName="m1-0"))
    fleet.runs(model, m1=2, m2=3)


@pytest.mark.berth_only("Karmada does not count devices")
def test_a_burst_spends_each_device_once(fleet):
    fleet.nodes(m1=[32], m2=[32])
    offer_gpus(fleet, m1=make.gpus(5, model="large"), m2=make.gpus(1, model="large"))
    fleet.run_estimators()
    fleet.summarised()
    jobs = [fleet.deploy(with_gpu(f"job-{number}", 1), DYNAMIC) for number in range(8)]
    fleet.until(lambda: all(map(fleet.binding, jobs)), "Karmada to make the bindings")
    fleet.run_scheduler()
    fleet.runs(None, m1=5, m2=1)
    assert sum(bool(fleet.binding(each)["spec"].get("clusters")) for each in jobs) == 6


@pytest.mark.berth_only("Karmada does not count volumes")
def test_a_statefulset_is_divided_by_local_volumes_and_grows_back_onto_its_own(fleet):
    fleet.start(m1=[32], m2=[8, 8])
    fleet.members["m1"].create_all([LOCAL, *disks("m1-0", 1)])
    fleet.members["m2"].create_all([LOCAL, *disks("m2-0", 1), *disks("m2-1", 2)])
    spec = {"volumeClaimTemplates": [make.claim_template()], "podManagementPolicy": "Parallel"}
    database = fleet.deploy(workload("database", 4, kind="StatefulSet", **spec), DYNAMIC)
    fleet.runs(database, m1=1, m2=3)
    fleet.edit(database, replicas=2)
    fleet.runs(database, 2)
    fleet.edit(database, replicas=4)
    fleet.runs(database, m1=1, m2=3)


@pytest.mark.berth_only("Karmada does not count volumes")
def test_a_claim_that_is_to_be_propagated_waits_for_its_storage_class(fleet):
    fleet.start(m1=[32], m2=[8])
    fleet.plane.create(make.volume_claim("uploads"))
    pod = template("web", volumes=[make.mounted("uploads")])
    web = fleet.deploy(workload("web", 1, pod), DYNAMIC, propagateDeps=True)
    assert "no StorageClass fast" in fleet.decided(web, "Unschedulable")
    fleet.members["m2"].create_all([LOCAL, *disks("m2-0", 1)])
    fleet.runs(web, m2=1)


@pytest.mark.berth_only("Karmada does not count attachments")
def test_ephemeral_volumes_stay_within_attach_limits(fleet):
    fleet.start(m1=[32], m2=[8])
    for name, limit in (("m1", 1), ("m2", 3)):
        volumes = [make.volume(f"disk-{number}", driver=make.DISKS) for number in range(4)]
        fleet.members[name].create_all([make.storage_class(), make.csi_node(f"{name}-0", limit), *volumes])
    cache = fleet.deploy(workload("cache", 4, template("cache", volumes=[make.ephemeral()])), DYNAMIC)
    fleet.runs(cache, m1=1, m2=3)
