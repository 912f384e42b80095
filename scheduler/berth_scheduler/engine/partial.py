"""Places what fits of a binding that does not fit whole, where it is owed that or has asked for it."""

from dataclasses import replace

from berth_scheduler.api.binding import Binding, Target
from berth_scheduler.engine.decider import Decider
from berth_scheduler.engine.outcomes import Fetch
from berth_scheduler.placement import wording
from berth_scheduler.placement.model import Decision, Reason, Request, Trial, Trigger, World


def owed_size(binding: Binding, world: World) -> int:
    """The size that it had before replicas were taken from it. 0 if none were."""
    held = sum(binding.placed.values())
    if binding.owed:
        return min(binding.replicas, binding.owed.replicas)
    if binding.just_evicted or not all(map(world.staying, binding.placed)):
        return min(binding.replicas, held + binding.just_evicted)
    return 0


def may_be_partial(request: Request) -> bool:
    binding = request.binding
    is_divisible = not binding.components and binding.resource.kind != "Job"
    return is_divisible and request.placement.strategy.follows_room


def place_what_fits(request: Request, refusal: Decision, decider: Decider) -> Decision | Fetch:
    """Still a refusal, but with targets if any replica can be added without stopping another."""
    binding, world = request.binding, decider.world
    kept = {name: count for name, count in binding.placed.items() if world.staying(name)}
    most = binding.replicas if request.options.partial else owed_size(binding, world)
    held = sum(kept.values())
    if held >= most or not refusal.wants or refusal.lacked_knowledge or binding.wants_reschedule:
        return refusal

    roomiest = max(sum(each.reach for each in trial.candidates) for trial in refusal.trials)
    low, high, best = held, min(most, roomiest), None
    size = high
    while low < high:  # spread constraints can make it less than all the room that there is
        decision = decider.decide(replace(request.resized(size), keeps=True), Trigger.SCALED)
        if isinstance(decision, Fetch):
            return decision
        counts = {target.name: target.replicas for target in decision.targets or ()}
        if decision.reason is Reason.SUCCESS and all(counts.get(name, 0) >= n for name, n in kept.items()):
            low, best = size, decision
        else:
            high = size - 1
        size = (low + high + 1) // 2

    message = (
        wording.clipped(f"{low} of {binding.replicas} placed; {refusal.message}") if low else refusal.message
    )
    if binding.owed and binding.owed.to:
        counted = f"{low} of {binding.replicas} placed, since it was preempted for {binding.owed.to}"
        message = wording.clipped(f"{counted}; {refusal.message}")
    counts = {target.name: target.replicas for target in best.targets or ()} if best else kept
    trials = [_wanting_any_more(trial, counts) for trial in refusal.trials]
    partial = replace(refusal, reason=Reason.UNSCHEDULABLE, message=message, trials=trials, went_by_room=True)
    if best is None:
        return partial
    return replace(partial, targets=_with_the_rest(binding, counts, world), affinity_name=best.affinity_name)


def _wanting_any_more(trial: Trial, counts: dict[str, int]) -> Trial:
    """With the room at which to wake it, once `counts` are placed."""
    if not trial.wants:
        return trial
    usable = [each for each in trial.candidates if each.name in trial.wants]
    left = {each.name: each.reach - max(each.placed, counts.get(each.name, 0)) for each in usable}
    return replace(trial, wants={name: max(0, room) + 1 for name, room in left.items()})


def _with_the_rest(binding: Binding, counts: dict[str, int], world: World) -> tuple[Target, ...]:
    """A departing cluster keeps what has not been replaced, and a preempted binding its empty entries."""
    counts, unplaced = dict(counts), binding.replicas - sum(counts.values())
    for name, count in binding.placed.items():
        if not world.staying(name) and unplaced:
            counts[name] = min(count, unplaced)
            unplaced -= counts[name]
        elif not count:
            counts.setdefault(name, 0)
    return tuple([Target(name, count) for name, count in counts.items()])
