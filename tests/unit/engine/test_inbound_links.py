"""Estimators that dial in, well and badly, on virtual time."""

import asyncio
import math
from types import SimpleNamespace

import pytest
from prometheus_client import REGISTRY

from berth_kube.clock import now
from berth_kube.model import ObjectReference
from berth_kube.service import running
from berth_proto.client import berth
from berth_scheduler.api.cluster import Cluster
from berth_scheduler.engine.ports import Mode, Wakeup
from berth_scheduler.estimators import rations
from berth_scheduler.estimators.discovery import Discovery
from berth_scheduler.estimators.link import STUCK_ROUND_SECONDS
from berth_scheduler.estimators.links import (
    FIRST_CALL_SECONDS,
    NEW_LEADER_SECONDS,
    NEW_REPLICA_SECONDS,
    Links,
)
from berth_scheduler.estimators.patience import LONG_WHILE_SECONDS, PROMPT_SHARE
from tests.support.dialling import report_on
from tests.support.links import PLAIN, QUESTION, TIMEOUT, Network, News, Server, free

pytestmark = pytest.mark.looptime

PROMPT = TIMEOUT * PROMPT_SHARE


class Caller:
    """An estimator's stream. It takes `delay` over each update that asks anything."""

    def __init__(self, link, room=9, delay=0.0):
        self.room, self.delay, self.hangs_up = room, delay, False
        self.updates, self.reports = [], asyncio.Queue()
        self.served = asyncio.create_task(link.serve(self))

    async def send(self, update):
        self.updates.append(update)
        if update.questions and self.hangs_up:
            return self.go()
        delay = self.delay if update.questions or update.stuck_questions else 0
        asyncio.get_running_loop().call_later(delay, self.reports.put_nowait, report_on(update, self.room))
        return None

    async def receive(self):
        if (report := await self.reports.get()) is None:
            raise ConnectionError("the stream ended")
        return report

    def tell(self, **news):
        self.reports.put_nowait(berth.Report(applied=self.updates[-1].serial, **news))

    def go(self):
        self.served.cancel()
        self.reports.put_nowait(None)


class Fleet:
    """Two Pull clusters with no address, and `hub`, which has one."""

    def __init__(self):
        items = {name: Cluster(name, pulls=True) for name in ("edge", "far")}
        self.clusters = SimpleNamespace(
            items=items | {"hub": Cluster("hub", estimator_address="hub:1")}, handlers=[]
        )
        self.network, self.news = Network(), News()
        self.news.resync = lambda *_: None
        self.network.servers["hub", 1] = Server()
        services, discovery = (
            SimpleNamespace(items={}, handlers=[]),
            Discovery("e", "n", 1, skips_pull_mode=True),
        )
        self.links = Links(self.clusters, services, discovery, self.network, listens=True)

    def __getitem__(self, name):
        return self.links.by_cluster[name]

    def unregister(self, name):
        del self.clusters.items[name]
        self.clusters.handlers[0](name)


@pytest.fixture
async def starting():
    """Call it to start the scheduler."""
    tasks = []

    async def start():
        tasks.append(asyncio.create_task((fleet := Fleet()).links.run()))
        await asyncio.sleep(0)
        return fleet

    yield start
    tasks[0].cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def settled(starting, **caller):
    fleet = await starting()
    made = Caller(fleet["edge"], **caller)
    await asyncio.sleep(NEW_REPLICA_SECONDS + 1)
    return fleet, fleet["edge"], made


async def timed(awaited):
    began = now()
    return await awaited, pytest.approx(now() - began, abs=0.01)


async def waits_over(link, seconds):
    """How long each of a stream of batches was kept waiting."""
    waits, end = [], now() + seconds
    while now() < end:
        began = now()
        await free(link)
        waits.append(now() - began)
        await asyncio.sleep(1)
    return waits


async def test_a_new_scheduler_waits_for_pull_clusters_to_dial_in_but_only_once(starting):
    fleet = await starting()
    asyncio.get_running_loop().call_later(4, Caller, fleet["edge"])
    waits = await asyncio.gather(*(timed(free(fleet[name])) for name in ("hub", "edge", "far")))
    assert waits == [(7, 0), (9, 4), (None, FIRST_CALL_SECONDS)]
    assert await timed(free(fleet["far"])) == (None, 0)
    assert (fleet["far"].mode, fleet["far"].silent_for) == (Mode.DOWN, math.inf)
    assert REGISTRY.get_sample_value("berth_estimator_up", {"cluster": "edge"}) == 1
    assert REGISTRY.get_sample_value("berth_estimator_up", {"cluster": "far"}) is None


@pytest.mark.parametrize(("age", "wait"), [(20, NEW_LEADER_SECONDS), (NEW_REPLICA_SECONDS + 1, 0)])
async def test_a_new_leader_waits_again_only_if_estimators_may_not_have_found_it_yet(starting, age, wait):
    fleet = await starting()
    await asyncio.sleep(age)
    with fleet.links.serving(fleet.news):
        assert await timed(free(fleet["far"])) == (None, wait)


async def test_one_that_dials_in_replaces_a_dialled_one_for_as_long_as_it_stays(starting):
    fleet, *_ = await settled(starting)
    caller = Caller(fleet["hub"])
    await asyncio.sleep(2)
    assert await free(fleet["hub"]) == 9
    caller.go()
    await asyncio.sleep(1)
    assert await free(fleet["hub"]) == 7


