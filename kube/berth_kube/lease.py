"""Leader election on a Lease, by the same rules as client-go, so that Karmada's programs respect it."""

import asyncio
import math
import socket
import uuid
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import structlog
from prometheus_client import Gauge

from berth_kube.client import ApiError, Client
from berth_kube.clock import now
from berth_kube.decoding import decoder
from berth_kube.kinds import LEASES

#: A standby looks at least this often, so a released lease is not left lying for a whole retry period.
STANDBY_POLL_SECONDS = 0.5
#: Starts the identity of a holder that lets others work under its lease. No host name has a slash.
SHARING = "berth/"

LEADER = Gauge("berth_leader", "1 while this process works under the lease.", ["lease"])
log = structlog.get_logger()
_decode = decoder(dict[str, Any])


class NotLeading(Exception):
    pass


@dataclass(frozen=True)
class LeaseTiming:
    duration: float = 15.0
    renew_deadline: float = 10.0
    retry_period: float = 2.0

    @property
    def safe_hold(self) -> float:
        """How long after sending a renewal the holder may still write, with time for that to land."""
        return max(self.renew_deadline, self.duration - self.retry_period)


class Lease:
    def __init__(self, client: Client, namespace: str, name: str, timing: LeaseTiming) -> None:
        self._client = client
        self._namespace = namespace
        self._name = name
        self._timing = timing
        self._identity = f"{socket.gethostname()}_{uuid.uuid4()}"
        self._held_until = self._due_at = 0.0
        # Expiry is judged by how long we have seen the record unchanged, never by the holder's clock.
        self._seen: dict[str, Any] = {}
        self._seen_since = 0.0
        self._looked_at = -math.inf
        self._log = log.bind(lease=f"{namespace}/{name}")
        self._last_error = ""
        LEADER.labels(name).set(0)

    def guard(self) -> None:
        """Call just before each write: a process that was paused has no other way to know."""
        if now() >= self._held_until:
            raise NotLeading(f"the lease {self._name} was not renewed in time")

    async def lead(self, work: Callable[[], Awaitable[None]]) -> None:
        """Runs `work` whenever the lease is held, afresh each time, until it returns."""
        while True:
            while now() >= self._held_until:
                await self._claim_when_due()
            self._log.info("leading", identity=self._identity)
            LEADER.labels(self._name).set(1)
            try:
                async with asyncio.TaskGroup() as tasks:
                    renewing = tasks.create_task(self._renew())
                    await work()
                    renewing.cancel()
                return
            except* NotLeading:
                self._held_until = 0.0
                self._log.warning("lost the lease; standing by")
            finally:
                LEADER.labels(self._name).set(0)

    async def share(self, work: Callable[[], Awaitable[None]]) -> None:
        """Like `lead`, but all who share the lease work at once, while one of them keeps anyone else out."""
        self._identity = SHARING + self._identity.removeprefix(SHARING)
        await self.lead(work)

    async def release(self) -> None:
        """Lets a standby take over at once. Call after the work has stopped."""
        if self._seen.get("holderIdentity") != self._identity:
            return
        with suppress(ApiError):
            path = LEASES.path(self._namespace, self._name)
            lease = _decode(await self._client.send("GET", path, timeout=2))
            if lease["spec"].get("holderIdentity") == self._identity:
                lease["spec"] |= {"holderIdentity": "", "leaseDurationSeconds": 1}
                await self._client.send("PUT", path, lease, timeout=2)

    async def _renew(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout_at(self._held_until):
                    await self._claim_when_due()
            self.guard()

    async def _claim_when_due(self) -> None:
        """A slow server gets the whole renew deadline. Halfway, a second try covers a dead connection."""
        await asyncio.sleep(self._due_at - now())
        began = now()
        async with asyncio.TaskGroup() as group:
            tries = [group.create_task(self._claim())]
            done, _ = await asyncio.wait(tries, timeout=self._timing.renew_deadline / 2)
            if not done:
                tries.append(group.create_task(self._claim()))
                await asyncio.wait(tries, return_when=asyncio.FIRST_COMPLETED)
            for each in tries:
                each.cancel()
        is_ours = self._seen.get("holderIdentity") == self._identity
        period = min(self._timing.retry_period, math.inf if is_ours else STANDBY_POLL_SECONDS)
        self._due_at = max(self._due_at, began + period)

    async def _claim(self) -> None:
        try:
            await self._write_if_free()
        except ApiError as error:
            if error.status != 409 and str(error) != self._last_error:
                self._log.warning("cannot read or write the lease", error=str(error))
            self._last_error = str(error)
            if now() >= self._held_until:  # a leader cannot afford to wait
                self._due_at = now() + error.retry_after
        else:
            self._last_error = ""

    async def _write_if_free(self) -> None:
        asked_at, timeout = now(), self._timing.renew_deadline
        method, path = "PUT", LEASES.path(self._namespace, self._name)
        try:
            lease = _decode(await self._client.send("GET", path, timeout=timeout))
        except ApiError as error:
            if error.status != 404:
                raise
            method, path, lease = "POST", LEASES.path(self._namespace), {"metadata": {"name": self._name}}
        record = lease.get("spec", {})
        if asked_at < self._looked_at:  # a later try has seen more
            return
        self._observe(record, asked_at)
        holder = record.get("holderIdentity")
        expired = now() - self._seen_since >= record.get("leaseDurationSeconds", 0)
        if holder and holder != self._identity and not expired:
            return
        stamp = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        ours = record | {
            "holderIdentity": self._identity,
            "leaseDurationSeconds": math.ceil(self._timing.duration),
            "renewTime": stamp,
        }
        if holder != self._identity:
            ours |= {"acquireTime": stamp, "leaseTransitions": record.get("leaseTransitions", -1) + 1}
        sent_at = now()
        await self._client.send(method, path, lease | {"spec": ours}, timeout=timeout)
        self._seen, self._seen_since, self._looked_at = ours, now(), sent_at
        # However late the answer, the others may have been counting since the write was sent.
        self._held_until = min(now() + self._timing.renew_deadline, sent_at + self._timing.safe_hold)

    def _observe(self, record: dict[str, Any], asked_at: float) -> None:
        if record != self._seen:
            self._seen, self._seen_since = record, now()
            holder = record.get("holderIdentity") or ""
            if holder.startswith(SHARING) and self._identity.startswith(SHARING):
                # It was renewed since we last looked. The holder's timing may differ from ours.
                safe_part = self._timing.renew_deadline / self._timing.duration
                self._held_until = self._looked_at + record.get("leaseDurationSeconds", 0) * safe_part
            elif holder and holder != self._identity:
                self._held_until = 0.0
        self._looked_at = asked_at
