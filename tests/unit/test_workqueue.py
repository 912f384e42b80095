"""On virtual time: an hour of backoff takes no time at all."""

import asyncio

import pytest

from berth_kube.workqueue import WorkQueue
from berth_scheduler.main import read_flags
from berth_scheduler.service.scheduler import retry_limiter

pytestmark = pytest.mark.looptime


def queue_with(*flags):
    return WorkQueue(retry_limiter(read_flags(flags)))


async def finish(queue, most=100, *, failed=False):
    claims = await queue.take(most)
    for claim in claims:
        with claim:
            claim.failed = failed
    return [claim.key for claim in claims]


async def is_empty(queue):
    try:
        await asyncio.wait_for(queue.take(1), 3600)
    except TimeoutError:
        return True
    return False


async def waits(queue, count):
    """The seconds before each of the next takes, all of which fail."""
    loop, found = asyncio.get_running_loop(), []
    for _ in range(count):
        before = loop.time()
        await finish(queue, 1, failed=True)
        found.append(round(loop.time() - before, 3))
    return found


async def test_keys_come_once_by_priority_and_then_in_order_of_arrival():
    queue = queue_with()
    for key, priority in ("a", 0), ("b", 0), ("a", 0), ("urgent", 5), ("c", 0), ("c", 9), ("urgent", -1):
        queue.add(key, priority)
    assert await finish(queue, 3) == ["c", "urgent", "a"]
    assert await finish(queue) == ["b"]
    assert await is_empty(queue)


async def test_a_change_during_work_runs_the_key_again_but_never_twice_at_once():
    queue = queue_with()
    queue.add("a")
    [claim] = await queue.take(10)
    with claim:
        queue.add("a")
        queue.add("a")
        assert await is_empty(queue)
    assert await finish(queue) == ["a"]
    assert await is_empty(queue)


async def test_a_lone_key_does_not_wait_for_company(looptime):
    queue = queue_with()
    asyncio.get_running_loop().call_later(7, queue.add, "a")
    assert await finish(queue) == ["a"]
    assert looptime == 7


async def test_retries_double_from_the_base_delay_to_the_maximum_and_success_resets_them():
    queue = queue_with("--rate-limiter-base-delay=1s", "--rate-limiter-max-delay=5s")
    queue.add("a")
    assert await waits(queue, 6) == [0, 1, 2, 4, 5, 5]
    await finish(queue)
    queue.add("a")
    assert await waits(queue, 2) == [0, 1]


async def test_the_defaults_are_5ms_doubling_to_1000s():
    queue = queue_with()
    queue.add("a")
    found = await waits(queue, 21)
    assert (found[:4], found[-2:]) == ([0, 0.005, 0.01, 0.02], [1000, 1000])


async def test_all_retries_share_one_bucket():
    queue = queue_with("--rate-limiter-qps=2", "--rate-limiter-bucket-size=3")
    for key in "abcdef":
        queue.add(key)
    await finish(queue, failed=True)
    assert await waits(queue, 6) == [0.005, 0, 0, 0.495, 0.5, 0.5]


async def test_an_exception_is_a_failure_and_a_new_event_cuts_the_wait_short(looptime):
    queue = queue_with("--rate-limiter-base-delay=1m")
    queue.add("a")
    [claim] = await queue.take(1)
    with pytest.raises(KeyError), claim:
        raise KeyError
    assert queue.depths() == {"ready": 0, "active": 0, "backoff": 1}
    queue.add("a")
    assert await finish(queue) == ["a"]
    assert looptime == 0
    assert await is_empty(queue)


async def test_retries_after_an_outage_keep_their_priority():
    queue = queue_with("--rate-limiter-base-delay=1h")
    queue.add("urgent", 9)
    await finish(queue, failed=True)
    queue.add("ordinary", 1)
    queue.retry_all()
    assert await finish(queue) == ["urgent", "ordinary"]
