"""ResourceBindings and ClusterResourceBindings, as one type."""

import sys
from datetime import datetime
from functools import lru_cache

import msgspec

from berth_contract.demand import Count, Requirements
from berth_kube.model import (
    Condition,
    Labels,
    Meta,
    Model,
    Object,
    ObjectReference,
    Resource,
    epoch,
    object_key,
)
from berth_scheduler.api.placement import Placement, parse_placement
from berth_scheduler.api.progress import MemberStatus, Progress, progress_of
from berth_scheduler.api.stored import (
    CLAIM,
    MOVE,
    OWED,
    RESCHEDULED,
    TICKET,
    Claim,
    MoveState,
    Owed,
    Rescheduled,
    Ticket,
    read_stored,
)

RESOURCE_BINDINGS = Resource("work.karmada.io/v1alpha2", "ResourceBinding", "resourcebindings")
CLUSTER_BINDINGS = Resource("work.karmada.io/v1alpha2", "ClusterResourceBinding", "clusterresourcebindings")
APPLIED_PLACEMENT = "policy.karmada.io/applied-placement"
DEFAULT_SCHEDULER = "default-scheduler"

POLICY_NAME = "propagationpolicy.karmada.io/name"
POLICY_NAMESPACE = "propagationpolicy.karmada.io/namespace"
CLUSTER_POLICY_NAME = "clusterpropagationpolicy.karmada.io/name"
CLAIM_LABELS = (
    "propagationpolicy.karmada.io/permanent-id",
    "clusterpropagationpolicy.karmada.io/permanent-id",
    "binding.karmada.io/managed-by",
    POLICY_NAME,
    CLUSTER_POLICY_NAME,
)
_ABSENT = msgspec.Raw(b"null")


class Component(Model, frozen=True):
    name: str = ""
    replicas: Count = 0
    replica_requirements: Requirements | None = None


class Target(Model, frozen=True):
    name: str
    replicas: Count = 0
    components: tuple[Component, ...] = ()


class WorkloadGroups(Model, frozen=True):
    affinity_group: str = ""
    anti_affinity_group: str = ""


class _ClusterNames(Model, frozen=True):
    cluster_names: tuple[str, ...] = ()


class Suspension(Model, frozen=True):
    scheduling: bool = False
    dispatching: bool = False
    dispatching_on_clusters: _ClusterNames = _ClusterNames()

    def holds_back(self, cluster: str) -> bool:
        return self.dispatching or cluster in self.dispatching_on_clusters.cluster_names


_NOT_SUSPENDED = Suspension()


class _Priority(Model, frozen=True):
    priority: int = 0
    preemption_policy: str = ""


class _Eviction(Model, frozen=True):
    from_cluster: str = ""
    replicas: Count | None = None
    creation_timestamp: datetime | None = None


class _Tolerance(Model, frozen=True):
    toleration_seconds: int = 300


class _Failover(Model, frozen=True):
    decision_conditions: _Tolerance = _Tolerance()
    purge_mode: str = ""


class Failover(Model, frozen=True):
    application: _Failover = _Failover()
    cluster: _Failover = _Failover()

    @property
    def purges_first(self) -> bool:
        return any(
            each.purge_mode in ("Directly", "Immediately") for each in (self.application, self.cluster)
        )

    @property
    def toleration_seconds(self) -> int:
        """For how long a cluster's replicas may be unhealthy before they are all evicted."""
        return self.application.decision_conditions.toleration_seconds


_NO_FAILOVER = Failover()


class _Spec(Model, frozen=True):
    resource: ObjectReference
    replicas: Count = 0
    replica_requirements: msgspec.Raw = _ABSENT
    components: tuple[Component, ...] = ()
    clusters: tuple[Target, ...] = ()
    placement: msgspec.Raw = _ABSENT
    scheduler_name: str = ""
    suspension: Suspension = _NOT_SUSPENDED
    reschedule_triggered_at: datetime | None = None
    schedule_priority: _Priority | None = None
    graceful_eviction_tasks: tuple[_Eviction, ...] = ()
    workload_affinity_groups: WorkloadGroups = WorkloadGroups()
    failover: Failover = _NO_FAILOVER
    preserve_resources_on_deletion: bool = False


