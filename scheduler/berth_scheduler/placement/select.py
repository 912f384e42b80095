"""Chooses, among the ranked candidates, those that the workload goes to."""

from berth_scheduler.api.placement import Strategy
from berth_scheduler.placement import first_choice, wording
from berth_scheduler.placement.effort import BUDGET, Effort, GaveUp, LongSearches
from berth_scheduler.placement.model import Candidate, Reason, Refusal, Request, Trial
from berth_scheduler.placement.search import Search
from berth_scheduler.placement.shortage import short_in_all, short_in_each
from berth_scheduler.placement.spread import Rule, first_broken, rules_of


def spread_rules(request: Request) -> tuple[Rule, ...]:
    """Static weights already say where replicas go, so they ignore the bounds."""
    placement = request.placement
    return () if placement.strategy is Strategy.STATIC else rules_of(placement.spread_constraints)


def select(
    request: Request, ranked: list[Candidate], trial: Trial, long_searches: LongSearches
) -> list[Candidate]:
    """Raises Unfinished in the middle of a long search."""
    copied = request.placement.strategy is Strategy.DUPLICATED or not request.binding.is_workload
    if request.options.require_room and (copied or request.binding.moves_whole):
        ranked = _with_room_for_a_copy(request, ranked, trial)
    rules = spread_rules(request)
    if not rules:
        return ranked
    effort = Effort(request.binding.key, long_searches)
    try:
        return _spread(request, ranked, trial, 0 if copied else request.size, effort)
    except GaveUp:
        raise Refusal(
            Reason.ERROR,
            f"gave up on the spread constraints after {BUDGET} steps",
            "narrow the affinity or loosen the spread constraints",
        ) from None


def _spread(
    request: Request, ranked: list[Candidate], trial: Trial, need: int, effort: Effort
) -> list[Candidate]:
    rules = spread_rules(request)
    pinned = [each for each in ranked if each.is_placed and (request.sticky or each.cluster.fault)]
    if not pinned:
        if regions := next((rule for rule in rules if rule.field == "region"), None):
            chosen = first_choice.of_regions(ranked, rules[0], regions, request, effort)
        else:
            chosen = first_choice.of_clusters(ranked, rules[0].most, need)
        if not _broken(rules, chosen) and sum(each.total for each in chosen) >= need:
            return chosen

    # Karmada enforces only these two. What it placed against the others is not ours to move.
    enforced = [rule for rule in rules if rule.field in ("cluster", "region")]
    totals = {each: each.total for each in ranked}
    intact = request.sticky and len(pinned) == len(request.binding.targets) and not _broken(enforced, pinned)
    breach = _broken(rules, pinned) if intact else None
    if breach and Search(ranked, enforced, totals, 0, effort).find(pinned) == pinned:
        trial.breach = str(breach)
        return pinned

    reaches = {each: each.reach for each in ranked}
    for room in (totals, reaches) if reaches != totals else (totals,):
        if found := Search(ranked, rules, room, need, effort).find(pinned):
            return sorted(found, key=ranked.index)
    if breach:
        trial.breach = str(breach)
        return pinned
    spreadable = Search(ranked, rules, totals, 0, effort).find(pinned) if need else None
    raise (
        _too_little_room(request, ranked, rules, trial) if spreadable else _unspreadable(ranked, rules, trial)
    )


def is_full(request: Request, candidates: list[Candidate]) -> bool:
    """Whether the placed clusters are certain to be the choice, whatever room there is."""
    rules, kept = spread_rules(request), sum(each.is_placed for each in candidates)
    return request.sticky and (kept == len(candidates) or (bool(rules) and kept >= rules[0].most))


def _broken(rules: tuple[Rule, ...] | list[Rule], chosen: list[Candidate]) -> Rule | None:
    return first_broken(rules, [each.cluster for each in chosen])


def _with_room_for_a_copy(request: Request, ranked: list[Candidate], trial: Trial) -> list[Candidate]:
    cramped = [each for each in ranked if each.reach < request.size]
    running = [each for each in cramped if each.placed]
    refusal = short_in_each(request.size, running or cramped, trial)
    # A cluster that runs replicas is never passed over, since that would stop them.
    if running or len(cramped) == len(ranked):
        raise refusal
    return [each for each in ranked if each.reach >= request.size]


def _too_little_room(
    request: Request, ranked: list[Candidate], rules: tuple[Rule, ...], trial: Trial
) -> Refusal:
    refusal = short_in_all(request.size, ranked, trial, rules[0].most)
    message = str(refusal)
    if sum(each.reach for each in ranked) >= request.size or len(ranked) > rules[0].most:
        message = (
            f"needs {request.size} within {' and '.join(map(str, rules))}, room: {wording.rooms(ranked)}"
        )
    # Karmada's reason differs by where it finds the shortage: in selecting, or later in dividing.
    by_region = any(rule.field == "region" for rule in rules)
    return Refusal(Reason.UNSCHEDULABLE if by_region else Reason.ERROR, message)


def _unspreadable(ranked: list[Candidate], rules: tuple[Rule, ...], trial: Trial) -> Refusal:
    clusters = [each.cluster for each in ranked]
    message = f"no choice of clusters gives {' and '.join(map(str, rules))}"
    for rule in rules:
        if (found := rule.count(clusters)) < rule.least:
            message = f"spreading needs {rule.least} {rule.noun}, and finds {found} eligible"
    if trial.wants:
        cramped = [each for each in trial.candidates if each.name in trial.wants]
        return Refusal(Reason.UNSCHEDULABLE, f"{message}; too little room in {wording.rooms(cramped)}")
    return Refusal(Reason.ERROR, message, "loosen the spread constraints or make more clusters eligible")
