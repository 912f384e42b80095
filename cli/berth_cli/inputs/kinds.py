"""The kinds that the commands read."""

from berth_estimator.member import Member
from berth_kube.model import Resource
from berth_scheduler.api.binding import CLUSTER_BINDINGS, RESOURCE_BINDINGS
from berth_scheduler.api.cluster import CLUSTERS
from berth_scheduler.api.override import CLUSTER_OVERRIDES, OVERRIDE_KINDS
from berth_scheduler.api.policy import CLUSTER_POLICIES, FEDERATED_QUOTAS, POLICIES
from berth_scheduler.workloads.kinds import WORKLOAD_KINDS, is_custom

PLANNED = tuple(kind for kind in WORKLOAD_KINDS if not is_custom(kind.api_version))
BINDINGS = (RESOURCE_BINDINGS, CLUSTER_BINDINGS)
POLICY_KINDS = (POLICIES, CLUSTER_POLICIES)
MEMBER_KINDS = tuple(source.resource for source in Member().sources)

KNOWN = {
    each.kind: each
    for each in (
        CLUSTERS,
        *BINDINGS,
        *POLICY_KINDS,
        *OVERRIDE_KINDS,
        FEDERATED_QUOTAS,
        *PLANNED,
        *MEMBER_KINDS,
    )
}
_CLUSTER_WIDE = {
    *(each.kind for each in (CLUSTERS, CLUSTER_BINDINGS, CLUSTER_POLICIES, CLUSTER_OVERRIDES)),
    *("Node", "Namespace", "PriorityClass", "RuntimeClass", "DeviceClass", "ResourceSlice"),
    *("PersistentVolume", "StorageClass", "CSIDriver", "CSINode", "VolumeAttachment"),
}

SHORT_NAMES = {
    "cj": "cronjob",
    "crb": "clusterresourcebinding",
    "deploy": "deployment",
    "ds": "daemonset",
    "po": "pod",
    "rb": "resourcebinding",
    "rc": "replicationcontroller",
    "rs": "replicaset",
    "sts": "statefulset",
}


def is_cluster_wide(kind: Resource) -> bool:
    return bool(kind.plural) and kind.kind in _CLUSTER_WIDE


def is_called(kind: str, word: str) -> bool:
    """Whether kubectl would take `word`, such as `deploy` or `deployments.apps`, for that kind."""
    word = word.lower().partition(".")[0]
    return kind.lower() in (word, word.removesuffix("s"), SHORT_NAMES.get(word))
