"""The control plane's objects, kept current whether or not this process leads."""

from collections import ChainMap
from collections.abc import MutableMapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from berth_kube import kinds
from berth_kube.client import ApiError, Client
from berth_kube.informer import Informer
from berth_kube.model import Object, Resource, identity, object_key, ordinal
from berth_scheduler.api.binding import (
    CLUSTER_BINDINGS,
    RESOURCE_BINDINGS,
    Binding,
    BindingObject,
    binding_of,
)
from berth_scheduler.api.cluster import CLUSTERS, ClusterObject, cluster_of, unreadable_cluster
from berth_scheduler.api.policy import (
    CLUSTER_POLICIES,
    FEDERATED_QUOTAS,
    POLICIES,
    Policy,
    PolicyObject,
    policy_of,
    unreadable_policy,
)
from berth_scheduler.engine.ports import Objects, Unread
from berth_scheduler.estimators.discovery import Discovery, Service, ServiceObject, service_of
from berth_scheduler.workloads.templates import WORKLOAD_KINDS, Workload, workload_of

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
        self.workloads: dict[tuple[str, str], Informer[Workload]] = {
            (kind.api_version, kind.kind): Informer(client, kind, model, workload_of, optional=True)
            for kind, model in WORKLOAD_KINDS.items()
        }
        self.quotas: Informer[str] = Informer(
            client, FEDERATED_QUOTAS, Object, lambda quota: quota.metadata.namespace, optional=True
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
        self._policies, self._workloads = ChainMap[str, Policy]({}, {}), ChainMap[str, Workload]({}, {})
        bindings: dict[str, Binding] = {}
        self.objects = _CachedObjects(
            self.clusters.items, bindings, self._policies, self._workloads, caches=self
        )
        for of_bindings in self.bindings:
            of_bindings.handlers.append(partial(_mirror, bindings, None))
        for of_policies in self.policies:
            of_policies.handlers.append(partial(_mirror, self._policies.maps[1], None))
        for informer in self.workloads.values():
            informer.handlers.append(partial(_mirror, self._workloads.maps[1], informer.resource))

    @property
    def informers(self) -> list[Informer[Any]]:
        services = [self.services] if self.services else []
        return [
            self.clusters,
            *self.bindings,
            *self.policies,
            *self.workloads.values(),
            self.quotas,
            *services,
        ]

    def bindings_for(self, key: str) -> Informer[Binding]:
        return self.bindings["/" in key]

    def may_have_federated_quota(self, namespace: str) -> bool:
        return bool(namespace) and (self.quotas.forbidden or namespace in self.quotas.items.values())

    def begin_batch(self) -> None:
        self.was_read.clear()
        self._policies.clear()
        self._workloads.clear()

    async def read(self, unread: Unread) -> None:
        """Raises ApiError if it cannot be told whether the object is there."""
        kind, key = unread
        try:
            raw = await self._client.request("GET", kind.path(*key.rpartition("/")[::2]))
            if informer := self.workloads.get((kind.api_version, kind.kind)):
                self._workloads[workload_identity(kind, key)] = informer.parse(raw)
            else:
                self._policies[key] = self.policies["/" in key].parse(raw)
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

    def unread_policy(self, binding: Binding) -> Unread | None:
        if not binding.policy or binding.policy in self.policies:
            return None
        return self._unread(self.caches.policies["/" in binding.policy], binding.policy)

    def unread_workload(self, binding: Binding) -> Unread | None:
        named = binding.resource
        informer = self.caches.workloads.get((named.api_version, named.kind))
        if informer is None or binding.moves_whole:
            return None
        key, needed = object_key(named.namespace, named.name), ordinal(named.resource_version)
        found = informer.items.get(key)
        is_current = found and named.uid in ("", found.uid) and ordinal(found.version) >= needed
        return None if is_current or 0 < needed <= ordinal(informer.version) else self._unread(informer, key)

    def _unread(self, informer: Informer[Any], key: str) -> Unread | None:
        unread = Unread(informer.resource, key)
        return unread if informer.readable and unread not in self.caches.was_read else None


def workload_identity(kind: Resource, key: str) -> str:
    return identity(kind.api_version, kind.kind, *key.rpartition("/")[::2])


def _mirror(
    merged: MutableMapping[str, T], kind: Resource | None, key: str, _: T | None, new: T | None
) -> None:
    key = workload_identity(kind, key) if kind else key
    if new is None:
        del merged[key]
    else:
        merged[key] = new
