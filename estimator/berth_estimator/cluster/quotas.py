"""What is kept of a ResourceQuota: whom it covers, and what it has left."""

from typing import NamedTuple

from berth_kube.model import Model, Object
from berth_kube.quantity import Quantities, Resources, parse
from berth_kube.selectors import Requirement, Selector

#: The resources whose limits a quota can track, and whose requests go by their bare names too.
HAVE_LIMITS = ("cpu", "memory", "ephemeral-storage")


class _Scope(Model, frozen=True):
    scope_name: str = ""
    operator: str = "Exists"
    values: tuple[str, ...] = ()


class _ScopeSelector(Model, frozen=True):
    match_expressions: tuple[_Scope, ...] = ()


class _QuotaSpec(Model, frozen=True):
    hard: Quantities = {}
    scopes: tuple[str, ...] = ()
    scope_selector: _ScopeSelector = _ScopeSelector()


class _QuotaStatus(Model, frozen=True):
    hard: Quantities = {}
    used: Quantities = {}


class ResourceQuota(Object, frozen=True):
    spec: _QuotaSpec = _QuotaSpec()
    status: _QuotaStatus = _QuotaStatus()


class Quota(NamedTuple):
    name: str
    scopes: Selector
    left: Resources


def quota_record(quota: ResourceQuota) -> Quota:
    left: Resources = {}
    for name, hard in (quota.status.hard or quota.spec.hard).items():
        resource = name.removeprefix("requests.").removeprefix("limits.")
        amount = parse(resource, hard) - parse(resource, quota.status.used.get(name, 0))
        if name in HAVE_LIMITS or name.startswith("hugepages-"):
            name = f"requests.{name}"
        name = "pods" if name == "count/pods" else name
        left[name] = min(amount, left.get(name, amount))
    scopes = [_Scope(name) for name in quota.spec.scopes] + list(quota.spec.scope_selector.match_expressions)
    return Quota(
        quota.metadata.name, tuple(Requirement(s.scope_name, s.operator, s.values) for s in scopes), left
    )
