"""The scheduler service: keeps its caches and links warm, and schedules whenever it holds the lease."""

import argparse
import asyncio
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, nullcontext
from functools import partial

import structlog
from prometheus_client import REGISTRY

from berth_kube.client import Client
from berth_kube.events import EventRecorder
from berth_kube.lease import Lease, LeaseTiming
from berth_kube.ratelimit import RetryLimiter, TokenBucket
from berth_kube.service import StartupError, running, synced
from berth_kube.workqueue import WorkQueue
from berth_scheduler import metrics
from berth_scheduler.api.policy import policy_defaults
from berth_scheduler.engine.engine import Engine
from berth_scheduler.engine.observer import Observer
from berth_scheduler.engine.ports import Settings
from berth_scheduler.estimators.dial import Dialer
from berth_scheduler.estimators.discovery import Discovery
from berth_scheduler.estimators.links import Links
from berth_scheduler.moves.attach import attach_sources
from berth_scheduler.moves.stuck import SOURCE
from berth_scheduler.plugins.registry import load_plugins
from berth_scheduler.service.batches import Batches
from berth_scheduler.service.binder import Binder
from berth_scheduler.service.caches import Caches
from berth_scheduler.service.descheduler import deschedule
from berth_scheduler.service.event_handlers import feeding, keep_time
from berth_scheduler.service.outputs import ServiceOutputs, gauges

#: On shutdown, after the lease is released.
FLUSH_EVENTS_SECONDS = 5.0
#: A new leader waits until its bindings and clusters are at least this fresh.
FRESH_SECONDS = 8.0

log = structlog.get_logger()


class Scheduler:
    def __init__(self, client: Client, flags: argparse.Namespace) -> None:
        self._client = client
        self._flags = flags
        self._settings = _settings(flags)
        discovery = (
            _discovery(flags) if flags.enable_scheduler_estimator or flags.enable_descheduler else None
        )
        self._caches = caches = Caches(client, discovery)
        listens = flags.estimator_listen_address is not None
        self._links = (
            Links(caches.clusters, caches.services, discovery, _dialer(flags), listens=listens)
            if discovery and caches.services
            else None
        )
        self._listening = _listening(flags, caches, self._links) if self._links and listens else nullcontext()
        self._lease = self._lease_named(flags.leader_elect_resource_name)
        self._descheduler_lease = self._lease_named(SOURCE) if flags.enable_descheduler else None
        self._guard = self._lease.guard if self._lease else None
        self._events = EventRecorder(client, self._guard)
        self._read_gauges: Callable[[], metrics.Gauges] = metrics.Gauges
        REGISTRY.register(metrics.StateCollector(lambda: self._read_gauges()))

    def why_not_ready(self) -> str:
        unsynced = [each.resource.plural for each in self._caches.informers if not each.synced.is_set()]
        return f"still listing {', '.join(unsynced)}" if unsynced else ""

    async def run(self) -> None:
        async with AsyncExitStack() as stack:
            informers = self._caches.informers
            jobs = self._events.run(), self._caches.templates.run(), *(each.run() for each in informers)
            await stack.enter_async_context(running(*jobs))
            await synced(informers)
            if self._links:
                await stack.enter_async_context(running(self._links.run()))
                await asyncio.sleep(0)
            await stack.enter_async_context(self._listening)
            stack.push_async_callback(self._events.flush, FLUSH_EVENTS_SECONDS)
            for lease in filter(None, (self._lease, self._descheduler_lease)):
                stack.push_async_callback(lease.release)
            await (self._lease.lead(self._serve_term) if self._lease else self._serve_term())

    async def _serve_term(self) -> None:
        flags, caches, links = self._flags, self._caches, self._links
        while max(caches.clusters.age, *(each.age for each in caches.bindings)) > FRESH_SECONDS:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        all_links = links.by_cluster if links else {}
        asked = all_links if flags.enable_scheduler_estimator else {}
        outputs = ServiceOutputs(WorkQueue(retry_limiter(flags)), self._events)
        engine = Engine(self._settings, caches.objects, asked, outputs, time.time)
        observer, binder = Observer(engine), Binder(engine, self._client, caches, self._guard)
        attach_sources(engine, observer, flags.rebalance_after)
        try:
            with (
                feeding(observer, caches, outputs.queue),
                links.serving(observer) if links and asked is all_links else nullcontext(),
            ):
                for _ in observer.rebuild():
                    await asyncio.sleep(0)
                self._read_gauges = partial(gauges, engine, outputs.queue)
                log.info("scheduling", scheduler_name=flags.scheduler_name)
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(keep_time(observer))
                    if flags.enable_descheduler:
                        timing = flags.descheduling_interval, flags.unschedulable_threshold
                        look, lease = partial(deschedule, engine, all_links, *timing), self._descheduler_lease
                        tasks.create_task(lease.share(look) if lease else look())
                    await Batches(engine, outputs, caches, asked, binder).run()
        finally:
            self._read_gauges = metrics.Gauges
            self._events.quiet.set()

    def _lease_named(self, name: str) -> Lease | None:
        flags = self._flags
        timing = LeaseTiming(
            flags.leader_elect_lease_duration,
            flags.leader_elect_renew_deadline,
            flags.leader_elect_retry_period,
        )
        return (
            Lease(self._client, flags.leader_elect_resource_namespace, name, timing)
            if flags.leader_elect
            else None
        )


