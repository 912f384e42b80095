"""The life of a service process: logs, API client, probes, signals and exit status."""

import argparse
import asyncio
import gc
import platform
import signal
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any, Protocol

import structlog
import uvloop
from prometheus_client import Gauge, disable_created_metrics

from berth_kube import logs
from berth_kube.client import Client
from berth_kube.credentials import CredentialsError, Kubeconfig
from berth_kube.informer import Informer
from berth_kube.probes import serve_probes
from berth_kube.ratelimit import TokenBucket
from berth_kube.stalls import Stalls

BUILD_INFO = Gauge(
    "karmada_build_info",
    "Always 1, labelled with the build.",
    [
        "git_version",
        "git_commit",
        "git_short_commit",
        "git_tree_state",
        "build_date",
        "go_version",
        "compiler",
        "platform",
    ],
)
log = structlog.get_logger()


class StartupError(Exception):
    """The service cannot run as it was set up. Reported without a traceback."""


class Service(Protocol):
    def why_not_ready(self) -> str: ...

    async def run(self) -> None:
        """Runs until cancelled, and then stops gracefully."""


def run_service(program: str, flags: argparse.Namespace, build: Callable[[Client], Service]) -> int:
    gc.freeze()  # what was imported stays
    gc.enable()
    logs.configure(flags.logging_format, flags.v)
    disable_created_metrics()  # type: ignore[no-untyped-call]
    release = version("berth-scheduler")
    system = f"{platform.system().lower()}/{platform.machine()}"
    BUILD_INFO.labels(f"berth-{release}", "", "", "", "", "", platform.python_implementation(), system).set(1)
    log.info("starting", program=program, version=release)
    if flags.ignored:
        log.info("these flags and gates have no effect in Berth", ignored=",".join(flags.ignored))
    status = 0
    try:
        uvloop.run(_serve(program, flags, build))
    except* (CredentialsError, StartupError, OSError) as errors:
        log.error("cannot run", error=str(_first(errors)))
        status = 1
    return status


async def _serve(program: str, flags: argparse.Namespace, build: Callable[[Client], Service]) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    limit = TokenBucket(flags.kube_api_qps, flags.kube_api_burst) if flags.kube_api_qps > 0 else None
    async with Client(Kubeconfig(flags.kubeconfig, master=flags.master), program, limit) as client:
        service = build(client)
        async with (
            serve_probes(flags.metrics_bind_address, flags.health_probe_bind_address, service.why_not_ready),
            running(service.run()),
        ):
            with Stalls():
                await stop.wait()
            log.info("stopping")


@asynccontextmanager
async def running(*jobs: Coroutine[Any, Any, object]) -> AsyncIterator[None]:
    """Keeps `jobs` going for the whole block, its clean-up included. One that fails cancels the block."""
    owner = asyncio.current_task()
    assert owner is not None

    def interrupt_on_failure(task: asyncio.Task[object]) -> None:
        if not task.cancelled() and task.exception():
            owner.cancel()

    tasks = [asyncio.create_task(job) for job in jobs]
    for task in tasks:
        task.add_done_callback(interrupt_on_failure)
    try:
        yield
    finally:
        for task in tasks:
            task.remove_done_callback(interrupt_on_failure)
            task.cancel()
        for outcome in await asyncio.gather(*tasks, return_exceptions=True):
            if isinstance(outcome, Exception):
                raise outcome


async def synced(informers: Iterable[Informer[Any]]) -> None:
    for informer in informers:
        await informer.synced.wait()
    gc.freeze()  # spares every later collection a walk over the caches
    log.info("caches are filled")


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
