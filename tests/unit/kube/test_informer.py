"""What an informer's cache holds, through lists, watches and failures. On virtual time."""

import asyncio

import pytest

from berth_kube.informer import CACHE_AGE
from berth_kube.json_lists import PAGE_SIZE
from tests.support.fake_api import encode, failing, seconds_until, slow
from tests.support.widgets import WIDGETS, changes_of, informer_of

pytestmark = pytest.mark.looptime


def of_widgets(request):
    return request.path == WIDGETS


async def test_handlers_see_each_change_once_and_in_order(api, client, spawn):
    api.put(WIDGETS, "a", size=1)
    changes = changes_of(informer := informer_of(client))
    spawn(informer.run())
    await informer.synced.wait()
    api.put(WIDGETS, "a", size=2)
    api.put(WIDGETS, "a", size=2, unread="differs")
    await asyncio.sleep(60)
    api.delete(WIDGETS, "a")
    await asyncio.sleep(60)
    assert changes == [("a", None, 1), ("a", 1, 2), ("a", 2, None)]
    assert informer.version == str(api.version)


async def test_it_is_not_synced_before_the_last_page(api, client, spawn):
    for n in range(PAGE_SIZE + 1):
        api.put(WIDGETS, f"w{n}")
    client.before, api.has_cache = slow(10), False
    spawn((informer := informer_of(client)).run())
    await asyncio.sleep(25)
    assert (len(informer.items), informer.synced.is_set()) == (PAGE_SIZE, False)
    await informer.synced.wait()
    assert len(informer.items) == PAGE_SIZE + 1


@pytest.mark.parametrize("status", [0, 403, 404, 429, 500, 504])
@pytest.mark.parametrize("optional", [False, True])
@pytest.mark.parametrize("forgotten", [False, True])
async def test_an_outage_removes_nothing_and_ends_with_only_the_difference(
    api, client, spawn, status, optional, forgotten
):
    for name in ("stays", "changes", "goes"):
        api.put(WIDGETS, name, size=1)
    spawn((informer := informer_of(client, optional=optional)).run())
    await asyncio.sleep(2)
    changes, recoveries = changes_of(informer), []
    informer.on_recovery.append(lambda: recoveries.append(True))
    client.before = failing(status)
    api.cut_watches()
    await asyncio.sleep(1)
    api.put(WIDGETS, "changes", size=2)
    api.delete(WIDGETS, "goes")
    api.put(WIDGETS, "comes", size=3)
    if forgotten:
        api.compact()
    await asyncio.sleep(100)
    assert (changes, recoveries, informer.readable) == ([], [], True)
    assert informer.age > 100

    client.before = None
    await asyncio.sleep(63 if optional else 15)
    assert sorted(changes) == [("changes", 1, 2), ("comes", None, 3), ("goes", 1, None)]
    assert recoveries


async def test_a_cache_that_is_too_old_to_resume_is_not_current_until_it_is_relisted(api, client, spawn):
    spawn((informer := informer_of(client)).run())
    await asyncio.sleep(2)
    client.before = failing(0)
    api.cut_watches()
    api.put(WIDGETS, "a", size=1)
    api.compact()
    await asyncio.sleep(100)
    client.before = slow(20, only=lambda request: request.verb == "GET")
    await seconds_until(lambda: informer.age < 100)
    assert informer.items == {"a": 1}


async def test_a_watch_resumes_from_its_bookmark_without_a_relist(api, client, spawn):
    spawn(informer_of(client).run())
    await asyncio.sleep(2)
    api.put("/api/v1/others", "elsewhere")
    api.watches[0].deliver(
        {"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": str(api.version)}}}
    )
    api.compact()
    await asyncio.sleep(60)
    assert [each.verb for each in client.requests].count("GET") == 1


async def test_a_malformed_event_is_made_good_by_a_relist(api, client, spawn):
    spawn((informer := informer_of(client)).run())
    await asyncio.sleep(2)
    api.watches[0].deliver(["not an event"])
    api.watches[0].silent = True
    api.put(WIDGETS, "a", size=1)
    assert await seconds_until(lambda: informer.items == {"a": 1}) < 1


async def test_a_write_is_seen_ahead_of_the_watch_which_never_takes_it_back(api, client, spawn):
    api.put(WIDGETS, "a", size=1)
    spawn((informer := informer_of(client)).run())
    await asyncio.sleep(1)
    changes = changes_of(informer)
    api.put(WIDGETS, "a", size=2)
    assert informer.advance(encode(api.put(WIDGETS, "a", size=3))) == 3
    await asyncio.sleep(1)
    assert changes == [("a", 1, 3)]


async def test_a_late_answer_does_not_bring_back_what_was_deleted(api, client, spawn):
    spawn((informer := informer_of(client)).run())
    answer = encode(api.put(WIDGETS, "a", size=1))
    await asyncio.sleep(1)
    api.delete(WIDGETS, "a")
    await asyncio.sleep(1)
    assert (informer.advance(answer), informer.items) == (None, {})


@pytest.mark.parametrize("status", [403, 404, 500])
async def test_a_required_kind_is_never_taken_for_empty(client, spawn, status):
    client.before = failing(status)
    spawn((informer := informer_of(client)).run())
    await asyncio.sleep(3600)
    assert not informer.synced.is_set()


@pytest.mark.parametrize(
    ("trouble", "within", "forbidden", "broken"),
    [
        (failing(403, only=of_widgets), 0.5, True, False),
        (failing(404, only=of_widgets), 0.5, False, False),
        (failing(500, only=of_widgets), 12, False, True),
        (failing(503, only=of_widgets), 12, False, True),
        (failing(429, only=of_widgets), 20, False, True),
        (slow(3600, only=of_widgets), 125, False, True),
    ],
    ids=["403", "404", "500", "503", "429", "no answer"],
)
async def test_an_unreadable_optional_kind_holds_up_no_start_says_why_and_is_picked_up_later(
    api, client, spawn, trouble, within, forbidden, broken
):
    api.put(WIDGETS, "a", size=1)
    client.before = trouble
    spawn(informer_of(client, "nodes").run())
    spawn((informer := informer_of(client, optional=True)).run())
    assert await seconds_until(informer.synced.is_set, step=0.5) <= within
    await asyncio.sleep(600)
    assert (informer.readable, informer.forbidden, informer.broken) == (False, forbidden, broken)
    (exported,) = (each.value for each in CACHE_AGE.collect()[0].samples if each.labels["kind"] == "widgets")
    assert (exported > 600) == broken

    client.before = None
    assert await seconds_until(lambda: informer.readable, step=1) < 61 + within
    assert (informer.items, informer.forbidden, informer.broken) == ({"a": 1}, False, False)


async def test_an_optional_kind_is_not_given_up_because_the_whole_server_is_failing(api, client, spawn):
    api.put(WIDGETS, "a", size=1)
    client.before = failing(500)
    spawn(informer_of(client, "nodes").run())
    spawn((informer := informer_of(client, optional=True)).run())
    await asyncio.sleep(600)
    client.before = None
    await informer.synced.wait()
    assert informer.items == {"a": 1}


@pytest.mark.parametrize(("refused_for", "readable"), [(2, True), (30, False)])
async def test_an_empty_optional_kind_is_given_up_only_if_the_refusals_last(
    api, client, spawn, refused_for, readable
):
    spawn((informer := informer_of(client, optional=True)).run())
    await asyncio.sleep(10)
    client.before = failing(403)
    api.cut_watches()
    await asyncio.sleep(refused_for)
    assert informer.readable == readable
