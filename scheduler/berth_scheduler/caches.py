"""The control plane's objects, kept current whether or not this process leads."""

from collections.abc import Iterator
from typing import Any

from berth_kube import kinds
from berth_kube.client import Client
from berth_kube.informer import Informer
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
    POLICIES,
    Policy,
    PolicyObject,
    policy_of,
    unreadable_policy,
)
from berth_scheduler.api.workload import WORKLOAD_KINDS, Workload, workload_of
from berth_scheduler.estimators.discovery import Discovery, Service, ServiceObject, service_of


class Caches:
    """Only the key of a namespaced object has a slash, so both scopes share one key space."""

    def __init__(self, client: Client, discovery: Discovery | None, *, templates: bool) -> None:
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
            for kind, model in (WORKLOAD_KINDS if templates else {}).items()
        }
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

    @property
    def informers(self) -> list[Informer[Any]]:
        services = [self.services] if self.services else []
        return [self.clusters, *self.bindings, *self.policies, *self.workloads.values(), *services]

    def bindings_for(self, key: str) -> Informer[Binding]:
        return self.bindings["/" in key]

    def policies_for(self, key: str) -> Informer[Policy]:
        return self.policies["/" in key]

    def binding(self, key: str) -> Binding | None:
        return self.bindings_for(key).items.get(key)

    def all_bindings(self) -> Iterator[Binding]:
        for informer in self.bindings:
            yield from informer.items.values()
