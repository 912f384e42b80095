"""A binding's policy and pod template. A cache that lags must not drop a constraint, so a miss is checked."""

import asyncio
from typing import Any, TypeVar

from berth_contract.demand import Demand, decode_demand
from berth_kube.client import ApiError, Client
from berth_kube.informer import Informer, ordinal
from berth_kube.model import object_key
from berth_scheduler.api.binding import Binding
from berth_scheduler.api.policy import Policy
from berth_scheduler.api.workload import Workload
from berth_scheduler.caches import Caches
from berth_scheduler.capacity.load import declared_load

T = TypeVar("T")


class NotYet(Exception):
    """Something has to be fetched first. It has been noted; decide again afterwards."""


class Lookups:
    """Lives for one batch. Without a client, the caches are taken at their word."""

    def __init__(self, caches: Caches, client: Client | None) -> None:
        self._caches = caches
        self._client = client
        self._wanted: set[tuple[Informer[Any], str]] = set()
        self._fetched: dict[tuple[Informer[Any], str], object] = {}

    def policy(self, binding: Binding) -> Policy | None:
        if not binding.policy:
            return None
        informer = self._caches.policies_for(binding.policy)
        return informer.items.get(binding.policy) or self._read(informer, binding.policy)

    def load(self, binding: Binding) -> Demand:
        """By the workload's template, or failing that by the binding's requirements."""
        workload = None if binding.moves_whole else self._workload(binding)
        return decode_demand(workload.demand) if workload else declared_load(binding)

    async def fetch(self) -> None:
        wanted, self._wanted = self._wanted, set()
        await asyncio.gather(*(self._get(*each) for each in wanted))

    def _workload(self, binding: Binding) -> Workload | None:
        named = binding.resource
        informer = self._caches.workloads.get((named.api_version, named.kind))
        if informer is None:
            return None
        key, needed = object_key(named.namespace, named.name), ordinal(named.resource_version)
        found = informer.items.get(key)
        is_current = found and named.uid in ("", found.uid) and ordinal(found.version) >= needed
        if not is_current and not 0 < needed <= ordinal(informer.version):
            found = self._read(informer, key) if self._client else found
        return found if found and named.uid in ("", found.uid) else None

    def _read(self, informer: Informer[T], key: str) -> T | None:
        if not informer.readable or not self._client:
            return None
        if (informer, key) not in self._fetched:
            self._wanted.add((informer, key))
            raise NotYet
        if isinstance(found := self._fetched[informer, key], ApiError):
            raise found
        return found  # type: ignore[return-value]

    async def _get(self, informer: Informer[Any], key: str) -> None:
        assert self._client
        namespace, _, name = key.rpartition("/")
        found: object = None
        try:
            found = informer.parse(await self._client.request("GET", informer.resource.path(namespace, name)))
        except ApiError as error:
            found = None if error.status in (400, 403, 404) else error
        except ValueError:
            pass  # the informer reports a malformed object when it gets there
        self._fetched[informer, key] = found
