"""A scheduler's stream, on virtual time and with no gRPC."""

import asyncio
import json

import pytest

from berth_contract import REVISION
from berth_estimator.service import session
from berth_estimator.service.status import StatusError
from berth_kube import turns
from berth_proto.server import berth
from tests.support.member_objects import (
    STUCK,
    deployed,
    limit_range,
    replica_set,
    runtime_class,
)
from tests.support.members import FedMember
from tests.support.objects import avoiding, container, node, pod, pod_term, quota, template

pytestmark = pytest.mark.looptime

WEB = "apps/Deployment/default/web"
#: As release 0.1.0 sends them: a greeting; a reservation of 6, a wake-up and two questions; a withdrawal.
RELEASED = (
    b"\x08\x01\x12\x02m1",
    b'\x08\x02\x12\x02m1\x1a\x02[]"\xa0\x01{"namespace":"default","parts":[{"template":{"metad'
    b'ata":{"labels":{"app":"web"}},"spec":{"containers":[{"name":"app'
    b'","resources":{"requests":{"cpu":"1"}}}]}}}]}"\xa0\x01{"namespace":"de'
    b'fault","parts":[{"template":{"metadata":{"labels":{"app":"big"}}'
    b',"spec":{"containers":[{"name":"app","resources":{"requests":{"c'
    b'pu":"4"}}}]}}}]}*\x1f\x12\x1bapps/Deployment/default/web\x18\x06:\x13\n\x0bdefault/big'
    b"\x12\x02\x08\x01\x18\x01B\x02\x08\x01B\x1f\x12\x1bapps/Deployment/default/web\x18\x06",
    b"\x08\x03\x12\x02m1*\x1d\x12\x1bapps/Deployment/default/web",
)


def demand(pod_template=None):
    return json.dumps({"namespace": "default", "parts": [{"template": pod_template or template()}]}).encode()


class Stream:
    """A transport, with the scheduler's end of it."""

    def __init__(self, feed, verified):
        self._updates, self._answers, self.news = asyncio.Queue(), asyncio.Queue(), berth.Report()
        self.task = asyncio.create_task(session.Session(feed, self, verified=verified).serve(feed.stopping))

    async def read(self):
        return await self._updates.get()

    async def write(self, message):
        report = berth.Report.FromString(message)
        assert report.revision == REVISION
        self.news.MergeFrom(report)
        if report.serial:
            self._answers.put_nowait(report)

    def post(self, data=None, **fields):
        self._updates.put_nowait(
            data or berth.Update(**{"serial": 1, "cluster": "m1"} | fields).SerializeToString()
        )

    async def send(self, data=None, **fields):
        self.post(data, **fields)
        return await asyncio.wait_for(self._answers.get(), 1)

    async def reserve(self, count, pod_template=None):
        await self.send(demands=[demand(pod_template)], reservations=[{"workload": WEB, "count": count}])

    async def wait_for_room(self, count, pod_template=None):
        await self.send(demands=[demand(pod_template)], wakeups=[{"name": "waiting", "count": count}])

    async def ask(self, pod_template=None, **question):
        return (await self.send(demands=[demand(pod_template)], questions=[question])).answers[0]

    async def heard(self, seconds=15):
        await asyncio.sleep(seconds)
        news, self.news = self.news, berth.Report()
        return {field.name: list(value) for field, value in news.ListFields() if "_" in field.name}

    async def close(self):
        self._updates.put_nowait(None)
        await self.task

    async def failure(self):
        with pytest.raises(StatusError) as raised:
            await asyncio.wait_for(self.task, 1)
        return f"{raised.value.code.name}: {raised.value}"


class Feed:
    def __init__(self):
        self.member, self.problem = FedMember(node("n0", 8)).listed(), ""
        self.stopping, self.streams = asyncio.Event(), []

    def why_not_ready(self):
        return self.problem

    def current(self, cluster):
        if cluster != "m1":
            raise ValueError("another cluster")
        return self.member

    def connect(self, verified=True):
        self.streams.append(Stream(self, verified))
        return self.streams[-1]


@pytest.fixture
async def feed():
    feed = Feed()
    yield feed
    for stream in feed.streams:
        if not stream.task.done():
            await stream.close()


@pytest.mark.parametrize("verified", [True, False])
async def test_the_released_scheduler_is_understood(feed, verified):
    feed.member.put(quota("q", {"pods": "99"}))
    stream = feed.connect(verified)
    assert (await stream.send(RELEASED[0])).serial == 1
    report = await stream.send(RELEASED[1])
    assert [(each.free, each.under_quota) for each in report.answers] == [(0, True), (2, True)]
    assert await stream.heard() == {}
    assert (await stream.send(RELEASED[2])).applied == 3
    assert await stream.heard() == {"fired_wakeups": ["default/big"]}


