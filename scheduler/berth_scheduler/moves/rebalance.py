"""Proposes to move a settled workload that has asked for it, once a better placement has stood a while."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate

from msgspec import structs

from berth_kube.quantity import Resources, add
from berth_scheduler.api.binding import Binding
from berth_scheduler.api.placement import Strategy
from berth_scheduler.engine.engine import Engine
from berth_scheduler.engine.outcomes import Change, Fetch, Move
from berth_scheduler.engine.safety import why_not_movable
from berth_scheduler.placement.model import Candidate, Decision, Reason, Request, Trigger
from berth_scheduler.workloads.requirements import declared

#: A split is far from a fresh one when a move would bring this share of its replicas, and nearly one, closer.
FAR_SHARE = 0.25
FAR_REPLICAS = 0.9
#: While a cause stands, it is checked this many times in `after`. Being odd, that keeps no usual rhythm.
CHECKS = 7
#: Bindings with no cause are looked at no faster than this, besides whenever a cluster changes.
LOOKS_A_SECOND = 50


@dataclass(slots=True)
class _Watched:
    #: What it takes in each cluster, if it shares clusters out by their room.
    takes: dict[str, Resources]
    look_at: float = 0.0
    #: Since when there has been cause to move it, at every look.
    since: float | None = None


class Rebalancer:
    def __init__(self, engine: Engine, after: float) -> None:
        self._engine = engine
        self._after = after
        self._watched: dict[str, _Watched] = {}
        #: By cluster, what all the watched bindings with dynamic weights take there.
        self._movable: dict[str, Resources] = {}
        self._fleet_changed_at = 0.0

    def binding_changed(self, key: str, binding: Binding | None) -> None:
        earlier, request = self._watched.pop(key, None), binding and self._request(binding)
        for cluster, taken in earlier.takes.items() if earlier else ():
            add(self._movable[cluster], taken, -1)
        if binding and request:
            shares = binding.placed if request.placement.strategy is Strategy.DYNAMIC else {}
            takes = {name: add({}, declared(binding).total, count) for name, count in shares.items()}
            self._watched[key] = replace(earlier, takes=takes) if earlier else _Watched(takes)
            for cluster, taken in takes.items():
                add(self._movable.setdefault(cluster, {}), taken)

    def propose(self) -> Iterator[Move]:
        now, fleet = self._engine.timers.now(), self._engine.fleet
        has_changed, self._fleet_changed_at = fleet.last_change > self._fleet_changed_at, fleet.last_change
        for key, watched in self._watched.items():
            if has_changed or watched.look_at <= now:
                watched.look_at = now + max(self._after, len(self._watched) / LOOKS_A_SECOND)
                yield Move(self, key, is_optional=True)

    def decide(self, move: Move, request: Request) -> Decision | Fetch | None:
        binding, watched, now = request.binding, self._watched.get(move.key), self._engine.timers.now()
        if watched is None:
            return None
        better = None if why_not_movable(binding, self._engine.workloads) else self._better(request)
        if better is None:
            watched.since = None
        if not isinstance(better, Decision):
            return better
        gaining = [
            each.name for each in better.targets or () if each.replicas > binding.placed.get(each.name, 0)
        ]
        watched.since = max([watched.since or now, *map(self._engine.fleet.steady_since, gaining)])
        if now < watched.since + self._after:
            watched.look_at = min(now + self._after / CHECKS, watched.since + self._after)
            return None
        return better

    def carried_out(self, move: Move, change: Change) -> None:
        if watched := self._watched.get(move.key):
            watched.since = None

    def refused(self, move: Move, binding: Binding, why: str) -> None:
        """It is proposed again at the next look."""

    def _request(self, binding: Binding) -> Request | None:
        request = self._engine.request_for(binding)
        if not request or not request.options.rebalance or not binding.replicas or binding.components:
            return None
        try:
            _ = request.placement.strategy, declared(binding)
        except ValueError:
            return None
        return request if binding.belongs_to(self._engine.settings.scheduler_name) else None

    def _better(self, request: Request) -> Decision | Fetch | None:
        """The least change that removes a cause, or failing that a fresh split if this one is far from it."""
        request = replace(request, options=structs.replace(request.options, require_room=True))
        binding, decide = request.binding, self._engine.decider.decide
        least = decide(request, Trigger.REBALANCE)
        if isinstance(least, Fetch):
            return least
        if least.reason is not Reason.SUCCESS or any(trial.is_blind for trial in least.trials):
            return None
        candidates = least.trials[-1].candidates
        if _counts(least) != binding.placed and _has_cause(binding, least):
            return least
        if request.placement.strategy is Strategy.DUPLICATED:
            return None

        pooled = {each.name: self._others_in(each, binding) for each in candidates}
        fresh = decide(replace(request, fresh=True, bias=pooled), Trigger.REBALANCE)
        if isinstance(fresh, Fetch):
            return fresh
        return fresh if fresh.reason is Reason.SUCCESS and _is_far(request, fresh, pooled) else None

    def _others_in(self, candidate: Candidate, binding: Binding) -> int:
        """The room that other workloads which rebalance take there, in this one's replicas.

        By free room alone, the first to return to an empty cluster would go there whole, and come back once
        the rest had followed. With this added, the weights are those at which all will end.
        """
        movable, own = self._movable.get(candidate.name, {}), declared(binding).total
        resource = next(name for name in ("cpu", "memory", "pods") if name in own)
        return 0 if candidate.frozen else max(0, movable.get(resource, 0) // own[resource] - candidate.placed)


def _counts(decision: Decision) -> dict[str, int]:
    return {target.name: target.replicas for target in decision.targets or ()}


def _has_cause(binding: Binding, decision: Decision) -> bool:
    """An earlier affinity or tier can take it, a cluster has stopped matching, or its pods do not fit."""
    trial, after = decision.trials[-1], _counts(decision)
    if decision.affinity_name not in ("", binding.observed_affinity):
        return True
    if not trial.rejected.keys().isdisjoint(binding.placed):
        return True
    if any(each.placed < binding.placed.get(each.name, 0) for each in trial.candidates):
        return True
    gains: dict[int, int] = {}
    for each in trial.candidates:
        gains[each.tier] = gains.get(each.tier, 0) + after.get(each.name, 0) - each.placed
    return any(gain > 0 for gain in accumulate(gains[tier] for tier in sorted(gains)))


def _is_far(request: Request, fresh: Decision, pooled: dict[str, int]) -> bool:
    before, after, replicas = request.binding.placed, _counts(fresh), request.binding.replicas
    if request.placement.strategy is Strategy.AGGREGATED:
        return sum(map(bool, after.values())) < sum(map(bool, before.values()))

    def gain(weights: dict[str, int]) -> float:
        total = max(1, sum(weights.values()))
        exact = {name: replicas * weights.get(name, 0) / total for name in before | after}
        return (
            sum(abs(before.get(n, 0) - share) - abs(after.get(n, 0) - share) for n, share in exact.items())
            / 2
        )

    ideals = [after]
    if request.placement.strategy is Strategy.DYNAMIC:
        totals = {
            each.name: each.total for each in fresh.trials[-1].candidates if each.name in before | after
        }
        ideals = [totals, {name: total + pooled.get(name, 0) for name, total in totals.items()}]
    return min(map(gain, ideals)) >= max(FAR_REPLICAS, FAR_SHARE * replicas)
