"""The kinds that the commands read. All others are passed over."""

from berth_estimator.member import Member
from berth_kube import kinds
from berth_kube.model import Resource
from berth_scheduler.api.binding import CLUSTER_BINDINGS, RESOURCE_BINDINGS
from berth_scheduler.api.cluster import CLUSTERS
from berth_scheduler.api.policy import CLUSTER_POLICIES, POLICIES
from berth_scheduler.workloads.kinds import COUNTED

#: Karmada counts no replicas for these: each selected cluster gets a copy.
UNCOUNTED = (Resource("apps/v1", "DaemonSet", "daemonsets"), Resource("batch/v1", "CronJob", "cronjobs"))
PLANNED = (*COUNTED, *UNCOUNTED)
BINDINGS = (RESOURCE_BINDINGS, CLUSTER_BINDINGS)
POLICY_KINDS = (POLICIES, CLUSTER_POLICIES)
MEMBER_KINDS = tuple(source.resource for source in Member().sources)

KNOWN = {each.kind: each for each in (CLUSTERS, *BINDINGS, *POLICY_KINDS, *PLANNED, *MEMBER_KINDS)}
CLUSTER_WIDE = {CLUSTERS, CLUSTER_BINDINGS, CLUSTER_POLICIES, kinds.NODES, kinds.NAMESPACES}

SHORT_NAMES = {
    "cj": "cronjob",
    "crb": "clusterresourcebinding",
    "deploy": "deployment",
    "ds": "daemonset",
    "po": "pod",
    "rb": "resourcebinding",
    "rs": "replicaset",
    "sts": "statefulset",
}


def is_called(kind: str, word: str) -> bool:
    """Whether kubectl would take `word`, such as `deploy` or `deployments.apps`, for that kind."""
    word = word.lower().partition(".")[0]
    return kind.lower() in (word, word.removesuffix("s"), SHORT_NAMES.get(word))
