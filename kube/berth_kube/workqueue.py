"""A queue of keys: deduplicated, by priority, never handing one key out twice at once."""

import asyncio
import heapq
import itertools

from berth_kube.ratelimit import RetryLimiter


class WorkQueue:
    def __init__(self, limiter: RetryLimiter) -> None:
        self._limiter = limiter
        # A key is in at most one of `_ready` and `_claimed`. Heap entries not in `_ready` are dead.
        self._ready: dict[str, tuple[int, int, str]] = {}
        self._heap: list[tuple[int, int, str]] = []
        # The priority at which each claimed key was added again, if it was.
        self._claimed: dict[str, int | None] = {}
        self._backing_off: dict[str, tuple[asyncio.TimerHandle, int]] = {}
        self._arrivals = itertools.count()
        self._not_empty = asyncio.Event()

    def depths(self) -> dict[str, int]:
        return {"ready": len(self._ready), "active": len(self._claimed), "backoff": len(self._backing_off)}

    def add(self, key: str, priority: int = 0) -> None:
        """Cuts any backoff short. A key added twice keeps the higher priority."""
        if key in self._backing_off:
            timer, before = self._backing_off.pop(key)
            timer.cancel()
            priority = max(priority, before)
        if key in self._claimed:
            earlier = self._claimed[key]
            self._claimed[key] = priority if earlier is None else max(earlier, priority)
        elif key not in self._ready or -priority < self._ready[key][0]:
            self._ready[key] = entry = (-priority, next(self._arrivals), key)
            heapq.heappush(self._heap, entry)
            self._not_empty.set()

    async def take(self, most: int) -> list["Claim"]:
        """Whatever is waiting, up to `most`: a lone key never waits for company."""
        while not self._ready:
            self._heap.clear()
            self._not_empty.clear()
            await self._not_empty.wait()
        claims: list[Claim] = []
        while self._ready and len(claims) < most:
            negated, _, key = entry = heapq.heappop(self._heap)
            if self._ready.get(key) is entry:
                del self._ready[key]
                self._claimed[key] = None
                claims.append(Claim(self, key, -negated))
        return claims

    def has_any_above(self, priority: int) -> bool:
        while self._heap and self._ready.get(self._heap[0][2]) is not self._heap[0]:
            heapq.heappop(self._heap)
        return bool(self._heap) and -self._heap[0][0] > priority

    def retry_all(self) -> None:
        """Ends every backoff, for when the cause of the failures is known to be over."""
        for key, (_, priority) in list(self._backing_off.items()):
            self.add(key, priority)

    def _release(self, claim: "Claim") -> None:
        again = self._claimed.pop(claim.key)
        if not claim.failed:
            self._limiter.forget(claim.key)
        if again is not None:
            self.add(claim.key, max(again, claim.priority) if claim.failed else again)
        elif claim.failed:
            loop = asyncio.get_running_loop()
            delay = self._limiter.delay(claim.key, loop.time())
            timer = loop.call_later(delay, self.add, claim.key, claim.priority)
            self._backing_off[claim.key] = timer, claim.priority


class Claim:
    """The sole right to work on a key, until its `with` block ends. Set `failed`, or raise, for a retry."""

    def __init__(self, queue: WorkQueue, key: str, priority: int) -> None:
        self._queue = queue
        self.key = key
        self.priority = priority
        self.failed = False

    def __enter__(self) -> "Claim":
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self.failed |= error_type is not None
        self._queue._release(self)
