"""Which bindings a command is about, as they would be once the files were applied."""

from collections.abc import Collection
from typing import NamedTuple

from msgspec.structs import replace

from berth_cli.detector import Detector
from berth_cli.inputs.kinds import is_called
from berth_cli.inputs.manifest import BadInput, Manifest, title_of
from berth_cli.inputs.proposal import Proposal
from berth_cli.inputs.snapshot import Snapshot
from berth_cli.inputs.templates import ResourceTemplate, reference_to
from berth_cli.report import NotJudged
from berth_kube.model import ObjectReference, object_key
from berth_scheduler.api.binding import Binding
from berth_scheduler.api.placement import Strategy
from berth_scheduler.api.policy import Options
from berth_scheduler.placement.decide import request_for
from berth_scheduler.placement.model import Request
from berth_scheduler.workloads.kinds import is_custom
from berth_scheduler.workloads.overrides import Overrides


class Affected(NamedTuple):
    workload: ObjectReference
    #: Its binding as it is now.
    before: Binding | None
    #: None if no policy selects it.
    request: Request | None
    template: ResourceTemplate | None = None
    #: Whether the files define it.
    is_given: bool = False
    #: What an autoscaler in each member would raise its share to.
    least_in_each: int = 0
    #: Its policy is Lazy, and so does not yet apply.
    is_deferred: bool = False

    @property
    def name(self) -> str:
        return title_of(self.workload.kind, "", self.workload.name)

    @property
    def title(self) -> str:
        return title_of(self.workload.kind, self.workload.namespace, self.workload.name)

    @property
    def placed(self) -> dict[str, int]:
        return self.before.placed if self.before else {}


