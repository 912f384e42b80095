"""Shares the replicas out among the selected clusters."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from berth_scheduler.api.placement import Strategy
from berth_scheduler.api.policy import MIN_REPLICAS
from berth_scheduler.placement import wording
from berth_scheduler.placement.model import Candidate, Reason, Refusal, Request, Trial
from berth_scheduler.placement.shortage import short_in_all, short_in_each
from berth_scheduler.placement.webster import Ties, apportion, apportion_within

Counts = dict[str, int]
_TIER = attrgetter("tier")


@dataclass(frozen=True, slots=True)
class _Division:
    request: Request
    trial: Trial
    ties: Ties
    #: What each cluster gets before the rest is divided.
    minimum: int


def divide(request: Request, selected: list[Candidate], trial: Trial) -> Counts:
    """Replicas by cluster, in the order for `spec.clusters`. Clusters that get none are left out."""
    binding = request.binding
    if not request.size:
        return {}
    division = _Division(
        request, trial, Ties(binding.resource.uid, binding.placed), request.options.min_per_cluster
    )
    counts = _STRATEGIES[request.placement.strategy](division, selected)
    return {name: count for name, count in counts.items() if count}


def _duplicate(division: _Division, selected: list[Candidate]) -> Counts:
    _check_minimum_is_affordable(division, division.request.size, selected[:1])
    return {each.name: division.request.size for each in selected}


def _by_static_weight(division: _Division, selected: list[Candidate]) -> Counts:
    request, minimum = division.request, division.minimum
    counts, replicas, selected = _leave_unreadable_alone(division.request.size, selected)
    weights = {each.name: request.placement.static_weight_of(each.cluster) for each in selected}
    if not any(weight > 0 for weight in weights.values()):
        weights = dict.fromkeys(weights, 1)
    weighted = [each for each in selected if weights[each.name] > 0]
    is_whole = sum(each.placed for each in selected) == replicas
    if request.sticky and is_whole and all(each.placed >= minimum for each in weighted):
        return counts | {each.name: each.placed for each in selected}
    if not request.options.require_room:
        for each in weighted:
            each.free, each.elastic = 0 if each.frozen else replicas, 0
    _check_room(division, replicas, weighted)

    weights = {each.name: weights[each.name] for each in weighted}
    won = {each.name: minimum for each in weighted}
    for caps in ({each.name: each.total for each in weighted}, {each.name: each.reach for each in weighted}):
        left = {name: max(0, cap - won[name]) for name, cap in caps.items()}
        seats = min(replicas - sum(won.values()), sum(left.values()))
        for name, more in apportion_within(seats, weights, left, division.ties).items():
            won[name] += more
    if request.keeps:
        won = _as_near_as_may_be(won, {each.name: each.placed for each in selected}, division.ties)
    return dict(sorted((counts | won).items()))


def _as_near_as_may_be(ideal: Counts, placed: Counts, ties: Ties) -> Counts:
    """The ideal's total, reached by only adding replicas or only removing them."""
    change = sum(ideal.values()) - sum(placed.values())
    sign = 1 if change > 0 else -1
    gaps = {name: max(0, sign * (ideal.get(name, 0) - count)) for name, count in placed.items()}
    steps = apportion_within(abs(change), gaps, gaps, ties)
    return {name: count + sign * steps.get(name, 0) for name, count in placed.items()}


def _by_room(division: _Division, selected: list[Candidate]) -> Counts:
    """Dynamic weights and Aggregated. Tiers fill in order, each its real nodes before its elastic ones."""
    counts, replicas, selected = _leave_unreadable_alone(division.request.size, selected)
    _check_room(division, replicas, selected)
    floors = {each.name: division.minimum for each in selected}
    ceilings = reaches = {each.name: each.reach for each in selected}
    if division.request.sticky:  # no tier takes from another, beyond what the minimum calls for
        kept = {each.name: max(each.placed, division.minimum) for each in selected}
        floors, ceilings = (kept, ceilings) if sum(kept.values()) <= replicas else (floors, kept)
    replicas -= sum(floors.values())
    for _, members in groupby(sorted(selected, key=_TIER), key=_TIER):
        tier = list(members)
        names = [each.name for each in tier]
        floor = sum(map(floors.__getitem__, names))
        amount = min(replicas + floor, sum(map(ceilings.__getitem__, names)))
        replicas -= amount - floor
        real = {each.name: max(each.total, division.minimum) for each in tier}
        won = _share(division, tier, real, min(amount, sum(real.values())))
        if left := amount - sum(won.values()):
            elastic = {name: reaches[name] - real[name] for name in names}
            for name, more in _spend(division, left, elastic, won).items():
                won[name] += more
        counts |= sorted(won.items())
    return counts


