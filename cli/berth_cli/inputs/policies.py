"""Policies from files, completed and checked as Karmada's API server and webhook would."""

from collections.abc import Iterator
from typing import Literal

from msgspec.structs import replace

from berth_cli.inputs.manifest import Manifest
from berth_kube.model import Model, Object
from berth_kube.selectors import is_label_key
from berth_scheduler.api.placement import EVERYWHERE, Affinity, Placement, SpreadConstraint
from berth_scheduler.api.policy import Policy, PolicyObject, PolicySpec, policy_of
from berth_scheduler.placement.spread import rules_of

MAX_AFFINITY_NAME = 32

#: A field under `spec`, and what is wrong with it.
Objections = Iterator[tuple[str, str]]


class _Conditions(Model, frozen=True):
    toleration_seconds: int = 300


class _ApplicationFailover(Model, frozen=True):
    decision_conditions: _Conditions
    purge_mode: Literal["Directly", "Gracefully", "Never", "Immediately", "Graciously"] = "Gracefully"
    grace_period_seconds: int | None = None


class _ClusterFailover(Model, frozen=True):
    purge_mode: Literal["Directly", "Gracefully"] = "Gracefully"


class _Failover(Model, frozen=True):
    application: _ApplicationFailover | None = None
    cluster: _ClusterFailover | None = None


class Propagation(Model, frozen=True):
    """What a policy tells Karmada's other controllers, and the scheduler never reads."""

    activation_preference: Literal["Lazy", None] = None
    conflict_resolution: Literal["Abort", "Overwrite"] = "Abort"
    preemption: Literal["Always", "Never"] = "Never"
    propagate_deps: bool = False
    failover: _Failover = _Failover()


class _PropagationObject(Object, frozen=True):
    spec: Propagation = Propagation()


def read_policy(manifest: Manifest) -> tuple[Policy, Propagation]:
    policy = manifest.read(PolicyObject, policy_of)
    propagation = manifest.read(_PropagationObject, lambda found: found.spec)
    if policy.fault:
        raise manifest.mistake(f"{policy.fault} - at `$.metadata.annotations`")
    spec = replace(policy.spec, placement=_with_defaults(policy.spec.placement))
    try:
        _ = spec.placement.strategy
        for field, objection in _objections(spec, propagation, manifest.namespace):
            raise manifest.mistake(f"Karmada would refuse it: {objection} - at `$.spec.{field}`")
        rules_of(spec.placement.spread_constraints)
    except ValueError as error:
        raise manifest.mistake(f"{error} - at `$.spec.placement`") from None
    return replace(policy, spec=spec), propagation


def _with_defaults(placement: Placement) -> Placement:
    """Without them, a policy that has not changed would seem to differ from the one that was applied."""
    constraints = tuple(
        replace(
            each,
            min_groups=each.min_groups or 1,
            spread_by_field=each.spread_by_field or ("" if each.spread_by_label else "cluster"),
        )
        for each in placement.spread_constraints
    )
    scheduling = placement.replica_scheduling
    if scheduling and scheduling.replica_scheduling_type in ("", "Divided"):
        preference = scheduling.replica_division_preference or "Weighted"
        scheduling = replace(
            scheduling, replica_scheduling_type="Divided", replica_division_preference=preference
        )
    return replace(placement, spread_constraints=constraints, replica_scheduling=scheduling)


def _objections(spec: PolicySpec, propagation: Propagation, namespace: str) -> Objections:
    if not spec.resource_selectors:
        yield "resourceSelectors", "it selects nothing"
    for index, selector in enumerate(spec.resource_selectors):
        if namespace and selector.namespace not in ("", namespace):
            yield f"resourceSelectors[{index}].namespace", "a policy selects only in its own namespace"
        if spec.preemption == "Always" and not selector.name:
            yield f"resourceSelectors[{index}].name", "a policy that preempts must select by name"
    if spec.suspension.dispatching and spec.suspension.dispatching_on_clusters.cluster_names:
        yield "suspension", "give dispatching or dispatchingOnClusters, not both"
    if failover := propagation.failover.application:
        if not propagation.propagate_deps:
            yield "propagateDeps", "application failover needs it to be true"
        if failover.decision_conditions.toleration_seconds < 0:
            yield "failover.application.decisionConditions.tolerationSeconds", "it is negative"
        grace = failover.grace_period_seconds
        if grace is not None and (grace < 1 or not failover.purge_mode.startswith("Grac")):
            yield "failover.application.gracePeriodSeconds", "it must be above 0, with purgeMode Gracefully"
    for check in (_of_affinities, _of_spread, _of_weights, _of_the_rest):
        yield from ((f"placement.{field}", objection) for field, objection in check(spec.placement))