async def test_an_answer_carries_all_that_the_room_has(feed):
    feed.member.put(limit_range(default={"memory": "1Gi"}), *deployed("web", "n0", "n0"))
    asked = template(affinity=avoiding(pod_term("web")), schedulingGates=[{"name": "queue"}])
    answer = await feed.connect().ask(asked, workload=WEB, placed=2)
    assert (answer.free, answer.unfit, answer.requests["memory"]) == (0, 1, 2**30)
    assert (answer.minds, answer.not_judged) == (["label:app=web"], ["scheduling gates"])


async def test_like_questions_share_an_answer_only_if_their_workloads_are_new(feed):
    feed.member.put(*deployed("web", "n0", "n0"))
    questions = [{"workload": name} for name in (f"{WEB}-a", WEB, f"{WEB}-b")]
    report = await feed.connect().send(demands=[demand()], questions=questions)
    assert [each.free for each in report.answers] == [6, 8, 6]


async def test_a_limit_is_left_out_only_where_there_is_room_enough(feed):
    questions = [{"workload": f"{WEB}-{enough}", "enough": enough} for enough in (8, 9, 0)]
    report = await feed.connect().send(demands=[demand()], questions=questions)
    assert [(each.free, each.limit) for each in report.answers] == [(8, ""), (8, "cpu"), (8, "cpu")]


async def test_a_thawed_leader_takes_only_its_own_reservation_with_it(feed):
    old, new = feed.connect(), feed.connect()
    await old.reserve(5)
    await new.reserve(5)
    assert (await new.ask()).free == 3
    await old.reserve(0)
    await old.close()
    assert [(await new.ask(without_reservations=each)).free for each in (False, True)] == [3, 8]
    await new.close()
    assert feed.member.fits(template()) == 8


async def test_an_unverified_stream_changes_only_its_own_answers(feed):
    stranger, scheduler = feed.connect(verified=False), feed.connect(verified=False)
    await stranger.send(elastic_nodes='[{"allocatable": {"cpu": "9", "memory": "1Gi"}, "maxNodes": 2}]')
    await stranger.reserve(8)
    answers = [await each.ask() for each in (stranger, scheduler)]
    assert [(each.free, each.elastic) for each in answers] == [(0, 9), (8, 0)]


async def test_news_of_a_reservation_comes_unasked(feed):
    stream, (deployment, owner, first, _) = feed.connect(), deployed("web", "n0", "n0")
    await stream.reserve(2)
    feed.member.put(deployment, owner, first)
    assert await stream.heard() == {"advanced_reservations": [WEB]}
    feed.member.put(replica_set(deployment, refused="denied"))
    feed.member.tick(10)
    assert await stream.heard() == {"ended_reservations": [WEB], "refused_reservations": [WEB]}


async def test_a_wakeup_fires_once_when_there_is_room_enough(feed):
    stream, hogs = feed.connect(), [pod(f"hog-{n}", "n0", 4) for n in range(2)]
    feed.member.put(*hogs)
    await stream.wait_for_room(5)
    feed.member.delete(hogs[0])
    assert await stream.heard() == {}
    feed.member.delete(hogs[1])
    assert await stream.heard() == {"fired_wakeups": ["waiting"]}
    feed.member.put(node("n1"))
    assert await stream.heard() == {}


async def test_a_cancelled_wakeup_does_not_fire(feed):
    stream = feed.connect()
    await stream.wait_for_room(9)
    await stream.send(cancelled_wakeups=["waiting"])
    feed.member.put(node("n1"))
    assert await stream.heard() == {}


async def test_a_refusal_wakes_when_its_cause_goes(feed):
    stream = feed.connect()
    await stream.wait_for_room(1, template(runtimeClassName="kata"))
    assert await stream.heard() == {}
    feed.member.put(runtime_class("kata"))
    assert await stream.heard() == {"fired_wakeups": ["waiting"]}


async def test_room_that_a_stuck_pod_stops_holding_wakes_others(feed):
    stream = feed.connect()
    feed.member.put(pod("stuck", None, 8, status=STUCK))
    feed.member.tick(1)
    await stream.wait_for_room(1)
    assert await stream.heard() == {}
    feed.member.tick(31)
    assert await stream.heard() == {"fired_wakeups": ["waiting"]}


