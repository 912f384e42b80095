"""Policies from files, checked and completed as Karmada's API server would before storing them."""

from collections.abc import Iterator
from typing import Any

from msgspec import inspect
from msgspec.structs import replace

from berth_cli.inputs.manifest import Manifest
from berth_scheduler.api.placement import Placement
from berth_scheduler.api.policy import Policy, PolicyObject, ResourceSelector, policy_of
from berth_scheduler.placement.spread import rules_of


def read_policy(manifest: Manifest) -> Policy:
    policy = manifest.read(PolicyObject, policy_of)
    spec = manifest.content().get("spec", {})
    if policy.fault:
        raise manifest.mistake(f"{policy.fault} - at `$.metadata.annotations`")
    if not policy.spec.resource_selectors:
        raise manifest.mistake("it selects nothing - at `$.spec.resourceSelectors`")
    for name, model in ("placement", Placement), ("resourceSelectors", list[ResourceSelector]):
        for path in _unknown_fields(spec.get(name), inspect.type_info(model), f"$.spec.{name}"):
            raise manifest.mistake(f"unknown field - at `{path}`")
    placement = _with_defaults(policy.spec.placement)
    try:
        _ = placement.strategy, rules_of(placement.spread_constraints)
    except ValueError as error:
        raise manifest.mistake(f"{error} - at `$.spec.placement`") from None
    return replace(policy, spec=replace(policy.spec, placement=placement))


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


def _unknown_fields(value: Any, model: inspect.Type, path: str) -> Iterator[str]:
    """A misspelt field would be passed over, and the plan would be of some other policy."""
    match model:
        case inspect.UnionType(types=options):
            for option in options:
                yield from _unknown_fields(value, option, path)
        case inspect.CollectionType(item_type=item) if isinstance(value, list):
            for index, each in enumerate(value):
                yield from _unknown_fields(each, item, f"{path}[{index}]")
        case inspect.StructType(fields=fields) if isinstance(value, dict):
            known = {field.encode_name: field.type for field in fields}
            for name, each in value.items():
                if name in known:
                    yield from _unknown_fields(each, known[name], f"{path}.{name}")
                else:
                    yield f"{path}.{name}"