def _of_affinities(placement: Placement) -> Objections:
    if placement.cluster_affinity is not None:
        if placement.cluster_affinities:
            yield "clusterAffinities", "give clusterAffinity or clusterAffinities, not both"
        yield from _of_fields("clusterAffinity", placement.cluster_affinity)
    yield from _of_terms("clusterAffinities", placement.cluster_affinities, set())
    for index, term in enumerate(placement.cluster_affinities):
        field = f"clusterAffinities[{index}].overflowAffinities"
        if term.overflow_affinities and not placement.strategy.follows_room:
            yield field, "overflow needs dynamic weights or Aggregated"
        if term.overflow_affinities and replace(term, affinity_name="", overflow_affinities=()) == EVERYWHERE:
            yield field, "the term that overflows must choose some clusters"
        yield from _of_terms(field, term.overflow_affinities, {term.affinity_name})


def _of_terms(field: str, terms: tuple[Affinity, ...], taken: set[str]) -> Objections:
    for index, term in enumerate(terms):
        name, where = term.affinity_name, f"{field}[{index}]"
        if not is_label_key(name) or len(name) > MAX_AFFINITY_NAME:
            yield (
                f"{where}.affinityName",
                f"it must be like a label's key, and at most {MAX_AFFINITY_NAME} long",
            )
        if name in taken:
            yield f"{where}.affinityName", f"two affinities are named {name}"
        taken.add(name)
        yield from _of_fields(where, term)


def _of_fields(field: str, affinity: Affinity) -> Objections:
    for each in affinity.field_selector.match_expressions if affinity.field_selector else ():
        if each.key not in ("provider", "region", "zone") or each.operator not in ("In", "NotIn"):
            yield f"{field}.fieldSelector", "it may only test provider, region or zone, with In or NotIn"


def _of_spread(placement: Placement) -> Objections:
    fields = [each.spread_by_field for each in placement.spread_constraints if each.spread_by_field]
    for index, constraint in enumerate(placement.spread_constraints):
        if objection := _of_constraint(constraint, fields):
            yield f"spreadConstraints[{index}]", objection


def _of_constraint(constraint: SpreadConstraint, fields: list[str]) -> str:
    field, least, most = constraint.spread_by_field, constraint.min_groups, constraint.max_groups
    if field and constraint.spread_by_label:
        return "give spreadByField or spreadByLabel, not both"
    if field not in ("", "cluster", "region", "zone", "provider"):
        return "spreadByField must be cluster, region, zone or provider"
    if fields.count(field) > 1:
        return f"two constraints spread by {field}"
    if field and "cluster" not in fields:
        return f"a spread by {field} needs a spread by cluster beside it"
    if min(least, most) < 0:
        return "minGroups and maxGroups cannot be negative"
    return "maxGroups is below minGroups" if 0 < most < least else ""


def _of_weights(placement: Placement) -> Objections:
    field = "replicaScheduling.weightPreference"
    preference = placement.replica_scheduling and placement.replica_scheduling.weight_preference
    if preference and preference.dynamic_weight not in ("", "AvailableReplicas"):
        yield f"{field}.dynamicWeight", "it must be AvailableReplicas"
    for index, each in enumerate(placement.static_weights):
        if each.weight < 1:
            yield f"{field}.staticWeightList[{index}].weight", "it must be at least 1"


def _of_the_rest(placement: Placement) -> Objections:
    for index, toleration in enumerate(placement.cluster_tolerations):
        if toleration.operator in ("Lt", "Gt"):
            yield f"clusterTolerations[{index}].operator", "it must be Equal or Exists"
    if groups := placement.workload_affinity:
        keys = [each.group_by_label_key for each in (groups.affinity, groups.anti_affinity) if each]
        if not all(map(is_label_key, keys)) or len(set(keys)) < len(keys):
            yield "workloadAffinity", "each groupByLabelKey must be a label's key, and the two must differ"
