"""One member, as the estimator would know it, and the changes that a plan supposes in it."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from berth_cli.inputs.manifest import Manifest
from berth_contract.demand import Demand, Part, Question, Requirements
from berth_contract.shape import Shape
from berth_estimator.admission.admit import admit
from berth_estimator.admission.quota import Charges
from berth_estimator.cluster.labels import Mask
from berth_estimator.cluster.pods import PodRecord, traits_of
from berth_estimator.cluster.quotas import Quota, ResourceQuota, quota_record
from berth_estimator.counting.revisions import as_amended, makes
from berth_estimator.member import Member
from berth_kube import kinds
from berth_kube.model import Model, Resource, epoch
from berth_kube.pods import Pod
from berth_kube.quantity import add, show
from berth_kube.selectors import matches


class _Waiting(Model, frozen=True):
    reason: str = ""
    message: str = ""


class _State(Model, frozen=True):
    waiting: _Waiting | None = None


class _ContainerStatus(Model, frozen=True):
    state: _State = _State()


class _Status(Model, frozen=True):
    init_container_statuses: tuple[_ContainerStatus, ...] | None = None
    container_statuses: tuple[_ContainerStatus, ...] | None = None


class _Starting(Model, frozen=True):
    status: _Status = _Status()


class Trouble(NamedTuple):
    """Why a pod is not running, in the member's own words."""

    cause: str
    since: float


class MemberSnapshot(Member):
    def __init__(self, source: str) -> None:
        super().__init__()
        #: Where its nodes and pods were read, in a word or two.
        self.source = source
        self._sources = {each.resource: each for each in self.sources}
        self._records: dict[str, dict[str, Any]] = {each.kind: {} for each in self._sources}
        self._pending: dict[str, Trouble] = {}

    def add(self, manifest: Manifest) -> None:
        source = self._sources[manifest.resource]
        found, record = manifest.read(source.model, lambda found: (found, source.shrink(found)))
        key = found.metadata.key
        self._put(manifest.resource, key, record)
        if isinstance(found, Pod) and (found.status.phase == "Pending" or not found.spec.node_name):
            self._pending[key] = _trouble_of(found, manifest)

    def remove_all(self, kind: Resource) -> None:
        for key in list(self._records[kind.kind]):
            self._put(kind, key, None)

    def pods_of(self, workload: str) -> dict[str, PodRecord]:
        owners = self.tables.owners
        return {
            key: pod for each in owners.family(workload) for key, pod in owners.pods.get(each, {}).items()
        }

    def pending(self, workload: str) -> list[Trouble]:
        """One for each of its Pending pods, whether or not that has a node."""
        pods = self.pods_of(workload) if self._pending else ()
        return [self._pending[key] for key in pods if key in self._pending]

    def refusal(self, workload: str) -> Trouble | None:
        """Why its controller cannot create pods."""
        refusal = self.tables.refusals.of(workload)
        return Trouble(refusal.message, refusal.since) if refusal else None

    def runs_another_template(self, workload: str, demand: Demand) -> bool:
        owners = self.tables.owners
        making = [owners.controllers.get(each) for each in owners.family(workload) if each in owners.pods]
        present = as_amended(owners.controllers.get(workload), demand)
        return not all(makes(controller, present) for controller in making)

    def nodes_open_to(self, demand: Demand) -> set[str]:
        """Those that its selectors and tolerations allow, however full."""
        return {
            name for fit in self.estimate(Question(demand)).fits for name in self._named(fit.found.eligible)
        }

    def nodes_with_room_for(self, demand: Demand) -> set[str]:
        return {name for fit in self.estimate(Question(demand)).fits for name in self._named(fit.room > 0)}

    def give(self, manifest: Manifest) -> None:
        """An object that is still to be applied. A claim comes with the pods that name it instead."""
        if manifest.resource == kinds.QUOTAS:
            self._put(kinds.QUOTAS, manifest.key, manifest.read(ResourceQuota, self._quota_with_its_usage))
        elif manifest.resource != kinds.CLAIMS or manifest.is_saved:
            self.add(manifest)

    def stop_pods(self, workload: str, keeping: int) -> None:
        """Pending ones go first, and then the newest, as with a ReplicaSet."""
        pods = self.pods_of(workload)
        for key in sorted(pods, key=lambda key: (key in self._pending, pods[key].created, key))[keeping:]:
            if pods[key].traits.namespace in self.tables.quotas.by_namespace:
                self._outlooks.shared.charges.add([(self._shape_of(pods[key]), 1)], -1)
            self._put(kinds.PODS, key, None)

    def start_pods(self, workload: str, demand: Demand, nodes: list[str]) -> None:
        """One on each of those nodes."""
        for shape, _ in admit(self.tables, demand, workload).shapes:
            self._outlooks.shared.charges.add([(shape, len(nodes))])
            for node in nodes:
                pod = PodRecord(workload, 0.0, traits_of(shape), shape.requests, node)
                self._put(kinds.PODS, f"{workload}/{node}", pod)

    def _named(self, nodes: Mask) -> list[str]:
        return [name for name, row in self.tables.nodes.row_of.items() if nodes[row]]

    def _put(self, kind: Resource, key: str, record: Any) -> None:
        records = self._records[kind.kind]
        self._sources[kind].apply(key, records.get(key), record)
        if record is None:
            records.pop(key, None)
        else:
            records[key] = record

    def _quota_with_its_usage(self, found: ResourceQuota) -> Quota:
        quota, namespace, charges = quota_record(found), found.metadata.namespace, Charges()
        if found.status.hard:
            return quota
        charges.add(Counter(map(self._shape_of, self._pods_in(namespace))).items())
        for scopes, usage in charges.within(namespace).items():
            if matches(quota.scopes, dict(scopes)):
                add(quota.left, {name: amount for name, amount in usage.items() if name in quota.left}, -1)
        return quota

    def _pods_in(self, namespace: str) -> Iterator[PodRecord]:
        for pods in self.tables.owners.pods.values():
            yield from (pod for pod in pods.values() if pod.traits.namespace == namespace)

    def _shape_of(self, pod: PodRecord) -> Shape:
        """A record has no limits or priority, which quotas go by too. Its controller's template has."""
        controller = self.tables.owners.controllers.get(pod.owner)
        if controller and controller.template.spec.containers:
            part = Part(template=controller.template)
        else:
            requests = {name: show(name, amount) for name, amount in pod.requests.items() if name != "pods"}
            part = Part(requirements=Requirements(dict(requests)))
        demand = Demand(pod.traits.namespace, (part,))
        return replace((admit(self.tables, demand, "").shapes or demand.shapes)[0][0], requests=pod.requests)


def _trouble_of(pod: Pod, manifest: Manifest) -> Trouble:
    created = epoch(pod.metadata.creation_timestamp)
    for each in pod.status.conditions:
        if (each.type, each.status) == ("PodScheduled", "False"):
            cause = each.message.partition(" preemption: ")[0] or each.reason
            return Trouble(cause, epoch(each.last_transition_time) or created)
    if not pod.spec.node_name:
        return Trouble("not yet scheduled to a node", created)
    try:
        status = msgspec.json.decode(manifest.json, type=_Starting).status
    except msgspec.ValidationError:
        status = _Status()
    for container in (*(status.init_container_statuses or ()), *(status.container_statuses or ())):
        if waiting := container.state.waiting:
            return Trouble(": ".join(filter(None, (waiting.reason, waiting.message))), created)
    return Trouble("starting on its node", created)
