"""Dialling an estimator, on virtual time and with gRPC in memory."""

import asyncio
import math
from itertools import pairwise

import pytest
from grpclib.const import Status

from berth_contract.demand import Demand, Part, Question
from berth_kube.clock import now
from berth_kube.model import ObjectReference
from berth_kube.pods import PodTemplate
from berth_scheduler.engine.ports import Mode
from berth_scheduler.estimators.link import MAX_BACKOFF, REPLAY_TIMEOUTS, Link
from berth_scheduler.estimators.session import HEARTBEAT_SECONDS
from tests.support.links import PLAIN, TIMEOUT, Network, News, Server, free
from tests.support.objects import read, spread_over, template

pytestmark = pytest.mark.looptime

HERE, THERE = ("here", 1), ("there", 1)
SPREAD = Demand(
    "default", (Part(1, read(template(topologySpreadConstraints=[spread_over("web")]), PodTemplate)),)
)
WEB = ObjectReference(api_version="apps/v1", kind="Deployment", namespace="default", name="web")


@pytest.fixture
def network():
    return Network()


@pytest.fixture
def news():
    return News()


@pytest.fixture
async def link(network, news):
    made = Link("m1", (HERE, THERE), network, news)
    task = asyncio.get_running_loop().create_future()
    made.start = lambda: task.set_result(asyncio.create_task(made.run()))
    yield made
    task.result().cancel()
    await asyncio.gather(task.result(), return_exceptions=True)


async def test_addresses_are_tried_in_order_and_a_question_waits_for_the_outcome(link, network):
    network.servers[THERE] = Server()
    link.start()
    assert await free(link) == 7
    assert [address for address, _ in network.dials] == [HERE, THERE]


async def test_redialling_backs_off_to_a_limit_and_finds_it_again(link, network, news):
    link.start()
    await asyncio.sleep(60)
    gaps = [round(b - a, 3) for a, b in pairwise(at for address, at in network.dials if address == HERE)]
    assert gaps[:6] == [0.1, 0.2, 0.4, 0.8, 1.6, MAX_BACKOFF] and max(gaps) == MAX_BACKOFF
    assert (link.mode, link.silent_for, news.changes) == (Mode.DOWN, math.inf, 1)
    network.servers[HERE] = Server()
    await asyncio.sleep(MAX_BACKOFF + 0.01)
    assert (link.mode, news.changes) == (Mode.BERTH, 2)


async def test_a_silent_estimator_costs_one_timeout_however_often_it_is_asked(link, network):
    server = network.servers[HERE] = Server()
    link.start()
    await asyncio.sleep(2)
    server.is_silent = True
    for _ in range(10):
        assert await free(link) is None
        await asyncio.sleep(1)
    assert (now(), link.mode, link.silent_for) == (2 + TIMEOUT + 10, Mode.DOWN, 10)


async def test_a_dropped_connection_gets_a_second_chance_and_is_told_what_stands(link, network):
    leaving = network.servers[HERE] = Server()
    link.start()
    link.reserve("web", PLAIN, 2)
    await asyncio.sleep(2)
    staying = network.servers[HERE] = Server(delay=0.2)
    leaving.stop()
    await asyncio.sleep(0.1)
    assert link.mode is Mode.DIALLING
    assert await free(link) == 7
    assert [(each.workload, each.count) for update in staying.updates for each in update.reservations] == [
        ("web", 2)
    ]


async def reconnect(link, network, reservations, demand, seconds_each):
    leaving = network.servers[HERE] = Server()
    link.start()
    for number in range(reservations):
        link.reserve(f"w{number}", demand, 1)
    await asyncio.sleep(2)
    network.servers[HERE] = Server(each=seconds_each)
    leaving.stop()
    await asyncio.sleep(0.01)


@pytest.mark.parametrize(
    ("reservations", "demand", "seconds_each"), [(200, SPREAD, 0.05), (5000, PLAIN, 0.001)]
)
async def test_a_replay_that_outlasts_the_timeout_does_not_take_it_down(
    link, network, reservations, demand, seconds_each
):
    await reconnect(link, network, reservations, demand, seconds_each)
    assert await free(link) == 7
    assert now() > 2 + TIMEOUT and len(network.dials) == 2


async def test_a_replay_that_timed_out_is_tried_again_in_smaller_steps(link, network):
    await reconnect(link, network, 300, PLAIN, 0.02)
    await asyncio.sleep(15)
    assert (link.mode, len(network.dials)) == (Mode.BERTH, 4)  # the other address is tried too


async def test_a_very_long_replay_keeps_no_batch_waiting_and_lets_no_summary_take_over(link, network):
    await reconnect(link, network, 6000, PLAIN, 0.01)
    assert await free(link) is None
    assert now() == pytest.approx(2 + REPLAY_TIMEOUTS * TIMEOUT, abs=0.1)
    await asyncio.sleep(40)
    assert link.mode is Mode.DOWN and link.silent_for < TIMEOUT
    await asyncio.sleep(10)
    assert await free(link) == 7


async def test_costly_questions_are_asked_a_few_at_a_time(link, network):
    network.servers[HERE] = Server(each=0.05)
    link.start()
    waiting = {Question(SPREAD, f"w{number}") for number in range(64)}
    for _ in range(2):
        waiting -= (await link.ask([*waiting])).keys()
    assert not waiting and len(network.dials) == 1


async def test_a_connection_that_drops_at_once_gets_no_second_chance(link, network):
    leaving = network.servers[HERE] = Server()
    link.start()
    await asyncio.sleep(0.5)
    network.servers[HERE] = Server(delay=1)
    leaving.stop()
    await asyncio.sleep(0.01)
    assert link.mode is Mode.DOWN


async def test_a_stock_estimator_gets_karmadas_calls_until_berths_takes_its_place(link, network):
    server = network.servers[HERE] = Server(is_stock=True)
    link.start()
    assert await free(link) is None
    assert (link.mode, await free(link, Question(PLAIN))) == (Mode.STOCK, 5)
    server.is_stock = False
    await asyncio.sleep(HEARTBEAT_SECONDS + 0.01)
    assert (link.mode, await free(link), len(network.dials)) == (Mode.BERTH, 7, 1)


@pytest.mark.parametrize(
    ("status", "mode"), [(Status.INVALID_ARGUMENT, Mode.STOCK), (Status.UNAVAILABLE, Mode.DOWN)]
)
async def test_only_a_failure_that_is_not_about_the_request_takes_a_stock_estimator_down(
    link, network, status, mode
):
    server = network.servers[HERE] = Server(is_stock=True)
    link.start()
    await link.dialled()
    server.failure = status
    assert (await free(link, Question(PLAIN)), link.mode) == (None, mode)


@pytest.mark.parametrize(
    ("kind", "count", "minds_claims"),
    [({"is_stock": True}, 5, False), ({"revision": 0}, 5, False), ({"revision": 1}, 5, True), ({}, 2, True)],
)
async def test_stuck_replicas_are_asked_of_on_the_stream_only_where_that_is_understood(
    link, network, kind, count, minds_claims
):
    network.servers[HERE] = Server(**kind)
    link.start()
    await link.dialled()
    assert (await link.unschedulable(WEB, 300), link.minds_claims) == (count, minds_claims)
