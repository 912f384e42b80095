"""The parts of a pod, or of a pod template, that decide where it can run."""

import msgspec

from berth_kube.model import Condition, Labels, Model, Object
from berth_kube.quantity import Quantities
from berth_kube.selectors import LabelSelector, NodeSelector, Toleration
from berth_kube.volumes import Volume

DEFAULT_SCHEDULER = "default-scheduler"


class ResourceRequirements(Model, frozen=True):
    requests: Quantities = {}
    limits: Quantities = {}


class ContainerPort(Model, frozen=True):
    container_port: int = 0
    host_port: int = 0
    host_ip: str = msgspec.field(default="", name="hostIP")
    protocol: str = "TCP"


class Container(Model, frozen=True):
    name: str = ""
    resources: ResourceRequirements = ResourceRequirements()
    ports: tuple[ContainerPort, ...] = ()
    restart_policy: str = ""

    @property
    def is_sidecar(self) -> bool:
        return self.restart_policy == "Always"


class PodAffinityTerm(Model, frozen=True):
    topology_key: str = ""
    label_selector: LabelSelector | None = None
    namespaces: tuple[str, ...] = ()
    namespace_selector: LabelSelector | None = None
    match_label_keys: tuple[str, ...] = ()
    mismatch_label_keys: tuple[str, ...] = ()


class WeightedPodAffinityTerm(Model, frozen=True):
    pod_affinity_term: PodAffinityTerm = PodAffinityTerm()


_SHORT_NAMES = {
    "required": "requiredDuringSchedulingIgnoredDuringExecution",
    "preferred": "preferredDuringSchedulingIgnoredDuringExecution",
}


class PodAffinity(Model, frozen=True, rename=_SHORT_NAMES):
    required: tuple[PodAffinityTerm, ...] = ()
    preferred: tuple[WeightedPodAffinityTerm, ...] = ()  # only quota scopes look at these


class NodeAffinity(Model, frozen=True, rename=_SHORT_NAMES):
    required: NodeSelector | None = None


class Affinity(Model, frozen=True):
    node_affinity: NodeAffinity = NodeAffinity()
    pod_affinity: PodAffinity = PodAffinity()
    pod_anti_affinity: PodAffinity = PodAffinity()


class TopologySpreadConstraint(Model, frozen=True):
    topology_key: str = ""
    max_skew: int = 1
    when_unsatisfiable: str = "DoNotSchedule"
    label_selector: LabelSelector | None = None
    match_label_keys: tuple[str, ...] = ()
    min_domains: int = 1
    node_affinity_policy: str = "Honor"
    node_taints_policy: str = "Ignore"


class SchedulingGate(Model, frozen=True):
    name: str = ""


class PodResourceClaim(Model, frozen=True):
    """Devices: a ResourceClaim that pods share, or a template from which each gets its own."""

    resource_claim_name: str = ""
    resource_claim_template_name: str = ""


class PodSpec(Model, frozen=True):
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    resources: ResourceRequirements | None = None
    overhead: Quantities = {}
    node_name: str = ""
    node_selector: Labels = {}
    affinity: Affinity = Affinity()
    tolerations: tuple[Toleration, ...] = ()
    topology_spread_constraints: tuple[TopologySpreadConstraint, ...] = ()
    host_network: bool = False
    priority_class_name: str = ""
    runtime_class_name: str = ""
    scheduler_name: str = DEFAULT_SCHEDULER
    active_deadline_seconds: int | None = None
    scheduling_gates: tuple[SchedulingGate, ...] = ()
    #: Only those that are claims are kept.
    volumes: tuple[Volume, ...] = ()
    resource_claims: tuple[PodResourceClaim, ...] = ()

    def __post_init__(self) -> None:
        if self.volumes:
            claims = [each for each in self.volumes if each.persistent_volume_claim or each.ephemeral]
            msgspec.structs.force_setattr(self, "volumes", tuple(claims))

    @property
    def claim_names(self) -> list[str]:
        """The PersistentVolumeClaims that it names."""
        return [claim.claim_name for each in self.volumes if (claim := each.persistent_volume_claim)]


class TemplateMeta(Model, frozen=True):
    labels: Labels = {}


class PodTemplate(Model, frozen=True):
    metadata: TemplateMeta = TemplateMeta()
    spec: PodSpec = PodSpec()


class ContainerStatus(Model, frozen=True):
    name: str = ""
    resources: ResourceRequirements | None = None
    allocated_resources: Quantities = {}


class PodStatus(Model, frozen=True):
    phase: str = ""
    conditions: tuple[Condition, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()
    resources: ResourceRequirements | None = None
    allocated_resources: Quantities = {}


class Pod(Object, frozen=True):
    spec: PodSpec = PodSpec()
    status: PodStatus = PodStatus()
