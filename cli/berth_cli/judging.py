"""Whether the pods that a decision calls for would run. The scheduler asks only about new replicas."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from berth_cli.affected import Affected
from berth_cli.inputs.member import MemberSnapshot
from berth_cli.inputs.others import has_no_pods
from berth_cli.needs import (
    Finding,
    Need,
    is_cron_job,
    is_daemon_set,
    need_of,
    pending_now,
    shortfall,
    start_daemons,
    stuck_rollout,
)
from berth_cli.rehearsal import Rehearsal
from berth_cli.running import running_in
from berth_contract.demand import Demand, Question
from berth_estimator.limit import Limit
from berth_kube.quantity import Resources, add
from berth_scheduler.api.binding import Binding, Target
from berth_scheduler.api.cluster import Cluster
from berth_scheduler.workloads.variants import Pods

IGNORES_ROOM = "the policy ignores room"
_NOT_READY = "whether pods start, since the cluster is not Ready"
_NOT_READ = "the pod template, which was not read"
_OVERRIDDEN_COUNT = "the replica count that "


class _Change(NamedTuple):
    """To one workload's pods in one cluster."""

    cluster: Cluster
    pods: Pods
    need: Need
    had: int
    #: What each of those took.
    took: Resources
    is_edited: bool


class Judgement:
    def __init__(
        self, affected: Affected, binding: Binding, targets: tuple[Target, ...], rehearsal: Rehearsal
    ) -> None:
        self._affected, self._binding, self._rehearsal = affected, binding, rehearsal
        self._identity = binding.resource.identity
        self._planned = {each.name: each.replicas for each in targets}
        self._changes: list[_Change] = []
        self._reserved: dict[str, int] = {}
        #: By cluster.
        self.findings: dict[str, Finding] = {}
        for name in self._planned | affected.placed:
            if cluster := rehearsal.world.clusters.get(name):
                self.findings[name] = self._in(cluster)
                self._reserved[name] = rehearsal.reserved_for(binding, name)
            elif name in self._planned:
                self.findings[name] = Finding(doubts=("its Cluster object is missing",))

    @property
    def short(self) -> dict[str, int]:
        return {name: each.short for name, each in self.findings.items() if each.short}

    @property
    def is_edited(self) -> bool:
        return any(each.is_edited for each in self._changes)

    @property
    def doubts(self) -> Mapping[str, list[str]]:
        """Each with the clusters where it arises."""
        found: dict[str, list[str]] = {}
        for name, each in self.findings.items():
            for doubt in dict.fromkeys(each.doubts):
                found.setdefault(doubt, []).append(name)
        return found

    def take_effect(self) -> None:
        """Once the plan is carried out, frees and takes the room that the engine's reservations leave out."""
        for cluster, _, need, had, took, is_edited in self._changes:
            member = self._rehearsal.snapshot.members.get(cluster.name)
            reserved = (
                self._rehearsal.reserved_for(self._binding, cluster.name) - self._reserved[cluster.name]
            )
            reserved = max(0, reserved)
            wanted = 0 if is_cron_job(self._binding.resource) else need.wanted
            if member is None:
                wanted = wanted if self._rehearsal.reserves else min(had, wanted)
                freed = add(add({}, took, had), need.declared.total, reserved - wanted)
                self._rehearsal.free_in_summary(cluster.name, freed)
                continue
            if is_edited or wanted < had:
                member.stop_pods(self._identity, keeping=0 if is_edited else wanted * _size(need.demand))
            if (is_edited or wanted > had + reserved) and self._rehearsal.reserves:
                member.reserve(Question(need.demand, self._identity), wanted)

    def _in(self, cluster: Cluster) -> Finding:
        binding, rehearsal = self._binding, self._rehearsal
        try:
            variants = rehearsal.workloads.variants(binding)
            pods = variants.at(cluster)
            if not variants.has_pods:
                is_new = cluster.name in self._planned.keys() - self._affected.placed.keys()
                is_inert = has_no_pods(binding.resource.api_version, binding.resource.kind)
                return Finding(doubts=pods.not_judged * (is_new and not is_inert))
            change = self._change_in(cluster, pods)
        except ValueError as error:
            return Finding(doubts=(str(error),))
        member = rehearsal.snapshot.members.get(cluster.name)
        if is_daemon_set(binding.resource) and member:
            found = self._of_daemons(change, member)
            is_down = cluster.name in self._planned and rehearsal.snapshot.why_not_ready(cluster.name)
            return found._replace(doubts=(_NOT_READY,)) if is_down else found
        self._changes.append(change)
        if not change.need.wanted:
            return Finding()
        if pods.fault:
            return Finding(change.need.wanted, Limit(pods.fault, "mend the override"), pods.fault)
        found = self._on_nodes(change, member) if member else self._by_summary(change)
        is_at_stake = change.is_edited or change.need.wanted > change.had or self._affected.is_given
        doubts = found.doubts + self._of_the_template(change, member) if is_at_stake else ()
        return found._replace(doubts=doubts + self._of_what_runs(change, found))

    def _change_in(self, cluster: Cluster, pods: Pods) -> _Change:
        affected, binding, name = self._affected, self._binding, cluster.name
        need = need_of(binding, pods, self._planned.get(name, 0))
        if name not in self._planned or pods.suspended:
            need = need._replace(wanted=0)
        elif _size(need.demand) == 1:
            given = self._rehearsal.overridden_replicas(binding, cluster)
            need = need._replace(wanted=max(need.wanted if given is None else given, affected.least_in_each))
        member = self._rehearsal.snapshot.members.get(name)
        if affected.before is None or name not in affected.placed:
            return _Change(cluster, pods, need, 0, {}, False)

        old = self._rehearsal.workloads_before.at(affected.before, name)
        before = need_of(affected.before, old, affected.placed[name])
        had = 0 if old.suspended else before.wanted
        if not self._rehearsal.workloads_before.variants(affected.before).has_pods:  # its old size is unknown
            had = member.running(self._identity) // _size(need.demand) if member else need.wanted
            before = need
        elif (
            member
            and need.wanted not in (0, self._planned.get(name))
            and _size(need.demand) == 1
            and member.running(self._identity)
        ):
            had = member.running(self._identity)  # Karmada's count is not the one that holds there
        is_edited = _differ(before.declared, need.declared) or bool(member and self._rolls(member, need))
        return _Change(cluster, pods, need, had, before.declared.total, is_edited and had > 0)

    def _rolls(self, member: MemberSnapshot, need: Need) -> bool:
        """Whether the files replace the pods that it has there, for all that they ask no more of Karmada."""
        new, old = self._affected.template, self._rehearsal.snapshot.defined.templates.get(self._identity)
        if not self._affected.is_given or not member.running(self._identity):
            return False
        return bool(new and old and new.images != old.images) or member.runs_another_template(
            self._identity, need.demand
        )

    def _on_nodes(self, change: _Change, member: MemberSnapshot) -> Finding:
        need, identity = change.need, self._identity
        had = 0 if is_cron_job(self._binding.resource) else change.had
        question = Question(need.demand, identity, had)
        room = self._rehearsal.room(change.cluster.name, question)
        if short := shortfall(need.wanted, had, room):
            because = "its new pods do not fit" if change.is_edited else self._why_placed(change, room.unfit)
            return Finding(short, member.estimate(question).limit(), because, room.not_judged)
        if not change.is_edited:
            return Finding(doubts=room.not_judged)
        if not member.running(identity) or _size(need.demand) > 1:
            is_known = room.free + room.elastic >= need.wanted
            untraced = "whether its new pods fit in place of the old, which could not be traced"
            return Finding(doubts=room.not_judged + (untraced,) * (not is_known))
        template = self._affected.template
        if template and (stuck := stuck_rollout(member, template, need)):
            return Finding(1, stuck, "its rollout must start a new pod before it stops an old one")
        return Finding(doubts=room.not_judged)

    def _by_summary(self, change: _Change) -> Finding:
        cluster, need, snapshot = change.cluster, change.need, self._rehearsal.snapshot
        kept = 0 if change.is_edited or is_cron_job(self._binding.resource) else change.had
        if need.wanted <= kept:
            return Finding()
        if cluster.summary is None:
            return Finding(doubts=("room, since the cluster has reported none",))
        if change.is_edited:  # its old pods' room comes back, which resource models cannot show
            free = add(dict(cluster.summary.free), change.took, change.had)
            cluster = replace(cluster, summary=replace(cluster.summary, free=free, modelled=frozenset()))
        measure = self._rehearsal.by_summary(cluster, need.declared)
        doubts = [
            f"{each}, since the nodes were not read"
            for each in snapshot.unapplied(cluster.name, need.demand.namespace)
        ]
        if cluster.name in snapshot.unread:
            doubts.append("room on single nodes, which could not be read")
        elif is_daemon_set(self._binding.resource) or _chooses_nodes(need.demand):
            doubts.append("which nodes its pods may use, since a status summary does not say")
        because = "its new pods do not fit" if change.is_edited else self._why_placed(change, 0)
        return Finding(shortfall(need.wanted, kept, measure.room), measure.limit, because, tuple(doubts))

    def _of_daemons(self, change: _Change, member: MemberSnapshot) -> Finding:
        if change.cluster.name not in self._planned:
            member.stop_pods(self._identity, keeping=0)
            return Finding()
        if fault := change.pods.fault:
            return Finding(1, Limit(fault, "mend the override"), fault)
        return start_daemons(member, self._identity, change.need.demand, change.pods.not_judged).finding

    def _of_the_template(self, change: _Change, member: MemberSnapshot | None) -> tuple[str, ...]:
        """Less those that have been judged here after all, or that a summary would not go by anyway."""
        has_count = self._rehearsal.overridden_replicas(self._binding, change.cluster) is not None
        return tuple(
            each
            for each in change.pods.not_judged
            if not (each.startswith(_OVERRIDDEN_COUNT) and has_count) and (member or each != _NOT_READ)
        )

    def _of_what_runs(self, change: _Change, found: Finding) -> tuple[str, ...]:
        """What is seen beats what is predicted."""
        name, snapshot, before = change.cluster.name, self._rehearsal.snapshot, self._affected.before
        if snapshot.why_not_ready(name):
            return (_NOT_READY,)
        if found.short or change.is_edited or before is None or name not in self._affected.placed:
            return ()
        now = running_in(Target(name, self._affected.placed[name]), before, snapshot)
        stays = now.pending - max(0, change.had - change.need.wanted)
        return (pending_now(stays, now.cause),) if stays > 0 else ()

    def _why_placed(self, change: _Change, unfit: int) -> str:
        if unfit:
            return "what is placed does not fit"
        if not self._binding.is_workload:
            return "Karmada sends each cluster a whole copy"
        if not self._binding.moves_whole and change.need.wanted != self._planned[change.cluster.name]:
            return f"an override or autoscaler asks for {change.need.wanted} in {change.cluster.name}"
        return IGNORES_ROOM


def _size(demand: Demand) -> int:
    return sum(part.replicas for part in demand.parts)


def _differ(old: Demand, new: Demand) -> bool:
    """In what Karmada's requirements say, however quantities are spelt."""
    claims = ([part.requirements.node_claim for part in each.parts] for each in (old, new))
    return old.total != new.total or next(claims) != next(claims)


def _chooses_nodes(demand: Demand) -> bool:
    return not demand.is_plain or any(
        shape.node_selector
        or shape.node_terms is not None
        or shape.spec.claim_names
        or shape.storage.templates
        for shape, _ in demand.shapes
    )
