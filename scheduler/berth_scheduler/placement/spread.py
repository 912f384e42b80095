"""Spread constraints as rules over groups of clusters."""

import sys
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from berth_scheduler.api.cluster import Cluster
from berth_scheduler.api.placement import SpreadConstraint

UNBOUNDED = sys.maxsize


class Rule(NamedTuple):
    field: str
    label: str
    least: int
    most: int

    def groups(self, cluster: Cluster) -> tuple[str, ...]:
        match self.field:
            case "cluster":
                return (cluster.name,)
            case "zone":
                return cluster.zones
            case "region":
                return (cluster.region,) if cluster.region else ()
            case "provider":
                return (cluster.provider,) if cluster.provider else ()
        return (cluster.labels[self.label],) if self.label in cluster.labels else ()

    def count(self, clusters: Iterable[Cluster]) -> int:
        return len({group for cluster in clusters for group in self.groups(cluster)})

    @property
    def noun(self) -> str:
        return f"{self.field}s" if self.field else f"values of label {self.label}"

    def __str__(self) -> str:
        if self.most == UNBOUNDED:
            return f"at least {self.least} {self.noun}"
        return (
            f"{self.least} {self.noun}"
            if self.least == self.most
            else f"{self.least} to {self.most} {self.noun}"
        )


@lru_cache(maxsize=1024)
def rules_of(constraints: tuple[SpreadConstraint, ...]) -> tuple[Rule, ...]:
    """One rule for each thing spread by. The first is always for clusters. Raises ValueError."""
    if not constraints:
        return ()
    bounds = {("cluster", ""): (1, UNBOUNDED)}
    for each in constraints:
        if each.spread_by_field not in ("", "cluster", "region", "zone", "provider"):
            raise ValueError(f"unknown spreadByField {each.spread_by_field[:64]!r}")
        by = (
            (each.spread_by_field or "cluster", "")
            if not each.spread_by_label
            else ("", each.spread_by_label)
        )
        least, most = bounds.get(by, (1, UNBOUNDED))
        bounds[by] = (
            max(least, each.min_groups),
            min(most, each.max_groups if each.max_groups > 0 else UNBOUNDED),
        )
    return tuple(Rule(*by, *limits) for by, limits in bounds.items())


def first_broken(rules: Iterable[Rule], clusters: Sequence[Cluster]) -> Rule | None:
    return next((rule for rule in rules if not rule.least <= rule.count(clusters) <= rule.most), None)
