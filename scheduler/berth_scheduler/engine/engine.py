"""Attempts a binding, and keeps count of the plans that are being written."""

from collections.abc import Mapping
from dataclasses import replace

import structlog

from berth_contract.demand import Demand
from berth_scheduler.api.binding import Binding
from berth_scheduler.engine.budget import Budget
from berth_scheduler.engine.changes import change_for
from berth_scheduler.engine.estimates import Estimates, Survey
from berth_scheduler.engine.fleet import Fleet
from berth_scheduler.engine.ledger import Ledger
from berth_scheduler.engine.outcomes import (
    Change,
    Fetch,
    Move,
    MoveSource,
    Outcome,
    Place,
    Plan,
    Retry,
    Skip,
    Wait,
)
from berth_scheduler.engine.ports import Cause, Clock, Estimator, Objects, Outputs, Settings
from berth_scheduler.engine.reservation import LONGEST_SECONDS, Reservation
from berth_scheduler.engine.rivals import Rivals
from berth_scheduler.engine.stand_in import GRACE_SECONDS
from berth_scheduler.engine.timers import Timers
from berth_scheduler.engine.unschedulable import Unschedulable
from berth_scheduler.placement import wording
from berth_scheduler.placement.decide import decide, request_for
from berth_scheduler.placement.model import Decision, Reason, Request, Trigger, World
from berth_scheduler.placement.triggers import trigger_for
from berth_scheduler.plugins.peers import Peers, groups_of
from berth_scheduler.workloads.pods import Workloads

