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

import msgspec
import structlog
from prometheus_client import Gauge

from berth_kube.client import ApiError, Client
from berth_kube.kinds import LEASES

#: A standby looks at least this often, so a released lease is not left lying for a whole retry period.
STANDBY_POLL_SECONDS = 0.5
#: Starts the identity of a holder that lets others work under its lease. No host name has a slash.
SHARING = "berth/"

LEADER = Gauge("berth_leader", "1 while this process works under the lease.", ["lease"])
log = structlog.get_logger()


class NotLeading(Exception):
    pass


@dataclass(frozen=True)
class LeaseTiming:
    duration: float = 15.0
    renew_deadline: float = 10.0
    retry_period: float = 2.0


class Lease:
    def __init__(self, client: Client, namespace: str, name: str, timing: LeaseTiming) -> None:
        self._client = client
        self._namespace = namespace
        self._name = name
        self._timing = timing
        self._identity = f"{socket.gethostname()}_{uuid.uuid4()}"
        self._held_until = 0.0
        # Expiry is judged by how long we have seen the record unchanged, never by the holder's clock.
        self._seen: dict[str, Any] = {}
        self._seen_since = 0.0
        self._looked_at = -math.inf
        self._log = log.bind(lease=f"{namespace}/{name}")
        self._last_error = ""
        LEADER.labels(name).set(0)

    def guard(self) -> None:
        """Call just before each write: a process that was paused has no other way to know."""
        if _now() >= self._held_until:
            raise NotLeading(f"the lease {self._name} was not renewed in time")

    async def lead(self, work: Callable[[], Awaitable[None]]) -> None:
        """Runs `work` whenever the lease is held, afresh each time, until it returns."""
        while True:
            while not await self._claim():  # noqa: ASYNC110 - the lease expires without any event
                await asyncio.sleep(min(self._timing.retry_period, STANDBY_POLL_SECONDS))
            self._log.info("leading", identity=self._identity)
            LEADER.labels(self._name).set(1)
            try:
                async with asyncio.TaskGroup() as tasks:
                    renewing = tasks.create_task(self._renew())
                    await work()
                    renewing.cancel()
                return
            except* NotLeading:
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
            lease = msgspec.json.decode(await self._client.send("GET", path, timeout=2))
            if lease["spec"].get("holderIdentity") == self._identity:
                lease["spec"] |= {"holderIdentity": "", "leaseDurationSeconds": 1}
                await self._client.send("PUT", path, lease, timeout=2)

    async def _renew(self) -> None:
        while True:
            await asyncio.sleep(min(self._period, self._held_until - _now()))
            self.guard()
            await self._claim()

    @property
    def _period(self) -> float:
        is_ours = self._seen.get("holderIdentity") == self._identity
        return self._timing.retry_period if is_ours else min(self._timing.retry_period, STANDBY_POLL_SECONDS)

    async def _claim(self) -> bool:
        try:
            await self._write_if_free()
        except ApiError as error:
            if error.status != 409 and str(error) != self._last_error:
                self._log.warning("cannot read or write the lease", error=str(error))
            self._last_error = str(error)
        else:
            self._last_error = ""
        return _now() < self._held_until

    async def _write_if_free(self) -> None:
        began = _now()
        timeout = self._timing.renew_deadline / 4
        method, path = "PUT", LEASES.path(self._namespace, self._name)
        try:
            lease = msgspec.json.decode(await self._client.send("GET", path, timeout=timeout))
        except ApiError as error:
            if error.status != 404:
                raise
            method, path, lease = "POST", LEASES.path(self._namespace), {"metadata": {"name": self._name}}
        record = lease.get("spec", {})
        self._observe(record, began)
        holder = record.get("holderIdentity")
        expired = _now() - self._seen_since >= record.get("leaseDurationSeconds", 0)
        if holder and holder != self._identity and not expired:
            return
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        ours = record | {
            "holderIdentity": self._identity,
            "leaseDurationSeconds": math.ceil(self._timing.duration),
            "renewTime": now,
        }
        if holder != self._identity:
            ours |= {"acquireTime": now, "leaseTransitions": record.get("leaseTransitions", -1) + 1}
        await self._client.send(method, path, lease | {"spec": ours}, timeout=timeout)
        self._seen, self._seen_since = ours, _now()
        self._looked_at, self._held_until = began, began + self._timing.renew_deadline

    def _observe(self, record: dict[str, Any], asked_at: float) -> None:
        if record != self._seen:
            self._seen, self._seen_since = record, _now()
            holder = record.get("holderIdentity") or ""
            if holder.startswith(SHARING) and self._identity.startswith(SHARING):
                # It was renewed since we last looked. The holder's timing may differ from ours.
                safe_part = self._timing.renew_deadline / self._timing.duration
                self._held_until = self._looked_at + record.get("leaseDurationSeconds", 0) * safe_part
            elif holder and holder != self._identity:
                self._held_until = 0.0
        self._looked_at = asked_at


def _now() -> float:
    return asyncio.get_running_loop().time()
