"""The scheduler service: keeps its caches and links warm, and schedules whenever it holds the lease."""

import argparse
import asyncio
import time
from contextlib import AsyncExitStack, nullcontext

import structlog
from prometheus_client import REGISTRY

from berth_kube.client import Client
from berth_kube.events import EventRecorder
from berth_kube.lease import Lease, LeaseTiming
from berth_kube.ratelimit import RetryLimiter, TokenBucket
from berth_kube.service import StartupError, running, synced
from berth_scheduler import metrics
from berth_scheduler.caches import Caches
from berth_scheduler.commits import Committer
from berth_scheduler.descheduler import SOURCE, Descheduler, DeschedulerTiming
from berth_scheduler.estimators.dial import Dialer
from berth_scheduler.estimators.discovery import Discovery
from berth_scheduler.estimators.links import Links
from berth_scheduler.pipeline import Pipeline
from berth_scheduler.plugins.registry import load_plugins
from berth_scheduler.reactions import Reactions
from berth_scheduler.state import Settings, State
from berth_scheduler.writer import Writer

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
        self._caches = caches = Caches(client, discovery, templates=flags.enable_scheduler_estimator)
        self._links = (
            Links(caches.clusters, caches.services, discovery, _dialer(flags))
            if discovery and caches.services
            else None
        )
        self._lease = self._lease_named(flags.leader_elect_resource_name)
        self._descheduler_lease = self._lease_named(SOURCE) if flags.enable_descheduler else None
        self._guard = self._lease.guard if self._lease else None
        self._events = EventRecorder(client, self._guard)
        self._state: State | None = None
        REGISTRY.register(
            metrics.StateCollector(lambda: self._state.gauges() if self._state else metrics.Gauges())
        )

    def why_not_ready(self) -> str:
        unsynced = [each.resource.plural for each in self._caches.informers if not each.synced.is_set()]
        return f"still listing {', '.join(unsynced)}" if unsynced else ""

    async def run(self) -> None:
        async with AsyncExitStack() as stack:
            informers = self._caches.informers
            await stack.enter_async_context(running(self._events.run(), *(each.run() for each in informers)))
            await synced(informers)
            if self._links:
                await stack.enter_async_context(running(self._links.run()))
                await asyncio.sleep(0)
            stack.push_async_callback(self._events.flush, FLUSH_EVENTS_SECONDS)
            for lease in filter(None, (self._lease, self._descheduler_lease)):
                stack.push_async_callback(lease.release)
            await (self._lease.lead(self._serve_term) if self._lease else self._serve_term())

    async def _serve_term(self) -> None:
        flags, caches, links = self._flags, self._caches, self._links
        while max(caches.clusters.age, *(each.age for each in caches.bindings)) > FRESH_SECONDS:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        all_links = links.by_cluster if links else {}
        self._state = state = State(
            self._settings,
            caches,
            all_links if flags.enable_scheduler_estimator else {},
            retry_limiter(flags),
        )
        reactions = Reactions(state)
        timing = DeschedulerTiming(flags.descheduling_interval, flags.unschedulable_threshold)
        descheduler = Descheduler(state, all_links, timing, self._events)
        committer = Committer(Writer(self._client, caches, self._guard), self._events, state, descheduler)
        pipeline = Pipeline(state, self._client, committer, self._events, descheduler)
        try:
            with (
                reactions.attached(),
                links.serving(state) if links and state.links is all_links else nullcontext(),
            ):
                await reactions.take_stock()
                log.info("scheduling", scheduler_name=flags.scheduler_name)
                async with asyncio.TaskGroup() as tasks:
                    for job in reactions.run(), state.waiting.run(), _expire_promises(state):
                        tasks.create_task(job)
                    if flags.enable_descheduler:
                        lease = self._descheduler_lease
                        tasks.create_task(lease.lead(descheduler.run) if lease else descheduler.run())
                    await pipeline.run()
        finally:
            self._state = None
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


async def _expire_promises(state: State) -> None:
    while True:
        await asyncio.sleep(1)
        state.ledger.expire(time.time())


def retry_limiter(flags: argparse.Namespace) -> RetryLimiter:
    bucket = TokenBucket(flags.rate_limiter_qps, flags.rate_limiter_bucket_size)
    return RetryLimiter(flags.rate_limiter_base_delay, flags.rate_limiter_max_delay, bucket)


def _settings(flags: argparse.Namespace) -> Settings:
    try:
        plugins = load_plugins(",".join(flags.plugins or ["*"]), flags.gates)
    except ValueError as error:
        raise StartupError(error) from error
    log.info("plugins", enabled=",".join(plugins.filters | plugins.scores))
    if plugins.unknown:
        log.warning("no such plugins", names=",".join(plugins.unknown))
    return Settings(flags.scheduler_name, plugins, flags.gates, flags.enable_empty_workload_propagation)


def _discovery(flags: argparse.Namespace) -> Discovery:
    return Discovery(
        flags.scheduler_estimator_service_prefix,
        flags.scheduler_estimator_service_namespace,
        flags.scheduler_estimator_port,
        flags.scheduler_estimator_service_selector,
        flags.disable_scheduler_estimator_in_pull_mode,
    )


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
