"""Turns Karmada's requests into questions, reading each new field unless it is empty, else the old one."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from berth_contract.demand import MAX_PARTS, Demand, NodeClaim, Part, Question, Requirements, Shapes
from berth_kube.quantity import Quantities
from berth_kube.selectors import NodeSelector, NodeSelectorTerm, Requirement, Toleration
from berth_proto.server import karmada

#: For one replica: its resources, selector labels, affinity expressions and tolerations, all told.
MAX_RULES = 1000
MAX_ASSUMED_COMPONENTS = 10_000
_RULES = "rules for one replica"
_MAX_SHARED_BYTES = 4096


def replicas_question(request: karmada.ReplicasRequest) -> Question:
    demand = Demand(request.requirements.namespace, (Part(requirements=_requirements(request.requirements)),))
    return Question(demand, assumed=_assumed(request.assumed))


def sets_question(request: karmada.SetsRequest) -> Question:
    _at_most(MAX_PARTS, "components", len(request.components))
    demand = _demand(request.namespace, request.components)
    return Question(demand, assumed=_assumed(request.assumed))


def _assumed(workloads: Iterable[karmada.AssumedWorkload]) -> Shapes:
    if not workloads:
        return ()
    _at_most(MAX_ASSUMED_COMPONENTS, "assumed components", sum(len(each.components) for each in workloads))
    return tuple(shape for each in workloads for shape in _demand(each.namespace, each.components).shapes)


def _demand(namespace: str, components: Iterable[karmada.Component]) -> Demand:
    parts = tuple(Part(each.replicas, requirements=_requirements(each.requirements)) for each in components)
    if any(part.replicas < 0 for part in parts):
        raise ValueError("a component has negative replicas")
    return Demand(namespace, parts)


def _requirements(given: karmada.ReplicaRequirements | karmada.ComponentRequirements) -> Requirements:
    requests, encoded = given.requests or given.legacy_requests, given.node_claim.SerializeToString()
    claim, rules = (_shared_node_claim if len(encoded) <= _MAX_SHARED_BYTES else _node_claim)(encoded)
    _at_most(MAX_RULES, _RULES, rules + len(requests))
    amounts: Quantities = {name: requests[name].text for name in requests}
    return Requirements(amounts, claim, priority_class_name=given.priority_class_name)


def _node_claim(encoded: bytes) -> tuple[NodeClaim, int]:
    """With the number of its rules."""
    claim = karmada.NodeClaim.FromString(encoded)
    selector, tolerations = claim.selector, claim.tolerations or claim.legacy_tolerations
    terms = claim.affinity.terms or claim.legacy_affinity.terms
    _at_most(MAX_RULES, "affinity terms", len(terms))
    lists = [(term.expressions, term.fields) for term in terms[:]]
    rules = len(selector) + len(tolerations) + sum([len(first) + len(second) for first, second in lists])
    _at_most(MAX_RULES, _RULES, rules)
    affinity = None
    if lists or claim.HasField("legacy_affinity"):
        affinity = NodeSelector(tuple([NodeSelectorTerm(*map(_all, each)) for each in lists]))
    tolerated = tuple(
        [Toleration(each.key, each.operator, each.value, each.effect) for each in tolerations[:]]
    )
    return NodeClaim({key: selector[key] for key in selector}, affinity, tolerated), rules


#: Workloads differ in size far more than in where they may run.
_shared_node_claim = lru_cache(maxsize=256)(_node_claim)


def _all(given: Sequence[karmada.Requirement]) -> tuple[Requirement, ...]:
    """A slice is the quickest way through a repeated field, whose iterator ends by raising IndexError."""
    return tuple([Requirement(each.key, each.operator, tuple(each.values[:])) for each in given[:]])


def _at_most(limit: int, what: str, count: int) -> None:
    if count > limit:
        raise ValueError(f"more than {limit} {what}")
