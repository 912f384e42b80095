"""The control plane's objects, kept current whether or not this process leads."""

from collections import ChainMap
from collections.abc import Iterator, MutableMapping, Set
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from berth_kube import kinds
from berth_kube.client import ApiError, Client
from berth_kube.informer import Informer
from berth_kube.model import Object, Resource, object_key, ordinal
from berth_scheduler.api.autoscaler import FEDERATED_HPAS, AutoscalerObject, target_of
from berth_scheduler.api.binding import (
    CLUSTER_BINDINGS,
    RESOURCE_BINDINGS,
    Binding,
    BindingObject,
    binding_of,
)
from berth_scheduler.api.cluster import CLUSTERS, ClusterObject, cluster_of, unreadable_cluster
from berth_scheduler.api.override import (
    OVERRIDE_KINDS,
    Override,
    OverrideObject,
    override_of,
    unreadable_override,
)
from berth_scheduler.api.policy import (
    CLUSTER_POLICIES,
    FEDERATED_QUOTAS,
    POLICIES,
    Policy,
    PolicyObject,
    policy_of,
    unreadable_policy,
)
from berth_scheduler.api.priority_class import PriorityClassObject, may_preempt
from berth_scheduler.engine.ports import Objects, Unread
from berth_scheduler.estimators.discovery import Discovery, Service, ServiceObject, service_of
from berth_scheduler.service.templates import Templates, workload_identity
from berth_scheduler.workloads.documents import WholeObject
from berth_scheduler.workloads.templates import Workload, packed_claim

#: Each takes a round of its own. Any more are left to the cache, which wakes the binding as they arrive.
MOST_CLAIMS_READ = 8

T = TypeVar("T")


class Caches:
    """Only the key of a namespaced object has a slash, so both scopes share one key space."""

    def __init__(self, client: Client, discovery: Discovery | None) -> None:
        self._client = client
        self.clusters = Informer(client, CLUSTERS, ClusterObject, cluster_of, salvage=unreadable_cluster)
        self.bindings = [
            Informer(client, kind, BindingObject, binding_of)
            for kind in (CLUSTER_BINDINGS, RESOURCE_BINDINGS)
        ]
        self.policies = [
            Informer(client, kind, PolicyObject, policy_of, optional=True, salvage=unreadable_policy)
            for kind in (CLUSTER_POLICIES, POLICIES)
        ]
        self.overrides = [
            Informer(client, kind, OverrideObject, override_of, optional=True, salvage=unreadable_override)
            for kind in OVERRIDE_KINDS
        ]
        self.templates = Templates(client)
        self.claims = Informer(client, kinds.CLAIMS, WholeObject, packed_claim, optional=True)
        self.quotas: Informer[str] = Informer(
            client, FEDERATED_QUOTAS, Object, lambda quota: quota.metadata.namespace, optional=True
        )
        self.autoscalers = Informer(client, FEDERATED_HPAS, AutoscalerObject, target_of, optional=True)
        self.priority_classes = Informer(
            client, kinds.PRIORITY_CLASSES, PriorityClassObject, may_preempt, optional=True
        )
        self.services: Informer[Service] | None = (
            Informer(
                client,
                kinds.SERVICES,
                ServiceObject,
                service_of,
                namespace=discovery.namespace,
                label_selector=discovery.selector,
                optional=True,
            )
            if discovery
            else None
        )

        # What was read directly during this batch stands in front of the informers' caches.
        self.was_read: set[Unread] = set()
        self._policies = ChainMap[str, Policy]({}, {})
        self._workloads = ChainMap[str, Workload]({}, self.templates.items)
        self._claims = ChainMap[str, bytes]({}, self.claims.items)
        bindings: dict[str, Binding] = {}
        overrides: dict[str, Override] = {}
        self.objects = _CachedObjects(
            self.clusters.items,
            bindings,
            self._policies,
            self._workloads,
            overrides,
            self._claims,
            _Withheld([*self.overrides, self.claims]),
            self.priority_classes.items,
            caches=self,
        )
        for of_bindings in self.bindings:
            of_bindings.handlers += [partial(_mirror, bindings), self.templates.binding_changed]
        for of_policies in self.policies:
            of_policies.handlers.append(partial(_mirror, self._policies.maps[1]))
        for of_overrides in self.overrides:
            of_overrides.handlers.append(partial(_mirror, overrides))

    @property
    def informers(self) -> list[Informer[Any]]:
        services = [self.services] if self.services else []
        return [
            self.clusters,
            *self.bindings,
            *self.policies,
            *self.overrides,
            *self.templates.from_the_start,
            self.claims,
            self.quotas,
            self.autoscalers,
            self.priority_classes,
            *services,
        ]

    def bindings_for(self, key: str) -> Informer[Binding]:
        return self.bindings["/" in key]

    def may_have_federated_quota(self, namespace: str) -> bool:
        return bool(namespace) and (_is_unknown(self.quotas) or namespace in self.quotas.items.values())

    def begin_batch(self) -> None:
        self.was_read.clear()
        self._policies.clear()
        self._workloads.clear()
        self._claims.clear()

    async def read(self, unread: Unread) -> None:
        """Raises ApiError if it cannot be told whether the object is there."""
        kind, key = unread
        path = kind.path(*key.rpartition("/")[::2])
        try:
            if kind in (POLICIES, CLUSTER_POLICIES):
                self._policies[key] = self.policies["/" in key].parse(await self._client.request("GET", path))
            elif kind == kinds.CLAIMS:
                self._claims[key] = self.claims.parse(await self._client.request("GET", path))
            elif workload := await self.templates.read(kind, key):
                self._workloads[workload_identity(kind, key)] = workload
        except ApiError as error:
            if error.status not in (400, 403, 404):
                raise
        except ValueError:
            pass  # the informer reports a malformed object when it gets there
        self.was_read.add(unread)


