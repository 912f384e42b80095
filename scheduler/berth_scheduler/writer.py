"""Writes a decision to its binding: spec, then status, each guarded by the version that it was based on."""

import math
import time
from collections.abc import Callable
from typing import Any

import msgspec

from berth_kube.client import ApiError, Client
from berth_kube.model import rfc3339
from berth_scheduler.api.binding import APPLIED_PLACEMENT, Binding, Target
from berth_scheduler.caches import Caches
from berth_scheduler.placement.model import Decision, Reason, Request
from berth_scheduler.placement.triggers import applied_placement

Patch = dict[str, Any]
STATUS_TRIES = 8
SUCCESS_MESSAGE = "Binding has been scheduled successfully."


def spec_patch(request: Request, decision: Decision) -> Patch:
    binding, patch = request.binding, Patch()
    if decision.targets is None:
        return patch
    if not _same_targets(binding.targets, decision.targets):
        patch["spec"] = {"clusters": decision.targets or None}
    text = request.placement.text
    if (
        binding.applied_placement != text
        and applied_placement(binding.applied_placement) != request.placement
    ):
        patch["metadata"] = {"annotations": {APPLIED_PLACEMENT: text}}
    return patch


def status_patch(binding: Binding, decision: Decision, *, placed_now: bool) -> Patch:
    succeeded, before, now = decision.reason is Reason.SUCCESS, binding.scheduled, time.time()
    status, patch = str(succeeded), Patch()
    if (before.status, before.reason) != (status, decision.reason) or (
        not succeeded and before.message != decision.message
    ):
        conditions: list[Patch] = msgspec.json.decode(binding.conditions) or []
        ours = next((each for each in conditions if each.get("type") == "Scheduled"), None)
        if ours is None:
            conditions.append(ours := {"type": "Scheduled"})
        if before.status != status or "lastTransitionTime" not in ours:
            ours["lastTransitionTime"] = rfc3339(now)
        ours |= {"status": status, "reason": decision.reason, "message": decision.message or SUCCESS_MESSAGE}
        patch["conditions"] = conditions
    if succeeded:
        if binding.observed_generation != binding.generation:
            patch["schedulerObservedGeneration"] = binding.generation
        if decision.affinity_name not in ("", binding.observed_affinity):
            patch["schedulerObservingAffinityName"] = decision.affinity_name
        if placed_now or before.status != "True" or binding.wants_reschedule or not binding.last_scheduled:
            # A request stamped by a clock ahead of ours must still count as served.
            served = math.ceil(binding.reschedule_at) if binding.wants_reschedule else 0
            patch["lastScheduledTime"] = rfc3339(max(now, served))
    return patch


class Writer:
    def __init__(self, client: Client, caches: Caches, guard: Callable[[], None] | None) -> None:
        self._client = client
        self._caches = caches
        self._guard = guard

    async def write_spec(self, binding: Binding, patch: Patch) -> Binding:
        return await self._patch(binding, "", patch)

    async def write_status(self, binding: Binding, decision: Decision, *, placed_now: bool) -> bool:
        """Whether there was anything to write. Others write the status too, so a conflict is retried."""
        for tries_left in reversed(range(STATUS_TRIES)):
            if not (patch := status_patch(binding, decision, placed_now=placed_now)):
                return False
            try:
                await self._patch(binding, "/status", {"status": patch})
                break
            except ApiError as error:
                latest = await self.refresh(binding) if error.status == 409 and tries_left else None
                if latest is None or (latest.uid, latest.generation) != (binding.uid, binding.generation):
                    raise
                binding = latest
        return True

    async def refresh(self, binding: Binding) -> Binding | None:
        raw = await self._client.request("GET", binding.kind.path(binding.namespace, binding.name))
        return self._caches.bindings_for(binding.key).advance(raw)

    async def _patch(self, binding: Binding, subresource: str, patch: Patch) -> Binding:
        guarded = patch | {"metadata": {**patch.get("metadata", {}), "resourceVersion": binding.version}}
        path = binding.kind.path(binding.namespace, binding.name) + subresource
        raw = await self._client.request("PATCH", path, guarded, guard=self._guard)
        informer = self._caches.bindings_for(binding.key)
        latest = informer.advance(raw)
        # The status must describe the generation that we wrote, even if the cache has moved past it.
        return (
            latest
            if latest and latest.generation == binding.generation + ("spec" in patch)
            else informer.parse(raw)
        )


def _same_targets(old: tuple[Target, ...], new: tuple[Target, ...]) -> bool:
    """Order does not count, nor do component results that the server's schema does not keep."""
    if not any(target.components for target in old):
        return {t.name: t.replicas for t in old} == {t.name: t.replicas for t in new}
    return {t.name: t for t in old} == {t.name: t for t in new}
