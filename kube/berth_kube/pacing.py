"""How the informers of one client share a budget of 15 requests a minute, however many they are.

HTTP/1.1 has no ping, so the sign that the server is still there is a watch ending when it was told to.
The kinds that a service cannot do without take turns to give that sign, and it vouches for the other
watches, which last for minutes. TCP keepalive covers a connection that dies alone.
"""

import asyncio
import math
import random
from contextlib import suppress

from berth_kube.clock import now

#: Some required kind's watch ends this often.
PULSE_SECONDS = 6
SLOW_TURN_SECONDS = 32
MIN_LONG_WATCH_SECONDS = 300
MIN_PROBE_SECONDS = 60
FIRST_BACKOFF = 0.8


class Lane:
    """Gives out turns that are at least `spacing` apart, and at least `soonest` away."""

    def __init__(self, spacing: float, soonest: float) -> None:
        self._spacing = spacing
        self._soonest = soonest
        self._turns: dict[object, float] = {}

    def book(self, who: object) -> float:
        """Replaces any earlier turn of `who`. Returns the seconds until the new one."""
        self.cancel(who)
        turn = now() + self._soonest
        for taken in sorted(self._turns.values()):
            if abs(taken - turn) < self._spacing:
                turn = taken + self._spacing
        self._turns[who] = turn
        return turn - now()

    def cancel(self, who: object) -> None:
        self._turns.pop(who, None)


class Backoff:
    """Doubles up to `limit`, and adds up to as much again at random, as client-go's does."""

    def __init__(self, limit: float) -> None:
        self._limit = limit
        self._step = 0.0

    def next(self, at_least: float = 0.0) -> float:
        self._step = min(self._limit, self._step * 2 or FIRST_BACKOFF)
        return max(self._step, at_least) + random.uniform(0, self._step)

    def reset(self) -> None:
        self._step = 0.0


class Pacer:
    def __init__(self) -> None:
        self.short_watches = Lane(PULSE_SECONDS, PULSE_SECONDS)
        self.long_watches = Lane(SLOW_TURN_SECONDS, MIN_LONG_WATCH_SECONDS)
        self._probes = Lane(SLOW_TURN_SECONDS, MIN_PROBE_SECONDS)
        #: When any watch last showed life.
        self.heard_at = -math.inf
        #: Clear while every required kind is failing. Until then they alone try the server.
        self.server_up = asyncio.Event()
        self.server_up.set()
        self._access_gained = asyncio.Event()
        self._working: dict[object, bool] = {}
        self._up_since = -math.inf

    @property
    def up_for(self) -> float:
        return now() - self._up_since if self.server_up.is_set() else 0.0

    def report(self, required_kind: object, *, working: bool) -> None:
        self._working[required_kind] = working
        if not any(self._working.values()):
            self.server_up.clear()
        elif not self.server_up.is_set():
            self._up_since = now()
            self.server_up.set()

    async def turn_to_probe(self, unreadable_kind: object) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(self._probes.book(unreadable_kind)):
                await self._access_gained.wait()
        self._probes.cancel(unreadable_kind)

    def probe_all(self) -> None:
        """For when one kind has become readable: rights and APIs tend to arrive several at once."""
        self._access_gained.set()
        self._access_gained.clear()
