"""Turns Karmada's requests into questions, reading each new field unless it is empty, else the old one."""

from collections.abc import Iterable, Sized

from berth_contract.demand import MAX_PARTS, Demand, NodeClaim, Part, Question, Requirements, Shapes
from berth_kube.selectors import NodeSelector, NodeSelectorTerm, Requirement, Toleration
from berth_proto.server import karmada

#: For one replica: its resources, selector labels, affinity expressions and tolerations, all told.
MAX_RULES = 1000
MAX_ASSUMED_COMPONENTS = 10_000


def replicas_question(request: karmada.ReplicasRequest) -> Question:
    demand = Demand(request.requirements.namespace, (Part(requirements=_requirements(request.requirements)),))
    return Question(demand, assumed=_assumed(request.assumed))


def sets_question(request: karmada.SetsRequest) -> Question:
    _at_most(MAX_PARTS, "components", request.components)
    demand = _demand(request.namespace, request.components)
    return Question(demand, assumed=_assumed(request.assumed))


def _assumed(workloads: Iterable[karmada.AssumedWorkload]) -> Shapes:
    if not workloads:
        return ()
    _at_most(MAX_ASSUMED_COMPONENTS, "assumed components", *[each.components for each in workloads])
    return tuple(shape for each in workloads for shape in _demand(each.namespace, each.components).shapes)


def _demand(namespace: str, components: Iterable[karmada.Component]) -> Demand:
    parts = tuple(Part(each.replicas, requirements=_requirements(each.requirements)) for each in components)
    if any(part.replicas < 0 for part in parts):
        raise ValueError("a component has negative replicas")
    return Demand(namespace, parts)


def _requirements(given: karmada.ReplicaRequirements | karmada.ComponentRequirements) -> Requirements:
    requests, claim = given.requests or given.legacy_requests, given.node_claim
    tolerations = claim.tolerations or claim.legacy_tolerations
    terms = claim.affinity.terms or claim.legacy_affinity.terms
    _at_most(MAX_RULES, "affinity terms", terms)
    rules = [each for term in terms for each in (term.expressions, term.fields)]
    _at_most(MAX_RULES, "rules for one replica", requests, claim.selector, tolerations, *rules)
    affinity = None
    if terms or claim.HasField("legacy_affinity"):
        affinity = NodeSelector(tuple([NodeSelectorTerm(_all(t.expressions), _all(t.fields)) for t in terms]))
    return Requirements(
        {name: requests[name].text for name in requests},
        NodeClaim(
            {key: claim.selector[key] for key in claim.selector},
            affinity,
            tuple([Toleration(each.key, each.operator, each.value, each.effect) for each in tolerations]),
        ),
        priority_class_name=given.priority_class_name,
    )


def _all(requirements: Iterable[karmada.Requirement]) -> tuple[Requirement, ...]:
    return tuple([Requirement(each.key, each.operator, tuple(each.values)) for each in requirements])


def _at_most(limit: int, what: str, *lists: Sized) -> None:
    if sum(map(len, lists)) > limit:
        raise ValueError(f"more than {limit} {what}")
