"""Stands between a program and a real API server, to record its requests and to meddle with them."""

import re
import ssl
from contextlib import suppress

import aiohttp
from aiohttp import web

from berth_sandbox.process import free_port
from tests.support.background import Background

_CLUSTER_PROXY = re.compile(r"/apis/cluster.karmada.io/v1alpha1/clusters/([^/]+)/proxy(/.*)")


class Proxy(Background):
    """`before` and `after` are coroutines given each request; either may return a response to send instead.

    With `members`, it also plays Karmada's cluster proxy.
    """

    def __init__(self, sandbox, server, members=()):
        self.url = f"http://127.0.0.1:{free_port()}"
        self.kubeconfig = sandbox.write_kubeconfig({"proxied": self.url})
        self.requests = []
        self.before = self.after = None
        self._sandbox, self._server, self._members = sandbox, server, dict(members)

    def writes(self):
        return [(method, path) for method, path in self.requests if method != "GET" and "/leases" not in path]

    async def start(self):
        trust = ssl.create_default_context(cafile=self._sandbox.ca_file)
        self._session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(ssl=trust, limit=0))
        self._runner = web.ServerRunner(
            web.Server(self._handle, handler_cancellation=True), shutdown_timeout=0.01
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", int(self.url.rpartition(":")[2])).start()

    async def stop(self):
        await self._runner.cleanup()
        await self._session.close()

    async def _handle(self, request):
        self.requests.append((request.method, request.path))
        body, url = await request.read(), self._server.url + request.path_qs
        if self.before and (response := await self.before(request)) is not None:
            return response
        if (match := _CLUSTER_PROXY.fullmatch(request.path_qs)) and match[1] in self._members:
            url = self._members[match[1]].url + match[2]
        headers = {
            name: request.headers[name]
            for name in ("Authorization", "Content-Type")
            if name in request.headers
        }
        async with self._session.request(request.method, url, data=body, headers=headers) as upstream:
            if self.after and (response := await self.after(request)) is not None:
                return response
            response = web.StreamResponse(status=upstream.status)
            with suppress(aiohttp.ClientError, ConnectionError):
                await response.prepare(request)
                async for chunk in upstream.content.iter_any():
                    await response.write(chunk)
            return response


def failure(code, reason="", message="injected", **headers):
    return web.json_response(
        {"kind": "Status", "code": code, "reason": reason, "message": message}, status=code, headers=headers
    )