VAST = container(extra={"memory": "8Ei"})


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (
            demand(
                template(containers=[VAST], initContainers=[VAST | {"name": "s", "restartPolicy": "Always"}])
            ),
            "memory",
        ),
        (demand(template(affinity=avoiding(*[pod_term("web")] * 1000))), "more than 100 pod affinity terms"),
        (demand(template(cpu="lots")), "is not a quantity"),
        (b'{"unknown":' + b"[" * 100_000 + b"]" * 100_000 + b"}", "nested too deeply"),
        (b"\xff", "malformed"),
    ],
    ids=["8Ei", "terms", "quantity", "nesting", "bytes"],
)
async def test_a_demand_that_cannot_be_counted_harms_nothing_else(feed, bad, cause):
    stream = feed.connect()
    report = await stream.send(
        demands=[bad, demand()],
        elastic_nodes="nonsense",
        reservations=[{"workload": WEB, "count": 3}, {"workload": f"{WEB}-2", "count": 2, "demand": 1}],
        wakeups=[{"name": "bad", "count": 1}, {"name": "good", "count": 1, "question": {"demand": 1}}],
        questions=[{"demand": 0}, {"demand": 1}, {"demand": 2}],
    )
    assert [each.free for each in report.answers] == [0, 6, 0]
    assert cause in report.answers[0].limit
    assert (await stream.heard())["fired_wakeups"] == ["good"]
    assert (await stream.ask()).free == 6


@pytest.mark.parametrize(
    ("update", "failure"),
    [
        ({"cluster": "m2"}, "INVALID_ARGUMENT: another cluster"),
        ({"data": b"\xff"}, "INVALID_ARGUMENT: not a Update message"),
        ({"questions": [{}] * 1025}, "RESOURCE_EXHAUSTED: more than 1024 questions in an update"),
        ({"reservations": [{}] * 1025}, "RESOURCE_EXHAUSTED: more than 1024 reservations in an update"),
        ({"wakeups": [{"name": "x" * 1025}]}, "RESOURCE_EXHAUSTED: more than 1024 characters in a name"),
        (
            {"reservations": [{"workload": name, "count": 1} for name in "abc"]},
            "RESOURCE_EXHAUSTED: more than 3 standing reservations",
        ),
        (
            {"wakeups": [{"name": name, "count": 99} for name in "abcd"]},
            "RESOURCE_EXHAUSTED: more than 3 standing wake-ups",
        ),
    ],
)
async def test_a_stream_that_breaks_the_rules_is_ended_and_leaves_nothing(feed, monkeypatch, update, failure):
    monkeypatch.setattr(session, "MAX_STANDING", 3)
    stream = feed.connect()
    await stream.reserve(4)
    stream.post(demands=[demand()], **update)
    assert await stream.failure() == failure
    assert feed.member.fits(template()) == 8


async def test_a_long_update_lets_other_streams_be_answered_meanwhile(feed, monkeypatch):
    monkeypatch.setattr(turns, "CPU_SECONDS", 0)
    busy, other = feed.connect(), feed.connect()
    long = asyncio.create_task(busy.send(demands=[demand()], questions=[{}] * 100))
    await asyncio.sleep(0)
    assert (await other.ask()).free == 8
    assert not long.done()
    assert len((await long).answers) == 100


async def test_a_stream_that_ends_gives_its_reservations_up_in_turns(feed, monkeypatch):
    leaving, other = feed.connect(), feed.connect()
    await leaving.send(
        demands=[demand()], reservations=[{"workload": f"w{n}", "count": 1} for n in range(100)]
    )
    monkeypatch.setattr(turns, "CPU_SECONDS", 0)
    closing = asyncio.create_task(leaving.close())
    await other.ask()
    assert 0 < len(feed.member.reservations) < 100
    await closing
    assert (await other.ask()).free == 8


async def test_much_news_is_cut_into_several_reports(feed, monkeypatch):
    monkeypatch.setattr(session, "MAX_NEWS", 2)
    stream = feed.connect()
    await stream.send(demands=[demand()], wakeups=[{"name": name, "count": 1} for name in "abcde"])
    assert sorted((await stream.heard(session.NEWS_INTERVAL * 1.5))["fired_wakeups"]) == list("abcde")


async def test_a_stream_ends_when_the_cluster_is_lost_or_the_estimator_stops(feed):
    feed.problem = "cut off"
    assert await feed.connect().failure() == "UNAVAILABLE: cut off"
    feed.stopping.set()
    assert await feed.connect().failure() == "UNAVAILABLE: the estimator is stopping"
