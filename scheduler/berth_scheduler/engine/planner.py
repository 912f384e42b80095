"""From a request to a plan: decide, and then see to it that no Ready replica stops before its replacement."""

import math
from dataclasses import dataclass, replace

from msgspec import structs

from berth_kube.model import epoch
from berth_scheduler.api.binding import Binding, Target
from berth_scheduler.api.stored import OWED, MoveState, Owed, as_text
from berth_scheduler.engine.budget import Budget
from berth_scheduler.engine.changes import change_for
from berth_scheduler.engine.decider import Decider
from berth_scheduler.engine.outcomes import Change, Fetch, Plan
from berth_scheduler.engine.partial import may_be_partial, owed_size, place_what_fits
from berth_scheduler.engine.ports import Clock
from berth_scheduler.engine.preemption import Preemption
from berth_scheduler.engine.safety import why_not_movable
from berth_scheduler.engine.stand_in import GRACE_SECONDS
from berth_scheduler.engine.steps import Steps, before_step, is_current, while_paused
from berth_scheduler.placement import wording
from berth_scheduler.placement.model import Decision, Reason, Request, Trigger
from berth_scheduler.placement.triggers import trigger_for

#: A refusal that blames reservations is looked at again this often, so that it stays true.
BLAME_SECONDS = 30.0
#: Whoever changes a size, or deletes one cluster, does not mean other replicas to stop.
_CHANGES_OF_SIZE = (Trigger.SCALED, Trigger.CLUSTER_LEAVING)
_UNASKED = (Trigger.REBALANCE, Trigger.MOVE)


