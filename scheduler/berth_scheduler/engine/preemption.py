"""Makes room for an urgent binding: claim it, lower the victims, and wait for their pods to go.

The claim is stored on the preemptor first, and names each victim at one generation. So whoever leads next
finishes the work, and no victim is lowered twice for it.
"""

from collections.abc import Mapping
from dataclasses import replace

from berth_kube.model import epoch
from berth_scheduler.api.binding import Binding, Target
from berth_scheduler.api.policy import PREEMPT
from berth_scheduler.api.stored import CLAIM, OWED, Claim, Lowering, Owed, as_text, checksum, moment
from berth_scheduler.engine.clearing import Clearance, Clearing
from berth_scheduler.engine.decider import Decider
from berth_scheduler.engine.outcomes import Change, Fetch, Notice, Plan
from berth_scheduler.engine.ports import Mode, Settings
from berth_scheduler.engine.reservation import LONGEST_SECONDS
from berth_scheduler.engine.timers import Timers
from berth_scheduler.engine.victims import Lineup, Victims
from berth_scheduler.placement import wording
from berth_scheduler.placement.model import Decision, Reason, Request

CLAIM_SECONDS = LONGEST_SECONDS
#: After a claim has expired, its binding makes no other for this long.
REST_SECONDS = 300.0
#: A binding that may preempt and has found no victims looks again this often; sooner, if it was next in line.
LOOK_AGAIN_SECONDS = 30.0
IN_LINE_SECONDS = 2.0