class _Status(Model, frozen=True):
    conditions: msgspec.Raw = _ABSENT
    last_scheduled_time: datetime | None = None
    scheduler_observed_generation: int = 0
    scheduler_observing_affinity_name: str = ""
    aggregated_status: tuple[MemberStatus, ...] = ()


class BindingObject(Object, frozen=True):
    spec: _Spec
    status: _Status = _Status()


class Binding(Model, frozen=True, kw_only=True):
    #: Empty for a ClusterResourceBinding.
    namespace: str = ""
    name: str
    resource: ObjectReference
    labels: Labels = {}
    uid: str = ""
    version: str = ""
    generation: int = 1
    deleting: bool = False
    #: The key of the policy that it names: `namespace/name`, or just the name of a cluster-wide one.
    policy: str = ""
    placement: Placement | None = None
    applied_placement: str = ""
    replicas: int = 0
    requirements: Requirements | None = None
    components: tuple[Component, ...] = ()
    targets: tuple[Target, ...] = ()
    scheduler_name: str = DEFAULT_SCHEDULER
    suspension: Suspension = _NOT_SUSPENDED
    priority: int = 0
    has_priority: bool = False
    never_preempts: bool = False
    created: float = 0.0
    evicted_from: tuple[str, ...] = ()
    #: The replicas that have been evicted since it was last placed.
    just_evicted: int = 0
    failover: Failover = _NO_FAILOVER
    preserves_resources: bool = False
    owed: Owed | None = None
    move: MoveState | None = None
    claim: Claim | None = None
    ticket: Ticket | None = None
    groups: WorkloadGroups = WorkloadGroups()
    reschedule_at: float = 0.0
    #: The `reschedule_at` that was served ahead of its time, if any.
    rescheduled: float = 0.0
    last_scheduled: float = 0.0
    observed_generation: int = 0
    observed_affinity: str = ""
    #: As JSON, so that other controllers' conditions go back exactly as they came.
    conditions: bytes = b"null"
    progress: dict[str, Progress] = {}

    @property
    def key(self) -> str:
        return object_key(self.namespace, self.name)

    @property
    def kind(self) -> Resource:
        return RESOURCE_BINDINGS if self.namespace else CLUSTER_BINDINGS

    @property
    def reference(self) -> ObjectReference:
        return ObjectReference(self.kind.api_version, self.kind.kind, self.namespace, self.name, self.uid)

    @property
    def placed(self) -> dict[str, int]:
        return {target.name: target.replicas for target in self.targets}

    @property
    def is_workload(self) -> bool:
        return self.replicas > 0 or self.requirements is not None or bool(self.components)

    @property
    def moves_whole(self) -> bool:
        """A workload of components is never divided: each cluster gets a full set."""
        return bool(self.components) and not (self.replicas and len(self.components) == 1)

    @property
    def wants_reschedule(self) -> bool:
        return 0 < self.last_scheduled < self.reschedule_at != self.rescheduled

    @property
    def scheduled(self) -> Condition:
        return _scheduled(self.conditions)

    @property
    def is_claimed(self) -> bool:
        return any(map(self.labels.get, CLAIM_LABELS))

    @property
    def is_schedulable(self) -> bool:
        return self.is_claimed and not self.suspension.scheduling

    def belongs_to(self, scheduler_name: str) -> bool:
        return self.scheduler_name == scheduler_name and self.is_schedulable

    def ready_in(self, cluster: str) -> int:
        return self.progress[cluster].ready if cluster in self.progress else 0

    def lags_in(self, target: Target) -> bool:
        """Whether replicas there are not known to be Ready, or are being replaced."""
        progress = self.progress.get(target.name)
        return target.replicas > progress.ready or progress.is_rolling if progress else target.replicas > 0

    def serving_in(self, cluster: str) -> int:
        """Like `ready_in`, but a healthy kind that counts no pods is taken to have them all."""
        progress = self.progress.get(cluster)
        if progress and progress.healthy and progress.existing is None and not progress.ready:
            return self.placed.get(cluster, 0)
        return self.ready_in(cluster)

    def unready_in(self, target: Target) -> int:
        """Placed replicas that the member reports not to be running. A healthy one may keep its own count."""
        progress = self.progress.get(target.name)
        if progress is None or self.suspension.holds_back(target.name):
            return 0
        says_so = progress.failure or not (progress.healthy or progress.existing is None)
        return max(0, target.replicas - progress.ready) if says_so else 0

    def units(self, targets: tuple[Target, ...]) -> dict[str, int]:
        """What `targets` amount to in each cluster, in the unit in which room is counted."""
        return {target.name: 1 if self.moves_whole else target.replicas for target in targets}


