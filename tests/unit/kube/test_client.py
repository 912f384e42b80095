"""The client, against a small HTTP server."""

import asyncio
import json
import socket
from contextlib import AsyncExitStack, aclosing
from dataclasses import replace

import pytest
from aiohttp import test_utils, web

from berth_kube.client import MAX_RETRY_AFTER, ApiError, Client
from berth_kube.credentials import Kubeconfig


@pytest.fixture
async def client_of(monkeypatch):
    for name in ("KUBECONFIG", "KUBERNETES_SERVICE_HOST"):
        monkeypatch.delenv(name, raising=False)

    async def start(handler, kubeconfig=Kubeconfig):
        server = await stack.enter_async_context(test_utils.RawTestServer(handler))
        return await stack.enter_async_context(
            Client(kubeconfig(master=f"http://127.0.0.1:{server.port}"), "test")
        )

    async with AsyncExitStack() as stack:
        yield start


async def endless(request):
    await web.StreamResponse().prepare(request)
    await asyncio.Future()


@pytest.mark.parametrize(
    ("status", "header", "body", "seconds"),
    [
        (429, "7", "Too many requests", 7),
        (503, "7", json.dumps({"details": {"retryAfterSeconds": 3}}), 7),
        (504, "soon", json.dumps({"details": {"retryAfterSeconds": 3}}), 3),
        (429, "86400", "", MAX_RETRY_AFTER),
        (500, "", "[" * 10_000, 0),
    ],
    ids=["header", "both", "body", "too long", "neither"],
)
async def test_a_refused_watch_says_how_long_the_server_wants(client_of, status, header, body, seconds):
    async def refuse(_):
        return web.Response(status=status, text=body, headers={"Retry-After": header})

    with pytest.raises(ApiError) as raised:
        await anext((await client_of(refuse)).lines("/", {}, 30))
    assert (raised.value.status, raised.value.retry_after) == (status, seconds)


async def test_reconnecting_breaks_open_watches_and_new_ones_work(client_of):
    client = await client_of(endless)
    for _ in range(2):
        watch = client.lines("/", {}, 30)
        assert await anext(watch) == []
        await client.reconnect()
        with pytest.raises(ApiError, match="unreachable"):
            await anext(watch)


@pytest.mark.skipif(not hasattr(socket, "TCP_KEEPIDLE"), reason="the option has another name here")
async def test_the_kernel_gives_up_on_a_watchs_dead_peer_within_15s(client_of):
    client = await client_of(endless)
    async with aclosing(client.lines("/", {}, 30)) as watch:
        await anext(watch)
        (response,) = client._being_read
        option = response.connection.transport.get_extra_info("socket").getsockopt
        idle, interval, count = (
            option(socket.IPPROTO_TCP, name)
            for name in (socket.TCP_KEEPIDLE, socket.TCP_KEEPINTVL, socket.TCP_KEEPCNT)
        )
        assert option(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        assert idle + interval * count < 15


async def test_credentials_that_are_slow_to_refresh_hold_up_no_request(client_of, monkeypatch):
    monkeypatch.setattr("berth_kube.client.REFRESH_PATIENCE", 0.01)
    may_load, tokens = asyncio.Semaphore(1), iter(["old", "new"])

    class Slow(Kubeconfig):
        async def load(self):
            await may_load.acquire()
            return replace(await super().load(), headers=[("Authorization", next(tokens))], stale_at=0)

    async def echo(request):
        return web.Response(text=request.headers["Authorization"])

    client = await client_of(echo, Slow)
    assert [await client.send("GET", "/") for _ in range(2)] == [b"old"] * 2
    may_load.release()
    assert [await client.send("GET", "/") for _ in range(2)][-1] == b"new"
