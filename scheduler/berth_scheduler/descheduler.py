"""Finds replicas that cannot start where they are. The pipeline moves them, if other clusters have room."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import structlog

from berth_kube.events import EventRecorder
from berth_scheduler import metrics
from berth_scheduler.announce import announce
from berth_scheduler.api.binding import Binding, Progress
from berth_scheduler.estimators.link import Link
from berth_scheduler.placement import wording
from berth_scheduler.placement.model import Decision, Request
from berth_scheduler.placement.triggers import applied_placement
from berth_scheduler.state import State

SOURCE = "karmada-descheduler"
_KINDS = (("apps/v1", "Deployment"), ("apps/v1", "StatefulSet"))

log = structlog.get_logger()


@dataclass(frozen=True)
class DeschedulerTiming:
    interval: float
    threshold: float


class Descheduler:
    def __init__(
        self,
        state: State,
        links: Mapping[str, Link],
        timing: DeschedulerTiming,
        events: EventRecorder,
    ) -> None:
        self._state = state
        self._links = links
        self._timing = timing
        self._events = events
        #: By binding: the generation at which these were found stuck, and how many in each cluster.
        self._found: dict[str, tuple[int, dict[str, int]]] = {}
        #: By binding and cluster: stuck pods that have been moved, but that the member has not removed yet.
        self._moved: dict[tuple[str, str], int] = {}
        self._last_failure: dict[str, str] = {}

    def stuck(self, binding: Binding) -> dict[str, int]:
        generation, stuck = self._found.get(binding.key, (0, {}))
        return stuck if generation == binding.generation else {}

    def spec_written(self, request: Request, decision: Decision) -> None:
        if not request.stuck:
            return
        key = request.binding.key
        self._found.pop(key, None)
        for cluster, count in request.stuck.items():
            self._moved[key, cluster] = self._moved.get((key, cluster), 0) + count
        total = sum(request.stuck.values())
        metrics.DESCHEDULED.inc(total)
        result = wording.placement(decision.targets or ())
        message = f"Moved {total} stuck replicas ({_listed(request)}). Result: {{{result}}}"
        log.info("moved stuck replicas", binding=key, out_of=_listed(request))
        announce(self._events, request.binding, "DescheduleBindingSucceed", message, SOURCE)

    def could_not_move(self, request: Request, decision: Decision) -> None:
        key, message = (
            request.binding.key,
            f"Cannot move stuck replicas ({_listed(request)}): {decision.message}",
        )
        self._found.pop(key, None)
        if self._last_failure.get(key) != message:
            self._last_failure[key] = message
            announce(self._events, request.binding, "DescheduleBindingFailed", message, SOURCE)

    async def run(self) -> None:
        try:
            await asyncio.gather(*(link.dialled() for link in self._links.values()))
            while True:
                await self._look()
                await asyncio.sleep(self._timing.interval)
        finally:
            self._found.clear()

    async def _look(self) -> None:
        lagging = {
            binding.key: binding for binding in self._state.caches.all_bindings() if self._is_lagging(binding)
        }
        self._found.clear()
        self._moved = {
            (key, cluster): count for (key, cluster), count in self._moved.items() if key in lagging
        }
        self._last_failure = {key: message for key, message in self._last_failure.items() if key in lagging}
        await asyncio.gather(*map(self._examine, lagging.values()))

    def _is_lagging(self, binding: Binding) -> bool:
        if (
            (binding.resource.api_version, binding.resource.kind) not in _KINDS
            or not binding.belongs_to(self._state.settings.scheduler_name)
            or binding.deleting
            or binding.observed_generation != binding.generation
            or not any(_unready(binding, target.name, target.replicas) for target in binding.targets)
        ):
            return False
        with suppress(ValueError):
            applied = applied_placement(binding.applied_placement)
            return applied is not None and applied.strategy.follows_room
        return False

    async def _examine(self, binding: Binding) -> None:
        placed = binding.placed
        counts = await asyncio.gather(*(self._count(binding, *each) for each in placed.items()))
        if stuck := {cluster: count for cluster, count in zip(placed, counts, strict=True) if count > 0}:
            self._found[binding.key] = binding.generation, stuck
            self._state.enqueue(binding, "BindingUpdate")

    async def _count(self, binding: Binding, cluster: str, assigned: int) -> int:
        link, unready = self._links.get(cluster), _unready(binding, cluster, assigned)
        stuck = (
            await link.unschedulable(binding.resource, self._timing.threshold) if link and unready else None
        )
        if stuck is None:
            return 0
        # Pods that a scale-down has yet to remove are the stuck ones, and have been replaced already.
        existing = binding.progress.get(cluster, Progress()).existing
        if stuck < self._moved.get((binding.key, cluster), 0) or (
            existing is not None and existing <= assigned
        ):
            self._moved.pop((binding.key, cluster), None)
        going = max(self._moved.get((binding.key, cluster), 0), (existing or 0) - assigned)
        return min(stuck - going, unready)


def _unready(binding: Binding, cluster: str, assigned: int) -> int:
    return max(0, assigned - binding.progress.get(cluster, Progress()).ready)


def _listed(request: Request) -> str:
    return wording.listing([f"{count} from {cluster}" for cluster, count in request.stuck.items()])
