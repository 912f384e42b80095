"""A store of one kind, kept current by list and watch.

A relist is applied as a difference, so the cache is never half filled, and it yields often, so
requests are served meanwhile.
"""

import asyncio
import math
import random
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import Any, TypeVar

import msgspec
from prometheus_client import Gauge

from berth_kube.client import ApiError, Client, error_of
from berth_kube.clock import now
from berth_kube.decoding import decoder
from berth_kube.json_lists import Objects
from berth_kube.lister import Lister, Part, Parts
from berth_kube.model import Model, Object, Resource, ordinal
from berth_kube.pacing import Backoff
from berth_kube.store import Store, name_of
from berth_kube.turns import Turn

#: A watch is dead if it is not accepted in this long, or is silent for the grace after it should have ended.
ACCEPT_SECONDS = 7.5
WATCH_GRACE = 2.5
#: A watch that ends sooner is a failure, not progress: a server that is shutting down ends each at once.
SHORTEST_WATCH = 1.0
#: Keeps watches that were cut together from coming back together.
REOPEN_JITTER = 0.25
#: A service is stopped while it waits for a required kind, so that one asks more often than client-go.
MAX_REQUIRED_BACKOFF = 6.4
MAX_OPTIONAL_BACKOFF = 30.0
#: How long a start waits for an optional kind that fails on a server that otherwise works.
OPTIONAL_PATIENCE = 5.0

CACHE_AGE = Gauge("berth_cache_age_seconds", "Time since a cache was known to be current.", ["kind"])

T = TypeVar("T")


class _Event(Model, frozen=True):
    type: str
    object: msgspec.Raw


_decode_event = decoder(_Event)


