"""Drives the scheduler's engine over a snapshot, with estimators in this process and writes in memory."""

import dataclasses
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from berth_cli.inputs.member import MemberSnapshot
from berth_cli.inputs.snapshot import Definitions, Snapshot
from berth_contract.demand import Demand, Question
from berth_contract.room import Room
from berth_estimator.counting.reasons import Loss
from berth_estimator.limit import Limit
from berth_kube import kinds
from berth_kube.quantity import Resources, add
from berth_scheduler.api.binding import CLAIM_LABELS, Binding, Target
from berth_scheduler.api.cluster import Cluster
from berth_scheduler.api.override import OVERRIDE_KINDS
from berth_scheduler.api.priority_class import may_preempt
from berth_scheduler.api.stored import MOVE
from berth_scheduler.engine.engine import Engine
from berth_scheduler.engine.observer import Observer
from berth_scheduler.engine.outcomes import Change, Fetch, Plan
from berth_scheduler.engine.ports import Mode, Objects, Outputs, Settings, Wakeup
from berth_scheduler.placement.model import Decision, Reason, Request, Trigger
from berth_scheduler.placement.wording import listing
from berth_scheduler.room.summary import summary_room
from berth_scheduler.workloads.overrides import Overridden
from berth_scheduler.workloads.pods import Workloads
from berth_scheduler.workloads.templates import Workload

