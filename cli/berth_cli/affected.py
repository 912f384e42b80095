"""Which bindings a command is about, as they would be once the files were applied."""

from collections.abc import Collection
from typing import NamedTuple

from msgspec.structs import replace

from berth_cli.detector import Detector
from berth_cli.inputs.kinds import is_called
from berth_cli.inputs.manifest import BadInput
from berth_cli.inputs.proposal import Proposal
from berth_cli.inputs.snapshot import Snapshot
from berth_kube.model import ObjectReference, object_key
from berth_scheduler.api.binding import Binding
from berth_scheduler.placement.decide import request_for
from berth_scheduler.placement.model import Request


class Affected(NamedTuple):
    workload: ObjectReference
    #: Where its replicas are now.
    placed: dict[str, int]
    #: None if no policy selects it.
    request: Request | None

    @property
    def name(self) -> str:
        return f"{self.workload.kind.lower()}/{self.workload.name}"


class AffectedWorkloads:
    """Adds the proposal to the snapshot."""

    def __init__(self, snapshot: Snapshot, proposal: Proposal) -> None:
        self._snapshot = snapshot
        self._proposal = proposal
        snapshot.policies |= proposal.policies
        snapshot.templates |= proposal.templates
        self._detector = Detector(snapshot.policies)

    def affected(self, lost_clusters: Collection[str]) -> list[Affected]:
        """What is running and would be disturbed, by priority, and then the files' workloads in order."""
        snapshot, proposal = self._snapshot, self._proposal

        def is_disturbed(identity: str) -> bool:
            binding = snapshot.bindings.get(identity)
            if binding and any(target.name in lost_clusters for target in binding.targets):
                return True
            policies = (self._policy_of(identity), binding and binding.policy) if proposal.policies else ()
            return any(key in proposal.policies for key in policies)

        def urgency(identity: str) -> int:
            return -snapshot.bindings[identity].priority if identity in snapshot.bindings else 0

        others = [each for each in snapshot.bindings | snapshot.templates if each not in proposal.templates]
        return [
            *map(self._affected, [*sorted(filter(is_disturbed, others), key=urgency), *proposal.templates])
        ]

    def named(self, text: str, namespace: str, *, strictly: bool) -> Affected:
        """`kind/name`, or a bare name. Unless `strictly`, one in the files is found in any namespace."""
        word, _, name = text.rpartition("/")
        snapshot, found = self._snapshot, dict[str, str]()
        names = [(key, each.reference) for key, each in snapshot.templates.items()]
        for key, binding in snapshot.bindings.items():
            names += (key, binding.resource), (key, binding.reference)
        for identity, each in names:
            if each.name == name and (not word or is_called(each.kind, word)):
                found[identity] = each.namespace
        here = [identity for identity, its in found.items() if its in ("", namespace)]
        here = here or [
            identity for identity in found if not strictly and identity in self._proposal.templates
        ]
        if len(here) > 1:
            kinds = " and ".join(sorted(identity.partition("/")[2] for identity in here))
            raise BadInput(f"{text} could be {kinds}; give its kind and namespace")
        if not here:
            hint = f"; try -n {min(found.values())}" if found else ""
            raise BadInput(f"no workload or binding {text} in namespace {namespace}{hint}")
        return self._affected(here[0])

    def _policy_of(self, identity: str) -> str:
        binding, workload = self._snapshot.bindings.get(identity), self._snapshot.templates.get(identity)
        claimed_by = binding.policy if binding else ""
        if workload is None or (claimed_by and claimed_by not in self._snapshot.policies):
            return claimed_by
        return self._detector.policy_for(workload, claimed_by)

    def _affected(self, identity: str) -> Affected:
        snapshot, key = self._snapshot, self._policy_of(identity)
        binding: Binding | None = snapshot.bindings.get(identity)
        workload, policy = snapshot.templates.get(identity), snapshot.policies.get(key)
        placed = binding.placed if binding else {}
        is_edited = identity in self._proposal.templates or key in self._proposal.policies
        if workload and policy and (is_edited or not binding):
            binding = self._detector.binding(workload, key, binding)
        elif binding and policy and is_edited:
            binding = replace(binding, placement=policy.spec.placement)
        elif binding and workload and identity in self._proposal.templates:
            binding = replace(
                binding, replicas=binding.replicas if workload.replicas is None else workload.replicas
            )
        reference = binding.resource if binding else snapshot.templates[identity].reference
        return Affected(reference, placed, request_for(binding, policy) if binding else None)


def describe(workload: ObjectReference) -> str:
    return f"{workload.kind} {object_key(workload.namespace, workload.name)}"
