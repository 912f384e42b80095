"""Keeps a Member current from its cluster's API server, and knows when it no longer is."""

import asyncio
from functools import partial
from typing import Any

import grpc
import structlog

from berth_estimator.cluster.source import Source
from berth_estimator.member import Member
from berth_estimator.service.pod_lists import read_pods
from berth_estimator.service.status import StatusError
from berth_kube import kinds
from berth_kube.client import Client
from berth_kube.informer import Informer
from berth_kube.turns import Turn

#: Something that cannot be counted may be asked about over and over.
SECONDS_BETWEEN_FAULT_LOGS = 10.0

log = structlog.get_logger()


class Informers:
    def __init__(self, client: Client, cluster: str, max_age: float, *, quotas: bool) -> None:
        self.member = Member(self._log_fault)
        self.member.keeps_headroom = True
        self._cluster = cluster
        self._max_age = max_age
        self._quiet_until = 0.0
        self._settling = asyncio.Lock()
        self._by_source: dict[Source[Any], Informer[Any]] = {
            source: _SourceInformer(client, source)
            for source in self.member.sources
            if quotas or source.resource != kinds.QUOTAS
        }
        self.all = list(self._by_source.values())
        self._required = [informer for source, informer in self._by_source.items() if not source.optional]

    def why_not_ready(self) -> str:
        for informer in self._required:
            if not informer.synced.is_set():
                return f"still listing {informer.resource.plural}"
            if informer.age > self._max_age:
                return f"cut off from cluster {self._cluster} for over {self._max_age:g}s"
        return ""

    def current(self, cluster: str) -> Member:
        """The member, if it is the one that the caller means and our picture of it is fresh."""
        if cluster != self._cluster:
            raise ValueError(f"this estimator serves cluster {self._cluster!r}, not {cluster[:64]!r}")
        if problem := self.why_not_ready():
            raise StatusError(grpc.StatusCode.UNAVAILABLE, problem)
        return self.member

    async def tick(self) -> None:
        for source, informer in self._by_source.items():
            source.readable = informer.readable and informer.age <= self._max_age
        await Turn().finish(partial(self.member.tick, asyncio.get_running_loop().time()))

    async def settled(self) -> None:
        """Spares a call a backlog of pods to seat in one go. Of many calls, one at a time works on it."""
        if self._settling.locked() or not self.member.settle(None, Turn().pause):
            async with self._settling:
                await Turn().finish(partial(self.member.settle, None))

    def _log_fault(self, error: Exception) -> None:
        if (now := asyncio.get_running_loop().time()) >= self._quiet_until:
            self._quiet_until = now + SECONDS_BETWEEN_FAULT_LOGS
            log.warning("leaving out something that cannot be counted", error=repr(error)[:300])


class _SourceInformer(Informer[Any]):
    def __init__(self, client: Client, source: Source[Any]) -> None:
        is_pods = source.resource == kinds.PODS
        super().__init__(
            client,
            source.resource,
            source.model,
            source.shrink,
            field_selector=source.field_selector,
            optional=source.optional,
            # A pod that can no longer be read at all is still where it was.
            salvage=(lambda _key, last, _error: last) if is_pods else None,
            read_protobuf=read_pods if is_pods else None,
        )
        self.handlers = source.handlers