#: Taken off the priority of a binding that is probably fine, so that real work goes first.
BACKGROUND = 2**40
#: A refusal that blames reservations is looked at again this often, so that it stays true.
BLAME_SECONDS = 30.0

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
        self._models = "CustomizedClusterResourceModeling" in settings.gates
        reserves = "SchedulingOvercommitProtection" in settings.gates
        self.ledger = Ledger(workloads, timers, self._reservation_changed, enabled=reserves)
        self.unschedulable = Unschedulable(
            objects.clusters, estimators, self.ledger, workloads, timers, self.wake, models=self._models
        )
        self.fleet = Fleet(objects.clusters, objects.bindings, timers)
        self.rivals = Rivals(settings.scheduler_name, timers, self.wake)
        self.budget = Budget()
        self.estimates = Estimates()
        self.world = World(
            objects.clusters,
            settings.plugins,
            Peers(),
            settings.gates,
            settings.propagates_empty,
            self.fleet.absent,
            outputs.timed,
        )
        #: Changes to a spec that may be on their way to the server, by binding.
        self.assumed: dict[str, Change] = {}
        #: Settled bindings that are left to break a spread constraint.
        self.breaches: set[str] = set()
        self._doubted: dict[str, Plan] = {}
        self._moves: dict[str, Move] = {}

    def begin_batch(self) -> None:
        """Answers from before this are not used again."""
        self.estimates = Estimates()
        self.unschedulable.begin_batch()

    def attempt(self, key: str) -> Outcome:
        binding = self.objects.bindings.get(key)
        if doubted := self._doubted.get(key):
            if binding and binding.version == self.assumed[key].binding.version:
                return Place(doubted)  # it is guarded by that version, so it cannot land twice
            self.forget(doubted)
        if binding is None or not binding.belongs_to(self.settings.scheduler_name) or binding.deleting:
            self._moves.pop(key, None)
            return Skip()
        if unread := self.objects.unread_policy(binding):
            return Fetch(unread=unread)
        request = request_for(binding, self.objects.policies.get(binding.policy))
        if request is None:
            log.warning("no placement, and its policy is not there yet", binding=key, policy=binding.policy)
            return Wait()
        return self._attempt_move(request) or self._attempt_spec(request)

    def decide(self, request: Request, trigger: Trigger | None = None) -> Decision | Fetch:
        """Changes nothing, so it also serves for requests that are only supposed."""
        binding = request.binding
        survey = self.survey(binding)
        decision = decide(request, self.world, survey, trigger)
        # Without the template, a cache that lags would drop a constraint.
        is_wanted = self.estimators or self.objects.overrides or request.options.require_room
        uses_template = is_wanted and (decision is None or decision.targets is not None)
        if uses_template and (unread := self.objects.unread_workload(binding)):
            return Fetch(unread=unread)
        if decision is None:
            return Fetch(survey.unanswered)
        if survey.lowered and decision.was_pinched:
            return Fetch(survey.lowered)
        return decision

    def assume(self, plan: Plan) -> None:
        for change in plan.changes:
            binding, decision = change.binding, change.decision
            if change.writes_spec:
                self.assumed[binding.key] = change
            if change.targets is not None:
                self.ledger.reserve(binding, binding.units(binding.targets), binding.units(change.targets))
                self.record_peers(binding.key, binding, [target.name for target in change.targets])
            self.unschedulable.put(binding, decision)
            self.note_breach(binding.key, decision.breach)
            if decision.lacked_knowledge or decision.blames_reservations:
                self._look_again(binding.key, GRACE_SECONDS if decision.lacked_knowledge else BLAME_SECONDS)

    def confirm(self, plan: Plan) -> None:
        """Call once the observer has been told of what was written."""
        for key in self._doubted.keys() & {change.binding.key for change in plan.changes}:
            self.wake(key)  # repeating the write took the place of an attempt
        self.forget(plan)  # all that it assumed is now in the specs
        if move := plan.cause:
            self._moves.pop(move.key, None)
            move.source.carried_out(move, plan.changes[-1])

    def forget(self, plan: Plan) -> None:
        """Drops whatever was assumed beyond the bindings' present specs. It is safe to call twice."""
        for change in plan.changes:
            key = change.binding.key
            if self.assumed.get(key) is change:
                del self.assumed[key]
                self._doubted.pop(key, None)
                self.timers.cancel((key, Plan))
                self.unreserve(key)

    def doubt(self, plan: Plan) -> None:
        """Its write may or may not have landed. It keeps its room, and the next attempt is the same write."""
        for key in (change.binding.key for change in plan.changes if change.writes_spec):
            if key not in self._doubted and key in self.assumed:
                self._doubted[key] = plan
                self.timers.set((key, Plan), self.timers.now() + LONGEST_SECONDS, lambda: self.forget(plan))

    def consider(self, source: MoveSource) -> None:
        for move in source.propose():
            self._moves[move.key] = move
            self.wake(move.key, Cause.UPDATED)

    def wake(self, key: str, cause: Cause = Cause.CLUSTER_CHANGED, *, background: bool = False) -> None:
        binding = self.objects.bindings.get(key)
        if binding and binding.belongs_to(self.settings.scheduler_name):
            priority = binding.priority if "PriorityBasedScheduling" in self.settings.gates else 0
            self.outputs.enqueue(key, priority - BACKGROUND * background, cause)

    def unreserve(self, key: str) -> None:
        """Gives back all that the binding's present spec does not call for."""
        binding = self.objects.bindings.get(key)
        self.ledger.trim(key, binding.units(binding.targets) if binding else {})
        self.record_peers(key, binding, list(binding.placed) if binding else [])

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

    def survey(self, binding: Binding, *, without_reservations: bool = False) -> Survey:
        last_answers = self.unschedulable.last_answers(binding.key)
        parts = self.estimates, self.estimators, self.ledger, self.workloads
        return Survey(*parts, self._models, last_answers, without_reservations)

    def reserved_pods(self, reservation: Reservation) -> Demand:
        binding = self.objects.bindings.get(reservation.binding)
        try:
            return self.workloads.pods(binding, reservation.cluster) if binding else reservation.declared
        except ValueError:
            return reservation.declared

    def _attempt_spec(self, request: Request) -> Outcome:
        decision = self.decide(request)
        if isinstance(decision, Decision) and decision.reason is not Reason.SUCCESS:
            decision = self._blaming_reservations(request, decision)
        if isinstance(decision, Fetch):
            return decision
        plan = Plan([change_for(request, decision, self.timers.now())])
        if decision.reason is not Reason.SUCCESS:
            return Retry(plan) if decision.retry else Wait(plan)
        if not plan.writes_spec:
            return Skip(plan)
        return Wait() if self.rivals.defers(request.binding, decision) else Place(plan)

    def _attempt_move(self, request: Request) -> Outcome | None:
        """None if no move is proposed, or it cannot be made. What the spec itself calls for goes first."""
        binding, move = request.binding, self._moves.get(request.binding.key)
        if move is None:
            return None
        is_current = move.generation == binding.generation and not request.policy_fault
        if is_current and trigger_for(request, self.world) in (None, Trigger.RECHECK):
            decision = self.decide(replace(request, leave=move.leave, avoid=move.avoid), Trigger.MOVE)
            if isinstance(decision, Fetch):
                return decision
            plan = Plan([change_for(request, decision, self.timers.now())], move)
            why_not = decision.message or self.budget.objection(plan)
            if not why_not and plan.writes_spec:
                return Wait() if self.rivals.defers(binding, decision) else Place(plan)
            move.source.refused(move, binding, why_not)
        del self._moves[binding.key]
        return None

    def _blaming_reservations(self, request: Request, refusal: Decision) -> Decision | Fetch:
        binding, clusters = request.binding, refusal.wants
        holders = (
            each for name in clusters for each in self.ledger.holding(name) if each.binding != binding.key
        )
        if refusal.lacked_knowledge or not any(holders):
            return refusal
        survey = self.survey(binding, without_reservations=True)
        if (unhindered := decide(request, self.world, survey)) is None:
            return Fetch(survey.unanswered)
        if unhindered.reason is not Reason.SUCCESS:
            return refusal
        blame = wording.reserved_for(self.ledger.largest_holder(clusters, beside=binding))
        return replace(refusal, message=wording.followed_by(refusal.message, blame), blames_reservations=True)

    def _look_again(self, key: str, seconds: float) -> None:
        def look() -> None:
            if key in self.unschedulable:
                self.wake(key, background=seconds == BLAME_SECONDS)

        self.timers.set((key, Wait), self.timers.now() + seconds, look)

    def _reservation_changed(self, reservation: Reservation, by: int) -> None:
        if estimator := self.estimators.get(reservation.cluster):
            if reservation.held:
                pods = self.reserved_pods(reservation)
                estimator.reserve(reservation.workload, pods, reservation.count)
                if by > 0:
                    self.estimates.note_reserved(reservation.cluster, pods, by)
            else:
                estimator.unreserve(reservation.workload)
        if by < 0:
            self.unschedulable.recheck(reservation.cluster)
