"""The first choice of clusters under a spread constraint: see "Choosing clusters" in docs/placement.md."""

import heapq
from itertools import accumulate
from typing import NamedTuple

from berth_scheduler.api.placement import Strategy
from berth_scheduler.placement.effort import Effort
from berth_scheduler.placement.model import Candidate, Request
from berth_scheduler.placement.spread import Rule

#: In a region's rating, one unit of room outweighs any usual difference in score.
_ROOM_WEIGHT = 1000


class _Region(NamedTuple):
    name: str
    clusters: list[Candidate]
    rating: int


class _Set(NamedTuple):
    """Some regions. The greater of two sets is the better."""

    rating: int = 0
    clusters: int = 0
    #: Each region's place among all, negated, so that the set of earlier ones wins a tie.
    places: tuple[int, ...] = ()

    def adding(self, place: int, region: _Region) -> "_Set":
        return _Set(self.rating + region.rating, self.clusters + len(region.clusters), (*self.places, -place))


def of_clusters(ranked: list[Candidate], most: int, need: int) -> list[Candidate]:
    kept, exchanged = ranked[:most], list[Candidate]()
    left_out = sorted((-each.total, rank, each) for rank, each in enumerate(ranked[most:]))
    missing = need - sum(each.total for each in kept)
    while missing > 0 and kept and left_out:
        worst, (_, rank, roomiest) = kept.pop(), left_out[0]
        if roomiest.total > worst.total:
            heapq.heapreplace(left_out, (-worst.total, rank, worst))
            missing -= roomiest.total - worst.total
        exchanged.append(max(worst, roomiest, key=lambda each: each.total))
    return kept + exchanged[::-1]


def of_regions(
    ranked: list[Candidate], clusters: Rule, regions: Rule, request: Request, effort: Effort
) -> list[Candidate]:
    members: dict[str, list[Candidate]] = {}
    for each in ranked:
        members.setdefault(each.cluster.region, []).append(each)
    rated = [_Region(name, its, _rating(its, clusters, regions, request)) for name, its in members.items()]

    best = sorted(_best_set(rated, clusters, regions, effort), key=lambda each: (-each.rating, each.name))
    needed = sum(held < clusters.least for held in accumulate(len(each.clusters) for each in best)) + 1
    leaders = [each.clusters[0] for each in best[: max(needed, regions.least)]]
    used = {each.cluster.region for each in leaders}
    others = [each for each in ranked if each.cluster.region in used and each not in leaders]
    return leaders + others[: max(0, clusters.most - len(leaders))]


def _rating(ranked: list[Candidate], clusters: Rule, regions: Rule, request: Request) -> int:
    if request.placement.strategy is Strategy.DUPLICATED:
        counted = [each for each in ranked if each.total >= request.size]
        room = len(counted)
    else:
        share = -(-request.size // regions.least)
        too_few = sum(so_far < share for so_far in accumulate(each.total for each in ranked))
        counted = ranked[: max(too_few + 1, clusters.least, regions.least)]
        room = min(share, sum(each.total for each in counted))
    return _ROOM_WEIGHT * room + sum(each.score for each in counted) // max(1, len(counted))


def _best_set(rated: list[_Region], clusters: Rule, regions: Rule, effort: Effort) -> list[_Region]:
    """Of unfinished sets with equally many regions and clusters, only the best is worth extending."""
    smallest_first = sorted(rated, key=lambda each: (len(each.clusters), -each.rating, each.name))
    unfinished, finished = {(0, 0): _Set()}, list[_Set]()
    for place, region in enumerate(smallest_first):
        effort.spend(len(unfinished))
        for grown in [each.adding(place, region) for each in unfinished.values()]:
            size = len(grown.places), min(grown.clusters, clusters.least)
            if len(grown.places) >= regions.least and grown.clusters >= clusters.least:
                finished.append(grown)
            elif len(grown.places) < regions.most:
                unfinished[size] = max(grown, unfinished.get(size, grown))
    return [smallest_first[-place] for place in max(finished, default=_Set()).places]
