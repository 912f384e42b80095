"""Long work shares the event loop, so that one stream cannot keep the others waiting."""

import asyncio
import time

CPU_SECONDS = 0.005


class Turn:
    def __init__(self) -> None:
        self._began = time.perf_counter()

    @property
    def is_over(self) -> bool:
        return time.perf_counter() - self._began >= CPU_SECONDS

    async def wait_for_next(self) -> None:
        await asyncio.sleep(0)
        self._began = time.perf_counter()
