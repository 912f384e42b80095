"""How many of a workload's replicas have been unable to start for too long."""

from berth_contract.demand import Demand, Part
from berth_estimator.admission.admit import admit
from berth_estimator.admission.quota import Charges, quota_room
from berth_estimator.cluster.owners import ControllerRecord
from berth_estimator.cluster.pods import PodRecord
from berth_estimator.cluster.tables import Tables


def stuck_replicas(tables: Tables, workload: ControllerRecord, before: float) -> int:
    """Counts those stuck since `before` or earlier."""
    if workload.template is not None:
        return _trailing_ordinals(tables, workload, before)
    owners = tables.owners
    revisions = [owners.controllers[child] for child in owners.children.get(workload.identity, ())]
    current = [each for each in revisions if each.template_digest == workload.template_digest]
    if not current:
        return 0
    replica_set = min(current, key=lambda each: (each.created, each.identity))
    pods = [pod for pod in owners.pods.get(replica_set.identity, {}).values() if pod.requests]
    over_quota = replica_set.over_quota_since is not None and replica_set.over_quota_since <= before
    refused = max(0, replica_set.replicas - len(pods)) if over_quota else 0
    return refused + sum(_is_stuck(pod, before) for pod in pods)


def _is_stuck(pod: PodRecord, before: float) -> bool:
    return pod.unschedulable_since is not None and pod.unschedulable_since <= before


def _trailing_ordinals(tables: Tables, workload: ControllerRecord, before: float) -> int:
    """A scale-down removes the highest ordinals, so only stuck pods with no running one above them count."""
    end = workload.first_ordinal + workload.replicas
    pods = {
        int(ordinal): pod
        for key, pod in tables.owners.pods.get(workload.identity, {}).items()
        if (ordinal := key.rpartition("-")[2]).isdecimal() and int(ordinal) < end
    }
    tail = max(
        (n + 1 for n, pod in pods.items() if not _is_stuck(pod, before)), default=workload.first_ordinal
    )
    # Pods that were never created are stuck too, if they wait behind a stuck one or quota refuses them.
    if any(ordinal >= tail for ordinal in pods):
        return end - tail
    namespace = workload.identity.split("/")[2]
    admitted = admit(tables, Demand(namespace, (Part(template=workload.template),)), workload.identity)
    quota = quota_room(tables, namespace, admitted.shapes, Charges())
    last_progress = max([workload.created, *(pod.created for pod in pods.values())])
    return max(0, end - tail) if quota and not quota[0] and last_progress <= before else 0
