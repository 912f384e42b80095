"""How many of a workload's replicas have been unable to start for too long, and could be moved."""

from collections.abc import Callable

from berth_contract.demand import Demand, Part, Question
from berth_estimator.cluster.controllers import ControllerRecord
from berth_estimator.cluster.pods import PodRecord
from berth_estimator.cluster.tables import Tables
from berth_estimator.counting.refused import admission_refuses


def stuck_replicas(
    tables: Tables, workload: ControllerRecord, before: float, unfit: Callable[[Question], int]
) -> int:
    """Counts those stuck since `before` or earlier."""
    demand = Demand(workload.namespace, (Part(template=workload.template),))
    count = _trailing_ordinals if workload.kind == "StatefulSet" else _of_current_replica_set
    stuck = count(tables, workload, demand, before)
    if stuck and _is_rolling_out(tables, workload):
        # Only the first few new pods exist. The rest wait behind them, and would be stuck as well.
        stuck = max(
            stuck, unfit(Question(demand, workload.identity, workload.replicas, without_reservations=True))
        )
    return min(stuck, _without_data(tables, workload))


def _of_current_replica_set(tables: Tables, workload: ControllerRecord, demand: Demand, before: float) -> int:
    if not (replica_set := tables.owners.current_child(workload.identity)):
        return 0
    pods = tables.owners.pods.get(replica_set.identity, {}).values()
    refused = replica_set.replicas - len(pods) if _is_refused(tables, workload, demand, before) else 0
    return refused + sum(_is_stuck(pod, before) for pod in pods)


def _trailing_ordinals(tables: Tables, workload: ControllerRecord, demand: Demand, before: float) -> int:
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
    # Pods that were never created are stuck too, if they wait behind a stuck one or are refused.
    if any(ordinal >= tail for ordinal in pods) or _is_refused(tables, workload, demand, before):
        return end - tail
    last_progress = max([workload.created, *(pod.created for pod in pods.values())])
    return (
        end - tail if last_progress <= before and admission_refuses(tables, demand, workload.identity) else 0
    )


def _is_stuck(pod: PodRecord, before: float) -> bool:
    return pod.unschedulable_since is not None and pod.unschedulable_since <= before


def _is_refused(tables: Tables, workload: ControllerRecord, demand: Demand, before: float) -> bool:
    refusal = tables.refusals.of(workload.identity)
    if not refusal or refusal.since > before:
        return False
    return not refusal.doubted or admission_refuses(tables, demand, workload.identity)


def _is_rolling_out(tables: Tables, workload: ControllerRecord) -> bool:
    owners = tables.owners
    if workload.kind == "StatefulSet":
        return any(workload.is_outdated(pod) for pod in owners.pods.get(workload.identity, {}).values())
    return any(
        owners.controllers[child].template_digest != workload.template_digest
        and any(pod.node for pod in owners.pods.get(child, {}).values())
        for child in owners.children.get(workload.identity, ())
    )


def _without_data(tables: Tables, workload: ControllerRecord) -> int:
    """How many replicas a scale-down can remove before it comes to one with a bound claim."""
    owners = tables.owners
    with_pods = [owners.controllers[each] for each in owners.family(workload.identity) if each in owners.pods]
    shared = {name for each in (workload, *with_pods) for name in each.claims}
    if tables.claims.readable is False:
        return 0 if shared or workload.claim_templates else workload.replicas
    bound = {name for name, claim in tables.claims.within(workload.namespace).items() if claim.volume}
    if shared & bound:
        return 0
    stems = {f"{template}-{workload.identity.rpartition('/')[2]}" for template in workload.claim_templates}
    end = workload.first_ordinal + workload.replicas
    split = (name.rpartition("-") for name in bound)
    ordinals = [int(ordinal) for stem, _, ordinal in split if stem in stems and ordinal.isdecimal()]
    return end - max([workload.first_ordinal, *(ordinal + 1 for ordinal in ordinals if ordinal < end)])
