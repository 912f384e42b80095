"""A small API server in memory, and a `Client` of it, for tests on virtual time."""

import asyncio
import json
import re
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

from berth_kube.client import ApiError, Client
from berth_kube.clock import now
from berth_kube.credentials import Kubeconfig

_NESTED = re.compile(r'"nested (\d+) deep"')


def nested(depth):
    """Stands for arrays and objects within each other, which `json` could not write."""
    return f"nested {depth} deep"


def encode(found):
    def expand(match):
        return '{"a":[' * (int(match[1]) // 2) + "1" + "]}" * (int(match[1]) // 2)

    return _NESTED.sub(expand, json.dumps(found)).encode()


class Request(NamedTuple):
    at: float
    #: An HTTP method, or WATCH.
    verb: str
    path: str


class Watch:
    def __init__(self, client, path):
        self.client, self.path, self.inbox, self.silent = client, path, asyncio.Queue(), False

    def deliver(self, item):
        """An event, an error to raise, or None for the end."""
        if not self.silent:
            self.inbox.put_nowait(item)


class FakeApi:
    def __init__(self):
        #: By the path of their collection, then by name.
        self.objects = defaultdict(dict)
        self.version, self.watches = 1, []
        #: Whether it has a cache to list from, which ignores a limit.
        self.has_cache = True
        self._history, self._compacted = [], 0

    def put(self, path, name, **parts):
        self.version += 1
        change = "MODIFIED" if name in self.objects[path] else "ADDED"
        found = parts | {"metadata": {"name": name, "resourceVersion": str(self.version)}}
        self.objects[path][name] = found
        self._publish(path, change, found)
        return found

    def delete(self, path, name):
        self.version += 1
        found = self.objects[path].pop(name)
        last = {"metadata": {"name": name, "resourceVersion": str(self.version)}}
        self._publish(path, "DELETED", found | last)

    def compact(self):
        self._compacted = self.version

    def cut_watches(self, client=None):
        for watch in self.watches:
            if client in (None, watch.client):
                watch.inbox.put_nowait(ApiError(0, "Unreachable", "connection reset"))

    def answer(self, method, path, body, params):
        if "resourceVersion" in params and (self.has_cache or "limit" not in params):
            return self._page(path, 0, len(self.objects[path]))
        if "limit" in params:
            return self._page(path, int(params.get("continue") or 0), int(params["limit"]))
        collection, name = (path, body["metadata"]["name"]) if method == "POST" else path.rsplit("/", 1)
        stored = self.objects[collection].get(name)
        if not stored and method != "POST":
            raise ApiError(404, "NotFound", "not found")
        if method == "GET":
            return stored
        if stored and body["metadata"].get("resourceVersion") != stored["metadata"]["resourceVersion"]:
            raise ApiError(409, "Conflict", "the object has been modified")
        return self.put(collection, name, **body)

    def open(self, watch, since):
        self.watches.append(watch)
        if since < self._compacted:
            watch.deliver({"type": "ERROR", "object": {"code": 410, "message": "too old"}})
        for version, path, event in self._history:
            if version > since and path == watch.path:
                watch.deliver(event)

    def _page(self, path, start, limit):
        every = list(self.objects[path].values())
        more = {"continue": str(start + limit)} if start + limit < len(every) else {}
        return {
            "items": every[start : start + limit],
            "metadata": {"resourceVersion": str(self.version)} | more,
        }

    def _publish(self, path, change, found):
        self._history.append((self.version, path, event := {"type": change, "object": found}))
        for watch in self.watches:
            if watch.path == path:
                watch.deliver(event)


class FakeClient(Client):
    """`before` and `after` are coroutines given each `Request`. They may wait, or raise an ApiError."""

    def __init__(self, api):
        super().__init__(Kubeconfig(), "test")
        self.api, self.requests = api, []
        self.before = self.after = None

    async def send(self, method, path, body=None, *, params=None, timeout=15, guard=None):
        if guard:
            guard()
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                request = await self._arrive(method, path)
                answer = encode(self.api.answer(method, path, body, params or {}))
                if self.after:
                    await self.after(request)
                return answer
        raise ApiError(0, "Unreachable", "timed out")

    async def chunks(self, path, params, idle, accept):
        yield await self.send("GET", path, params=params, timeout=idle)

    async def lines(self, path, params, idle):
        await self._arrive("WATCH", path)
        self.api.open(watch := Watch(self, path), int(params["resourceVersion"]))
        end = asyncio.get_running_loop().call_later(int(params["timeoutSeconds"]), watch.deliver, None)
        try:
            yield []
            while item := await watch.inbox.get():
                if isinstance(item, ApiError):
                    raise item
                yield [encode(item)]
        finally:
            end.cancel()
            self.api.watches.remove(watch)

    async def reconnect(self):
        self.api.cut_watches(self)

    async def _arrive(self, verb, path):
        self.requests.append(request := Request(now(), verb, path))
        if self.before:
            await self.before(request)
        return request


def failing(status, *, retry_after=0, only=lambda request: True):
    async def fail(request):
        if only(request):
            raise ApiError(status, "", f"injected {status}", retry_after)

    return fail


def slow(seconds, *, only=lambda request: True):
    async def wait(request):
        if only(request):
            await asyncio.sleep(seconds)

    return wait


async def seconds_until(condition, limit=3600, step=0.1):
    began = now()
    while not condition():
        assert now() - began < limit, "it never happened"
        await asyncio.sleep(step)
    return now() - began
