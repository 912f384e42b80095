"""PropagationPolicies and ClusterPropagationPolicies, and the annotations that Berth reads from them."""

from berth_contract.demand import MAX_COUNT
from berth_kube.flags import boolean
from berth_kube.model import Model, Object, Resource
from berth_kube.selectors import LabelSelector
from berth_scheduler.api.binding import DEFAULT_SCHEDULER, Suspension
from berth_scheduler.api.placement import Placement

POLICIES = Resource("policy.karmada.io/v1alpha1", "PropagationPolicy", "propagationpolicies")
CLUSTER_POLICIES = Resource(
    "policy.karmada.io/v1alpha1", "ClusterPropagationPolicy", "clusterpropagationpolicies"
)
FEDERATED_QUOTAS = Resource("policy.karmada.io/v1alpha1", "FederatedResourceQuota", "federatedresourcequotas")
REQUIRE_ROOM = "berth.scheduling/require-room"
MIN_REPLICAS = "berth.scheduling/min-replicas-per-cluster"


class ResourceSelector(Model, frozen=True):
    api_version: str
    kind: str
    namespace: str = ""
    name: str = ""
    label_selector: LabelSelector | None = None


class PolicySpec(Model, frozen=True):
    resource_selectors: tuple[ResourceSelector, ...] = ()
    placement: Placement = Placement()
    priority: int = 0
    preemption: str = "Never"
    scheduler_name: str = DEFAULT_SCHEDULER
    suspension: Suspension = Suspension()


class PolicyObject(Object, frozen=True):
    spec: PolicySpec = PolicySpec()


class Options(Model, frozen=True):
    require_room: bool = False
    min_per_cluster: int = 0


class Policy(Model, frozen=True):
    spec: PolicySpec = PolicySpec()
    options: Options = Options()
    #: What is wrong with it. Its bindings report this, and stay where they are.
    fault: str = ""


def policy_of(found: PolicyObject) -> Policy:
    annotations = found.metadata.annotations
    room, least = annotations.get(REQUIRE_ROOM, "false").strip(), annotations.get(MIN_REPLICAS, "0").strip()
    try:
        require_room = boolean(room)
    except ValueError:
        return Policy(found.spec, fault=f'{REQUIRE_ROOM} must be "true" or "false", not {room[:32]!r}')
    if not (least.isascii() and least.isdecimal() and len(least) <= 10 and int(least) <= MAX_COUNT):
        return Policy(found.spec, fault=f"{MIN_REPLICAS} must be a whole number, not {least[:32]!r}")
    return Policy(found.spec, Options(require_room, int(least)))


def unreadable_policy(_key: str, _last_good: Policy | None, fault: str) -> Policy:
    return Policy(fault=fault)
