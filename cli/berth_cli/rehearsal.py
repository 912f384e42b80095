"""Drives the scheduler's engine over a snapshot, with estimators in this process and writes in memory."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from berth_cli.inputs.snapshot import MemberSnapshot, Snapshot
from berth_contract.demand import Demand, Question
from berth_contract.room import Room
from berth_estimator.counting.reasons import Loss
from berth_estimator.limit import Limit
from berth_scheduler.api.binding import CLAIM_LABELS, Binding
from berth_scheduler.api.cluster import Cluster
from berth_scheduler.engine.engine import Engine
from berth_scheduler.engine.observer import Observer
from berth_scheduler.engine.outcomes import Fetch, Plan
from berth_scheduler.engine.ports import Mode, Objects, Outputs, Settings, Wakeup
from berth_scheduler.placement.model import Decision, Request, Trigger

SUMMARY = "status summary"

T = TypeVar("T")


class Measure(NamedTuple):
    """A cluster's room, with all that is known of why."""

    room: Room
    source: str
    limit: Limit
    losses: Sequence[Loss] = ()


@dataclass(frozen=True)
class _LocalEstimator:
    member: MemberSnapshot
    mode: Mode = Mode.BERTH
    silent_for: float = math.inf

    def reserve(self, workload: str, demand: Demand, count: int) -> None:
        self.member.reserve(Question(demand, workload), count)

    def unreserve(self, workload: str) -> None:
        self.member.reserve(Question(Demand(), workload), 0)

    def set_wakeup(self, binding: str, wakeup: Wakeup | None) -> None:
        """Nothing changes in a snapshot, so none would fire."""


class Rehearsal:
    """One engine stands for every scheduler name, or for `only_name` alone."""

    def __init__(self, snapshot: Snapshot, settings: Settings, only_name: str = "") -> None:
        #: The clusters whose room has been taken from their status summary.
        self.summarised: set[str] = set()
        self._members = snapshot.members
        self._lost = {cluster.name for cluster in snapshot.lost}
        self._name, self._only_name = settings.scheduler_name, only_name
        self._bindings = {each.key: self._as_ours(each) for each in snapshot.bindings.values()}
        workloads = {
            identity: each.workload for identity, each in snapshot.templates.items() if each.workload
        }
        objects = Objects(snapshot.clusters, self._bindings, snapshot.policies, workloads)
        estimators = {name: _LocalEstimator(member) for name, member in self._members.items()}
        began = time.time()
        self._engine = Engine(settings, objects, estimators, Outputs(), lambda: began)
        self._observer = Observer(self._engine)
        self.world = self._engine.world

        for name, member in self._members.items():
            member.set_pools(snapshot.clusters[name].pools)
        for _ in self._observer.rebuild():
            pass
        for member in self._members.values():
            member.tick(0)  # whatever burst made those reservations is taken to be over

    def serves(self, binding: Binding) -> bool:
        return self._only_name in ("", binding.scheduler_name)

    def attempt(self, binding: Binding, *, in_burst: bool = False) -> Plan:
        """What the scheduler would write if the binding were so, and not suspended.

        `in_burst` is with the room that estimators keep back until earlier pods have landed.
        """
        self._store(replace(self._as_ours(binding), suspension=replace(binding.suspension, scheduling=False)))
        plan = self._fetching(lambda: self._engine.attempt(binding.key), in_burst=in_burst).plan
        for trial in plan.decision.trials if binding.is_workload else ():
            self.summarised |= {each.name for each in trial.candidates} - self._members.keys()
        return plan

    def carry_out(self, plan: Plan) -> None:
        self._engine.assume(plan)
        for change in plan.changes:
            if change.targets is not None:
                binding = change.binding
                self._store(replace(binding, targets=change.targets, generation=binding.generation + 1))
        self._engine.confirm(plan)

    def suppose(self, request: Request, trigger: Trigger | None = None) -> Decision:
        return self._fetching(lambda: self._engine.decider.decide(request, trigger))

    def measure(self, binding: Binding, cluster: Cluster) -> Measure:
        member = self._members.get(cluster.name)
        if member is None:
            self.summarised.add(cluster.name)
            [room] = self._engine.decider.survey(binding).from_summaries(binding, [cluster])
            remedy = (
                "add nodes or lower the requests" if cluster.summary else "wait for its first status report"
            )
            return Measure(room, SUMMARY, Limit(room.limit.removesuffix(f", by {SUMMARY}"), remedy))
        member.keeps_headroom = False
        estimate = member.estimate(self._engine.workloads.question(binding, cluster.name))
        return Measure(estimate.room(), member.source, estimate.limit(), estimate.losses())

    def _fetching(self, step: Callable[[], T | Fetch], *, in_burst: bool = False) -> T:
        self._engine.begin_batch()
        while isinstance(outcome := step(), Fetch):
            estimates = self._engine.decider.estimates
            for inquiry in estimates.inquiries([outcome]):
                member = self._members[inquiry.cluster]
                member.keeps_headroom = in_burst
                estimates.learn(inquiry, {each: member.estimate(each).room() for each in inquiry.questions})
        return outcome

    def _as_ours(self, binding: Binding) -> Binding:
        if lost := {name: count for name, count in binding.placed.items() if name in self._lost}:
            left = tuple(each for each in binding.targets if each.name not in lost)
            binding = replace(binding, targets=left, just_evicted=sum(lost.values()))
        labels = binding.labels if binding.is_claimed else binding.labels | {CLAIM_LABELS[0]: "supposed"}
        return replace(binding, scheduler_name=self._name, deleting=False, labels=labels)

    def _store(self, binding: Binding) -> None:
        old, self._bindings[binding.key] = self._bindings.get(binding.key), binding
        self._observer.binding_changed(binding.key, old, binding)