def _share(division: _Division, tier: list[Candidate], totals: Counts, amount: int) -> Counts:
    floors = dict.fromkeys(totals, division.minimum)
    kept = {each.name: max(each.placed, division.minimum) for each in tier}
    if division.request.fresh:
        start, ceiling, favoured = floors, totals, {}
    elif sum(kept.values()) <= amount:
        start, ceiling, favoured = kept, totals, {each.name: each.placed for each in tier}
    else:  # a scale-down is weighed by what is there, in the order in which it is listed
        start, ceiling, favoured = (
            floors,
            {name: kept[name] for name in division.ties.placed if name in kept},
            {},
        )
    weights = {name: most - start[name] for name, most in ceiling.items()}
    seats, bias = amount - sum(start.values()), division.request.bias
    if bias and division.request.placement.strategy is Strategy.DYNAMIC:
        biased = {name: weight + bias.get(name, 0) for name, weight in weights.items()}
        won = apportion_within(seats, biased, weights, division.ties)
    else:
        won = _spend(division, seats, weights, favoured)
    return {name: count + won.get(name, 0) for name, count in start.items()}


def _spend(division: _Division, seats: int, weights: Counts, favoured: Counts) -> Counts:
    """Aggregated first narrows the field to the fewest that cover the seats, taking the `favoured` first."""
    if not seats:
        return {}
    if division.request.placement.strategy is Strategy.AGGREGATED:
        fewest, covered = {}, 0
        for name in sorted(weights, key=lambda name: (not favoured.get(name), -weights[name])):
            if covered < seats:
                fewest[name], covered = weights[name], covered + weights[name]
        weights = fewest
    return apportion(seats, weights, division.ties)


def _leave_unreadable_alone(replicas: int, selected: list[Candidate]) -> tuple[Counts, int, list[Candidate]]:
    counts = {}
    for each in selected:
        if each.cluster.fault:
            counts[each.name] = min(each.placed, replicas)
            replicas -= counts[each.name]
    return counts, replicas, [each for each in selected if each.name not in counts]


def _check_room(division: _Division, replicas: int, selected: list[Candidate]) -> None:
    _check_minimum_is_affordable(division, replicas, selected)
    if division.minimum and (cramped := [each for each in selected if each.reach < division.minimum]):
        refusal = short_in_each(division.minimum, cramped, division.trial)
        raise Refusal(refusal.reason, f"{MIN_REPLICAS} {refusal}")
    if sum(each.reach for each in selected) < replicas:
        raise short_in_all(replicas, selected, division.trial)


def _check_minimum_is_affordable(division: _Division, replicas: int, selected: list[Candidate]) -> None:
    if (needed := division.minimum * len(selected)) > replicas:
        names = wording.listing([each.name for each in selected])
        takes = f"takes {needed} replicas, and there are {replicas}"
        raise Refusal(
            Reason.UNSCHEDULABLE,
            f"{MIN_REPLICAS} of {division.minimum} in {names} {takes}",
            f"raise replicas to {needed} or lower {MIN_REPLICAS}",
        )


_STRATEGIES: dict[Strategy, Callable[[_Division, list[Candidate]], Counts]] = {
    Strategy.DUPLICATED: _duplicate,
    Strategy.STATIC: _by_static_weight,
    Strategy.DYNAMIC: _by_room,
    Strategy.AGGREGATED: _by_room,
}
