"""A list in JSON that comes as one stream, and what is done when it cannot. On virtual time."""

import asyncio
import json

import pytest

from berth_kube import informer as informers
from berth_kube.json_lists import short_lists
from tests.support.fake_api import encode, failing, nested, seconds_until
from tests.support.widgets import WIDGETS, informer_of

pytestmark = pytest.mark.looptime

PLAIN = [{"metadata": {"name": f"w{n}"}, "size": n} for n in range(30)]
LOOKALIKES = [each | {"within": PLAIN[:3], "text": '},{"metadata"'} for each in PLAIN]


def compact(found):
    return json.dumps(found, separators=(",", ":")).encode()


async def parts_of(body, size):
    async def chunks():
        for at in range(0, len(body), size):
            yield body[at : at + size]

    return [each async for each in short_lists(chunks())]


@pytest.mark.parametrize("size", [1, 37, 200, 10**6])
@pytest.mark.parametrize("items", [None, [], PLAIN[:1], PLAIN, LOOKALIKES, [1, *PLAIN]])
@pytest.mark.parametrize("write", [compact, lambda found: json.dumps(found, indent=1).encode()])
@pytest.mark.parametrize("order", [["items", "metadata"], ["metadata", "items"]])
async def test_a_list_is_the_same_however_it_is_written_and_cut(size, items, write, order):
    whole = {"items": items, "metadata": {"resourceVersion": "7"}}
    parts = await parts_of(write({key: whole[key] for key in order}), size)
    assert [json.loads(bytes(each)) for objects, _ in parts for each in objects] == (items or [])
    assert parts[-1][1] == "7"


async def test_no_more_is_held_than_has_just_come_however_deep_an_item_is():
    items = [*PLAIN[:5], PLAIN[5] | {"deep": nested(4000)}, *PLAIN[6:]]
    parts = await parts_of(encode({"items": items * 50}).replace(b" ", b""), 20_000)
    assert sum(len(objects) for objects, _ in parts) == 1500
    assert max(len(objects) for objects, _ in parts) <= 90


@pytest.mark.parametrize("lost", [1, 2, 50, 500])
async def test_a_list_that_is_cut_short_is_not_taken_for_all(lost):
    with pytest.raises(ValueError, match=r"truncated|malformed"):
        await parts_of(compact({"items": PLAIN})[:-lost], 100)


@pytest.fixture
def asked(api, monkeypatch):
    """The query of each request, to a server with three widgets where a page holds two."""
    for where in ("lister", "json_lists"):
        monkeypatch.setattr(f"berth_kube.{where}.PAGE_SIZE", 2)
    for name in "abc":
        api.put(WIDGETS, name)
    asked, answer = [], api.answer
    api.answer = lambda *request: asked.append(request[-1]) or answer(*request)
    return asked


async def relist(api, informer):
    await asyncio.sleep(2 * informers.SHORTEST_WATCH)
    api.put("/api/v1/others", "elsewhere")
    api.compact()
    api.cut_watches()
    await seconds_until(lambda: informer.version == str(api.version))


async def test_a_relist_is_no_older_than_our_own_last_write(api, client, spawn, asked):
    spawn((informer := informer_of(client)).run())
    await asyncio.sleep(1)
    api.watches[0].silent = True
    informer.advance(encode(written := api.put(WIDGETS, "a", size=1)))
    await relist(api, informer)
    assert [each["resourceVersion"] for each in asked] == ["0", written["metadata"]["resourceVersion"]]


async def test_a_server_without_a_cache_is_never_asked_for_all_at_once(api, client, spawn, asked):
    api.has_cache = False
    spawn((informer := informer_of(client)).run())
    await relist(api, informer)
    assert (len(informer.items), [each.get("limit") for each in asked]) == (3, ["2"] * 5)


async def test_pages_follow_a_stream_that_fails_and_the_next_list_is_a_stream(api, client, spawn, asked):
    client.before = failing(0, only=lambda _: len(client.requests) == 1)
    spawn((informer := informer_of(client)).run())
    await informer.synced.wait()
    await relist(api, informer)
    assert ["continue" in each for each in asked] == [True, True, False]
