"""A member cluster with real admission, controllers and kube-scheduler. Only its kubelets are stand-ins."""

from typing import Self

from berth_kube import kinds
from berth_kube.model import Resource
from berth_sandbox.karmada.kubelet import Kubelet
from berth_sandbox.karmada.pods import PodWatch
from berth_sandbox.karmada.reusable import ReusableServer
from berth_sandbox.process import free_port
from berth_sandbox.servers import Sandbox

CONTROLLERS = [
    "cronjob-controller",
    "daemonset-controller",
    "deployment-controller",
    "ephemeral-volume-controller",
    "garbage-collector-controller",
    "job-controller",
    "namespace-controller",
    "persistentvolume-binder-controller",
    "persistentvolume-protection-controller",
    "persistentvolumeclaim-protection-controller",
    "replicaset-controller",
    "replicationcontroller-controller",
    "resourceclaim-controller",
    "resourcequota-controller",
    "statefulset-controller",
]
CLAIMS = Resource("v1", "PersistentVolumeClaim", "persistentvolumeclaims")
VOLUMES = Resource("v1", "PersistentVolume", "persistentvolumes")
#: What Karmada or a controller makes here and may leave behind, owners first.
_LEFT_BEHIND = [
    kinds.DEPLOYMENTS,
    kinds.STATEFUL_SETS,
    kinds.JOBS,
    kinds.REPLICA_SETS,
    kinds.PODS,
    CLAIMS,
    VOLUMES,
    kinds.NODES,
    kinds.EVENTS,
]


class Member(ReusableServer):
    def __init__(self, sandbox: Sandbox, name: str, *flags: str) -> None:
        super().__init__(sandbox, name, flags)
        self.estimator_port = free_port()

    def start_controllers(self) -> Self:
        self.wait_until_ready()
        self.sandbox.controllers(self, CONTROLLERS, "--pvclaimbinder-sync-period=1s")
        self.sandbox.kube_scheduler(self)
        self.ensure_namespace("karmada-system")
        self.pods = PodWatch(self)
        self.kubelet = Kubelet(self, self.pods)
        self.sandbox.callback(self.pods.stop)
        self.sandbox.callback(self.kubelet.stop)
        return self

    def sweep(self) -> bool:
        """Deletes what it finds. True if there was nothing."""
        self.kubelet.starts_pods = True
        self.delete_created()
        return not sum(map(self.delete_all, _LEFT_BEHIND)) and not self.pods.now()
