"""Decides one binding: filter, score, select and divide, under each affinity in turn."""

import time
from dataclasses import replace

from msgspec import structs

from berth_scheduler.api.binding import Binding, Component, Target
from berth_scheduler.api.placement import Strategy
from berth_scheduler.api.policy import Options, Policy
from berth_scheduler.placement import wording
from berth_scheduler.placement.candidates import (
    PluginError,
    counts_sets,
    filter_clusters,
    lost_to_friends,
    measure_room,
    score_clusters,
)
from berth_scheduler.placement.divide import divide
from berth_scheduler.placement.effort import Unfinished
from berth_scheduler.placement.min_groups import meet_min_groups
from berth_scheduler.placement.model import (
    Candidate,
    Decision,
    Reason,
    Refusal,
    Request,
    Rooms,
    Trial,
    Trigger,
    World,
)
from berth_scheduler.placement.select import is_full, select, spread_rules
from berth_scheduler.placement.spread import first_broken
from berth_scheduler.placement.triggers import terms_in_order, trigger_for
from berth_scheduler.plugins import Attempt

_NO_OPTIONS = Options()


def request_for(binding: Binding, policy: Policy | None, defaults: Options = _NO_OPTIONS) -> Request | None:
    """The one place where a placement is found: the binding's own, else its policy's."""
    if policy is None:
        return Request(binding, binding.placement, defaults) if binding.placement else None
    placement = binding.placement or policy.spec.placement
    return Request(binding, placement, policy.options(defaults), policy.fault)


def decide(request: Request, world: World, rooms: Rooms, trigger: Trigger | None = None) -> Decision | None:
    """None if `rooms` has to ask first, or a long search has paused. A `trigger` needs no other cause."""
    if request.policy_fault:
        return Decision(
            Reason.ERROR, wording.clipped(f"policy {request.binding.policy}: {request.policy_fault}")
        )
    try:
        trigger = trigger or trigger_for(request, world)
        if trigger is None:
            return _settled(request, world)
        return _try_each_affinity(_prepared(request, world, trigger), world, rooms, trigger)
    except Unfinished:
        return None
    except (PluginError, ValueError) as error:
        retry = isinstance(error, PluginError)
        return Decision(Reason.ERROR, wording.clipped(str(error)), trigger=trigger, retry=retry)


def _place(request: Request, trial: Trial, world: World, rooms: Rooms) -> tuple[Target, ...] | None:
    binding, lap = request.binding, _Stopwatch(trial)
    attempt = Attempt(
        binding,
        request.placement,
        trial.affinity,
        binding.placed,
        world.peers,
        lost_to_friends(binding, world),
    )

    candidates = filter_clusters(attempt, request, world, trial)
    lap("Filter")
    score_clusters(attempt, world, trial)
    lap("Score")
    if not measure_room(request, candidates, world, rooms, closely=_room_matters(request, candidates)):
        return None
    selected = select(request, candidates, trial, world.long_searches)
    lap("Select")
    targets = _assign(request, selected, trial, world)
    lap("AssignReplicas")
    _refuse_to_drain_the_unknown(request, candidates, targets)
    return targets


def _try_each_affinity(request: Request, world: World, rooms: Rooms, trigger: Trigger) -> Decision | None:
    trials = []
    for affinity in terms_in_order(request, world, trigger):
        trials.append(trial := Trial(affinity))
        try:
            targets = _place(request, trial, world, rooms)
        except Refusal as refusal:
            trial.refusal = refusal.with_traceback(None)
            _report_timings(trial, world)
            if _must_stay(request, trial):
                break
        else:
            if targets is None:
                return None
            _report_timings(trial, world)
            by_room = request.placement.strategy.follows_room or request.options.require_room
            name = affinity.affinity_name
            return Decision(
                Reason.SUCCESS, "", targets, name, trigger, trials, trial.breach, went_by_room=by_room
            )
    return _refused(request, world, trials, trigger)


def _prepared(request: Request, world: World, trigger: Trigger) -> Request:
    """With how far it may disturb what is running."""
    binding, options = request.binding, request.options
    divided = binding.is_workload and request.placement.strategy is not Strategy.DUPLICATED
    sticky = trigger in (Trigger.RECHECK, Trigger.MOVE) or (
        trigger is Trigger.CLUSTER_LEAVING and not divided
    )
    if trigger is Trigger.CLUSTER_LEAVING and any(each.name in world.absent for each in binding.targets):
        options = structs.replace(options, require_room=True)  # nobody asked for this, so it must not harm
    fresh = (request.fresh or binding.wants_reschedule) and not request.keeps
    size = int(counts_sets(request, world)) if binding.moves_whole else binding.replicas
    if not binding.is_workload and request.options.require_room:
        size = 1
    return replace(request, options=options, fresh=fresh, sticky=sticky or request.keeps, size=size)


