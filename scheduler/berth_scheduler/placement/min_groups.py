"""Makes `minGroups` true of where replicas run, not only of which clusters were selected."""

from collections import Counter
from collections.abc import Sequence

from berth_scheduler.placement.model import Candidate, Request
from berth_scheduler.placement.spread import Rule


def meet_min_groups(
    request: Request, rules: Sequence[Rule], selected: list[Candidate], counts: dict[str, int]
) -> dict[str, int]:
    """Moves single replicas to empty groups, as far as replicas and room allow."""
    counts = dict(counts)
    # A scale-up must not stop a running replica, so only the new ones may be moved.
    growing = not request.fresh and sum(each.placed for each in selected) < request.size
    holders = [
        Counter(group for each in selected if each.name in counts for group in set(rule.groups(each.cluster)))
        for rule in rules
    ]

    def missing() -> int:
        return sum(max(0, rule.least - len(held)) for rule, held in zip(rules, holders, strict=True))

    def shift(candidate: Candidate, change: int) -> None:
        before = counts.pop(candidate.name, 0)
        if before + change:
            counts[candidate.name] = before + change
        if not before or not before + change:
            for rule, held in zip(rules, holders, strict=True):
                for group in set(rule.groups(candidate.cluster)):
                    held[group] += change
                    if not held[group]:
                        del held[group]

    def donate() -> bool:
        """Takes one from the fullest cluster that can spare it without undoing the gain."""
        donors = [
            each
            for each in selected
            if each is not empty
            and not each.cluster.fault
            and counts.get(each.name, 0) > each.placed * growing
        ]
        for donor in sorted(donors, key=lambda each: -counts[each.name]):
            shift(donor, -1)
            if missing() < short:
                return True
            shift(donor, 1)
        return False

    if not missing():
        return counts
    for empty in selected:
        if (short := missing()) and empty.name not in counts and empty.reach:
            shift(empty, 1)
            if missing() == short or not donate():
                shift(empty, -1)
    tiers = {each.name: each.tier for each in selected}
    return dict(sorted(counts.items(), key=lambda each: (tiers[each[0]], each[0])))
