"""One object cannot stop an informer, or keep any other from its handlers. On virtual time."""

import asyncio
import json
import random

import msgspec
import pytest
from prometheus_client import REGISTRY
from structlog.testing import capture_logs

from berth_kube.decoding import KEPT_DEPTH, shallow
from tests.support.fake_api import encode, nested
from tests.support.widgets import WIDGETS, changes_of, informer_of

pytestmark = pytest.mark.looptime
ARRIVALS = pytest.mark.parametrize("arrival", ["list", "watch"])


@pytest.fixture
def errors():
    def counted():
        return REGISTRY.get_sample_value("berth_unreadable_objects_total", {"kind": "widgets"}) or 0

    def logged_and_counted():
        found = [(each["object"], each["error"]) for each in entries if each["log_level"] == "error"]
        assert counted() - before == len(found)
        return found

    before = counted()
    with capture_logs() as entries:
        yield logged_and_counted


@pytest.fixture
def feed(api, spawn):
    """Starts an informer, and gives it an odd object between two plain ones."""

    async def run(informer, arrival, **odd):
        spawn(informer.run())
        if arrival == "watch":
            await informer.synced.wait()
        api.put(WIDGETS, "before", size=1)
        api.put(WIDGETS, "odd", **{"size": 13} | odd)
        api.put(WIDGETS, "after", size=2)
        await asyncio.sleep(1)

    return run


@ARRIVALS
@pytest.mark.parametrize("depth", [1000, 10_000])
@pytest.mark.parametrize("part", ["skipped", "raw", "anything"])
async def test_a_deeply_nested_object_is_read_like_any_other(api, client, feed, errors, arrival, depth, part):
    await feed(informer := informer_of(client), arrival, **{part: nested(depth)})
    assert informer.items == {"before": 1, "odd": 13, "after": 2}

    answer = encode(api.put(WIDGETS, "odd", **{part: nested(depth)}, size=14))
    assert informer.advance(answer) == informer.parse(answer) == 14
    api.delete(WIDGETS, "odd")
    await asyncio.sleep(1)
    assert (informer.items, errors()) == ({"before": 1, "after": 2}, [])


async def test_no_depth_falls_between_what_can_be_decoded_and_what_can_be_shrunk(api, client, spawn, errors):
    def shrink(found, frames=50):
        return shrink(found, frames - 1) if frames else (found.size, msgspec.json.decode(found.raw))

    spawn((informer := informer_of(client, shrink=shrink)).run())
    for depth in range(800, 1600, 10):
        for _ in range(2):
            api.put(WIDGETS, "deep", size=depth, raw=nested(depth))
            await asyncio.sleep(1)
        assert informer.items["deep"][0] == depth
    assert errors() == []


def test_making_a_document_shallow_changes_nothing_above_the_kept_depth():
    rng = random.Random(1)

    def text():
        return "".join(rng.choices('[]{}"\\,:\n\u00e9a', k=rng.randrange(6)))

    def document(depth):
        if not depth:
            return rng.choice([text(), 1, None, [], {}])
        parts = [document(0), document(depth - 1), document(0)]
        return parts if rng.random() < 0.5 else {f"{n}{text()}": each for n, each in enumerate(parts)}

    def cut(found, depth=1):
        if isinstance(found, list):
            return [cut(each, depth + 1) for each in found if depth < KEPT_DEPTH]
        if isinstance(found, dict):
            return {key: cut(each, depth + 1) for key, each in found.items() if depth < KEPT_DEPTH}
        return found

    for depth in range(KEPT_DEPTH - 10, KEPT_DEPTH + 30):
        whole = [document(depth), document(3), document(depth)]
        assert json.loads(shallow(json.dumps(whole).encode())) == cut(whole)


@ARRIVALS
@pytest.mark.parametrize("odd", [{"size": "large"}, {"size": nested(10_000)}, {"size": [], "items": 5}])
async def test_an_object_that_cannot_be_decoded_is_skipped(client, feed, errors, arrival, odd):
    await feed(informer := informer_of(client), arrival, **odd)
    assert informer.items == {"before": 1, "after": 2}
    assert [key for key, error in errors() if "$.size" in error] == ["odd"]


async def test_an_object_without_a_readable_name_is_skipped(api, client, feed, errors):
    api.objects[WIDGETS]["nameless"] = {"metadata": {"name": 5}}
    await feed(informer := informer_of(client), "list")
    assert (len(informer.items), len(errors())) == (3, 1)


def fails_on_13(error):
    def check(size):
        if size and size >= 13:
            raise error("unlucky")
        return size

    return check


@ARRIVALS
@pytest.mark.parametrize("error", [ValueError, OverflowError, KeyError, RecursionError, MemoryError])
async def test_any_failure_to_shrink_stays_with_its_object_and_is_reported_once(
    api, client, feed, errors, arrival, error
):
    informer = informer_of(client, shrink=lambda found: fails_on_13(error)(found.size))
    await feed(informer, arrival)
    with pytest.raises(ValueError, match="unlucky"):
        informer.parse(encode(api.put(WIDGETS, "odd", size=14)))
    await asyncio.sleep(1)
    assert informer.items == {"before": 1, "after": 2}
    assert [key for key, _ in errors()] == ["odd"]

    api.put(WIDGETS, "odd", size=3)
    await asyncio.sleep(1)
    assert informer.items["odd"] == 3


@ARRIVALS
async def test_a_failing_handler_is_reported_once_and_the_others_still_run(
    api, client, feed, errors, arrival
):
    informer = informer_of(client)
    informer.handlers.append(lambda key, old, new: fails_on_13(OverflowError)(new or old))
    changes = changes_of(informer)
    await feed(informer, arrival)
    api.put(WIDGETS, "odd", size=13)
    api.put(WIDGETS, "odd", size=14)
    api.delete(WIDGETS, "odd")
    await asyncio.sleep(1)
    assert [new for _, _, new in changes] == [1, 13, 2, 14, None]
    assert errors() == [("odd", "OverflowError: unlucky")]


@pytest.mark.parametrize(
    ("salvage", "kept"), [(lambda key, last, error: -last, -13), (lambda key, last, error: 1 / 0, 13)]
)
async def test_an_object_that_turns_malformed_is_salvaged_or_failing_that_kept(
    api, client, feed, salvage, kept
):
    await feed(informer := informer_of(client, salvage=salvage), "list")
    api.put(WIDGETS, "odd", size="large")
    await asyncio.sleep(1)
    assert informer.items["odd"] == kept
