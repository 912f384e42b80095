"""Karmada's filters and score, under Karmada's names."""

from berth_kube.selectors import untolerated
from berth_scheduler.api.placement import EVERYWHERE
from berth_scheduler.plugins import Attempt, Cluster, Filter, IfPlaced, Score


class ClusterAffinity(Filter):
    remedy = "widen the policy's cluster affinity to include {cluster}"

    def applies(self, attempt: Attempt) -> bool:
        return attempt.affinity != EVERYWHERE

    def reject(self, attempt: Attempt, cluster: Cluster) -> str | None:
        tier = attempt.affinity.tier(cluster)
        # Overflow is for replicas that do not fit, so it is closed to what has none.
        if tier is None or (tier and not attempt.binding.is_workload):
            return "does not match the cluster affinity"
        return None


class APIEnablement(Filter):
    if_placed = IfPlaced.IGNORE  # the list is briefly incomplete whenever an aggregated API is down
    remedy = "install the workload's API in {cluster}"

    def reject(self, attempt: Attempt, cluster: Cluster) -> str | None:
        resource = attempt.binding.resource
        if (resource.api_version, resource.kind) not in cluster.apis:
            return f"does not serve {resource.api_version} {resource.kind}"
        return None


class TaintToleration(Filter):
    if_placed = IfPlaced.STOP_GROWING  # eviction is the taint manager's job
    remedy = "tolerate the taint of {cluster} in clusterTolerations, or remove it"

    def reject(self, attempt: Attempt, cluster: Cluster) -> str | None:
        taint = cluster.taints and untolerated(cluster.taints, attempt.placement.cluster_tolerations)
        return f"has the untolerated taint {taint}" if taint else None


class SpreadConstraint(Filter):
    remedy = "give the Cluster {cluster} the field that the policy spreads by"

    def applies(self, attempt: Attempt) -> bool:
        return bool(attempt.placement.spread_constraints)

    def reject(self, attempt: Attempt, cluster: Cluster) -> str | None:
        fields = {"provider": cluster.provider, "region": cluster.region, "zone": cluster.zones}
        for constraint in attempt.placement.spread_constraints:
            if not fields.get(constraint.spread_by_field, True):
                return f"has no {constraint.spread_by_field} to spread by"
        return None


class ClusterEviction(Filter):
    remedy = "make another cluster eligible, or wait for the eviction from {cluster} to end"

    def applies(self, attempt: Attempt) -> bool:
        return bool(attempt.binding.evicted_from)

    def reject(self, attempt: Attempt, cluster: Cluster) -> str | None:
        return "is evicting this workload" if cluster.name in attempt.binding.evicted_from else None


class WorkloadAffinity(Filter):
    if_placed = IfPlaced.IGNORE
    remedy = "run the rest of its affinity group in {cluster}"

    def applies(self, attempt: Attempt) -> bool:
        return bool(attempt.binding.groups.affinity_group)

    def reject(self, attempt: Attempt, cluster: Cluster) -> str | None:
        if not attempt.peers.all_friends_in(attempt.binding, cluster.name, attempt.lost):
            return f"does not run the rest of affinity group {attempt.binding.groups.affinity_group}"
        return None


class WorkloadAntiAffinity(Filter):
    if_placed = IfPlaced.IGNORE
    remedy = "add a cluster, or move the rest of its anti-affinity group out of {cluster}"

    def applies(self, attempt: Attempt) -> bool:
        return bool(attempt.binding.groups.anti_affinity_group)

    def reject(self, attempt: Attempt, cluster: Cluster) -> str | None:
        if attempt.peers.any_rival_in(attempt.binding, cluster.name):
            return f"runs another of anti-affinity group {attempt.binding.groups.anti_affinity_group}"
        return None


class ClusterLocality(Score):
    def score(self, attempt: Attempt, cluster: Cluster) -> int:
        return 100 if cluster.name in attempt.placed else 0


BUILT_IN: tuple[type[Filter | Score], ...] = (
    ClusterAffinity,
    APIEnablement,
    TaintToleration,
    SpreadConstraint,
    ClusterEviction,
    WorkloadAffinity,
    WorkloadAntiAffinity,
    ClusterLocality,
)
