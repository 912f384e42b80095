"""Karmada's description of a binding's pods, by which summaries and stock estimators count."""

from collections.abc import Iterable

import msgspec

from berth_contract.demand import Demand, NodeClaim, Part, Requirements, decode_demand
from berth_kube import footprint
from berth_kube.pods import PodTemplate
from berth_kube.quantity import parse_all, show
from berth_scheduler.api.binding import Binding

_NO_REQUIREMENTS = Requirements()


def declared(binding: Binding) -> Demand:
    """By the binding's own requirements. Raises ValueError."""
    stated = [(each.replicas, each.replica_requirements) for each in binding.components]
    if not binding.moves_whole:
        stated = [(1, binding.requirements or (stated[0][1] if stated else None))]
    parts = [Part(replicas, requirements=needs or _NO_REQUIREMENTS) for replicas, needs in stated]
    namespace = binding.requirements and binding.requirements.namespace
    return demand_of(namespace or binding.resource.namespace, parts)


def demand_of(namespace: str, parts: Iterable[Part]) -> Demand:
    return decode_demand(msgspec.json.encode(Demand(namespace, tuple(parts))))


def requirements_of(template: PodTemplate) -> Requirements:
    """What Karmada's detector would make of it. Raises ValueError for a bad quantity."""
    spec = template.spec
    requests = footprint.requests(footprint.admitted(spec))
    return Requirements(
        {name: show(name, amount) for name, amount in requests.items() if name != "pods"},
        NodeClaim(spec.node_selector, spec.affinity.node_affinity.required, spec.tolerations),
        priority_class_name=spec.priority_class_name,
    )


def says_more(stated: Requirements, template: PodTemplate) -> bool:
    """Whether a kind's interpreter knows of needs that are not in the template."""
    found = requirements_of(template)
    requests, claim, own = parse_all(found.resource_request), stated.node_claim, found.node_claim
    return (
        any(amount > requests.get(name, 0) for name, amount in parse_all(stated.resource_request).items())
        or not claim.node_selector.items() <= own.node_selector.items()
        or claim.hard_node_affinity not in (None, own.hard_node_affinity)
        or not set(claim.tolerations) <= set(own.tolerations)
    )