class Informer(Store[T]):
    """An `optional` kind that cannot be read counts as empty, and is tried again now and then."""

    def __init__(
        self,
        client: Client,
        resource: Resource,
        model: type[Object],
        shrink: Callable[[Any], T],
        *,
        namespace: str = "",
        label_selector: str = "",
        field_selector: str = "",
        optional: bool = False,
        salvage: Callable[[str, T | None, str], T] | None = None,
        read_protobuf: Callable[[bytes], Part[T]] | None = None,
    ) -> None:
        super().__init__(resource, model, shrink, salvage)
        self.on_recovery: list[Callable[[], None]] = []
        self.synced = asyncio.Event()
        self.readable = True
        #: Why it is unreadable: we may not read it, or the server fails to. If neither, it is not served.
        self.forbidden = self.broken = False
        #: The cache holds every change up to this resource version.
        self.version = ""
        #: The same, but kept when `version` is given up.
        self._newest = 0
        self._client = client
        self._path = resource.path(namespace)
        selectors = {"labelSelector": label_selector, "fieldSelector": field_selector}
        self._params = {name: selector for name, selector in selectors.items() if selector}
        self._lister = Lister(client, self._path, self._params, self._json_part, read_protobuf)
        self._optional = optional
        self._backoff = Backoff(MAX_OPTIONAL_BACKOFF if optional else MAX_REQUIRED_BACKOFF)
        self._failing_since: float | None = None
        #: Time starts with `run`. The loop's clock is kept, since metrics may be read from outside it.
        self._clock: Callable[[], float] = lambda: 0.0
        self._heard_at = 0.0
        #: The life of the open watch, if there is one.
        self._accepted_at, self._overdue_at = math.inf, -math.inf
        CACHE_AGE.labels(resource.kind).set_function(lambda: self.age if self.readable or self.broken else 0)

    @property
    def age(self) -> float:
        """How long since this cache was known to be current. Normally up to `PULSE_SECONDS`."""
        moment = self._clock()
        is_watching = moment < self._overdue_at
        return moment - (self._client.pacer.heard_at if is_watching else self._heard_at)

    async def run(self) -> None:
        self._clock, self._heard_at = asyncio.get_running_loop().time, now()
        self._report_health(working=False)
        await self._client.turn_to_start()
        while True:
            self._accepted_at, is_resuming = math.inf, bool(self.version)
            try:
                if not is_resuming:
                    await self._list()
                await self._watch()
            except ApiError as error:
                self._failed(error)
                if is_resuming and error.status == 410:  # the server works, so start the waits afresh
                    self._backoff.reset()
                await self._wait(error.retry_after)
            except msgspec.DecodeError as error:
                self.version = ""
                self._failed(ApiError(0, "", f"the server's answer is malformed: {error}"))
                await self._wait()
            else:
                if now() - self._accepted_at < SHORTEST_WATCH:
                    await self._wait()
                else:
                    self._backoff.reset()

    async def _list(self) -> None:
        if self.synced.is_set():  # what `advance` took in may be newer than the watch
            newest = max(self._newest, max(self._versions.values(), default=0))
            await self._lister.again(self._take_list, newest, len(self._versions))
        else:
            await self._lister.first(self._take_list)

    def _json_part(self, objects: Objects) -> Part[T]:
        texts, version = objects
        return Part(
            version, ((each.key, each.version, each) for each in map(self._read, texts)), self._shrunk
        )

    async def _take_list(self, parts: Parts[T]) -> None:
        unseen, list_version, turn = set(self._versions), "", Turn()
        async with aclosing(parts):
            async for told, objects, shrink in parts:
                list_version = told or list_version
                for key, version, found in objects:
                    if turn.is_over:
                        await turn.wait_for_next()
                    unseen.discard(key)
                    if not version or version != self._versions.get(key):
                        self._put(key, version, shrink, found)
        await turn.map(self._remove, unseen)
        self.version, self._newest = list_version, ordinal(list_version)
        self._heard_at = now()
        self.synced.set()

    async def _watch(self) -> None:
        pacer = self._client.pacer
        lane = pacer.long_watches if self._optional else pacer.short_watches
        seconds = round(lane.book(self))
        params = self._params | {
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": self.version,
            "timeoutSeconds": str(seconds),
        }
        heard_before = self._heard_at
        try:
            async with aclosing(self._client.lines(self._path, params, seconds + ACCEPT_SECONDS)) as stream:
                await self._follow(stream, seconds)
        except ApiError:
            if now() - self._accepted_at < SHORTEST_WATCH:  # a server accepts first, and then says "too old"
                self._heard_at, self._overdue_at = heard_before, -math.inf
            raise
        except TimeoutError:
            self._overdue_at = -math.inf
            await self._client.reconnect()
            raise ApiError(0, "Unreachable", "API server unreachable: a watch went silent") from None
        finally:
            self._heard_at, self._overdue_at = now() - self.age, -math.inf
            self._newest = ordinal(self.version) or self._newest
            lane.cancel(self)

    async def _follow(self, stream: AsyncGenerator[list[bytes], None], seconds: int) -> None:
        turn = Turn()
        async with asyncio.timeout(ACCEPT_SECONDS) as deadline:
            async for lines in stream:
                if self._accepted_at == math.inf:
                    self._accepted_at, self._overdue_at = now(), now() + seconds + WATCH_GRACE
                    deadline.reschedule(self._overdue_at)
                    self._report_health(working=True)
                elif now() + WATCH_GRACE > self._overdue_at:  # still working through a backlog
                    deadline.reschedule(now() + WATCH_GRACE)
                await turn.map(self._apply, map(_decode_event, lines))
                self._heard()

    def _apply(self, event: _Event) -> None:
        if event.type in ("ADDED", "MODIFIED"):
            arrival = self._read(event.object)
            if not arrival.version or arrival.version > self._versions.get(arrival.key, 0):
                self._store(arrival)
            self.version = str(arrival.version or "")
        elif event.type == "ERROR":
            raise error_of(bytes(event.object))
        else:
            key, self.version = name_of(event.object)
            if event.type == "DELETED":
                self._remove(key)

    def _heard(self) -> None:
        pacer = self._client.pacer
        self._heard_at = pacer.heard_at = now()
        if self._failing_since is None:
            return
        if not self.readable:
            pacer.probe_all()
        self._failing_since, self.readable, self.forbidden, self.broken = None, True, False, False
        self._log.info("watching again")
        for callback in self.on_recovery:
            callback()

    def _failed(self, error: ApiError) -> None:
        self._report_health(working=False)
        # Our version is older than the server remembers or newer than it knows, or only lists are allowed.
        if error.status in (403, 410, 504):
            self.version = ""
        if self._optional and self._can_do_without(error):
            self.forbidden, self.broken = error.status == 403, error.status not in (403, 404)
            if self.readable:
                trouble = "the server fails to list" if self.broken else "may not read"
                self._log.warning(f"{trouble} this kind; carrying on without it", error=str(error))
            self.readable, self.version = False, ""
            self.synced.set()
        elif self._failing_since is None:
            self._log.warning("watch interrupted", error=str(error))
        if self._failing_since is None:
            self._failing_since = now()

    def _can_do_without(self, error: ApiError) -> bool:
        """A kind that has been read is not given up lightly: a server that is starting refuses anything."""
        if self.readable and self.items:
            return False
        is_refused, was_read = error.status in (403, 404), self.readable and self.synced.is_set()
        if is_refused and not was_read:
            return True
        failing_for = 0.0 if self._failing_since is None else now() - self._failing_since
        persists = min(failing_for, self._client.pacer.up_for) >= OPTIONAL_PATIENCE
        return persists and (is_refused or not self.synced.is_set())

    async def _wait(self, at_least: float = 0.0) -> None:
        pacer = self._client.pacer
        if not self.readable:
            await asyncio.sleep(at_least)
            await pacer.turn_to_probe(self)
        elif now() - self._accepted_at >= SHORTEST_WATCH:
            self._backoff.reset()
            await asyncio.sleep(at_least + random.uniform(0, REOPEN_JITTER))
        else:
            await asyncio.sleep(self._backoff.next(at_least))
        if self._optional and not pacer.server_up.is_set():
            await pacer.server_up.wait()
            await asyncio.sleep(random.uniform(0, REOPEN_JITTER))

    def _report_health(self, *, working: bool) -> None:
        if not self._optional:
            self._client.pacer.report(self, working=working)
