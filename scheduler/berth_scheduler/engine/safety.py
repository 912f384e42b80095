"""Which workloads can run extra replicas for a while in another cluster, or lose some, without harm."""

from berth_scheduler.api.binding import Binding
from berth_scheduler.workloads.pods import Workloads

#: They report how many replicas are available, and do as their count says.
_SCALABLE = (("apps/v1", "Deployment"), ("apps/v1", "ReplicaSet"), ("apps/v1", "StatefulSet"))


def why_not_scalable(binding: Binding, workloads: Workloads) -> str:
    """Why a count that Berth chose would not simply be followed. Empty if it would."""
    named = binding.resource
    if (named.api_version, named.kind) not in _SCALABLE or binding.components:
        return f"is a {named.kind}"
    if (workload := workloads.of(binding)) is None:
        return "has a template that cannot be read"
    if workload.retains_replicas:
        return "is scaled by its members' own autoscalers"
    if workloads.has_overridden_count(binding):
        return "has its replica count set by an override"
    if any(map(binding.suspension.holds_back, binding.placed)) or binding.suspension.dispatching:
        return "has its dispatch suspended"
    return ""


def why_not_movable(binding: Binding, workloads: Workloads, *, is_failing_over: bool = False) -> str:
    """Why it cannot move in steps. Empty if it can."""
    if why := why_not_scalable(binding, workloads):
        return why
    if (workload := workloads.of(binding)) and workload.has_claims:
        return "has volume claims"
    if binding.suspension.dispatching_on_clusters.cluster_names:
        return "has its dispatch suspended"
    if binding.failover.purges_first:
        return "must never run two copies"
    if binding.preserves_resources:
        return "would leave its pods behind"
    return "is being evicted" if binding.evicted_from and not is_failing_over else ""