SUMMARY = "status summary"
_COUNT_PATHS = ("/spec/replicas", "/spec/parallelism")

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

    def __init__(
        self, snapshot: Snapshot, defined: Definitions, settings: Settings, only_name: str = ""
    ) -> None:
        """`defined` is the snapshot's own definitions, with the files' over them."""
        self.snapshot = snapshot
        self.reserves = "SchedulingOvercommitProtection" in settings.gates
        #: The clusters whose room has been taken from their status summary.
        self._summarised: set[str] = set()
        self._members = snapshot.members
        self._lost = {cluster.name for cluster in snapshot.lost}
        #: The answers behind the latest decision.
        self._rooms: dict[tuple[str, Question], Room] = {}
        self._name, self._only_name = settings.scheduler_name, only_name
        self._bindings = {each.key: self._as_ours(each) for each in snapshot.bindings.values()}
        withheld = [each for each in (*OVERRIDE_KINDS, kinds.CLAIMS) if each.plural in snapshot.withheld]
        before, clusters = snapshot.defined, snapshot.clusters
        self.workloads_before = Workloads(_workloads(before), clusters, before.overrides, before.claims)
        objects = Objects(
            clusters,
            self._bindings,
            snapshot.policies,
            _workloads(defined),
            defined.overrides,
            defined.claims,
            withheld,
            priority_classes={name: may_preempt(each) for name, each in defined.priority_classes.items()},
        )
        estimators = {name: _LocalEstimator(member) for name, member in self._members.items()}
        began = time.time()
        self._engine = Engine(settings, objects, estimators, Outputs(), lambda: began)
        self._observer = Observer(self._engine)
        self.world, self.workloads = self._engine.world, self._engine.workloads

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
        plan = self._as_it_ends(plan, self._bindings[binding.key])
        for trial in plan.decision.trials if binding.is_workload else ():
            self._summarised |= {each.name for each in trial.candidates} - self._members.keys()
        return plan

    def preempt(self, plan: Plan) -> Sequence[Change]:
        """Lowers the plan's victims, as if their pods had gone already, and returns their changes."""
        victims = plan.changes[1:]
        if victims:
            self.carry_out(Plan(victims))
        for change in victims:
            for target in change.targets or ():
                if target.name in self._members:
                    self._members[target.name].stop_pods(change.binding.resource.identity, target.replicas)
        return victims

    def carry_out(self, plan: Plan) -> None:
        self._engine.assume(plan)
        for change in plan.changes:
            if change.targets is not None:
                binding = change.binding
                self._store(replace(binding, targets=change.targets, generation=binding.generation + 1))
        self._engine.confirm(plan)

    def suppose(self, request: Request, trigger: Trigger | None = None) -> Decision:
        return self._fetching(lambda: self._engine.decider.decide(request, trigger))

    def targets_after(self, plan: Plan) -> tuple[Target, ...]:
        targets = plan.decision.targets
        staying = (each for each in plan.changes[0].binding.targets if self.world.staying(each.name))
        return tuple(staying) if targets is None else targets

    def measure(self, binding: Binding, cluster: Cluster) -> Measure:
        member, pods = self._members.get(cluster.name), self.workloads.at(binding, cluster.name)
        if pods.fault:
            return Measure(Room(0), "overrides", Limit(pods.fault, "mend the override"))
        if member is None:
            return self.by_summary(cluster, pods.declared)
        member.keeps_headroom = False
        estimate = member.estimate(self.workloads.question(binding, cluster.name))
        return Measure(estimate.room(), member.source, estimate.limit(), estimate.losses())

    def by_summary(self, cluster: Cluster, declared: Demand) -> Measure:
        self._summarised.add(cluster.name)
        models = "CustomizedClusterResourceModeling" in self.world.gates
        room = summary_room(cluster, declared, self._engine.ledger.account(cluster.name), models=models)
        remedy = "add nodes or lower the requests" if cluster.summary else "wait for its first status report"
        return Measure(room, SUMMARY, Limit(room.limit.removesuffix(f", by {SUMMARY}"), remedy))

    def room(self, cluster: str, question: Question) -> Room:
        """In a member that was read."""
        member, known = self._members[cluster], self._rooms.get((cluster, question))
        member.keeps_headroom = False
        return known or member.estimate(question).room()

    def overridden_replicas(self, binding: Binding, cluster: Cluster) -> int | None:
        """The count that overrides put in place of the scheduler's."""
        workload, overrides = self.workloads.of(binding), self.workloads.sources.overrides
        if not overrides or not workload or not workload.packed:
            return None
        rules = Overridden(overrides, binding.resource, workload.packed).rules(cluster)
        counts = [
            bytes(each.value) for rule in rules for each in rule.operations if each.path in _COUNT_PATHS
        ]
        return int(counts[-1]) if counts and counts[-1].isdigit() and len(counts[-1]) < 10 else None

    def holders(self, cluster: str) -> dict[str, int]:
        """By workload, the replicas for which room is reserved."""
        return {each.workload: each.held for each in self._engine.ledger.holding(cluster)}

    def reserved_for(self, binding: Binding, cluster: str) -> int:
        return self._engine.ledger.held(binding.key, cluster)

    def reserved_in(self, cluster: str) -> Resources:
        return self._engine.ledger.account(cluster).resources

    def free_in_summary(self, name: str, freed: Resources) -> None:
        cluster = self.snapshot.clusters[name]
        if cluster.summary and any(freed.values()):
            summary = replace(cluster.summary, free=add(dict(cluster.summary.free), freed))
            self.snapshot.clusters[name] = replace(cluster, summary=summary)

    def notes(self) -> list[str]:
        names = listing(sorted(self._summarised))
        summarised = f"Room in {names} comes only from a status summary, which cannot see single nodes."
        return self.snapshot.caveats() + [summarised] * bool(names)

    def _as_it_ends(self, plan: Plan, binding: Binding) -> Plan:
        """A move in steps is shown, and takes its room, as it will be once the last step is done."""
        if not plan.changes:  # it would have to wait its turn
            request = self._engine.request_for(binding)
            assert request
            plan = Plan([Change(binding, self.suppose(request))])
        decision, move = plan.decision, binding.move
        if decision.reason is not Reason.SUCCESS:
            return plan
        if decision.targets is None and move and not move.failure and move.counts == binding.placed:
            decision = dataclasses.replace(
                decision, targets=tuple(Target(*each) for each in move.goal.items())
            )
        if decision.targets is None or not (move or plan.changes[0].annotations.get(MOVE)):
            return plan
        return Plan([Change(binding, decision, decision.targets)])

    def _fetching(self, step: Callable[[], T | Fetch], *, in_burst: bool = False) -> T:
        self._engine.begin_batch()
        self._rooms = {}
        while isinstance(outcome := step(), Fetch):
            estimates = self._engine.decider.estimates
            for inquiry in estimates.inquiries([outcome]):
                member = self._members[inquiry.cluster]
                member.keeps_headroom = in_burst
                rooms = {each: member.estimate(each._replace(enough=0)).room() for each in inquiry.questions}
                estimates.learn(inquiry, rooms)
                self._rooms |= {
                    (inquiry.cluster, each._replace(enough=0)): room for each, room in rooms.items()
                }
        return outcome

    def _as_ours(self, binding: Binding) -> Binding:
        if lost := {name: count for name, count in binding.placed.items() if name in self._lost}:
            left = tuple(each for each in binding.targets if each.name not in lost)
            binding = replace(binding, targets=left, just_evicted=sum(lost.values()))
        labels = binding.labels if binding.is_claimed else binding.labels | {CLAIM_LABELS[0]: "supposed"}
        return replace(binding, scheduler_name=self._name, deleting=False, labels=labels, ticket=None)

    def _store(self, binding: Binding) -> None:
        old, self._bindings[binding.key] = self._bindings.get(binding.key), binding
        self._observer.binding_changed(binding.key, old, binding)


def _workloads(defined: Definitions) -> dict[str, Workload]:
    return {identity: each.workload for identity, each in defined.templates.items() if each.workload}
