"""Measures how long the event loop is held, from a timer that can only run when it is let go."""

import asyncio
import time

from prometheus_client import Gauge, Histogram

#: Between looks. A stall is overstated by at most this, so a loop that has work is looked at more often.
IDLE_SECONDS, BUSY_SECONDS = 0.025, 0.005
#: A loop that uses less of its time than this counts as idle, since looking has a cost of its own.
BUSY_SHARE = 0.4
#: Shorter delays are every loop's lot.
LEAST_DELAY = 0.01

LONGEST_STALL = Gauge(
    "berth_event_loop_longest_stall_seconds", "The most CPU time that the event loop has used in one turn."
)
DELAYS = Histogram(
    "berth_event_loop_delay_seconds",
    "Times that the event loop was over 10 ms late, for whatever cause.",
    buckets=[0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5],
)


class Stalls:
    """CPU time tells what Berth did. The clock adds what was done to it, such as throttling."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._longest = 0.0
        self._pause = IDLE_SECONDS

    def __enter__(self) -> None:
        self._look_later(time.thread_time())

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()

    def _look_later(self, cpu: float) -> None:
        self._timer = self._loop.call_later(self._pause, self._look, cpu, self._loop.time() + self._pause)

    def _look(self, cpu_before: float, due: float) -> None:
        cpu = time.thread_time()
        used = cpu - cpu_before
        if used > self._longest:
            self._longest = used
            LONGEST_STALL.set(used)
        if (delay := self._loop.time() - due) > LEAST_DELAY:
            DELAYS.observe(delay)
        self._pause = BUSY_SECONDS if used > self._pause * BUSY_SHARE else IDLE_SECONDS
        self._look_later(cpu)
