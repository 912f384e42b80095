"""How much of the scheduler's time one cluster's news may take, over all of its streams."""

import asyncio
from dataclasses import dataclass

from berth_kube.clock import now
from berth_kube.ratelimit import TokenBucket
from berth_proto.client import berth
from berth_scheduler.estimators.bounds import count_news
from berth_scheduler.estimators.session import News, Transport

#: A report that nobody asked for takes one share, and one more for each so many names or bytes.
SHARES_A_SECOND = 200
NAMES_A_SHARE = 32
BYTES_A_SHARE = 8192
#: Each of these has a binding decided again, and every cluster asked about it.
WAKES_A_SECOND = 100
WAKES_AT_ONCE = 10_000


class RationedNews:
    def __init__(self, news: News) -> None:
        self.reservation_ended = news.reservation_ended
        self.reservation_advanced = news.reservation_advanced
        self.estimator_changed = news.estimator_changed
        self._wake = news.wakeup_fired
        self._wakes = TokenBucket(WAKES_A_SECOND, WAKES_AT_ONCE)
        self._held_back: set[str] = set()

    def wakeup_fired(self, binding: str) -> None:
        if binding in self._held_back:
            return
        if delay := self._wakes.reserve(now()):
            self._held_back.add(binding)
            asyncio.get_running_loop().call_later(delay, self._release, binding)
        else:
            self._wake(binding)

    def _release(self, binding: str) -> None:
        self._held_back.remove(binding)
        self._wake(binding)


@dataclass(frozen=True)
class RationedStream:
    """It reads no faster than the ration, so a flood backs up at the sender and delays only its answers."""

    stream: Transport
    shares: TokenBucket

    async def send(self, update: berth.Update) -> None:
        await self.stream.send(update)

    async def receive(self) -> berth.Report:
        report = await self.stream.receive()
        taken = count_news(report) // NAMES_A_SHARE
        if not report.serial:
            taken += 1 + report.ByteSize() // BYTES_A_SHARE
        if taken:
            await asyncio.sleep(self.shares.reserve(now(), taken))
        return report
