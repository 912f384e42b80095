"""Holds a stream to every scheduler replica behind one address, so that a standby is warm when it leads.

Nothing says how many replicas there are, so it never stops dialling: eagerly after any change, and then
ever more seldom. A replica that it holds a stream to turns the call away.
"""

import asyncio
import math
import random
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from typing import Protocol

import structlog

from berth_estimator.service.session import Feed, Session, Transport
from berth_estimator.service.status import StatusError
from berth_kube.clock import now

#: Each pause between dials is drawn from half to one and a half times the step.
FIRST_STEP = 0.05
GROWTH = 1.3
LAST_STEP_ALONE = 2.0
LAST_STEP = 10.0
#: After a stream that ends sooner than this, a new one is no reason to hurry.
STEADY_SECONDS = 2.0

log = structlog.get_logger()


class Stream(Transport, Protocol):
    @property
    def replica(self) -> str: ...

    async def close(self) -> None: ...


class Schedulers:
    def __init__(self, feed: Feed, dial: Callable[[Collection[str]], Awaitable[Stream | None]]) -> None:
        self.has_reached_any = False
        self._feed = feed
        self._dial = dial
        self._held: set[str] = set()
        self._lost = asyncio.Event()
        self._step = FIRST_STEP
        self._wary_until = -math.inf
        self._logged: set[str] = set()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                if not self._feed.why_not_ready() and (stream := await self._try_dialling()):
                    self.has_reached_any = True
                    self._logged.clear()
                    self._held.add(stream.replica)
                    tasks.create_task(self._serve(stream))
                    self._hurry()
                await self._pause()

    async def _try_dialling(self) -> Stream | None:
        try:
            return await self._dial(sorted(self._held))
        except OSError as error:
            if (failure := str(error) or "no answer in time") not in self._logged:
                self._logged.add(failure)
                log.warning("cannot reach a scheduler", error=failure, streams=len(self._held))
            return None

    async def _serve(self, stream: Stream) -> None:
        log.info("reached a scheduler", replica=stream.replica)
        began, why = now(), "the stream ended"
        try:
            await Session(self._feed, stream, verified=True).serve(asyncio.Event())
        except (ConnectionError, StatusError) as error:
            why = str(error)
        except Exception as error:  # as on the port, one stream's fault stays with it
            log.exception("cannot serve a scheduler", error=(why := repr(error)))
        finally:
            await stream.close()
        log.warning("lost a scheduler", replica=stream.replica, error=why)
        self._held.discard(stream.replica)
        if now() - began < STEADY_SECONDS:
            self._wary_until = now() + 2 * LAST_STEP_ALONE
        self._hurry()
        self._lost.set()

    def _hurry(self) -> None:
        if now() >= self._wary_until:
            self._step = FIRST_STEP

    async def _pause(self) -> None:
        while True:
            self._lost.clear()
            self._step = min(self._step * GROWTH, LAST_STEP if self._held else LAST_STEP_ALONE)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._lost.wait(), self._step * random.uniform(0.5, 1.5))
            if not self._lost.is_set():
                return