async def test_a_spare_hears_nothing_until_it_takes_over_and_then_all_that_stands(starting):
    _, link, first = await settled(starting)
    spare = Caller(link, room=4)
    link.reserve("web", PLAIN, 2)
    assert (await free(link), spare.updates) == (9, [])
    first.go()
    await asyncio.sleep(0.001)
    assert await timed(free(link)) == (4, 0)
    assert [(len(each.reservations), len(each.questions)) for each in spare.updates] == [
        (0, 0),
        (1, 0),
        (0, 1),
    ]


async def test_one_that_redials_at_once_is_never_down_and_one_that_does_not_is_silent_from_then(starting):
    _, link, first = await settled(starting)
    first.go()
    await asyncio.sleep(PROMPT / 2)
    assert link.mode is Mode.DIALLING
    second = Caller(link)
    await asyncio.sleep(10)
    second.go()
    await asyncio.sleep(100)
    assert (link.mode, link.silent_for) == (Mode.DOWN, pytest.approx(100))


async def test_streams_end_when_their_cluster_is_unregistered(starting):
    fleet, link, first = await settled(starting)
    spare = Caller(link)
    await asyncio.sleep(1)
    fleet.unregister("edge")
    assert all("closed" in why for why in await asyncio.gather(first.served, spare.served))


async def test_a_distant_one_is_used_throughout(starting):
    _, link, _ = await settled(starting, delay=PROMPT * 0.9)
    assert min(await waits_over(link, 2 * LONG_WHILE_SECONDS)) == pytest.approx(PROMPT * 0.9)


async def test_a_question_that_is_lost_with_a_replica_is_put_to_its_spare(starting):
    _, link, first = await settled(starting)
    Caller(link, room=4)
    first.hangs_up = True
    while (room := await free(link)) is None and link.mode is not Mode.DOWN:  # noqa: ASYNC110
        await asyncio.sleep(0)
    assert room == 4


async def test_one_timeout_is_forgiven(starting):
    _, link, _ = await settled(starting, delay=100)
    assert await timed(free(link)) == (None, TIMEOUT)
    Caller(link)
    await asyncio.sleep(1)
    assert await free(link) == 9


@pytest.mark.parametrize("fault", [{"delay": TIMEOUT * 0.9}, {"delay": 100}, {"hangs_up": True}], ids=str)
async def test_a_bad_one_costs_others_about_one_timeout_in_a_long_while_and_is_used_once_mended(
    starting, fault
):
    async def keep_dialling():
        while True:
            vars(caller := Caller(link)).update(fault)
            callers.append(caller)
            await asyncio.wait([caller.served])

    _, link, first = await settled(starting)
    first.go()
    callers = []
    async with running(keep_dialling(), keep_dialling()):
        await asyncio.sleep(2)
        waits = await waits_over(link, 5 * LONG_WHILE_SECONDS)
    assert sum(max(0, each - PROMPT) for each in waits) <= 5 * TIMEOUT
    assert sum(bool(update.questions) for each in callers for update in each.updates) <= 40
    for each in callers:
        each.go()
    Caller(link)
    await asyncio.sleep(1.5 * LONG_WHILE_SECONDS)
    assert await free(link) == 9


async def test_a_slow_count_of_stuck_replicas_holds_up_a_round_only_so_long(starting):
    _, link, _ = await settled(starting, delay=TIMEOUT * 0.9)
    counts, took = await timed(
        asyncio.gather(*(link.unschedulable(ObjectReference(), 1) for _ in range(500)))
    )
    assert (counts[0], counts[-1], took) == (2, None, STUCK_ROUND_SECONDS)


async def test_its_news_touches_only_what_its_own_cluster_was_told(starting):
    fleet, link, caller = await settled(starting)
    with fleet.links.serving(fleet.news):
        for name, each in ("ours", link), ("theirs", fleet["hub"]):
            each.reserve(name, PLAIN, 1)
            each.set_wakeup(name, Wakeup(QUESTION, 1))
        await asyncio.sleep(1)
        both = ["theirs", "ours"]
        caller.tell(advanced_reservations=both, ended_reservations=both, fired_wakeups=both)
        await asyncio.sleep(1)
    assert fleet.news.heard == [("advanced", "edge", "ours"), ("ended", "edge", "ours"), ("fired", "ours")]


async def test_a_flood_is_read_no_faster_than_its_ration(starting):
    _, _, caller = await settled(starting)
    for _ in range(10_000):
        caller.tell()
    await asyncio.sleep(2)
    assert 10_000 - caller.reports.qsize() == pytest.approx((5 + 2) * rations.SHARES_A_SECOND, abs=2)


async def test_false_wakeups_are_rationed_and_none_is_lost(monkeypatch):
    monkeypatch.setattr(rations, "WAKES_AT_ONCE", 10)
    rationed = rations.RationedNews(news := News())
    for number in [*range(510), *range(10, 510)]:
        rationed.wakeup_fired(str(number))
    await asyncio.sleep(1.001)
    assert len(news.heard) == 10 + rations.WAKES_A_SECOND
    await asyncio.sleep(60)
    assert len(news.heard) == 510
