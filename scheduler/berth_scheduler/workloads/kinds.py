"""Where each kind of workload keeps its pod templates. A new kind is one row."""

from typing import NamedTuple

from berth_kube import kinds
from berth_kube.model import Resource

CRON_JOBS = Resource("batch/v1", "CronJob", "cronjobs")
DAEMON_SETS = Resource("apps/v1", "DaemonSet", "daemonsets")
REPLICATION_CONTROLLERS = Resource("v1", "ReplicationController", "replicationcontrollers")


class Group(NamedTuple):
    """Like pods. `path` leads to the object that holds their `template`; a last `*` is each of several."""

    path: str
    #: The name that Karmada gives the component, unless the field `named_by` has one. Case does not count.
    name: str = ""
    named_by: str = ""
    counted_by: str = "replicas"


class Kind(NamedTuple):
    #: None for a Pod, which is its own template.
    groups: tuple[Group, ...] | None = (Group("spec"),)
    #: The field that keeps its pods from being made.
    suspend: str = "spec.suspend"
    #: What counting its template leaves open.
    not_judged: tuple[str, ...] = ()


def _ray(spec: str) -> Kind:
    workers = Group(f"{spec}.workerGroupSpecs.*", "worker-{from_one}", "groupName")
    return Kind((Group(f"{spec}.headGroupSpec", "ray-head"), workers))


def _kubeflow(roles: str) -> Kind:
    return Kind((Group(f"spec.{roles}.*", "{key}"),), "spec.runPolicy.suspend")


WORKLOAD_KINDS = {
    kinds.DEPLOYMENTS: Kind(),
    kinds.STATEFUL_SETS: Kind(),
    kinds.REPLICA_SETS: Kind(),
    kinds.JOBS: Kind((Group("spec", counted_by="parallelism"),)),
    kinds.PODS: Kind(None),
    REPLICATION_CONTROLLERS: Kind(),
    CRON_JOBS: Kind((Group("spec.jobTemplate.spec", counted_by="parallelism"),)),
    DAEMON_SETS: Kind(not_judged=("room on more than one node",)),
    Resource("ray.io/v1", "RayCluster", "rayclusters"): _ray("spec"),
    Resource("ray.io/v1", "RayJob", "rayjobs"): _ray("spec.rayClusterSpec"),
    Resource("batch.volcano.sh/v1alpha1", "Job", "jobs"): Kind(
        (Group("spec.tasks.*", "task-{key}", "name"),)
    ),
    Resource("kubeflow.org/v1", "PyTorchJob", "pytorchjobs"): _kubeflow("pytorchReplicaSpecs"),
    Resource("kubeflow.org/v1", "TFJob", "tfjobs"): _kubeflow("tfReplicaSpecs"),
    Resource("kubeflow.org/v2beta1", "MPIJob", "mpijobs"): _kubeflow("mpiReplicaSpecs"),
}
#: Karmada counts their replicas with no interpreter installed.
COUNTED = (kinds.DEPLOYMENTS, kinds.STATEFUL_SETS, kinds.REPLICA_SETS, kinds.JOBS, kinds.PODS)

_BY_NAME = {(resource.api_version, resource.kind): kind for resource, kind in WORKLOAD_KINDS.items()}
_ANY_OTHER = Kind()


def kind_of(api_version: str, kind: str) -> Kind | None:
    """None for one that has no pods. A custom kind with no row may have a template at `spec.template`."""
    return _BY_NAME.get((api_version, kind)) or (_ANY_OTHER if is_custom(api_version) else None)


def is_custom(api_version: str) -> bool:
    group = api_version.rpartition("/")[0]
    return "." in group and not group.endswith((".k8s.io", ".karmada.io"))
