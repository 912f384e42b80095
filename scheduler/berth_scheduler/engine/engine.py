"""Attempts a binding, and keeps count of the plans that are being written."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import structlog

from berth_contract.demand import Demand
from berth_scheduler.api.binding import Binding
from berth_scheduler.engine.budget import Budget
from berth_scheduler.engine.decider import Decider
from berth_scheduler.engine.estimates import Estimates
from berth_scheduler.engine.fleet import Fleet
from berth_scheduler.engine.ledger import Ledger
from berth_scheduler.engine.outcomes import (
    Change,
    Fetch,
    Move,
    MoveSource,
    Outcome,
    Plan,
    Retry,
    Skip,
    Wait,
)
from berth_scheduler.engine.planner import Planner
from berth_scheduler.engine.ports import Cause, Clock, Estimator, Objects, Outputs, Settings
from berth_scheduler.engine.preemption import Preemption
from berth_scheduler.engine.reservation import LONGEST_SECONDS, Reservation
from berth_scheduler.engine.rivals import Rivals
from berth_scheduler.engine.steps import Steps
from berth_scheduler.engine.timers import Timers
from berth_scheduler.engine.unschedulable import Unschedulable
from berth_scheduler.placement.decide import request_for
from berth_scheduler.placement.model import Reason, Request, Trigger, World
from berth_scheduler.placement.triggers import trigger_for
from berth_scheduler.plugins.peers import Peers, groups_of
from berth_scheduler.workloads.pods import Workloads

#: Taken off the priority of a binding that is probably fine, so that real work goes first.
BACKGROUND = 2**40

log = structlog.get_logger()


class Engine:
    """All that a leader knows beyond its caches. Each term has a new one.

    Nothing may come between an `attempt` and the `assume` of its plan. A plan that writes a spec then ends in
    `confirm`, `forget` or `doubt`.
    """

    def __init__(
        self,
        settings: Settings,
        objects: Objects,
        estimators: Mapping[str, Estimator],
        outputs: Outputs,
        clock: Clock,
    ) -> None:
        self.settings = settings
        self.objects = objects
        self.estimators = estimators
        self.outputs = outputs
        self.timers = timers = Timers(clock)
        self.workloads = workloads = Workloads(
            objects.workloads, objects.clusters, objects.overrides, objects.claims, objects.withheld
        )
        models = "CustomizedClusterResourceModeling" in settings.gates
        reserves = "SchedulingOvercommitProtection" in settings.gates
        self.ledger = Ledger(workloads, timers, self._reservation_changed, enabled=reserves)
        self.unschedulable = Unschedulable(
            objects.clusters, estimators, self.ledger, workloads, timers, self.wake, models=models
        )
        self.fleet = Fleet(objects.clusters, objects.bindings, timers)
        self.rivals = Rivals(settings.scheduler_name, objects, timers, partial(self.wake, first=True))
        self.budget = Budget(settings.max_concurrent_moves, self.unschedulable, self._wake_in_turn)
        self.world = World(
            objects.clusters,
            settings.plugins,
            Peers(),
            settings.gates,
            settings.propagates_empty,
            self.fleet.absent,
            outputs.timed,
        )
        self.decider = Decider(self.world, objects, estimators, self.ledger, workloads, self.unschedulable)
        #: Changes to a spec that may be on their way to the server, by binding.
        self.assumed: dict[str, Change] = {}
        self.preemption = Preemption(settings, self.decider, timers, self.assumed)
        self._planner = Planner(self.decider, Steps(self.decider, clock), self.budget, self.preemption, clock)
        #: Claims whose room is not held for the moment, while a more urgent binding is attempted.
        self._lifted: dict[str, list[str]] = {}
        #: Settled bindings that are left to break a spread constraint.
        self.breaches: set[str] = set()
        #: The bindings, of any scheduler, that lag in some cluster.
        self.lagging: dict[str, Binding] = {}
        self._doubted: dict[str, Plan] = {}
        self._moves: dict[str, dict[MoveSource, Move]] = {}

    def begin_batch(self) -> None:
        """Answers from before this are not used again."""
        self.decider.estimates = Estimates()
        self.unschedulable.begin_batch()
        self.preemption.begin_batch()
        for key in list(self._lifted):
            self._restore_claims(key)

    def attempt(self, key: str) -> Outcome:
        binding = self.objects.bindings.get(key)
        if doubted := self._doubted.get(key):
            if binding and binding.version == self.assumed[key].binding.version:
                return self.rivals.admit(doubted)  # it is guarded by that version, so it cannot land twice
            self.forget(doubted)
        if key in self.assumed:  # as a victim; the end of that plan wakes it
            return Wait()
        if binding is None or not binding.belongs_to(self.settings.scheduler_name) or binding.deleting:
            self._moves.pop(key, None)
            return Skip()
        if unread := self.objects.unread_policy(binding):
            return Fetch(unread=unread)
        request = self.request_for(binding)
        if request is None:
            log.warning("no placement, and its policy is not there yet", binding=key, policy=binding.policy)
            return Wait()
        plan = self._plan_a_move(request) or self._planner.plan(request)
        if isinstance(plan, Fetch):
            return plan
        if self._lift_lesser_claims(binding, plan):
            return Fetch()
        self._restore_claims(key)
        return self._outcome(binding, plan)

    def request_for(self, binding: Binding) -> Request | None:
        return request_for(binding, self.objects.policies.get(binding.policy), self.settings.policy_defaults)

    def assume(self, plan: Plan) -> None:
        for change in plan.changes:
            binding, decision = change.binding, change.decision
            if change.writes_spec:
                self.assumed[binding.key] = change
            if change.claim:
                self.preemption.follow(binding.key, binding.priority, change.claim)
                self.ledger.reserve(binding, binding.units(binding.targets), change.claim.counts)
            if change.targets is not None:
                if binding.claim:  # the time that its pods have to come begins now
                    self.ledger.trim(binding.key, binding.units(binding.targets))
                self.ledger.reserve(binding, binding.units(binding.targets), binding.units(change.targets))
                self.record_peers(binding.key, binding, [target.name for target in change.targets])
            self.unschedulable.put(binding, decision)
            self.note_breach(binding.key, decision.breach)
            self.budget.assume(change)

    def confirm(self, plan: Plan) -> None:
        """Call once the observer has been told of what was written."""
        for key in self._doubted.keys() & {change.binding.key for change in plan.changes}:
            self.wake(key)  # repeating the write took the place of an attempt
        self.forget(plan)  # all that it assumed is now in the specs
        if move := plan.cause:
            self._drop(move)
            move.source.carried_out(move, plan.changes[0])

    def give_up(self, move: Move, binding: Binding, why: str) -> None:
        self._drop(move)
        move.source.refused(move, binding, why)

    def forget(self, plan: Plan) -> None:
        """Drops whatever was assumed beyond the bindings' present specs. It is safe to call twice."""
        for change in plan.changes:
            key = change.binding.key
            if self.assumed.get(key) is change:
                del self.assumed[key]
                self._doubted.pop(key, None)
                self.timers.cancel((key, Plan))
                self.unreserve(key)
                if change is not plan.changes[0]:
                    self.wake(key, Cause.UPDATED)

    def doubt(self, plan: Plan) -> None:
        """Its write may or may not have landed. It keeps its room, and the next attempt is the same write."""
        key = plan.changes[0].binding.key
        if len(plan.changes) > 1:  # its claim says what is left to do
            self.forget(plan)
        elif key not in self._doubted and key in self.assumed:
            self._doubted[key] = plan
            self.timers.set((key, Plan), self.timers.now() + LONGEST_SECONDS, lambda: self.forget(plan))

    def consider(self, source: MoveSource) -> None:
        for move in source.propose():
            self._moves.setdefault(move.key, {})[source] = move
            self.wake(move.key, Cause.UPDATED, background=move.is_optional)

    def wake(
        self, key: str, cause: Cause = Cause.CLUSTER_CHANGED, *, background: bool = False, first: bool = False
    ) -> None:
        """`first` puts it ahead of the others of its priority."""
        binding = self.objects.bindings.get(key)
        if binding and binding.belongs_to(self.settings.scheduler_name):
            priority = binding.priority if "PriorityBasedScheduling" in self.settings.gates else 0
            self.outputs.enqueue(key, priority + first - BACKGROUND * background, cause)

    def unreserve(self, key: str) -> None:
        """Gives back all that the binding's present spec and claim do not call for."""
        binding = self.objects.bindings.get(key)
        counts = binding.units(binding.targets) if binding else {}
        self.preemption.follow(key, binding.priority if binding else 0, binding.claim if binding else None)
        if binding and (claimed := self.preemption.claimed(key)):
            self.ledger.reserve(binding, counts, claimed)
            counts |= {name: max(count, counts.get(name, 0)) for name, count in claimed.items()}
        self.ledger.trim(key, counts)
        self.record_peers(key, binding, list(binding.placed) if binding else [])
        self.budget.follow(
            key, binding if binding and binding.belongs_to(self.settings.scheduler_name) else None
        )

    def record_peers(self, key: str, binding: Binding | None, clusters: list[str]) -> None:
        for group in self.world.peers.record(key, groups_of(binding) if binding else [], clusters):
            self.unschedulable.group_changed(group, by=key)

    def note_breach(self, key: str, rule: str) -> None:
        if not rule:
            self.breaches.discard(key)
        elif key not in self.breaches:
            self.breaches.add(key)
            log.warning(
                "leaving a settled placement that breaks its spread constraint", binding=key, wants=rule
            )

    def reserved_pods(self, reservation: Reservation) -> Demand:
        binding = self.objects.bindings.get(reservation.binding)
        try:
            return self.workloads.pods(binding, reservation.cluster) if binding else reservation.declared
        except ValueError:
            return reservation.declared

    def _outcome(self, binding: Binding, plan: Plan) -> Outcome:
        if plan.wake_at < math.inf:
            self.timers.set((binding.key, Wait), plan.wake_at, lambda: self._wake_in_turn(binding.key))
        else:
            self.timers.cancel((binding.key, Wait))
        if not plan.changes:
            return self.rivals.give_back(binding.key) or Wait()
        if not plan.decision.retry and any(change.targets or change.claim for change in plan.changes):
            return self.rivals.admit(plan)
        if unused := self.rivals.give_back(binding.key):
            return unused
        if plan.decision.retry:
            return Retry(plan)
        return Skip(plan) if plan.decision.reason is Reason.SUCCESS else Wait(plan)

    def _plan_a_move(self, request: Request) -> Plan | Fetch | None:
        """None if none is proposed that can be made. What the spec itself calls for goes first."""
        binding = request.binding
        for move in list(self._moves[binding.key].values()) if binding.key in self._moves else ():
            decision = move.source.decide(move, request) if self._is_settled(request, move) else None
            if isinstance(decision, Fetch):
                return decision
            if decision is None:
                self._drop(move)
            elif decision.reason is not Reason.SUCCESS:
                self.give_up(move, binding, decision.message)
            elif isinstance(plan := self._planner.toward(request, decision), Fetch) or not plan.changes:
                return plan
            elif why_not := self.budget.objection(plan, is_optional=move.is_optional):
                self.give_up(move, binding, why_not)
            else:
                return replace(plan, cause=move)
        return None

    def _lift_lesser_claims(self, binding: Binding, plan: Plan) -> bool:
        """A claim holds room only against equal and lower priorities. True if worth attempting again."""
        if binding.key in self._lifted or not plan.changes or not plan.decision.blames_reservations:
            return False
        lesser = self.preemption.outranked_by(binding, plan.decision.wants)
        if not (lesser := [key for key in lesser if key not in self.assumed]):
            return False
        self._lifted[binding.key] = lesser
        for key in lesser:
            claimant = self.objects.bindings[key]
            self.ledger.trim(key, claimant.units(claimant.targets))
        self.decider.estimates.discard_answers()
        return True

    def _restore_claims(self, attempted: str) -> None:
        for key in self._lifted.pop(attempted, ()):
            self.unreserve(key)

    def _is_settled(self, request: Request, move: Move) -> bool:
        binding = request.binding
        if request.policy_fault or move.generation not in (None, binding.generation):
            return False
        if binding.move and (move.is_optional or not binding.move.failure):
            return False
        try:
            return trigger_for(request, self.world) in (None, Trigger.RECHECK)
        except ValueError:
            return False  # deciding reports it

    def _drop(self, move: Move) -> None:
        moves = self._moves.get(move.key, {})
        moves.pop(move.source, None)
        if not moves:
            self._moves.pop(move.key, None)

    def _wake_in_turn(self, key: str) -> None:
        """Only a move that is under way is urgent."""
        self.wake(key, background=key not in self.budget.moving)

    def _reservation_changed(self, reservation: Reservation, by: int) -> None:
        if estimator := self.estimators.get(reservation.cluster):
            if reservation.held:
                pods = self.reserved_pods(reservation)
                estimator.reserve(reservation.workload, pods, reservation.count)
                if by > 0:
                    self.decider.estimates.note_reserved(reservation.cluster, pods, by)
            else:
                estimator.unreserve(reservation.workload)
        if by < 0:
            self.unschedulable.recheck(reservation.cluster)