@dataclass(kw_only=True)
class _CachedObjects(Objects):
    """A cache that lags must not drop a constraint, so a miss is checked with the server."""

    caches: Caches

    def may_be_autoscaled(self, binding: Binding) -> bool:
        autoscalers = self.caches.autoscalers
        return _is_unknown(autoscalers) or binding.resource.identity in autoscalers.items.values()

    def watched_up_to(self, key: str) -> float:
        return ordinal(self.caches.bindings_for(key).version)

    def unread_policy(self, binding: Binding) -> Unread | None:
        if not binding.policy or binding.policy in self.policies:
            return None
        return self._unread(self.caches.policies["/" in binding.policy], binding.policy)

    def unread_workload(self, binding: Binding) -> Unread | None:
        named = binding.resource
        kind = self.caches.templates.behind_on(named)
        if (
            kind
            and (unread := Unread(kind, object_key(named.namespace, named.name))) not in self.caches.was_read
        ):
            return unread
        workload = self.workloads.get(named.identity)
        for name in workload.claim_names[:MOST_CLAIMS_READ] if workload else ():
            key = object_key(named.namespace, name)
            if key not in self.claims and (claim := self._unread(self.caches.claims, key)):
                return claim
        return None

    def _unread(self, informer: Informer[Any], key: str) -> Unread | None:
        unread = Unread(informer.resource, key)
        return unread if informer.readable and unread not in self.caches.was_read else None


class _Withheld(Set[Resource]):
    """Of these informers' kinds, those that are served and cannot be read now."""

    def __init__(self, informers: list[Informer[Any]]) -> None:
        self._informers = informers

    def __iter__(self) -> Iterator[Resource]:
        return iter([each.resource for each in self._informers if each.forbidden or each.broken])

    def __contains__(self, kind: object) -> bool:
        return any(kind == each for each in self)

    def __len__(self) -> int:
        return sum(map(_is_unknown, self._informers))


def _is_unknown(informer: Informer[Any]) -> bool:
    return informer.forbidden or informer.broken


def _mirror(merged: MutableMapping[str, T], key: str, _: T | None, new: T | None) -> None:
    if new is None:
        del merged[key]
    else:
        merged[key] = new
