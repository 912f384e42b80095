"""The workloads in the control plane. Past the usual five, a kind is watched once a binding needs it."""

import asyncio
import math
import re
from functools import partial

import structlog

from berth_kube.client import ApiError, Client
from berth_kube.clock import now
from berth_kube.decoding import decoder
from berth_kube.informer import Informer
from berth_kube.model import Model, ObjectReference, Resource, identity, object_key, ordinal
from berth_kube.store import Handler
from berth_scheduler.api.binding import Binding
from berth_scheduler.workloads.documents import WholeObject
from berth_scheduler.workloads.kinds import COUNTED, kind_of
from berth_scheduler.workloads.templates import Workload, workload_of

#: A kind that was not found is looked for again this often.
REDISCOVER_SECONDS = 60.0
#: A batch waits no longer than this for a kind that it can do without, such as one with a slow webhook.
PATIENCE_SECONDS = 2.0
MOST_KINDS = 200

log = structlog.get_logger()

_Name = tuple[str, str]
_API_VERSION = re.compile(r"([a-z0-9][-a-z0-9.]*/)?[a-z0-9]+")


class _Served(Model, frozen=True):
    name: str = ""
    kind: str = ""


class _Discovery(Model, frozen=True):
    resources: tuple[_Served, ...] = ()


_decode_discovery = decoder(_Discovery)


class Templates:
    def __init__(self, client: Client) -> None:
        #: By identity, which is also the key that handlers are given.
        self.items: dict[str, Workload] = {}
        self.handlers: list[Handler[Workload]] = []
        self._client = client
        self._informers: dict[_Name, Informer[Workload]] = {}
        #: Each is set once its kind has been looked for.
        self._sought: dict[_Name, asyncio.Event] = {}
        self._to_seek = asyncio.Queue[_Name]()
        self._failed_at: dict[_Name, float] = {}
        #: The caller runs these.
        self.from_the_start = [self._add(kind) for kind in COUNTED]

    async def run(self) -> None:
        async with asyncio.TaskGroup() as watches:
            while True:
                watches.create_task(self._watch(await self._to_seek.get()))

    def binding_changed(self, _key: str, _old: Binding | None, new: Binding | None) -> None:
        if new and new.is_workload:
            self._seek(new.resource)

    def behind_on(self, named: ObjectReference) -> Resource | None:
        """Its kind, if the server may know the object better than the cache does."""
        name = named.api_version, named.kind
        if (informer := self._informers.get(name)) is None:
            self._seek(named)
            is_pending = name in self._sought and not self._sought[name].is_set()
            return Resource(*name, "") if is_pending else None
        found, needed = (
            informer.items.get(object_key(named.namespace, named.name)),
            ordinal(named.resource_version),
        )
        is_current = found and named.uid in ("", found.uid) and ordinal(found.version) >= needed
        is_failing = now() < self._failed_at.get(name, -math.inf) + REDISCOVER_SECONDS
        if is_current or is_failing or not informer.readable or 0 < needed <= ordinal(informer.version):
            return None
        return informer.resource

    async def read(self, kind: Resource, key: str) -> Workload | None:
        """Raises ValueError, or for the usual kinds, ApiError. One with no plural yet is only waited for."""
        name, path = (kind.api_version, kind.kind), kind.path(*key.rpartition("/")[::2])
        if kind in COUNTED:
            return self._informers[name].parse(await self._client.request("GET", path))
        if not kind.plural:
            await self._sought[name].wait()
            return None
        try:
            return self._informers[name].parse(
                await self._client.request("GET", path, timeout=PATIENCE_SECONDS)
            )
        except ApiError as error:
            if error.status != 404:
                self._failed_at[name] = now()
            return None

    def _seek(self, named: ObjectReference) -> None:
        name = named.api_version, named.kind
        if name in self._informers or name in self._sought or len(self._sought) >= MOST_KINDS:
            return
        if kind_of(*name) and _API_VERSION.fullmatch(named.api_version):
            self._sought[name] = asyncio.Event()
            self._to_seek.put_nowait(name)

    async def _watch(self, name: _Name) -> None:
        while not (kind := await self._discover(*name)):
            if not self._sought[name].is_set():
                log.warning("cannot find this kind; going by its bindings", api_version=name[0], kind=name[1])
                self._sought[name].set()
            await asyncio.sleep(REDISCOVER_SECONDS)
        informer = self._add(kind)
        self._sought[name].set()
        await informer.run()

    async def _discover(self, api_version: str, kind: str) -> Resource | None:
        path = Resource(api_version, kind, "").path().removesuffix("/")
        try:
            served = _decode_discovery(await self._client.request("GET", path, timeout=PATIENCE_SECONDS))
        except (ApiError, ValueError):
            return None
        plurals = [each.name for each in served.resources if each.kind == kind and "/" not in each.name]
        return Resource(api_version, kind, plurals[0]) if plurals else None

    def _add(self, kind: Resource) -> Informer[Workload]:
        informer = Informer(self._client, kind, WholeObject, partial(workload_of, kind), optional=True)
        informer.handlers.append(partial(self._changed, kind))
        self._informers[kind.api_version, kind.kind] = informer
        return informer

    def _changed(self, kind: Resource, key: str, old: Workload | None, new: Workload | None) -> None:
        key = workload_identity(kind, key)
        if new is None:
            self.items.pop(key, None)  # the kind may be watched in two versions
        else:
            self.items[key] = new
        for handler in self.handlers:
            handler(key, old, new)


def workload_identity(kind: Resource, key: str) -> str:
    return identity(kind.api_version, kind.kind, *key.rpartition("/")[::2])
