"""Long work shares the event loop, so that one stream or informer cannot keep the others waiting."""

import asyncio
import time
from collections.abc import Callable, Iterable
from typing import TypeVar

CPU_SECONDS = 0.005

T = TypeVar("T")
R = TypeVar("R")


class Turn:
    def __init__(self) -> None:
        self._began = time.perf_counter()

    @property
    def is_over(self) -> bool:
        return time.perf_counter() - self._began >= CPU_SECONDS

    async def wait_for_next(self) -> None:
        await asyncio.sleep(0)
        self._began = time.perf_counter()

    def pause(self) -> bool:
        return self.is_over

    async def finish(self, work: Callable[[Callable[[], bool]], bool]) -> None:
        """`work` is told when to pause, and says whether it has finished."""
        while not work(self.pause):
            await self.wait_for_next()

    async def map(self, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
        results = []
        for item in items:
            results.append(work(item))
            if self.is_over:
                await self.wait_for_next()
        return results
