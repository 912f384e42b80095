"""The pods that a workload wants in one cluster, and whether a member has room for them."""

from typing import NamedTuple

from msgspec.structs import replace

from berth_cli.inputs.member import MemberSnapshot
from berth_cli.inputs.templates import ResourceTemplate
from berth_contract.demand import Demand, Part, Question
from berth_contract.room import Room
from berth_estimator.limit import Limit
from berth_kube.model import ObjectReference
from berth_kube.pods import Affinity, Container, PodSpec, PodTemplate
from berth_kube.selectors import Toleration
from berth_scheduler.api.binding import Binding
from berth_scheduler.workloads.kinds import CRON_JOBS, DAEMON_SETS, WORKLOAD_KINDS
from berth_scheduler.workloads.variants import Pods

#: The node conditions that a DaemonSet's controller has its pods tolerate.
_CONDITIONS = (
    "not-ready",
    "unreachable",
    "disk-pressure",
    "memory-pressure",
    "pid-pressure",
    "unschedulable",
)


class Need(NamedTuple):
    #: One pod, or one whole set where there are several templates.
    demand: Demand
    #: The same, as a status summary counts it.
    declared: Demand
    wanted: int


class Finding(NamedTuple):
    """What is known of one workload in one cluster."""

    #: Pods that would not run, what limits them, and why they are placed all the same.
    short: int = 0
    limit: Limit = Limit("", "")
    because: str = ""
    doubts: tuple[str, ...] = ()


class Daemons(NamedTuple):
    nodes: int
    finding: Finding


def is_daemon_set(named: ObjectReference) -> bool:
    return (named.api_version, named.kind) == (DAEMON_SETS.api_version, DAEMON_SETS.kind)


def is_cron_job(named: ObjectReference) -> bool:
    return (named.api_version, named.kind) == (CRON_JOBS.api_version, CRON_JOBS.kind)


def need_of(binding: Binding, pods: Pods, replicas: int) -> Need:
    """Where Karmada counts no replicas, a cluster gets the object as it is written. Raises ValueError."""
    demand, declared = pods.demand, pods.declared
    if binding.is_workload and not binding.moves_whole:
        return Need(demand, declared, replicas)
    if binding.is_workload or len(demand.parts) != 1:
        return Need(demand, declared, 1)
    return Need(_one_pod(demand), _one_pod(declared), demand.parts[0].replicas)


def shortfall(wanted: int, had: int, room: Room) -> int:
    """`room` is the answer for a workload that has `had` there."""
    return max(0, wanted - (had - room.unfit + room.free + room.elastic))


def pending_now(pods: int, cause: str) -> str:
    return f"{pods} Pending now: {cause}"


def start_daemons(member: MemberSnapshot, identity: str, demand: Demand, doubts: tuple[str, ...]) -> Daemons:
    """Replaces a DaemonSet's pods with one of `demand` on each node that it wants and that has room."""
    template = demand.parts[0].template or PodTemplate()
    conditions = _CONDITIONS + ("network-unavailable",) * template.spec.host_network
    tolerated = tuple(Toleration(f"node.kubernetes.io/{each}", "Exists") for each in conditions)
    spec = replace(template.spec, tolerations=template.spec.tolerations + tolerated)
    demand = replace(demand, parts=(Part(template=replace(template, spec=spec)),))

    if troubles := member.pending(identity):
        doubts += (pending_now(len(troubles), troubles[0].cause),)
    member.stop_pods(identity, keeping=0)
    wanted = member.nodes_open_to(Demand("", (Part(template=PodTemplate(spec=_choice_of_nodes(spec))),)))
    estimate = member.estimate(Question(demand, identity))
    limit, room = estimate.limit(), estimate.room()
    started = sorted(wanted & member.nodes_with_room_for(demand))[: room.free]
    member.start_pods(identity, demand, started)
    doubts = tuple(each for each in doubts if each not in WORKLOAD_KINDS[DAEMON_SETS].not_judged)
    finding = Finding(
        len(wanted) - len(started), limit, "it wants a pod on every node", doubts + room.not_judged
    )
    return Daemons(len(wanted), finding)


def stuck_rollout(member: MemberSnapshot, template: ResourceTemplate, need: Need) -> Limit | None:
    """Why no new pod can start beside the old ones, if none of those may stop before one has."""
    if not template.must_surge(need.wanted) or member.running(template.reference.identity) > need.wanted:
        return None
    beside = member.estimate(Question(need.demand))
    cause, remedy = beside.limit()
    return None if beside.free + beside.elastic else Limit(cause, f"raise maxUnavailable, or {remedy}")


def _one_pod(demand: Demand) -> Demand:
    return replace(demand, parts=(replace(demand.parts[0], replicas=1),))


def _choice_of_nodes(spec: PodSpec) -> PodSpec:
    """Only what a DaemonSet's controller goes by."""
    return PodSpec(
        containers=(Container(),),
        node_name=spec.node_name,
        node_selector=spec.node_selector,
        affinity=Affinity(spec.affinity.node_affinity),
        tolerations=spec.tolerations,
    )
