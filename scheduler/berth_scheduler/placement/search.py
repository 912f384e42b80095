"""Finds clusters that meet any combination of spread rules, preferring the better ranked.

The problem is NP-hard in general, so this is branch and bound under a budget: add a cluster that
helps with something unmet, and give up on a branch as soon as a bound shows that it cannot work.
"""

import heapq
from collections.abc import Iterator, Sequence

from berth_scheduler.placement.effort import Effort, Exploration
from berth_scheduler.placement.model import Candidate
from berth_scheduler.placement.spread import Rule


class Search:
    """`rules[0]` must be the rule for clusters. The chosen must have `need` between them, by `room`."""

    def __init__(
        self,
        ranked: list[Candidate],
        rules: Sequence[Rule],
        room: dict[Candidate, int],
        need: int,
        effort: Effort,
    ) -> None:
        self._ranked = ranked
        self._rules = rules
        self._room = room
        self._need = need
        self._effort = effort
        self._groups = {each: [frozenset(rule.groups(each.cluster)) for rule in rules] for each in ranked}

    def find(self, pinned: list[Candidate]) -> list[Candidate] | None:
        by_name = {each.name: each for each in self._ranked}
        facts = [(c.name, c.tier, c.score, c.is_placed, *groups) for c, groups in self._groups.items()]
        problem = tuple(self._rules), frozenset(facts), frozenset([each.name for each in pinned])
        room = {each.name: free for each, free in self._room.items()}
        found = self._effort.explore(self._explore(pinned), problem, room, self._need)
        return None if found is None else [by_name[name] for name in found]

    def _explore(self, pinned: list[Candidate]) -> Exploration:
        branches = [iter([(pinned, [each for each in self._ranked if each not in pinned])])]
        while branches:
            for chosen, others in branches[-1]:
                yield len(chosen) + len(others)
                held = self._held(chosen)
                others = [each for each in others if self._allowed(each, held)]
                if not self._within_reach(chosen, held, others):
                    continue
                if self._meets(filled := self.fill(chosen, others)):
                    return [each.name for each in filled]
                branches.append(self._extensions(chosen, held, others))
                break
            else:
                branches.pop()
        return None

    def fill(self, chosen: list[Candidate], others: list[Candidate]) -> list[Candidate]:
        """Adds by rank all that the maximums allow. As in Karmada, no region is opened without need."""
        filled, held = list(chosen), self._held(chosen)
        closed = [n for n, rule in enumerate(self._rules) if rule.field == "region"]
        for candidate in others:
            groups = self._groups[candidate]
            if self._allowed(candidate, held) and all(groups[n] <= held[n] for n in closed):
                filled.append(candidate)
                for so_far, more in zip(held, groups, strict=True):
                    so_far |= more
        return filled

    def _extensions(
        self, chosen: list[Candidate], held: list[set[str]], others: list[Candidate]
    ) -> Iterator[tuple[list[Candidate], list[Candidate]]]:
        unmet = [n for n, rule in enumerate(self._rules) if len(held[n]) < rule.least]
        if unmet:  # the rule for clusters comes last, since the others help it on their way
            helpers = [each for each in others if self._groups[each][unmet[-1]] - held[unmet[-1]]]
        else:
            helpers = [each for each in others if self._room[each]]
        if self._need:
            helpers.sort(key=lambda each: (each.tier, not each.is_placed, -self._room[each]))
        for helper in helpers:
            others = [each for each in others if each is not helper]  # later branches do without it
            yield [*chosen, helper], others

    def _held(self, chosen: list[Candidate]) -> list[set[str]]:
        return [set().union(*[self._groups[each][n] for each in chosen]) for n in range(len(self._rules))]

    def _allowed(self, candidate: Candidate, held: list[set[str]]) -> bool:
        for rule, so_far, groups in zip(self._rules, held, self._groups[candidate], strict=True):
            if (new := len(groups - so_far)) and len(so_far) + new > rule.most:
                return False
        return True

    def _meets(self, chosen: list[Candidate]) -> bool:
        enough = all(
            len(groups) >= rule.least for rule, groups in zip(self._rules, self._held(chosen), strict=True)
        )
        return enough and sum(map(self._room.__getitem__, chosen)) >= self._need

    def _within_reach(self, chosen: list[Candidate], held: list[set[str]], others: list[Candidate]) -> bool:
        """False only if no choice among `others` can complete `chosen`."""
        slots = max(0, self._rules[0].most - len(chosen))
        clusters_short = self._rules[0].least - len(chosen)
        room_short = self._need - sum(map(self._room.__getitem__, chosen))
        for n, rule in enumerate(self._rules):
            new = [self._groups[each][n] - held[n] for each in others]
            attainable = min(len(set().union(*new)), sum(heapq.nlargest(slots, map(len, new))))
            if len(held[n]) + attainable < rule.least or rule.least > rule.most:
                return False
            if clusters_short <= 0 and room_short <= 0:
                continue
            # Only so many more groups may be opened. Suppose the very best of them were.
            rooms: dict[str | None, list[int]] = {}
            for candidate, groups in zip(others, new, strict=True):
                rooms.setdefault(min(groups, default=None), []).append(self._room[candidate])
            inside, openings = rooms.pop(None, []), max(0, rule.most - len(held[n]))
            if len(inside) + sum(heapq.nlargest(openings, map(len, rooms.values()))) < clusters_short:
                return False
            best = [sum(sorted(each, reverse=True)[:slots]) for each in (inside, *rooms.values())]
            if best[0] + sum(heapq.nlargest(openings, best[1:])) < room_short:
                return False
        return True