class AffectedWorkloads:
    """Adds the proposal's policies to the snapshot, and notes there whatever it has to suppose."""

    def __init__(self, snapshot: Snapshot, proposal: Proposal, defaults: Options) -> None:
        self.defaults = defaults
        self._snapshot = snapshot
        self.proposal = proposal
        for key, policy in proposal.policies.items():
            if (
                key in snapshot.policies
                and snapshot.policies[key].spec.scheduler_name != policy.spec.scheduler_name
            ):
                raise BadInput(f"policy {key}: spec.schedulerName: Karmada would refuse to change it")
        snapshot.policies |= proposal.policies
        self.defined = snapshot.defined | proposal.defined
        self._given = proposal.defined.templates
        self._detector = Detector(snapshot.policies)
        self._overrides = Overrides(proposal.defined.overrides)
        self._autoscalers = {each.target: each for each in proposal.autoscalers}
        self._interpreted = {each.resource.kind for each in snapshot.bindings.values() if each.is_workload}
        for target in self._autoscalers.keys() - snapshot.bindings.keys() - self.defined.templates.keys():
            proposal.not_judged.append(
                NotJudged(self._autoscalers[target].manifest.title, "its workload was not found")
            )

    def affected(self, lost_clusters: Collection[str], *, everything: bool = False) -> list[Affected]:
        """What is running and would be disturbed, by priority, and then the files' workloads in order."""
        snapshot, proposal = self._snapshot, self.proposal

        def is_disturbed(identity: str) -> bool:
            binding = snapshot.bindings.get(identity)
            if binding and not (binding.placement or binding.policy):  # a dependency follows its workload
                return False
            if binding and (everything or any(target.name in lost_clusters for target in binding.targets)):
                return True
            if binding and (identity in self._autoscalers or self._is_overridden(binding.resource)):
                return True
            policies = (self._policy_of(identity), binding and binding.policy) if proposal.policies else ()
            return any(key in proposal.policies for key in policies)

        def urgency(identity: str) -> int:
            return -snapshot.bindings[identity].priority if identity in snapshot.bindings else 0

        others = [each for each in snapshot.bindings | self.defined.templates if each not in self._given]
        return [*map(self._affected, [*sorted(filter(is_disturbed, others), key=urgency), *self._given])]

    def named(self, text: str, namespace: str, *, strictly: bool) -> Affected:
        """`kind/name`, or a bare name. Unless `strictly`, one in the files is found in any namespace."""
        word, _, name = text.rpartition("/")
        snapshot, found = self._snapshot, dict[str, str]()
        names = [(key, each.reference) for key, each in self.defined.templates.items()]
        for key, binding in snapshot.bindings.items():
            names += (key, binding.resource), (key, binding.reference)
        for identity, each in names:
            if each.name == name and (not word or is_called(each.kind, word)):
                found[identity] = each.namespace
        here = [identity for identity, its in found.items() if its in ("", namespace)]
        here = here or [identity for identity in found if not strictly and identity in self._given]
        if len(here) > 1:
            kinds = " and ".join(sorted(identity.partition("/")[2] for identity in here))
            raise BadInput(f"{text} could be {kinds}; give its kind and namespace")
        if not here:
            hint = f"; try -n {min(found.values())}" if found else ""
            raise BadInput(f"no workload or binding {text} in namespace {namespace}{hint}")
        return self._affected(here[0])

    def reach_of(self, manifest: Manifest) -> list[str] | None:
        """The clusters that its policy could send it to. None if no policy selects it."""
        policy = self._snapshot.policies.get(self._detector.policy_for(reference_to(manifest)))
        clusters = self._snapshot.clusters.items()
        if policy is None:
            return None
        return [name for name, each in clusters if policy.spec.placement.could_choose(each)]

    def _is_overridden(self, named: ObjectReference) -> bool:
        template = self.defined.templates.get(named.identity)
        labels = template.labels if template else {}
        return bool(self._overrides) and any(
            self._overrides.select(scope, named, lambda: labels).rules for scope in ("", named.namespace)
        )

    def _policy_of(self, identity: str) -> str:
        binding, workload = self._snapshot.bindings.get(identity), self.defined.templates.get(identity)
        claimed_by = binding.policy if binding else ""
        if workload is None or (claimed_by and claimed_by not in self._snapshot.policies):
            return claimed_by
        return self._detector.policy_for(workload, claimed_by)

    def _affected(self, identity: str) -> Affected:
        snapshot, key, is_given = self._snapshot, self._policy_of(identity), identity in self._given
        binding = before = snapshot.bindings.get(identity)
        template, policy = self.defined.templates.get(identity), snapshot.policies.get(key)
        propagation = self.proposal.propagation.get(key)
        is_deferred = bool(propagation and propagation.activation_preference and not is_given)
        is_edited = is_given or propagation is not None
        if is_deferred:
            self._note(f"Policy {key} is Lazy: it applies to each workload when that is next edited.")
            policy = snapshot.policies.get(before.policy) if before else None
        elif template and policy and (is_edited or not before):
            binding = self._detector.binding(template, key, before, self._is_interpreted(template))
            if named := self.defined.priority_classes.get(policy.spec.schedule_priority.priority_class_name):
                binding = replace(binding, priority=named.value, has_priority=True)
            if before and before.policy not in ("", key) and policy.spec.preemption == "Always":
                self._note(
                    "preemption: Always needs the controller manager's gate PropagationPolicyPreemption."
                )
        elif before and policy and is_edited:
            binding = replace(before, placement=policy.spec.placement)
        elif before and template and is_given:
            binding = self._detector.edited(before, template)

        least_in_each = 0
        if binding and (autoscaler := self._autoscalers.get(identity)):
            if binding.is_workload and self.reach_of(autoscaler.manifest) is None:
                binding = replace(binding, replicas=max(binding.replicas, autoscaler.least))
            else:
                least_in_each = autoscaler.least
        request = request_for(binding, policy, self.defaults) if binding else None
        if request and request.placement.spread_constraints and _has_static_weights(request):
            self._note(f"Static weights ignore the spread constraints of {key or request.binding.policy}.")
        reference = binding.resource if binding else self.defined.templates[identity].reference
        return Affected(reference, before, request, template, is_given, least_in_each, is_deferred)

    def _is_interpreted(self, template: ResourceTemplate) -> bool:
        """Whether Karmada knows how to count the replicas of a custom kind."""
        named = template.reference
        if named.kind in self._interpreted or named.api_version.startswith("apps.kruise.io/"):
            return True
        if is_custom(named.api_version):
            self._note(
                f"No binding counts a {named.kind}'s replicas, so each cluster is taken to get a whole copy."
            )
        return False

    def _note(self, note: str) -> None:
        if note not in self._snapshot.notes:
            self._snapshot.notes.append(note)


def describe(workload: ObjectReference) -> str:
    return f"{workload.kind} {object_key(workload.namespace, workload.name)}"


def _has_static_weights(request: Request) -> bool:
    try:
        return request.placement.strategy is Strategy.STATIC
    except ValueError:
        return False
