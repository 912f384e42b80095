"""The labels that controllers add to a template's pods, and that `matchLabelKeys` often names."""

from berth_estimator.cluster.owners import Owners
from berth_kube.model import Labels

_BY_KIND = {
    "Deployment": ("pod-template-hash",),
    "StatefulSet": ("controller-revision-hash",),
    "Job": (
        "job-name",
        "controller-uid",
        "batch.kubernetes.io/job-name",
        "batch.kubernetes.io/controller-uid",
    ),
}
GENERATED_KEYS = frozenset(key for keys in _BY_KIND.values() for key in keys)


def generated_labels(owners: Owners, workload: str) -> Labels:
    """New pods are taken to be of the same revision as the workload's newest."""
    pods = [pod for owned in owners.pods_under(workload) for pod in owned.values()]
    newest = dict(max(pods, key=lambda pod: pod.created).traits.labels) if pods else {}
    _, kind, *_, name = [*workload.split("/"), "", ""][:4]
    return {key: newest.get(key, name) for key in _BY_KIND.get(kind, ())}
