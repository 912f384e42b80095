"""Turns changes in the caches into work: exactly the bindings that each change could affect."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from berth_kube.informer import Informer
from berth_kube.model import identity
from berth_scheduler.api.binding import Binding
from berth_scheduler.api.cluster import Cluster, Summary
from berth_scheduler.api.policy import Policy
from berth_scheduler.api.workload import Workload
from berth_scheduler.lookups import Lookups
from berth_scheduler.placement.decide import request_for
from berth_scheduler.placement.triggers import follows_the_fleet
from berth_scheduler.state import BACKGROUND, State

_BINDINGS_BETWEEN_YIELDS = 1000


class Reactions:
    def __init__(self, state: State) -> None:
        self._state = state
        self._lookups = Lookups(state.caches, None)
        # Changes that take a pass over all bindings are gathered, so that one pass serves many.
        self._changed_clusters: list[Cluster] = []
        self._changed_policies: set[str] = set()
        self._changed_workloads: set[str] = set()
        self._due = asyncio.Event()

    @contextmanager
    def attached(self) -> Iterator[None]:
        caches = self._state.caches
        handlers: list[tuple[Informer[Any], Any]] = [(caches.clusters, self._cluster_changed)]
        handlers += [(informer, self._binding_changed) for informer in caches.bindings]
        handlers += [(informer, self._policy_changed) for informer in caches.policies]
        handlers += [
            (each, partial(self._workload_changed, *kind)) for kind, each in caches.workloads.items()
        ]
        with ExitStack() as stack:
            for informer, handler in handlers:
                informer.handlers.append(handler)
                stack.callback(informer.handlers.remove, handler)
            for informer in caches.bindings:
                informer.on_recovery.append(self._state.queue.retry_all)
                stack.callback(informer.on_recovery.clear)
            yield

    async def take_stock(self) -> None:
        """Before a new leader decides anything: rebuilds its promises and queues every binding."""
        state, now = self._state, time.time()
        async for binding in self._each_binding():
            state.record_peers(binding.key, binding, binding.placed)
            if binding.belongs_to(state.settings.scheduler_name):
                with suppress(ValueError):  # deciding will report it
                    state.ledger.rebuild(binding, partial(self._lookups.load, binding), now)
                settled = (
                    binding.observed_generation == binding.generation and binding.scheduled.status == "True"
                )
                state.enqueue(binding, "BindingAdd", background=settled)

    async def run(self) -> None:
        while True:
            await self._due.wait()
            self._due.clear()
            clusters, self._changed_clusters = self._changed_clusters, []
            policies, self._changed_policies = self._changed_policies, set()
            workloads, self._changed_workloads = self._changed_workloads, set()
            for parked in self._state.waiting.parked.values() if workloads else ():
                if parked.binding.resource.identity in workloads:
                    self._state.enqueue(parked.binding, "BindingUpdate")
            if clusters or policies:
                await self._wake_affected(clusters, policies)

    async def _wake_affected(self, clusters: list[Cluster], policies: set[str]) -> None:
        state, names = self._state, {cluster.name for cluster in clusters}
        could_choose: dict[str, bool] = {}
        async for binding in self._each_binding():
            request = clusters and request_for(binding, self._lookups.policy(binding))
            if binding.policy in policies:
                state.enqueue(binding, "BindingUpdate")
            elif request:
                text, present = request.placement.text, state.world.clusters
                if text not in could_choose:
                    could_choose[text] = any(map(request.placement.could_choose, clusters))
                leaving = any(
                    t.name in names and (t.name not in present or present[t.name].deleting)
                    for t in binding.targets
                )
                # One that is being decided may have been refused on what was known before.
                unsettled = binding.key in state.waiting.parked or binding.scheduled.status != "True"
                if leaving or (could_choose[text] and unsettled):
                    state.enqueue(binding, "ClusterChanged")
                elif could_choose[text]:
                    with suppress(ValueError):
                        if follows_the_fleet(request):
                            state.enqueue(binding, "ClusterChanged", background=True)

    async def _each_binding(self) -> AsyncIterator[Binding]:
        caches = self._state.caches
        for count, key in enumerate([key for informer in caches.bindings for key in informer.items], 1):
            if binding := caches.binding(key):
                yield binding
            if count % _BINDINGS_BETWEEN_YIELDS == 0:
                await asyncio.sleep(0)

    def _binding_changed(self, key: str, old: Binding | None, new: Binding | None) -> None:
        state, name = self._state, self._state.settings.scheduler_name
        if old and old.belongs_to(name) and not (new and new.belongs_to(name) and new.uid == old.uid):
            state.ledger.trim(old, ())
            state.waiting.unpark(key)
            state.note_breach(key, "")
            state.queue.add(key, -BACKGROUND)  # so that the queue forgets any failures
            old = None
        ours = new and state.writing.get(key)
        if not ours or (new and new.generation >= ours):
            state.record_peers(key, new, new.placed if new else {})
        if not new or not new.belongs_to(name):
            return
        if (
            old and old.targets != new.targets and not ours
        ):  # such as an eviction, or a write that we thought lost
            with suppress(ValueError):
                state.ledger.reserve(
                    new, old.targets, new.targets, partial(self._lookups.load, new), time.time()
                )
        state.ledger.note_progress(new)
        if not old or not old.belongs_to(name) or old.policy != new.policy:
            state.enqueue(new, "BindingUpdate" if old else "BindingAdd")
        elif new.generation not in (old.generation, ours):
            state.enqueue(new, "BindingUpdate")

    def _cluster_changed(self, name: str, old: Cluster | None, new: Cluster | None) -> None:
        if old is None or new is None or old.traits() != new.traits():
            self._changed_clusters += filter(None, (old, new))
            self._due.set()
        if new is None:
            self._state.waiting.forget_cluster(name)
        elif old and _may_have_more_room(old.summary, new.summary):
            self._state.waiting.stir(name)

    def _policy_changed(self, key: str, old: Policy | None, new: Policy | None) -> None:
        if new:  # the bindings of a deleted policy stay as they are
            self._changed_policies.add(key)
            self._due.set()

    def _workload_changed(
        self, api_version: str, kind: str, key: str, old: Workload | None, new: Workload | None
    ) -> None:
        if self._state.waiting.parked and (old and old.demand) != (new and new.demand):
            namespace, _, name = key.rpartition("/")
            self._changed_workloads.add(identity(api_version, kind, namespace, name))
            self._due.set()


def _may_have_more_room(old: Summary | None, new: Summary | None) -> bool:
    if old is None or new is None:
        return new is not None
    return old.grades != new.grades or any(free > old.free.get(name, 0) for name, free in new.free.items())