def retry_limiter(flags: argparse.Namespace) -> RetryLimiter:
    bucket = TokenBucket(flags.rate_limiter_qps, flags.rate_limiter_bucket_size)
    return RetryLimiter(flags.rate_limiter_base_delay, flags.rate_limiter_max_delay, bucket)


def _settings(flags: argparse.Namespace) -> Settings:
    try:
        plugins = load_plugins(",".join(flags.plugins or ["*"]), flags.gates)
    except ValueError as error:
        raise StartupError(error) from error
    try:
        defaults = policy_defaults(flags.policy_defaults)
    except ValueError as error:
        raise StartupError(f"--policy-defaults: {error}") from None
    log.info("plugins", enabled=",".join(plugins.filters | plugins.scores))
    if plugins.unknown:
        log.warning("no such plugins", names=",".join(plugins.unknown))
    return Settings(
        plugins,
        flags.scheduler_name,
        flags.gates,
        flags.enable_empty_workload_propagation,
        defaults,
        flags.max_concurrent_moves,
        flags.enable_preemption,
    )


def _discovery(flags: argparse.Namespace) -> Discovery:
    return Discovery(
        flags.scheduler_estimator_service_prefix,
        flags.scheduler_estimator_service_namespace,
        flags.scheduler_estimator_port,
        flags.scheduler_estimator_service_selector,
        flags.disable_scheduler_estimator_in_pull_mode,
    )


def _listening(flags: argparse.Namespace, caches: Caches, links: Links) -> AbstractAsyncContextManager[None]:
    from berth_scheduler.estimators.listener import Listener  # late, since nothing else needs grpcio

    files = (
        flags.estimator_listen_cert_file,
        flags.estimator_listen_key_file,
        flags.estimator_listen_client_ca_file,
    )
    return Listener(flags.estimator_listen_address, files, caches.clusters.items, links).listening()


def _dialer(flags: argparse.Namespace) -> Dialer:
    files = (
        flags.scheduler_estimator_ca_file,
        flags.scheduler_estimator_cert_file,
        flags.scheduler_estimator_key_file,
    )
    dialer = Dialer(flags.scheduler_estimator_timeout, *files, flags.insecure_skip_estimator_verify)
    try:
        dialer.tls_context()
    except OSError as error:
        raise StartupError(f"cannot load {', '.join(filter(None, files))}: {error}") from None
    return dialer