def _room_matters(request: Request, candidates: list[Candidate]) -> bool:
    if request.placement.strategy.follows_room and not request.binding.moves_whole:
        return True
    counts = request.options.require_room or bool(spread_rules(request))
    return counts and not is_full(request, candidates)


def _assign(request: Request, selected: list[Candidate], trial: Trial, world: World) -> tuple[Target, ...]:
    binding = request.binding
    if binding.moves_whole or not binding.is_workload:
        itemised = request.size and len(binding.components) > 1
        components = tuple(Component(each.name, each.replicas) for each in binding.components if itemised)
        return tuple(Target(each.name, components=components) for each in selected)
    counts = divide(request, selected, trial)
    if request.placement.strategy.follows_room and not trial.breach and (rules := spread_rules(request)):
        counts = meet_min_groups(request, rules, selected, counts)
    if world.propagates_empty:
        counts |= {each.name: 0 for each in selected if each.name not in counts}
    return tuple([Target(name, count) for name, count in counts.items()])


def _refuse_to_drain_the_unknown(
    request: Request, candidates: list[Candidate], targets: tuple[Target, ...]
) -> None:
    """Short of a scale-down, a cluster loses replicas only for a lack of room that is known."""
    if unknown := [each for each in candidates if each.unknown and each.placed]:
        before, after = request.binding.units(request.binding.targets), request.binding.units(targets)
        drained = [each for each in unknown if after.get(each.name, 0) < each.placed]
        if drained and sum(after.values()) >= sum(before.values()):
            raise Refusal(Reason.UNSCHEDULABLE, f"waiting to know the room in {wording.rooms(drained)}")


def _must_stay(request: Request, trial: Trial) -> bool:
    """Whether moving on to the next affinity would be a guess, or stop replicas that are owed better."""
    opted_in = request.options.require_room and not request.placement.strategy.follows_room
    unprompted = request.sticky and request.placement.strategy is not Strategy.DUPLICATED
    short = trial.refusal is not None and trial.refusal.reason is Reason.UNSCHEDULABLE
    running = any(each.placed for each in trial.candidates)
    return trial.is_blind or (running and (unprompted or (opted_in and short and not request.fresh)))


def _refused(request: Request, world: World, trials: list[Trial], trigger: Trigger) -> Decision:
    if request.placement.cluster_affinities:
        message = "; ".join(f"{trial.affinity.affinity_name}: {trial.refusal}" for trial in trials)
        reason = Reason.UNSCHEDULABLE if any(trial.candidates for trial in trials) else Reason.NO_CLUSTER_FIT
    else:
        assert trials[0].refusal
        message, reason = str(trials[0].refusal), trials[0].refusal.reason
    targets = None
    if reason is Reason.NO_CLUSTER_FIT:
        if missed := _missed(request, world):
            message += f"; the Cluster object is missing for {wording.listing(missed)}"
        elif world.clusters or not world.absent:
            targets = tuple[Target, ...]()  # matching no cluster at all is how users withdraw a workload
    return Decision(reason, wording.clipped(message), targets, trigger=trigger, trials=trials)


def _missed(request: Request, world: World) -> list[str]:
    """The absent clusters that might have taken it. Of one that we never saw, only the name is known."""
    placed, placement = request.binding.placed, request.placement
    return [
        name
        for name, (cluster, is_recent) in world.absent.items()
        if (is_recent or name in placed)
        and (placement.could_choose(cluster) if cluster.apis else placement.admits_name(name))
    ]


def _settled(request: Request, world: World) -> Decision:
    binding = request.binding
    names = [name for name, count in binding.units(binding.targets).items() if count]
    rules = [rule._replace(least=min(rule.least, binding.replicas)) for rule in spread_rules(request)]
    running = [world.clusters[name] for name in names if name in world.clusters]
    broken = len(running) == len(names) and first_broken(rules, running)
    affinity = terms_in_order(request, world, None)[0]
    return Decision(Reason.SUCCESS, affinity_name=affinity.affinity_name, breach=str(broken or ""))


def _report_timings(trial: Trial, world: World) -> None:
    for timing in trial.timings:
        world.timed(*timing)


class _Stopwatch:
    def __init__(self, trial: Trial) -> None:
        self._timings = trial.timings
        self._last = time.perf_counter()

    def __call__(self, step: str) -> None:
        before, self._last = self._last, time.perf_counter()
        self._timings.append((step, "", "Success", self._last - before))
