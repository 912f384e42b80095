"""The scheduler and its estimators in one process, over a snapshot: the same deciding code, and no writes."""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from berth_cli.inputs.snapshot import Snapshot
from berth_contract.demand import Demand, Question
from berth_contract.room import Room
from berth_estimator.counting.reasons import Loss
from berth_estimator.limit import Limit
from berth_scheduler.api.binding import Binding
from berth_scheduler.api.cluster import Cluster
from berth_scheduler.capacity.ledger import Ledger, Promise
from berth_scheduler.capacity.load import declared_load, question_for
from berth_scheduler.capacity.summary import summary_room
from berth_scheduler.placement.decide import decide
from berth_scheduler.placement.model import Decision, Request, World
from berth_scheduler.placement.peers import Peers, groups_of
from berth_scheduler.plugins.registry import Plugins

SUMMARY = "status summary"


class Measure(NamedTuple):
    """A cluster's room, with all that is known of why."""

    room: Room
    source: str
    limit: Limit
    losses: Sequence[Loss] = ()


class Simulation:
    def __init__(self, snapshot: Snapshot, plugins: Plugins) -> None:
        self.world = World(snapshot.clusters, plugins, Peers())
        #: The clusters whose room has been taken from their status summary.
        self.summarised: set[str] = set()
        self._snapshot = snapshot
        self._in_burst = False
        self._ledger = Ledger()
        self._ledger.listener = self._promise_changed
        for name, member in snapshot.members.items():
            member.set_pools(snapshot.clusters[name].pools)
        for binding in snapshot.bindings.values():
            self.world.peers.record(binding.key, groups_of(binding), binding.placed)
            with suppress(ValueError):  # deciding will report it
                self._ledger.rebuild(binding, partial(self._load, binding), time.time())
        for member in snapshot.members.values():
            member.tick(0)  # whatever burst made those promises is taken to be over

    def decide(self, request: Request, *, in_burst: bool = False) -> Decision:
        """`in_burst` is with the room that estimators keep back until earlier pods have landed."""
        self._in_burst = in_burst
        try:
            return decide(request, self.world, self)
        finally:
            self._in_burst = False

    def reserve(self, binding: Binding, decision: Decision) -> None:
        if decision.targets is not None:
            load = partial(self._load, binding)
            self._ledger.reserve(binding, binding.targets, decision.targets, load, time.time())
            self.world.peers.record(binding.key, groups_of(binding), [each.name for each in decision.targets])

    def estimate(self, binding: Binding, clusters: Sequence[Cluster]) -> list[Room]:
        return [self.measure(binding, cluster).room for cluster in clusters]

    def from_summaries(self, binding: Binding, clusters: Sequence[Cluster]) -> list[Room]:
        load = declared_load(binding)
        return [summary_room(each, load, self._ledger.account(each.name), models=True) for each in clusters]

    def measure(self, binding: Binding, cluster: Cluster, *, in_detail: bool = False) -> Measure:
        member = self._snapshot.members.get(cluster.name)
        if member is None:
            self.summarised.add(cluster.name)
            [room] = self.from_summaries(binding, [cluster])
            remedy = (
                "add nodes or lower the requests" if cluster.summary else "wait for its first status report"
            )
            return Measure(room, SUMMARY, Limit(room.limit.removesuffix(f", by {SUMMARY}"), remedy))
        member.keeps_headroom = self._in_burst
        estimate = member.estimate(question_for(binding, self._load(binding), cluster.name))
        return Measure(
            estimate.room(), member.source, estimate.limit(), estimate.losses() if in_detail else ()
        )

    def _load(self, binding: Binding) -> Demand:
        workload = None if binding.moves_whole else self._snapshot.workloads.get(binding.resource.identity)
        return workload.load if workload and workload.load else declared_load(binding)

    def _promise_changed(self, promise: Promise, _: bool) -> None:
        if member := self._snapshot.members.get(promise.cluster):
            question = Question(promise.load, promise.workload)
            member.reserve(question, promise.count)
