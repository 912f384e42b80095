"""A cache of one kind, kept current by list and watch.

Objects are shrunk as they arrive. A relist is applied as a difference, so the cache is never
half filled, and it yields often, so requests are served meanwhile.
"""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import Any, Generic, TypeVar

import msgspec
import structlog
from prometheus_client import Counter, Gauge

from berth_kube.client import ApiError, Client
from berth_kube.model import Model, Object, Resource, object_key

PAGE_SIZE = 1000
#: Larger pages cost the server less. Nothing is served during a first list, so it can afford their pauses.
CACHED_PAGE_SIZE = 2500
PAGE_TIMEOUT = 60.0
OBJECTS_BETWEEN_YIELDS = 50
#: The server ends each watch after this long. One that outlasts it in silence is dead.
WATCH_SECONDS = 5
WATCH_GRACE = 2.5
MIN_WATCH_INTERVAL = 0.25
MAX_BACKOFF = 1.5
OPTIONAL_RETRY_SECONDS = 60.0

CACHE_AGE = Gauge("berth_cache_age_seconds", "Time since a cache was known to be current.", ["kind"])
UNREADABLE = Counter("berth_unreadable_objects_total", "Malformed objects that were skipped.", ["kind"])
log = structlog.get_logger()

T = TypeVar("T")
Handler = Callable[[str, T | None, T | None], None]


class _Name(Model, frozen=True):
    name: str = ""
    namespace: str = ""
    resource_version: str = ""
    next_page: str = msgspec.field(default="", name="continue")


class _Envelope(Model, frozen=True):
    """What can be read of any list, bookmark or object, however malformed the rest."""

    metadata: _Name = _Name()
    items: list[msgspec.Raw] | None = None
    code: int = 0
    message: str = ""


class _Event(Model, frozen=True):
    type: str
    object: msgspec.Raw


_decode_envelope = msgspec.json.Decoder(_Envelope).decode
_decode_event = msgspec.json.Decoder(_Event).decode


async def list_pages(
    client: Client, path: str, *, from_cache: bool = False, **params: str
) -> AsyncGenerator[tuple[list[msgspec.Raw], str], None]:
    """Each page's objects and the list's version. The next page is fetched while the caller works.

    `from_cache` spares etcd and is twice as fast, but the list may be a moment old.
    """

    def fetch(token: str) -> asyncio.Task[bytes]:
        query = {**params, "limit": str(CACHED_PAGE_SIZE if from_cache else PAGE_SIZE), "continue": token}
        if from_cache and not token:  # version 0 would do the same, but in one vast page
            query |= {"resourceVersion": "1", "resourceVersionMatch": "NotOlderThan"}
        return asyncio.create_task(client.request("GET", path, params=query, timeout=PAGE_TIMEOUT))

    coming = fetch("")
    try:
        while True:
            page = _decode_envelope(await coming)
            if page.metadata.next_page:
                coming = fetch(page.metadata.next_page)
            yield page.items or [], page.metadata.resource_version
            if not page.metadata.next_page:
                return
    finally:
        coming.cancel()
        await asyncio.gather(coming, return_exceptions=True)


