"""Decides a request with the room that is known, or says what has to be fetched first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from msgspec import structs

from berth_contract.room import Room
from berth_scheduler.api.binding import Binding
from berth_scheduler.api.cluster import Cluster
from berth_scheduler.engine.estimates import Estimates, Survey
from berth_scheduler.engine.ledger import Ledger
from berth_scheduler.engine.outcomes import Fetch
from berth_scheduler.engine.ports import Estimator, Objects
from berth_scheduler.engine.unschedulable import Unschedulable
from berth_scheduler.placement import wording
from berth_scheduler.placement.decide import decide
from berth_scheduler.placement.model import Decision, Reason, Request, Trigger, World
from berth_scheduler.workloads.pods import Workloads

#: An estimator says what limits any count under this, even if that is room for the whole workload.
ALWAYS_EXPLAINED = 100


@dataclass
class Decider:
    """It changes nothing, so it also serves for requests that are only supposed."""

    world: World
    objects: Objects
    estimators: Mapping[str, Estimator]
    ledger: Ledger
    workloads: Workloads
    unschedulable: Unschedulable
    estimates: Estimates = field(default_factory=Estimates)

    def decide(
        self, request: Request, trigger: Trigger | None = None, extra: Mapping[str, int] = {}
    ) -> Decision | Fetch:
        """`extra` is room to suppose in each cluster, beyond what there is."""
        survey = self.survey(request.binding)
        decision = decide(request, self.world, _WithExtra(survey, extra) if extra else survey, trigger)
        # Without the template, a cache that lags would drop a constraint.
        binding = request.binding
        is_wanted = request.options.require_room or (
            binding.is_workload and (self.estimators or self.objects.overrides)
        )
        uses_template = is_wanted and (decision is None or decision.targets is not None)
        if uses_template and (unread := self.objects.unread_workload(binding)):
            return Fetch(unread=unread)
        if decision is None:
            return _what_it_lacks(survey)
        if survey.lowered and (extra or decision.was_pinched):
            return Fetch(survey.lowered)
        return decision

    def rooms(self, binding: Binding, clusters: list[Cluster]) -> list[Room] | Fetch:
        """As they are now, with no bound standing in for an answer. Raises ValueError."""
        survey = self.survey(binding)
        rooms = survey.estimate(binding, clusters)
        return Fetch(survey.unanswered + survey.lowered) if rooms is None or survey.lowered else rooms

    def blaming_reservations(self, request: Request, refusal: Decision) -> Decision | Fetch:
        binding, clusters = request.binding, refusal.wants
        holders = (each.binding for name in clusters for each in self.ledger.holding(name))
        if refusal.lacked_knowledge or all(holder == binding.key for holder in holders):
            return refusal
        survey = self.survey(binding, without_reservations=True)
        if (unhindered := decide(request, self.world, survey)) is None:
            return _what_it_lacks(survey)
        if unhindered.reason is not Reason.SUCCESS:
            return refusal
        blame = wording.reserved_for(self.ledger.largest_holder(clusters, beside=binding))
        return replace(refusal, message=wording.followed_by(refusal.message, blame), blames_reservations=True)

    def survey(self, binding: Binding, *, without_reservations: bool = False) -> Survey:
        return Survey(
            self.estimates,
            self.estimators,
            self.ledger,
            self.workloads,
            "CustomizedClusterResourceModeling" in self.world.gates,
            self.unschedulable.last_answers(binding.key),
            without_reservations,
            # Not by the size that is being supposed, so that trying several asks no new question.
            max(ALWAYS_EXPLAINED, self.objects.bindings.get(binding.key, binding).replicas),
        )


def _what_it_lacks(survey: Survey) -> Fetch:
    """For a decision that did not end: answers, or failing that another turn for its search."""
    return Fetch(survey.unanswered, has_paused=not survey.unanswered)


@dataclass(frozen=True)
class _WithExtra:
    survey: Survey
    extra: Mapping[str, int]

    def estimate(self, binding: Binding, clusters: Sequence[Cluster]) -> list[Room] | None:
        rooms = self.survey.estimate(binding, clusters)
        return rooms and [
            structs.replace(room, free=room.free + self.extra.get(cluster.name, 0))
            for cluster, room in zip(clusters, rooms, strict=True)
        ]

    def from_summaries(self, binding: Binding, clusters: Sequence[Cluster]) -> list[Room]:
        return self.survey.from_summaries(binding, clusters)

    def pod_slots(self, clusters: Sequence[Cluster]) -> list[Room]:
        return self.survey.pod_slots(clusters)