def binding_of(found: BindingObject) -> Binding:
    meta, spec, status = found.metadata, found.spec, found.status
    conditions = bytes(status.conditions)
    _scheduled(conditions)  # so that a malformed list is found now
    priority = spec.schedule_priority or _Priority()
    served = read_stored(meta, RESCHEDULED, Rescheduled)
    return Binding(
        namespace=sys.intern(meta.namespace),
        name=meta.name,
        resource=spec.resource,
        labels=meta.labels,
        uid=meta.uid,
        version=meta.resource_version,
        generation=meta.generation,
        deleting=meta.deletion_timestamp is not None,
        policy=sys.intern(_policy_key(meta)),
        placement=None if spec.placement == _ABSENT else parse_placement(bytes(spec.placement)),
        applied_placement=sys.intern(meta.annotations.get(APPLIED_PLACEMENT, "")),
        replicas=spec.replicas,
        requirements=_requirements(bytes(spec.replica_requirements)),
        components=spec.components,
        targets=spec.clusters,
        scheduler_name=sys.intern(spec.scheduler_name or DEFAULT_SCHEDULER),
        suspension=spec.suspension,
        priority=priority.priority,
        has_priority=spec.schedule_priority is not None,
        never_preempts=priority.preemption_policy == "Never",
        created=epoch(meta.creation_timestamp),
        evicted_from=tuple([task.from_cluster for task in spec.graceful_eviction_tasks]),
        just_evicted=_just_evicted(spec, epoch(status.last_scheduled_time)),
        failover=spec.failover,
        preserves_resources=spec.preserve_resources_on_deletion,
        owed=read_stored(meta, OWED, Owed),
        move=read_stored(meta, MOVE, MoveState),
        claim=read_stored(meta, CLAIM, Claim),
        ticket=read_stored(meta, TICKET, Ticket),
        groups=spec.workload_affinity_groups,
        reschedule_at=epoch(spec.reschedule_triggered_at),
        rescheduled=epoch(served.triggered_at) if served else 0.0,
        last_scheduled=epoch(status.last_scheduled_time),
        observed_generation=status.scheduler_observed_generation,
        observed_affinity=status.scheduler_observing_affinity_name,
        conditions=conditions,
        progress={each.cluster_name: progress_of(spec.resource, each) for each in status.aggregated_status},
    )


def _just_evicted(spec: _Spec, last_scheduled: float) -> int:
    """A task is dated a moment after it is made, and may not say how many replicas it took."""
    return sum(
        spec.replicas if task.replicas is None else task.replicas
        for task in spec.graceful_eviction_tasks
        if not task.creation_timestamp or epoch(task.creation_timestamp) >= last_scheduled
    )


def _policy_key(meta: Meta) -> str:
    """Karmada v1.4 names the policy in labels, later releases in annotations."""
    for names in (meta.labels, meta.annotations):
        if names.get(POLICY_NAME):
            return object_key(names.get(POLICY_NAMESPACE) or meta.namespace, names[POLICY_NAME])
        if names.get(CLUSTER_POLICY_NAME):
            return names[CLUSTER_POLICY_NAME]
    return ""


@lru_cache(maxsize=1024)
def _requirements(text: bytes) -> Requirements | None:
    requirements: Requirements | None = msgspec.json.decode(text, type=Requirements | None)
    return requirements


@lru_cache(maxsize=256)
def _scheduled(conditions: bytes) -> Condition:
    found: list[Condition] | None = msgspec.json.decode(conditions, type=list[Condition] | None)
    return next((each for each in found or () if each.type == "Scheduled"), Condition())
