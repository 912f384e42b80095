"""Chooses where to preempt, and whom, from what each cluster's estimator offers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from berth_contract.demand import Question
from berth_contract.room import Offer
from berth_scheduler.api.binding import Binding
from berth_scheduler.engine.decider import Decider
from berth_scheduler.engine.outcomes import Fetch
from berth_scheduler.engine.victims import Lineup
from berth_scheduler.placement.model import Decision, Reason, Request, Trial

#: Lower is better: the highest rank among the victims, their replicas, and their places in the line.
Cost = tuple[int, int, int]
_NO_COST: Cost = (-1, 0, 0)


class Clearance(NamedTuple):
    #: Where the preemptor goes, once the victims have.
    decision: Decision
    #: Each victim, with the replicas that it loses in each cluster.
    victims: list[tuple[Binding, dict[str, int]]]

    @property
    def replicas(self) -> int:
        return sum(sum(lost.values()) for _, lost in self.victims)


@dataclass
class Clearing:
    """For one refused request."""

    decider: Decider
    request: Request
    lineups: Mapping[str, Lineup]

    def choose(self, refusal: Decision) -> Clearance | Fetch | None:
        """Under the first affinity that victims can make room in."""
        for trial in refusal.trials:
            if trial.wants and (found := self._under(trial)) is not None:
                return found
        return None

    def _under(self, trial: Trial) -> Clearance | Fetch | None:
        size = 1 if self.request.binding.moves_whole else self.request.binding.replicas
        usable = [each for each in trial.candidates if each.name in trial.wants and each.name in self.lineups]
        short = size - sum(each.reach for each in trial.candidates)
        is_shared = (
            self.request.placement.strategy.follows_room and not self.request.placement.spread_constraints
        )
        wanted = {each.name: short if is_shared and short > 0 else size - each.reach for each in usable}
        offers = self._offers({name: count for name, count in wanted.items() if count > 0})
        if isinstance(offers, Fetch):
            return offers

        # Spread constraints may rule the cheapest out. Then clusters are added whole, the cheaper first.
        most = {name: its[-1] for name, its in offers.items() if its}
        ordered = sorted(most, key=lambda name: (-most[name].room, self._cost(name, most[name])))
        tries = [self._cheapest(offers, short)] if is_shared and short > 0 else []
        tries += [{name: most[name].room} for name in ordered]
        tries += [{name: most[name].room for name in ordered[:count]} for count in range(2, len(ordered) + 1)]
        for extra in filter(None, tries):
            decision = self.decider.decide(replace(self.request, keeps=True), extra=extra)
            if isinstance(decision, Fetch):
                return decision
            if decision.reason is Reason.SUCCESS:
                return self._clearance(decision, extra, offers)
        return None

    def _clearance(
        self, decision: Decision, extra: Mapping[str, int], offers: Mapping[str, list[Offer]]
    ) -> Clearance | Fetch | None:
        after = self.request.binding.units(decision.targets or ())
        needs = {
            each.name: after.get(each.name, 0) - (each.reach - extra[each.name])
            for each in decision.trials[-1].candidates
            if each.name in extra
        }
        needs = {name: count for name, count in needs.items() if count > 0}
        inexact = {name: n for name, n in needs.items() if all(each.room != n for each in offers[name])}
        if isinstance(again := self._offers(inexact), Fetch):
            return again
        victims: dict[str, tuple[Binding, dict[str, int]]] = {}
        for name, count in needs.items():
            offer = next((each for each in again.get(name, offers[name]) if each.room == count), None)
            if offer is None:
                return None
            for place, replicas in offer.taken:
                binding = self.lineups[name].bindings[place]
                victims.setdefault(binding.key, (binding, {}))[1][name] = replicas
        return Clearance(decision, list(victims.values()))

    def _offers(self, wanted: Mapping[str, int]) -> dict[str, list[Offer]] | Fetch:
        offers, unanswered = {}, list[tuple[str, Question]]()
        for name, count in wanted.items():
            victims, estimates = self.lineups[name].victims, self.decider.estimates
            question = self.decider.workloads.question(self.request.binding, name)
            question = question._replace(victims=victims, wanted=count)
            answer = estimates.answer(name, question)
            if answer is None or answer.room is None or estimates.reserved_since(name, answer):
                unanswered.append((name, question))
            else:
                offers[name] = sorted(each for each in answer.room.offers if _is_sound(each, question))
        return Fetch(unanswered) if unanswered else offers

    def _cheapest(self, offers: Mapping[str, list[Offer]], short: int) -> dict[str, int]:
        """The room to make in each cluster, adding up to `short`. Empty if it cannot be done."""
        best: dict[int, tuple[Cost, dict[str, int]]] = {0: (_NO_COST, {})}
        for name, its in offers.items():
            for made, ((rank, replicas, places), extra) in list(best.items()):
                for offer in its if made < short else ():
                    cost, room = self._cost(name, offer), min(offer.room, short - made)
                    joint = max(rank, cost[0]), replicas + cost[1], places + cost[2]
                    if made + room not in best or joint < best[made + room][0]:
                        best[made + room] = joint, extra | {name: room}
        return best[short][1] if short in best else {}

    def _cost(self, cluster: str, offer: Offer) -> Cost:
        victims = self.lineups[cluster].victims
        return (
            max((victims[place].rank for place, _ in offer.taken), default=-1),
            sum(count for _, count in offer.taken),
            sum(place * count for place, count in offer.taken),
        )


def _is_sound(offer: Offer, question: Question) -> bool:
    """An estimator can take only what it was offered."""
    victims = question.victims
    return 0 < offer.room <= question.wanted and all(
        place < len(victims) and 0 < count <= victims[place].replicas for place, count in offer.taken
    )