class Informer(Generic[T]):
    """`shrink` turns a decoded object into what is kept, raising ValueError if it is malformed.

    A malformed object is dropped, unless `salvage` makes something of its key, its last good
    form and the error. An `optional` kind that may not be read counts as empty.
    """

    def __init__(
        self,
        client: Client,
        resource: Resource,
        model: type[Object],
        shrink: Callable[[Any], T],
        *,
        namespace: str = "",
        label_selector: str = "",
        optional: bool = False,
        salvage: Callable[[str, T | None, str], T] | None = None,
    ) -> None:
        self.resource = resource
        self.items: dict[str, T] = {}
        self.handlers: list[Handler[T]] = []
        self.on_recovery: list[Callable[[], None]] = []
        self.synced = asyncio.Event()
        self.readable = True
        #: Unreadable because we may not read it, as against its not being served.
        self.forbidden = False
        #: The cache holds every change up to this resource version.
        self.version = ""
        self._client = client
        self._path = resource.path(namespace)
        self._params = {"labelSelector": label_selector} if label_selector else {}
        self._decode = msgspec.json.Decoder(model).decode
        self._shrink = shrink
        self._optional = optional
        self._salvage = salvage
        self._versions: dict[str, int] = {}
        self._faults: dict[str, str] = {}
        self._failing = False
        self._heard_at = time.monotonic()
        self._log = log.bind(kind=resource.kind)
        CACHE_AGE.labels(resource.kind).set_function(lambda: self.age if self.readable else 0)

    @property
    def age(self) -> float:
        return time.monotonic() - self._heard_at

    async def run(self) -> None:
        backoff = 0.0
        while True:
            try:
                if not self.version:
                    await self._list()
                # A server that is shutting down ends each watch at once.
                not_before = time.monotonic() + MIN_WATCH_INTERVAL
                await self._watch()
                await asyncio.sleep(not_before - time.monotonic())
                backoff = 0.0
            except (ApiError, msgspec.DecodeError) as error:
                backoff = min(MAX_BACKOFF, backoff * 2 or 0.1)
                await asyncio.sleep(self._failed(error) or backoff)

    def advance(self, raw: bytes) -> T | None:
        """Takes in the server's answer to a direct read or write, ahead of the watch. Returns the latest."""
        key, version, found = self._read(raw)
        if key in self._versions and version > self._versions[key]:  # an unknown key may have been deleted
            self._store(key, version, found)
        return self.items.get(key)

    def parse(self, raw: bytes) -> T:
        return self._shrink(self._decode(raw))

    async def _list(self) -> None:
        unseen = set(self._versions)
        # A relist must not go back in time, and a server may be unable to continue a list from its cache.
        is_first = not self.synced.is_set() and not self._failing
        async with aclosing(
            list_pages(self._client, self._path, from_cache=is_first, **self._params)
        ) as pages:
            async for objects, list_version in pages:  # noqa: B007 - the last one is used below
                for count, raw in enumerate(objects):
                    if count % OBJECTS_BETWEEN_YIELDS == 0:
                        await asyncio.sleep(0)
                    key, version, found = self._read(raw)
                    unseen.discard(key)
                    if not version or version != self._versions.get(key):
                        self._store(key, version, found)
        for count, key in enumerate(unseen):
            if count % OBJECTS_BETWEEN_YIELDS == 0:
                await asyncio.sleep(0)
            self._remove(key)
        self.version = list_version
        self._heard_at = time.monotonic()
        self.synced.set()

    async def _watch(self) -> None:
        params = self._params | {
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": self.version,
            "timeoutSeconds": str(WATCH_SECONDS),
        }
        async with aclosing(self._client.lines(self._path, params, WATCH_SECONDS + WATCH_GRACE)) as stream:
            async for lines in stream:
                for count, line in enumerate(lines, 1):
                    self._apply(_decode_event(line))
                    if count % OBJECTS_BETWEEN_YIELDS == 0:
                        await asyncio.sleep(0)
                self._heard()

    def _apply(self, event: _Event) -> None:
        if event.type in ("ADDED", "MODIFIED"):
            key, version, found = self._read(event.object)
            if not version or version > self._versions.get(key, 0):
                self._store(key, version, found)
            self.version = str(version or "")
            return
        envelope = _decode_envelope(event.object)
        if event.type == "ERROR":
            raise ApiError(envelope.code, "", envelope.message)
        if event.type == "DELETED":
            self._remove(object_key(envelope.metadata.namespace, envelope.metadata.name))
        self.version = envelope.metadata.resource_version

    def _read(self, raw: bytes | msgspec.Raw) -> tuple[str, int, Object | ValueError]:
        try:
            found = self._decode(raw)
            return found.metadata.key, ordinal(found.metadata.resource_version), found
        except ValueError as error:
            name = _decode_envelope(raw).metadata
            return object_key(name.namespace, name.name), ordinal(name.resource_version), error

    def _store(self, key: str, version: int, found: Object | ValueError) -> None:
        self._versions[key] = version
        try:
            if isinstance(found, ValueError):
                raise found
            new: T | None = self._shrink(found)
            self._faults.pop(key, None)
        except ValueError as error:
            if self._faults.get(key) != str(error):
                self._faults[key] = str(error)
                self._log.error("skipping an unreadable object", object=key, error=str(error))
                UNREADABLE.labels(self.resource.kind).inc()
            new = self._salvage(key, self.items.get(key), str(error)) if self._salvage else None
        self._replace(key, new)

    def _remove(self, key: str) -> None:
        self._versions.pop(key, None)
        self._faults.pop(key, None)
        self._replace(key, None)

    def _replace(self, key: str, new: T | None) -> None:
        old = self.items.get(key)
        if new == old:
            return
        if new is None:
            del self.items[key]
        else:
            self.items[key] = new
        for handler in self.handlers:
            handler(key, old, new)

    def _heard(self) -> None:
        self._heard_at = time.monotonic()
        if self._failing or not self.readable:
            self._failing, self.readable, self.forbidden = False, True, False
            self._log.info("watching again")
            for callback in self.on_recovery:
                callback()

    def _failed(self, error: Exception) -> float | None:
        """Reports the first failure of a run. Returns a wait, if it should not be the usual one."""
        status = error.status if isinstance(error, ApiError) else 410
        if self._optional and status in (403, 404) and not (self.readable and self.items):
            if self.readable:
                self._log.warning("may not read this kind; carrying on without it", error=str(error))
            self.readable, self.forbidden, self.version = False, status == 403, ""
            self.synced.set()
            return OPTIONAL_RETRY_SECONDS
        if status in (410, 504):  # our version is older than the server remembers, or newer than it knows
            self.version = ""
        if not self._failing:
            self._log.warning("watch interrupted", error=str(error))
        self._failing = True
        return None


def ordinal(resource_version: str) -> int:
    """Versions of one kind can be compared as numbers. 0 if this server's cannot."""
    return int(resource_version) if resource_version.isdecimal() else 0
