"""Informers are gentle with the API server, yet know when they have lost it. On virtual time."""

import asyncio
from bisect import bisect_left
from itertools import pairwise

import pytest

from berth_kube.clock import now
from tests.support.fake_api import FakeClient, failing, seconds_until, slow
from tests.support.widgets import WIDGETS, informer_of

pytestmark = pytest.mark.looptime


@pytest.fixture
def service(client, spawn):
    """Informers on one client, the required ones first."""

    def start(required=2, optional=20, unreadable=0):
        informers = [informer_of(client, f"required{n}") for n in range(required)]
        informers += [informer_of(client, f"optional{n}", optional=True) for n in range(optional)]
        informers += [informer_of(client, f"unreadable{n}", optional=True) for n in range(unreadable)]
        for each in informers:
            spawn(each.run())
        return informers

    return start


def busiest_minute(client, since):
    times = [each.at for each in client.requests if each.at >= since]
    return max(bisect_left(times, at + 60) - n for n, at in enumerate(times))


def gaps(client):
    return [later.at - earlier.at for earlier, later in pairwise(client.requests)]


@pytest.mark.parametrize(
    ("kinds", "status"), [((1, 0, 0), 0), ((3, 7, 3), 503), ((2, 15, 8), 403), ((10, 60, 40), 404)]
)
async def test_an_idle_service_makes_at_most_15_requests_a_minute(client, service, kinds, status):
    client.before = failing(status, only=lambda request: "unreadable" in request.path)
    service(*kinds)
    settled = now() + 15
    await asyncio.sleep(1800)
    assert busiest_minute(client, settled) <= 15


@pytest.mark.parametrize("required", [1, 2, 3, 10])
async def test_no_idle_cache_is_ever_older_than_7s(service, required):
    informers = service(required)
    for _ in range(400):
        await asyncio.sleep(0.97)
        assert max(each.age for each in informers) < 7


@pytest.mark.parametrize("after", range(20, 38, 2))
async def test_silence_is_noticed_within_10s_and_every_watch_is_replaced(api, service, after):
    informers = service(3)
    await asyncio.sleep(after)
    for watch in api.watches:
        watch.silent = True
    for each in informers:
        api.put(each.resource.path(), "new", size=1)
    assert await seconds_until(lambda: all(each.items for each in informers)) < 10


@pytest.mark.parametrize("after", range(20, 32, 2))
async def test_one_silent_watch_of_two_required_kinds_is_noticed_within_15s(api, service, after):
    informer, *_ = service(2)
    await asyncio.sleep(after)
    for watch in api.watches:
        watch.silent = watch.path == informer.resource.path()
    api.put(informer.resource.path(), "new", size=1)
    assert await seconds_until(lambda: informer.items) < 15


async def test_every_age_counts_from_when_the_server_went_silent(api, client, service):
    informers = service()
    await asyncio.sleep(200)
    client.before = slow(3600)
    for watch in api.watches:
        watch.silent = True
    for silent_for in range(1, 100):
        await asyncio.sleep(1)
        assert all(-0.01 < each.age - silent_for < 13 for each in informers)


async def test_other_watches_do_not_vouch_for_a_kind_that_is_failing(api, client, service):
    *others, last = service()
    await asyncio.sleep(10)
    client.before = failing(500, only=lambda request: request.path == last.resource.path())
    api.cut_watches()
    await asyncio.sleep(100)
    assert max(each.age for each in others) < 7 < 100 <= last.age


async def test_a_busy_watch_that_outlasts_its_time_is_not_taken_for_dead(api, client, service):
    (informer,) = service(1, 0)
    await asyncio.sleep(1)
    (watch,) = api.watches
    watch.silent = True  # so that its end never comes
    for size in range(1, 60):
        watch.inbox.put_nowait({"type": "ADDED", "object": api.put(WIDGETS, "a", size=size)})
        await asyncio.sleep(1)
    assert (informer.items, len(client.requests)) == ({"a": 59}, 2)


@pytest.mark.parametrize("verb", ["GET", "WATCH"])
@pytest.mark.parametrize("status", [429, 503])
async def test_retry_after_is_obeyed(client, service, verb, status):
    client.before = failing(status, retry_after=45, only=lambda request: request.verb == verb)
    service(1, 0)
    await asyncio.sleep(600)
    assert min(gaps(client)[1:]) > 44.99


async def test_retry_after_is_obeyed_in_an_error_event(api, client, service):
    service(1, 0)
    await asyncio.sleep(3)
    api.watches[0].deliver({"type": "ERROR", "object": {"code": 429, "details": {"retryAfterSeconds": 20}}})
    assert 20 <= await seconds_until(lambda: len(client.requests) == 3) < 21


async def test_retries_back_off_and_no_two_services_keep_step(api, spawn):
    clients = [FakeClient(api) for _ in range(20)]
    for client in clients:
        client.before = failing(500)
        spawn(informer_of(client).run())
    await asyncio.sleep(120)
    for client in clients:
        steps = [0.8, 1.6, 3.2, 6.4, 6.4, 6.4]
        assert all(step <= gap <= 2 * step for step, gap in zip(steps, gaps(client), strict=False))
    assert len({round(client.requests[5].at) for client in clients}) > 5


async def test_a_server_that_ends_every_watch_at_once_is_not_hammered(api, client, service):
    api.open = lambda watch, since: (api.watches.append(watch), watch.deliver(None))
    service(1, 0)
    await asyncio.sleep(300)
    assert busiest_minute(client, 0) <= 15


async def test_in_an_outage_only_required_kinds_ask_and_all_are_back_within_14s_of_its_end(
    api, client, service
):
    informers = service()
    await asyncio.sleep(10)
    client.before = failing(0)
    api.cut_watches()
    settled = now() + 15
    await asyncio.sleep(600)
    assert {each.path for each in client.requests if each.at > settled} == {
        each.resource.path() for each in informers[:2]
    }
    client.before = None
    assert await seconds_until(lambda: len(api.watches) == len(informers)) < 14


async def test_rights_granted_together_are_picked_up_together(client, service):
    client.before = failing(403, only=lambda request: "unreadable" in request.path)
    informers = service(unreadable=10)
    await asyncio.sleep(600)
    client.before = None
    assert await seconds_until(lambda: all(each.readable for each in informers), step=1) < 62
