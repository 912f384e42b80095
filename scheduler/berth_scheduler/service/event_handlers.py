"""Feeds the engine's observer: the informers' events, and the passing of time."""

import asyncio
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from berth_kube.informer import Informer
from berth_kube.model import Resource
from berth_kube.workqueue import WorkQueue
from berth_scheduler.engine.observer import Observer
from berth_scheduler.service.caches import Caches, workload_identity
from berth_scheduler.workloads.templates import Workload

TICK_SECONDS = 0.05


@contextmanager
def feeding(observer: Observer, caches: Caches, queue: WorkQueue) -> Iterator[None]:
    def workload_changed(kind: Resource, key: str, old: Workload | None, new: Workload | None) -> None:
        observer.workload_changed(workload_identity(kind, key), old, new)

    handlers: list[tuple[Informer[Any], Any]] = [(caches.clusters, observer.cluster_changed)]
    handlers += [(informer, observer.binding_changed) for informer in caches.bindings]
    handlers += [(informer, observer.policy_changed) for informer in caches.policies]
    handlers += [(each, partial(workload_changed, each.resource)) for each in caches.workloads.values()]
    with ExitStack() as stack:
        for informer, handler in handlers:
            informer.handlers.append(handler)
            stack.callback(informer.handlers.remove, handler)
        for informer in caches.bindings:
            informer.on_recovery.append(queue.retry_all)
            stack.callback(informer.on_recovery.clear)
        yield


async def keep_time(observer: Observer) -> None:
    while True:  # noqa: ASYNC110 - cheaper than an alarm that every event would have to set
        await asyncio.sleep(0 if observer.tick() else TICK_SECONDS)
