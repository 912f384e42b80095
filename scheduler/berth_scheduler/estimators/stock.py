"""Karmada's calls, with old and new fields both filled, so that every release reads the same question."""

from typing import Any

from grpclib.client import Channel

from berth_contract.demand import Demand, Requirements
from berth_kube.model import ObjectReference
from berth_kube.selectors import Requirement
from berth_proto.client import karmada


async def max_available(channel: Channel, cluster: str, demand: Demand) -> int:
    stub = karmada.EstimatorStub(channel)
    if len(demand.parts) == 1 and demand.parts[0].replicas == 1:
        requirements = karmada.ReplicaRequirements(
            namespace=demand.namespace, **_fields(demand.parts[0].requirements)
        )
        return (await stub.max_available_replicas(karmada.ReplicasRequest(cluster, requirements))).count
    components = [
        karmada.Component(
            f"part-{n}", karmada.ComponentRequirements(**_fields(part.requirements)), part.replicas
        )
        for n, part in enumerate(demand.parts)
    ]
    return (
        await stub.max_available_component_sets(karmada.SetsRequest(cluster, components, demand.namespace))
    ).count


async def unschedulable(channel: Channel, cluster: str, workload: ObjectReference, threshold: float) -> int:
    named = karmada.WorkloadReference(workload.api_version, workload.kind, workload.namespace, workload.name)
    request = karmada.UnschedulableRequest(cluster, named, int(threshold * 1e9))
    return (await karmada.EstimatorStub(channel).get_unschedulable_replicas(request)).count


def _fields(requirements: Requirements) -> dict[str, Any]:
    claim = requirements.node_claim
    requests = {name: karmada.Quantity(str(amount)) for name, amount in requirements.resource_request.items()}
    tolerations = [karmada.Toleration(t.key, t.operator, t.value, t.effect) for t in claim.tolerations]
    affinity = None
    if claim.hard_node_affinity:
        affinity = karmada.NodeSelector(
            [
                karmada.NodeSelectorTerm(_all(term.match_expressions), _all(term.match_fields))
                for term in claim.hard_node_affinity.node_selector_terms
            ]
        )
    return {
        "node_claim": karmada.NodeClaim(affinity, claim.node_selector, tolerations, affinity, tolerations),
        "legacy_requests": requests,
        "requests": requests,
        "priority_class_name": requirements.priority_class_name,
    }


def _all(requirements: tuple[Requirement, ...]) -> list[karmada.Requirement]:
    return [karmada.Requirement(each.key, each.operator, list(each.values)) for each in requirements]
