"""Feeds the engine's observer: the informers' events, and the passing of time."""

import asyncio
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from berth_kube.informer import Informer
from berth_kube.workqueue import WorkQueue
from berth_scheduler.engine.observer import Observer
from berth_scheduler.service.caches import Caches
from berth_scheduler.service.templates import Templates

TICK_SECONDS = 0.05


@contextmanager
def feeding(observer: Observer, caches: Caches, queue: WorkQueue) -> Iterator[None]:
    handlers: list[tuple[Informer[Any] | Templates, Any]] = [
        (caches.clusters, observer.cluster_changed),
        (caches.templates, observer.workload_changed),
        (caches.claims, observer.claim_changed),
    ]
    handlers += [(informer, observer.binding_changed) for informer in caches.bindings]
    handlers += [(informer, observer.policy_changed) for informer in caches.policies]
    handlers += [(informer, observer.override_changed) for informer in caches.overrides]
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
