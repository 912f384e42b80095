"""Writes Events in the background, making way for the writes that matter more."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

import structlog
from prometheus_client import Counter

from berth_kube.client import ApiError, Client
from berth_kube.clock import now
from berth_kube.kinds import EVENTS
from berth_kube.lease import NotLeading
from berth_kube.model import ObjectReference, rfc3339
from berth_kube.text import inert

BACKLOG = 50_000
WRITERS = 8
TRIES = 3
MAX_MESSAGE = 1024
#: The longest that an event makes way for.
PATIENCE_SECONDS = 30.0

DROPPED = Counter("berth_events_dropped_total", "Events that were never written.")
log = structlog.get_logger()


class EventRecorder:
    def __init__(self, client: Client, guard: Callable[[], None] | None) -> None:
        #: Cleared by the owner while it has urgent writes.
        self.quiet = asyncio.Event()
        self.quiet.set()
        self._client = client
        self._guard = guard
        self._backlog: asyncio.Queue[tuple[float, dict[str, object]]] = asyncio.Queue(BACKLOG)
        self._last_stamp = 0

    def record(
        self, about: ObjectReference, source: str, reason: str, message: str, *, warning: bool
    ) -> None:
        self._last_stamp = max(time.time_ns(), self._last_stamp + 1)
        stamp = rfc3339(time.time())
        # Names of some kinds, such as roles, hold characters that an Event's name may not.
        prefix = about.name[:200].rstrip(".-") if ":" not in about.name else about.kind.lower()
        event: dict[str, object] = {
            "metadata": {"name": f"{prefix}.{self._last_stamp:x}"},
            "involvedObject": about,
            "type": "Warning" if warning else "Normal",
            "reason": reason,
            "message": inert(message[:MAX_MESSAGE])[:MAX_MESSAGE],
            "source": {"component": source},
            "reportingComponent": source,
            "firstTimestamp": stamp,
            "lastTimestamp": stamp,
            "count": 1,
        }
        try:
            self._backlog.put_nowait((now() + PATIENCE_SECONDS, event))
        except asyncio.QueueFull:
            DROPPED.inc()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for _ in range(WRITERS):
                tasks.create_task(self._write())

    async def flush(self, timeout: float) -> None:
        self.quiet.set()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._backlog.join(), timeout)

    async def _write(self) -> None:
        while True:
            due, event = await self._backlog.get()
            with suppress(TimeoutError):
                async with asyncio.timeout_at(due):
                    await self.quiet.wait()
            if not await self._send(event):
                DROPPED.inc()
            self._backlog.task_done()

    async def _send(self, event: dict[str, object]) -> bool:
        about = event["involvedObject"]
        assert isinstance(about, ObjectReference)
        for attempt in range(TRIES):
            try:
                await self._client.request(
                    "POST", EVENTS.path(about.namespace or "default"), event, guard=self._guard
                )
                return True
            except NotLeading:
                return False
            except ApiError as error:
                if error.is_refusal:
                    log.debug("event refused", object=about.identity, error=str(error))
                    return error.status == 409  # an earlier try landed
                await asyncio.sleep(2**attempt)
        return False
