import asyncio
import random

import pytest

from tests.support.fake_api import FakeApi, FakeClient


@pytest.fixture(autouse=True)
def same_jitter_every_time():
    random.seed(1)


@pytest.fixture
def api():
    return FakeApi()


@pytest.fixture
def client(api):
    return FakeClient(api)


@pytest.fixture
async def spawn():
    """Starts tasks that last as long as the test, which fails if one of them does."""
    tasks = []

    def start(job):
        tasks.append(asyncio.create_task(job))
        return tasks[-1]

    yield start
    for task in tasks:
        task.cancel()
    outcomes = await asyncio.gather(*tasks, return_exceptions=True)
    assert [each for each in outcomes if isinstance(each, Exception)] == []
