"""Waits and deadlines follow the event loop's clock, which tests can run faster than life."""

import asyncio


def now() -> float:
    return asyncio.get_running_loop().time()