@dataclass(frozen=True)
class Planner:
    decider: Decider
    steps: Steps
    budget: Budget
    preemption: Preemption
    now: Clock

    def plan(self, request: Request) -> Plan | Fetch:
        move, request = request.binding.move, self._as_a_victim(request)
        if request.policy_fault or move is None:
            return self._decided(request, request)
        if not move.failure and is_current(move, request):
            return self.steps.carry_on(request, move)
        return self._replanned(request, move)

    def toward(self, request: Request, decision: Decision, base: Request | None = None) -> Plan | Fetch:
        """The plan for a decision that succeeded. `base` is what it was decided from, if not the request."""
        binding, base = request.binding, base or request
        if not self._breaks_first(base.binding, decision):
            return self._direct(request, base, decision)
        is_resized = decision.trigger in _CHANGES_OF_SIZE
        if not (is_resized or decision.trigger in _UNASKED or request.options.max_surge or binding.move):
            return self._direct(request, base, decision)
        is_failing_over = owed_size(binding, self.decider.world) > 0
        if why := why_not_movable(binding, self.decider.workloads, is_failing_over=is_failing_over):
            return self._staying(request, base, why) if is_resized else self._direct(request, base, decision)

        paused = binding.move if binding.move and is_current(binding.move, request) else None
        if paused and self.now() < epoch(paused.until):
            return Plan([Change(binding, while_paused(request, paused))], wake_at=epoch(paused.until))
        if not is_resized and not self.budget.has_slot_for(binding.key):
            return Plan()
        return self.steps.start(replace(request, fresh=base.fresh), base.binding, decision)

    def _as_a_victim(self, request: Request) -> Request:
        """Its own ending pods look like room to it. And if it has volumes, it goes back only to those."""
        binding, owed = request.binding, request.binding.owed
        if not (owed and owed.to):
            return request
        avoid = dict.fromkeys(self.preemption.claimed_against(binding), "claimed for a higher priority")
        workload, placed = self.decider.workloads.of(binding), binding.placed
        if workload and workload.has_claims and binding.replicas <= owed.replicas:
            full = (n for n in self.decider.world.clusters if placed.get(n, 0) >= owed.counts.get(n, 0))
            avoid |= dict.fromkeys(full, "its volumes are elsewhere")
        return replace(request, avoid=avoid)

    def _decided(self, request: Request, base: Request) -> Plan | Fetch:
        decision = self.decider.decide(base)
        if isinstance(decision, Fetch):
            return decision
        if decision.reason is Reason.SUCCESS:
            return self.toward(request, decision, base)
        return self._refused(request, base, decision)

    def _replanned(self, request: Request, move: MoveState) -> Plan | Fetch:
        """As if the last step had never been taken, but for its Ready replicas that the size calls for."""
        binding, base = request.binding, request
        if binding.placed != move.counts:  # someone else has placed it since
            return self._decided(request, request)
        counts = dict(before_step(move))
        for name in move.step:
            ready = min(move.counts.get(name, 0), binding.serving_in(name)) - counts.get(name, 0)
            if (kept := min(ready, binding.replicas - sum(counts.values()))) > 0:
                counts[name] = counts.get(name, 0) + kept
        targets = tuple(Target(name, count) for name, count in counts.items())
        base = replace(request, binding=structs.replace(binding, targets=targets), fresh=move.fresh)
        try:
            has_own_cause = trigger_for(base, self.decider.world) not in (None, Trigger.RECHECK)
        except ValueError:
            has_own_cause = True  # deciding reports it
        if not has_own_cause and move.cause in Trigger.__members__:
            decision = self.decider.decide(base, Trigger[move.cause])
            if isinstance(decision, Fetch):
                return decision
            if decision.reason is Reason.SUCCESS:
                return self.toward(request, decision, base)
        return self._decided(request, base if has_own_cause else replace(base, fresh=False))

    def _staying(self, request: Request, base: Request, why: str) -> Plan | Fetch:
        """It cannot be moved safely, so it changes size where it is, or not at all."""
        decision = self.decider.decide(replace(base, keeps=True))
        if isinstance(decision, Fetch):
            return decision
        if decision.reason is Reason.SUCCESS and not self._breaks_first(base.binding, decision):
            return self._direct(request, base, decision)
        shortage = decision.message or f"needs {base.binding.replicas}, which takes other clusters"
        message = wording.followed_by(shortage, f"it is not moved, since it {why}")
        refusal = replace(
            decision, reason=Reason.UNSCHEDULABLE, message=message, targets=None, affinity_name=""
        )
        return self._refused(request, base, refusal)

    def _refused(self, request: Request, base: Request, refusal: Decision) -> Plan | Fetch:
        """Says why, preempts if it may, and failing that places what fits."""
        binding, is_divisible = request.binding, bool(refusal.wants) and may_be_partial(base)
        outcome: Plan | Decision | Fetch = self.decider.blaming_reservations(base, refusal)
        if isinstance(outcome, Decision) and not binding.move:
            outcome = self.preemption.plan(request, outcome)
        if isinstance(outcome, Decision) and is_divisible:
            outcome = place_what_fits(base, outcome, self.decider)
        if not isinstance(outcome, Decision):
            return outcome

        [change] = self._direct(request, base, outcome).changes
        # Eviction tasks end, so what they took is noted for as long as it is owed.
        if (
            binding.just_evicted
            and not binding.owed
            and refusal.trigger
            and (is_divisible or not refusal.wants)
        ):
            owed = Owed(1, owed_size(binding, self.decider.world))
            change = replace(change, annotations={**change.annotations, OWED: as_text(owed)})
        waits = [
            GRACE_SECONDS if refusal.lacked_knowledge else None,
            BLAME_SECONDS if outcome.blames_reservations else None,
            self.preemption.look_again_in(request),
        ]
        return Plan([change], wake_at=self.now() + min(filter(None, waits), default=math.inf))

    def _direct(self, request: Request, base: Request, decision: Decision) -> Plan:
        change = change_for(request, decision, self.now())
        if decision.targets is None and base.binding.targets != request.binding.targets:
            change = replace(change, targets=base.binding.targets)
        return Plan([change])

    def _breaks_first(self, binding: Binding, decision: Decision) -> bool:
        """Whether it stops Ready replicas that it means to replace."""
        if decision.targets is None or not binding.progress:
            return False
        staying = tuple(each for each in binding.targets if self.decider.world.staying(each.name))
        before, after = binding.units(staying), binding.units(decision.targets)
        stops = Change(structs.replace(binding, targets=staying), decision, decision.targets).stops
        shrinks_by = max(0, sum(before.values()) - sum(after.values()))
        return stops > shrinks_by and any(count > before.get(name, 0) for name, count in after.items())
