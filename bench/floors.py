"""What the machine allows at best: a gRPC handler that does nothing, and writes with no deciding."""

import asyncio
import sys
import time
from pathlib import Path

import grpc
import uvloop

from berth_kube.client import Client
from berth_kube.credentials import Kubeconfig
from berth_sandbox.api import Json, path_of
from berth_scheduler.api.binding import APPLIED_PLACEMENT
from tests.support.wire import METHODS, SERVICE


async def serve_nothing(port: int) -> None:
    async def handle(*_: object) -> bytes:
        return b""

    handlers = {METHODS[0]: grpc.unary_unary_rpc_method_handler(handle)}
    server = grpc.aio.server(handlers=[grpc.method_handlers_generic_handler(SERVICE, handlers)])
    server.add_insecure_port(f"127.0.0.1:{port}")
    await server.start()
    await server.wait_for_termination()


async def patch_twice(kubeconfig: Path, placed: list[Json]) -> float:
    """Gives each binding the result that a scheduler gave its twin. Returns the seconds taken."""

    async def write(found: Json) -> None:
        annotations = {APPLIED_PLACEMENT: found["metadata"]["annotations"][APPLIED_PLACEMENT]}
        spec = {"metadata": {"annotations": annotations}, "spec": {"clusters": found["spec"]["clusters"]}}
        await client.request("PATCH", path_of(found), spec)
        await client.request("PATCH", path_of(found) + "/status", {"status": found["status"]})

    async with Client(Kubeconfig(str(kubeconfig)), "bench") as client:
        began = time.monotonic()
        await asyncio.gather(*map(write, placed))
        return time.monotonic() - began


if __name__ == "__main__":
    uvloop.run(serve_nothing(int(sys.argv[1])))