class Preemption:
    def __init__(
        self, settings: Settings, decider: Decider, timers: Timers, busy: Mapping[str, Change]
    ) -> None:
        """`busy` are the bindings whose specs are being written."""
        self.victims = Victims(decider, settings.scheduler_name)
        self._is_enabled = settings.preempts
        self._decider = decider
        self._timers = timers
        self._busy = busy
        self._claims: dict[str, tuple[int, Claim]] = {}
        self._resting: set[str] = set()
        # For this batch only. One binding that may not preempt is told whether it would have helped.
        self._lineups: dict[str, Mapping[str, Lineup]] = {}
        self._hinted = ""

    def begin_batch(self) -> None:
        self._lineups, self._hinted = {}, ""

    def follow(self, key: str, priority: int, claim: Claim | None) -> None:
        self._claims.pop(key, None)
        if claim and self._timers.now() < epoch(claim.until):
            self._claims[key] = priority, claim

    def claimed(self, key: str) -> Mapping[str, int]:
        return self._claims[key][1].counts if key in self._claims else {}

    def claimed_against(self, binding: Binding) -> set[str]:
        """The clusters in which room is being made for a more urgent binding."""
        more_urgent = (claim for priority, claim in self._claims.values() if priority > binding.priority)
        return {name for claim in more_urgent for name in claim.counts}

    def outranked_by(self, binding: Binding, clusters: Mapping[str, int]) -> list[str]:
        """The claimants whose room is not held against this binding."""
        return [
            key
            for key, (priority, claim) in self._claims.items()
            if priority < binding.priority and not clusters.keys().isdisjoint(claim.counts)
        ]

    def plan(self, request: Request, refusal: Decision) -> Plan | Decision | Fetch:
        """A decision means that nothing is preempted. It is the refusal, perhaps with more to say."""
        binding, may = request.binding, self._may_preempt(request)
        if binding.claim and may and (plan := self._carry_on(request, binding.claim, refusal)):
            return plan
        is_hopeless = refusal.lacked_knowledge or not refusal.wants or binding.key in self._resting
        if is_hopeless or not self.victims.any_below(binding.priority) or self._is_barred(request):
            return refusal
        if not may and self._hinted not in ("", binding.key):
            return refusal
        self._hinted = self._hinted if may else binding.key

        found = Clearing(self._decider, request, self._lineups_for(binding, refusal)).choose(refusal)
        if found is None or isinstance(found, Fetch):
            return found or refusal
        if may:
            return self._claim(request, refusal, found)
        needs = PREEMPT if self._is_enabled else f"--enable-preemption and {PREEMPT}"
        hint = f"preempting {found.replicas} of lower priority would make room, which takes {needs}"
        return (
            replace(refusal, message=wording.followed_by(refusal.message, hint)) if found.victims else refusal
        )

    def look_again_in(self, request: Request) -> float | None:
        """For a binding that stays refused."""
        binding = request.binding
        if binding.owed and binding.owed.to and self.claimed_against(binding):
            return IN_LINE_SECONDS
        if not self._may_preempt(request):
            return None
        return IN_LINE_SECONDS if self._claims.keys() - {binding.key} else LOOK_AGAIN_SECONDS

    def _may_preempt(self, request: Request) -> bool:
        return self._is_enabled and request.options.preempts and not self._is_barred(request)

    def _is_barred(self, request: Request) -> bool:
        binding, objects = request.binding, self._decider.objects
        policy = objects.policies.get(binding.policy)
        named = policy.spec.schedule_priority.priority_class_name if policy else ""
        of_pods = binding.requirements.priority_class_name if binding.requirements else ""
        return (
            bool(binding.owed and binding.owed.to)
            or binding.never_preempts
            or bool(named and not objects.priority_classes.get(named))  # if unreadable, it may say Never
            or objects.priority_classes.get(of_pods) is False
        )

    def _lineups_for(self, binding: Binding, refusal: Decision) -> Mapping[str, Lineup]:
        """One claim at a time in each cluster, or the second would evict for the first's pods too."""
        taken = {
            name for key, (_, claim) in self._claims.items() if key != binding.key for name in claim.counts
        }
        estimators = self._decider.estimators
        usable = {name for name in refusal.wants.keys() - taken if name in estimators}
        usable = {name for name in usable if estimators[name].mode is Mode.BERTH}
        if binding.key not in self._lineups:
            earlier = binding.claim.victims if binding.claim else ()
            self._lineups[binding.key] = self.victims.lineups(binding.priority, usable, self._busy, earlier)
        return {name: lineup for name, lineup in self._lineups[binding.key].items() if name in usable}

    def _claim(self, request: Request, refusal: Decision, found: Clearance) -> Plan:
        binding = request.binding
        lowerings = tuple(
            Lowering(
                each.key,
                each.uid,
                each.generation,
                sum(lost.values()),
                {n: each.placed[n] - c for n, c in lost.items()},
            )
            for each, lost in found.victims
        )
        counts, until = binding.units(found.decision.targets or ()), self._timers.now() + CLAIM_SECONDS
        claim = Claim(1, binding.replicas, checksum(request.placement), counts, lowerings, moment(until))
        notice = Notice("PreemptionInitiated", f"Preempting {claim.describe()}, of lower priority")
        own = Change(
            binding,
            _waiting(refusal, claim),
            None,
            {CLAIM: as_text(claim)},
            claim,
            notice if lowerings else None,
        )
        lowered = [_lowered(each, lost, binding) for each, lost in found.victims]
        return Plan([own, *lowered], wake_at=self._timers.now() + IN_LINE_SECONDS)

    def _carry_on(self, request: Request, claim: Claim, refusal: Decision) -> Plan | None:
        """None if the claim is over."""
        binding, bindings = request.binding, self._decider.objects.bindings
        if self._timers.now() >= epoch(claim.until):
            self._resting.add(key := binding.key)
            self._timers.set(
                (self, key), self._timers.now() + REST_SECONDS, lambda: self._resting.discard(key)
            )
            return None
        is_whole = (claim.replicas, claim.placement) == (binding.replicas, checksum(request.placement))
        left, has_drained = [], True
        for each in claim.victims:
            victim = bindings.get(each.binding)
            if victim is None or victim.uid != each.uid:
                continue  # its pods have gone with it
            if victim.generation == each.generation:
                left.append(
                    (victim, {n: max(0, victim.placed.get(n, 0) - kept) for n, kept in each.kept.items()})
                )
                continue
            for name, kept in each.kept.items():
                is_whole &= (count := victim.placed.get(name, 0)) <= kept
                has_drained &= name not in victim.progress or (victim.progress[name].existing or 0) <= count
        # Only once they have drained can an estimator tell what is still lacking.
        if has_drained and (not is_whole or (not left and self._was_outranked(binding, claim))):
            return None
        lowered = [
            _lowered(each, lost, binding) for each, lost in left if is_whole and each.key not in self._busy
        ]
        wake_at = self._timers.now() + IN_LINE_SECONDS
        return Plan([Change(binding, _waiting(refusal, claim)), *lowered], wake_at=wake_at)

    def _was_outranked(self, binding: Binding, claim: Claim) -> bool:
        """Whether a more urgent binding may have taken some of the claimed room."""
        since = epoch(claim.until) - CLAIM_SECONDS
        return any(
            each.priority > binding.priority
            and each.last_scheduled >= since
            and not claim.counts.keys().isdisjoint(each.placed)
            for each in self._decider.objects.bindings.values()
        )


def _waiting(refusal: Decision, claim: Claim) -> Decision:
    what = f"preempting {claim.describe()}" if claim.victims else "pods of lower priority are ending"
    return replace(refusal, reason=Reason.UNSCHEDULABLE, message=wording.clipped(f"waiting for room: {what}"))


def _lowered(victim: Binding, lost: Mapping[str, int], preemptor: Binding) -> Change:
    """An entry of zero stays, and with it the workload's claims and dependencies."""
    targets = tuple([Target(each.name, each.replicas - lost.get(each.name, 0)) for each in victim.targets])
    owed = Owed(1, victim.replicas, preemptor.key, (victim.owed and victim.owed.counts) or victim.placed)
    where = wording.listing([f"{count} in {name}" for name, count in lost.items()])
    named = preemptor.resource
    why = (
        f"{where} preempted for {named.kind} {named.namespace}/{named.name}, of priority {preemptor.priority}"
    )
    placed = f"{sum(each.replicas for each in targets)} of {victim.replicas} placed"
    decision = Decision(Reason.UNSCHEDULABLE, wording.clipped(f"{placed}; {why}"))
    return Change(
        victim, decision, targets, {OWED: as_text(owed)}, notice=Notice("Preempted", f"Replicas: {why}")
    )
