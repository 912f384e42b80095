"""Volumes that a member's binder matches with claims, with no provisioner."""

from tests.support.objects import thing, workload

_DISK = {"accessModes": ["ReadWriteOnce"], "storageClassName": "disk"}
CLAIM = _DISK | {"resources": {"requests": {"storage": "1Gi"}}}


def volume(name):
    spec = _DISK | {"capacity": {"storage": "1Gi"}, "hostPath": {"path": "/data"}}
    return thing("v1", "PersistentVolume", name, spec=spec)


def database(name):
    claim = {"metadata": {"name": "data"}, "spec": CLAIM}
    return workload(name, kind="StatefulSet", volumeClaimTemplates=[claim])
