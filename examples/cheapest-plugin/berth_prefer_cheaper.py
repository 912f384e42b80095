"""Prefers clusters with a lower `example.com/cost` label, from 0 to 50."""

from berth_scheduler.plugins import Attempt, Cluster, Score

COST_LABEL = "example.com/cost"
#: Below the 100 that a placed cluster gets, so that a saving never moves a running workload.
MAX_COST = 50


class PreferCheaper(Score):
    def score(self, attempt: Attempt, cluster: Cluster) -> int:
        return MAX_COST - min(int(cluster.labels.get(COST_LABEL, MAX_COST)), MAX_COST)
