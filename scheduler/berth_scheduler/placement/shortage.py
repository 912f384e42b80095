"""Refusals for lack of room, each noting how much room would make it worth trying again."""

from berth_scheduler.placement import wording
from berth_scheduler.placement.model import Candidate, Reason, Refusal, Trial
from berth_scheduler.placement.spread import UNBOUNDED


def short_in_all(needs: int, candidates: list[Candidate], trial: Trial, usable: int = UNBOUNDED) -> Refusal:
    """The best `usable` of `candidates` hold too little between them.

    For that to change, at least one of them must gain an equal share of what is missing.
    """
    best = sorted((each.reach for each in trial.candidates), reverse=True)[:usable]
    share = max(1, -(-(needs - sum(best)) // len(best)))
    trial.wants |= {
        each.name: each.free + each.elastic + share for each in trial.candidates if not each.frozen
    }
    return Refusal(Reason.UNSCHEDULABLE, wording.shortage(needs, candidates))


def short_in_each(needs: int, candidates: list[Candidate], trial: Trial) -> Refusal:
    trial.wants |= {each.name: needs - each.placed for each in candidates}
    return Refusal(Reason.UNSCHEDULABLE, f"needs {needs} in each cluster, room: {wording.rooms(candidates)}")
