"""Serves /metrics, /healthz and /readyz."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from itertools import accumulate, repeat
from operator import mul

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

Address = tuple[str, int]


def host_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


@asynccontextmanager
async def serve_probes(
    metrics: Address | None, health: Address | None, why_not_ready: Callable[[], str]
) -> AsyncIterator[None]:
    async def scrape(_: web.Request) -> web.Response:
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def alive(_: web.Request) -> web.Response:
        return web.Response(text="ok")

    async def ready(_: web.Request) -> web.Response:
        problem = why_not_ready()
        return web.Response(text=problem or "ok", status=503 if problem else 200)

    listeners: dict[Address, web.Application] = {}
    for address, path, handler in (
        (metrics, "/metrics", scrape),
        (health, "/healthz", alive),
        (health, "/readyz", ready),
    ):
        if address:
            listeners.setdefault(address, web.Application()).router.add_get(path, handler)
    async with AsyncExitStack() as stack:
        for (host, port), application in listeners.items():
            runner = web.AppRunner(application, access_log=None, shutdown_timeout=1)
            await runner.setup()
            stack.push_async_callback(runner.cleanup)
            await web.TCPSite(runner, host or None, port).start()
        yield


def buckets(first: float, factor: float, count: int) -> list[float]:
    """By repeated multiplication, which gives the same `le` labels as Go, to the last digit."""
    return list(accumulate(repeat(factor, count - 1), mul, initial=first))
