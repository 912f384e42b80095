"""The clusters that Karmada would choose under a cluster or a region constraint."""

from typing import NamedTuple

from berth_scheduler.placement.model import Candidate
from berth_scheduler.placement.search import Budget
from berth_scheduler.placement.spread import Rule


class _Region(NamedTuple):
    name: str
    clusters: list[Candidate]
    score: int


def by_cluster(ranked: list[Candidate], rule: Rule, need: int) -> list[Candidate]:
    """The best ranked; then, from the last up, each gives way to the roomiest left out until `need` fits."""
    chosen, rest = ranked[: rule.most], ranked[rule.most :]
    room = sum(each.total for each in chosen)
    for position in reversed(range(len(chosen))):
        if room >= need or not rest:
            break
        roomiest = max(range(len(rest)), key=lambda index: rest[index].total)
        if (gain := rest[roomiest].total - chosen[position].total) > 0:
            chosen[position], rest[roomiest], room = rest[roomiest], chosen[position], room + gain
    return chosen


def by_region(
    ranked: list[Candidate], clusters: Rule, regions: Rule, replicas: int, *, copied: bool, budget: Budget
) -> list[Candidate]:
    """The fewest, best-scoring regions that hold enough clusters: the top of each, then the rest by rank."""
    members: dict[str, list[Candidate]] = {}
    for candidate in ranked:
        members.setdefault(candidate.cluster.region, []).append(candidate)
    share, least = -(-replicas // regions.least), max(clusters.least, regions.least)
    scored = [
        _Region(
            name, its, _score_for_copies(its, replicas) if copied else _score_for_shares(its, share, least)
        )
        for name, its in members.items()
    ]
    winners = sorted(
        _best_regions(scored, clusters, regions, budget), key=lambda each: (-each.score, each.name)
    )
    while len(winners) > regions.least and sum(len(each.clusters) for each in winners[:-1]) >= clusters.least:
        winners.pop()
    tops = [region.clusters[0] for region in winners]
    others = {candidate for region in winners for candidate in region.clusters[1:]}
    return tops + [each for each in ranked if each in others][: max(0, clusters.most - len(tops))]


def _score_for_copies(ranked: list[Candidate], replicas: int) -> int:
    roomy = [each.score for each in ranked if each.total >= replicas]
    return 1000 * len(roomy) + sum(roomy) // len(roomy) if roomy else 0


def _score_for_shares(ranked: list[Candidate], share: int, least: int) -> int:
    room = scores = taken = 0
    for candidate in ranked:
        room, scores, taken = room + candidate.total, scores + candidate.score, taken + 1
        if taken >= least and room >= share:
            break
    return 1000 * min(share, room) + scores // taken


def _best_regions(scored: list[_Region], clusters: Rule, regions: Rule, budget: Budget) -> list[_Region]:
    """Of the selections that only just meet both minimums, the one with most score, then most clusters.

    Dynamic programming over how many regions and clusters a partial selection has. Selections are
    ranked as (-score, -clusters, positions), so the least is the best.
    """
    scored.sort(key=lambda each: (len(each.clusters), -each.score, each.name))
    partial: dict[tuple[int, int], tuple[int, int, tuple[int, ...]]] = {(0, 0): (0, 0, ())}
    complete = []
    for position, region in enumerate(scored):
        budget.spend(len(partial))
        for score, size, positions in list(partial.values()):
            longer = score - region.score, size - len(region.clusters), (*positions, position)
            state = length, enough = len(positions) + 1, min(-longer[1], clusters.least)
            if length >= regions.least and enough == clusters.least:
                complete.append(longer)
            elif length < regions.most and (state not in partial or longer < partial[state]):
                partial[state] = longer
    return [scored[position] for position in min(complete)[2]] if complete else []
