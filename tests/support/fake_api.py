"""A small API server in memory, for tests on virtual time. It stands where a `Client` would."""

import asyncio
import json

from berth_kube.client import ApiError


def now():
    return asyncio.get_running_loop().time()


class FakeApi:
    """`before` and `after` are coroutines given each request's method and path. They may wait or raise."""

    def __init__(self):
        self.objects, self.version, self.requests = {}, 1, []
        self.before = self.after = None

    def put(self, path, found):
        self.version += 1
        metadata = found.get("metadata", {}) | {"resourceVersion": str(self.version)}
        self.objects[path] = found | {"metadata": metadata}

    async def send(self, method, path, body=None, *, timeout=15):
        self.requests.append((now(), method, path))
        try:
            async with asyncio.timeout(timeout):
                if self.before:
                    await self.before(method, path)
                answer = json.dumps(self._answer(method, path, body)).encode()
                if self.after:
                    await self.after(method, path)
                return answer
        except TimeoutError:
            raise ApiError(0, "Unreachable", "timed out") from None

    def _answer(self, method, path, body):
        if method == "POST":
            path += "/" + body["metadata"]["name"]
        elif path not in self.objects:
            raise ApiError(404, "NotFound", "not found")
        if method != "GET":
            stored = self.objects.get(path, {}).get("metadata", {})
            if body["metadata"].get("resourceVersion") != stored.get("resourceVersion"):
                raise ApiError(409, "Conflict", "the object has been modified")
            self.put(path, body)
        return self.objects[path]
