"""Decides one binding: filter, score, select and divide, under each affinity in turn."""

import time
from collections.abc import Sequence

from berth_scheduler.api.binding import Binding, Component, Target
from berth_scheduler.api.placement import Strategy
from berth_scheduler.api.policy import Policy
from berth_scheduler.placement import wording
from berth_scheduler.placement.candidates import (
    PluginError,
    counts_sets,
    filter_clusters,
    measure_room,
    score_clusters,
)
from berth_scheduler.placement.cover import cover_groups
from berth_scheduler.placement.divide import divide
from berth_scheduler.placement.model import (
    Candidate,
    Decision,
    Reason,
    Refusal,
    Request,
    Rooms,
    Run,
    Trial,
    Trigger,
    World,
)
from berth_scheduler.placement.select import is_full, select, spread_rules
from berth_scheduler.placement.spread import first_broken
from berth_scheduler.placement.triggers import terms_in_order, trigger_for
from berth_scheduler.plugins import Attempt


def request_for(binding: Binding, policy: Policy | None) -> Request | None:
    """The one place where a placement is found: the binding's own, else its policy's."""
    if policy is None:
        return Request(binding, binding.placement) if binding.placement else None
    return Request(binding, binding.placement or policy.spec.placement, policy.options, policy.fault)


def decide(request: Request, world: World, rooms: Rooms) -> Decision:
    if request.policy_fault:
        return Decision(
            Reason.ERROR, wording.clipped(f"policy {request.binding.policy}: {request.policy_fault}")
        )
    trigger = None
    try:
        trigger = trigger_for(request, world)
        return (
            _settled(request, world)
            if trigger is None
            else _try_each_affinity(request, world, rooms, trigger)
        )
    except (PluginError, ValueError) as error:
        retry = isinstance(error, PluginError)
        return Decision(Reason.ERROR, wording.clipped(str(error)), trigger=trigger, retry=retry)


def rehearse(request: Request, world: World, rooms: Rooms) -> Sequence[Trial]:
    """How the clusters compare for a binding that there is no cause to decide again."""
    return _try_each_affinity(request, world, rooms, Trigger.RECHECK).trials


def _place(run: Run, trial: Trial, world: World, rooms: Rooms) -> tuple[Target, ...]:
    request, lap = run.request, _Stopwatch(world)
    attempt = Attempt(request.binding, request.placement, trial.affinity, request.binding.placed, world.peers)

    candidates = filter_clusters(attempt, request, world, trial)
    lap("Filter")
    score_clusters(attempt, candidates, world)
    lap("Score")
    measure_room(request, candidates, world, rooms, closely=_room_matters(run, candidates))
    selected = select(run, candidates, trial)
    lap("Select")
    targets = _assign(run, selected, trial, world)
    lap("AssignReplicas")
    return targets


def _try_each_affinity(request: Request, world: World, rooms: Rooms, trigger: Trigger) -> Decision:
    run, trials = _run_for(request, world, trigger), []
    for affinity in terms_in_order(request, world, trigger):
        trials.append(trial := Trial(affinity))
        try:
            targets = _place(run, trial, world, rooms)
        except Refusal as refusal:
            trial.refusal = refusal.with_traceback(None)
            if _must_stay(run, trial):
                break
        else:
            return Decision(
                Reason.SUCCESS, "", targets, affinity.affinity_name, trigger, trials, trial.breach
            )
    return _refused(request, trials, trigger)


def _run_for(request: Request, world: World, trigger: Trigger) -> Run:
    binding = request.binding
    divided = binding.is_workload and request.placement.strategy is not Strategy.DUPLICATED
    sticky = trigger in (Trigger.RECHECK, Trigger.STUCK_REPLICAS) or (
        trigger is Trigger.CLUSTER_LEAVING and not divided
    )
    size = int(counts_sets(request, world)) if binding.moves_whole else binding.replicas
    return Run(request, binding.wants_reschedule, sticky, size)


def _room_matters(run: Run, candidates: list[Candidate]) -> bool:
    request = run.request
    if request.placement.strategy.follows_room and not request.binding.moves_whole:
        return True
    return (request.options.require_room or bool(spread_rules(request))) and not is_full(run, candidates)


def _assign(run: Run, selected: list[Candidate], trial: Trial, world: World) -> tuple[Target, ...]:
    request, binding = run.request, run.request.binding
    if binding.moves_whole or not binding.is_workload:
        itemised = run.size and len(binding.components) > 1
        components = tuple(Component(each.name, each.replicas) for each in binding.components if itemised)
        return tuple(Target(each.name, components=components) for each in selected)
    counts = divide(run, selected, trial)
    if request.placement.strategy.follows_room and not trial.breach and (rules := spread_rules(request)):
        counts = cover_groups(run, rules, selected, counts)
    if world.propagates_empty:
        counts |= {each.name: 0 for each in selected if each.name not in counts}
    return tuple([Target(name, count) for name, count in counts.items()])


def _must_stay(run: Run, trial: Trial) -> bool:
    """Whether moving on to the next affinity would stop running replicas that are owed better."""
    request = run.request
    opted_in = request.options.require_room and not request.placement.strategy.follows_room
    unprompted = run.sticky and request.placement.strategy is not Strategy.DUPLICATED
    short = trial.refusal is not None and trial.refusal.reason is Reason.UNSCHEDULABLE
    running = any(each.placed for each in trial.candidates)
    return running and (unprompted or (opted_in and short and not run.fresh))


def _refused(request: Request, trials: list[Trial], trigger: Trigger) -> Decision:
    if request.placement.cluster_affinities:
        message = "; ".join(f"{trial.affinity.affinity_name}: {trial.refusal}" for trial in trials)
        reason = Reason.UNSCHEDULABLE if any(trial.candidates for trial in trials) else Reason.NO_CLUSTER_FIT
    else:
        assert trials[0].refusal
        message, reason = str(trials[0].refusal), trials[0].refusal.reason
    # Matching no cluster at all is how users withdraw a workload.
    targets = () if reason is Reason.NO_CLUSTER_FIT else None
    return Decision(reason, wording.clipped(message), targets, trigger=trigger, trials=trials)


def _settled(request: Request, world: World) -> Decision:
    binding = request.binding
    running = [world.clusters[name] for name, count in binding.units(binding.targets).items() if count]
    rules = [rule._replace(least=min(rule.least, binding.replicas)) for rule in spread_rules(request)]
    broken = first_broken(rules, running)
    affinity = terms_in_order(request, world, None)[0]
    return Decision(Reason.SUCCESS, affinity_name=affinity.affinity_name, breach=str(broken or ""))


class _Stopwatch:
    def __init__(self, world: World) -> None:
        self._timed = world.timed
        self._last = time.perf_counter()

    def __call__(self, step: str) -> None:
        before, self._last = self._last, time.perf_counter()
        self._timed(step, "", "Success", self._last - before)
