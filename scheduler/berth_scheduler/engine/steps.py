"""Make before break: a move adds replicas in steps, and removes as many only once those are Ready.

Each function gives the next write. All that a move needs to carry on is in the annotation that goes with it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from msgspec import structs

from berth_kube.model import epoch
from berth_kube.selectors import untolerated
from berth_scheduler.api.binding import Binding, Target
from berth_scheduler.api.progress import Progress
from berth_scheduler.api.stored import MOVE, Counts, MoveState, as_text, checksum, moment
from berth_scheduler.engine.changes import change_for, reschedule_mark
from berth_scheduler.engine.decider import Decider
from berth_scheduler.engine.outcomes import Change, Fetch, Notice, Plan
from berth_scheduler.engine.ports import Clock
from berth_scheduler.placement import wording
from berth_scheduler.placement.model import Decision, Reason, Request, Trigger, Unknown
from berth_scheduler.placement.webster import Ties, apportion_within

DEFAULT_STEP = "25%"
#: A FederatedHPA divides its answer by the surge, and tolerates no more than this.
AUTOSCALED_STEP_PERCENT = 10
#: A step that is not Ready in this long is undone. Karmada's application failover waits five minutes.
READY_SECONDS = 240.0
#: The next step waits this long at most for the last one's old pods to go, or for an estimator.
PAUSE_SECONDS = 10.0
FIRST_BACKOFF_SECONDS = 60.0
MAX_BACKOFF_SECONDS = 3600.0

_NO_REPORT = Progress()


@dataclass(frozen=True)
class Steps:
    decider: Decider
    now: Clock

    def start(self, request: Request, base: Binding, decision: Decision) -> Plan:
        """`decision` is the goal, as decided from the placement `base`."""
        binding, staying = request.binding, self.decider.world.staying
        origin = {name: count for name, count in base.placed.items() if staying(name)}
        goal = {target.name: target.replicas for target in decision.targets or ()}
        move = MoveState(
            1,
            binding.replicas,
            checksum(request.placement),
            decision.trigger.name if decision.trigger else "",
            request.fresh or binding.wants_reschedule,
            origin,
            goal,
            decision.affinity_name,
            _without_excess(origin, goal),
            moment(self.now()),
            failures=binding.move.failures if binding.move else 0,
        )
        plan = self._surge(request, move, _lacking(move))
        notice = Notice("MoveStarted", f"Moving {move.describe()}")
        return _telling(plan, notice, decision=replace(decision, affinity_name=""))

    def carry_on(self, request: Request, move: MoveState) -> Plan | Fetch:
        binding, is_overdue = request.binding, self.now() >= epoch(move.until)
        if move.step and _is_ready(binding, move):
            return self._shrink(request, move)
        if move.step and is_overdue:
            return self._undo(
                request, move, f"its new replicas in {wording.listing([*move.step])} were not Ready in time"
            )
        if not move.step and (is_overdue or _has_drained(binding, move)):
            return self._next_step(request, move)
        return Plan([Change(binding, Decision(Reason.SUCCESS))], wake_at=epoch(move.until))

    def _next_step(self, request: Request, move: MoveState) -> Plan | Fetch:
        binding, lacking, world = request.binding, _lacking(move), self.decider.world
        tolerations = request.placement.cluster_tolerations
        clusters = [world.clusters[name] for name in lacking if name in world.clusters]
        clusters = [
            each for each in clusters if not each.deleting and not untolerated(each.taints, tolerations)
        ]
        offered = {each.name: lacking[each.name] for each in clusters}
        if request.placement.strategy.follows_room or request.options.require_room:
            if isinstance(rooms := self.decider.rooms(binding, clusters), Fetch):
                return rooms
            if any(isinstance(room, Unknown) for room in rooms):
                return Plan(wake_at=self.now() + PAUSE_SECONDS)
            for cluster, room in zip(clusters, rooms, strict=True):
                offered[cluster.name] = min(lacking[cluster.name], room.free + room.elastic)
        if not any(offered.values()):
            return self._undo(request, move, f"{wording.listing([*lacking])} can take no more")
        return self._surge(request, move, offered)

    def _surge(self, request: Request, move: MoveState, offered: Mapping[str, int]) -> Plan:
        binding = request.binding
        allowed = sum(move.goal.values()) + self._step_size(request) - sum(move.counts.values())
        step = _share(min(allowed, sum(offered.values())), offered, binding.resource.uid)
        counts = move.counts | {name: move.counts.get(name, 0) + more for name, more in step.items()}
        generations = {
            name: binding.progress.get(name, _NO_REPORT).generation
            for name in step
            if counts[name] != binding.placed.get(name)
        }
        until = moment(self.now() + min(READY_SECONDS, 0.8 * binding.failover.toleration_seconds))
        return self._write(
            request, structs.replace(move, counts=counts, step=step, generations=generations, until=until)
        )

    def _shrink(self, request: Request, move: MoveState) -> Plan:
        counts = _without_excess(move.counts, move.goal)
        if any(counts.get(name, 0) != move.goal.get(name, 0) for name in counts | move.goal):
            until = moment(self.now() + PAUSE_SECONDS)
            done = structs.replace(move, counts=counts, step={}, generations={}, until=until, failures=0)
            return self._write(request, done)
        decision = Decision(Reason.SUCCESS, targets=_targets(move.goal), affinity_name=move.affinity)
        plan = Plan([change_for(request, decision, self.now())])
        return _telling(plan, Notice("MoveSucceed", f"Moved {move.describe()}"))

    def _undo(self, request: Request, move: MoveState, why: str) -> Plan:
        backoff = min(MAX_BACKOFF_SECONDS, FIRST_BACKOFF_SECONDS * 2 ** min(move.failures, 10))
        paused = structs.replace(
            move,
            counts=before_step(move),
            step={},
            generations={},
            until=moment(self.now() + backoff),
            failure=wording.clipped(f"the move {move.describe()} is put off: {why}"),
            failures=move.failures + 1,
        )
        plan = self._write(request, paused, while_paused(request, paused))
        return _telling(plan, Notice("MoveFailed", f"{paused.failure}; trying again in {backoff:g}s"))

    def _write(self, request: Request, move: MoveState, decision: Decision | None = None) -> Plan:
        """The applied placement and affinity name stay the old ones, so a rollback drops the newcomers."""
        binding = request.binding
        targets = None if move.counts == binding.placed else _targets(move.counts)
        annotations = reschedule_mark(binding, self.now()) | {MOVE: as_text(move)}
        change = Change(binding, decision or Decision(Reason.SUCCESS), targets, annotations)
        return Plan([change], wake_at=epoch(move.until))

    def _step_size(self, request: Request) -> int:
        binding, given = request.binding, request.options.max_surge or DEFAULT_STEP
        size = -(-binding.replicas * int(given[:-1]) // 100) if given.endswith("%") else int(given)
        if self.decider.objects.may_be_autoscaled(binding):
            size = min(size, binding.replicas * AUTOSCALED_STEP_PERCENT // 100)
        return max(1, size)


def is_current(move: MoveState, request: Request) -> bool:
    binding = request.binding
    planned_for = move.replicas, move.placement, move.counts
    return not binding.wants_reschedule and planned_for == (
        binding.replicas,
        checksum(request.placement),
        binding.placed,
    )


def before_step(move: MoveState) -> Counts:
    counts = {name: count - move.step.get(name, 0) for name, count in move.counts.items()}
    return {name: count for name, count in counts.items() if count > 0 or name not in move.step}


def while_paused(request: Request, move: MoveState) -> Decision:
    """A move that nobody asked for leaves a binding scheduled, however it fares."""
    was_asked_for = move.cause not in (Trigger.REBALANCE.name, Trigger.MOVE.name)
    return Decision(Reason.UNSCHEDULABLE, move.failure) if was_asked_for else Decision(Reason.SUCCESS)


def _telling(plan: Plan, notice: Notice, decision: Decision | None = None) -> Plan:
    return replace(
        plan, changes=[replace(plan.changes[0], notice=notice, decision=decision or plan.decision)]
    )


def _is_ready(binding: Binding, move: MoveState) -> bool:
    for name, count in move.counts.items():
        report = binding.progress.get(name, _NO_REPORT)
        is_stale = 0 < report.generation <= move.generations.get(name, 0)
        if count > move.origin.get(name, 0) and (is_stale or report.available < count):
            return False
    return True


def _has_drained(binding: Binding, move: MoveState) -> bool:
    return all(
        (report.existing or 0) <= move.counts.get(name, 0) for name, report in binding.progress.items()
    )


def _lacking(move: MoveState) -> Counts:
    lacking = {name: count - move.counts.get(name, 0) for name, count in move.goal.items()}
    return {name: count for name, count in lacking.items() if count > 0}


def _without_excess(counts: Counts, goal: Counts) -> Counts:
    """Lowers the clusters that are above their goal, until the total is the goal's."""
    surplus = {name: max(0, count - goal.get(name, 0)) for name, count in counts.items()}
    removed = _share(max(0, sum(counts.values()) - sum(goal.values())), surplus, "")
    left = {name: count - removed.get(name, 0) for name, count in counts.items()}
    return {name: count for name, count in left.items() if count or name in goal}


def _share(replicas: int, most: Mapping[str, int], uid: str) -> Counts:
    shares = apportion_within(replicas, most, most, Ties(uid, {}))
    return {name: count for name, count in shares.items() if count}


def _targets(counts: Counts) -> tuple[Target, ...]:
    return tuple([Target(name, count) for name, count in counts.items()])
