"""The scheduler's end of a stream, on virtual time."""

import asyncio

import pytest

from berth_contract import REVISION
from berth_contract.demand import Demand, Part, Question
from berth_contract.room import ANY_POD, namespace_tag
from berth_kube.pods import PodTemplate
from berth_proto.client import berth
from berth_scheduler import metrics
from berth_scheduler.engine.ports import Wakeup
from berth_scheduler.estimators.bounds import MAX_NEWS, MAX_REMARKS, MAX_TEXT
from berth_scheduler.estimators.outbox import LINGER_SECONDS, MAX_ITEMS, MAX_STUCK_QUESTIONS, Outbox
from berth_scheduler.estimators.session import HEARTBEAT_SECONDS, Session
from tests.support import wire
from tests.support.objects import avoiding, pod_term, read, template

pytestmark = pytest.mark.looptime

TIMEOUT = 3
PLAIN = Demand("default", (Part(),))
QUESTION = Question(PLAIN, "web")


class Estimator:
    """The other end. It notes what it is sent, and what the session makes of its reports."""

    def __init__(self):
        self.outbox, self.updates, self.news = Outbox(), [], []
        self.reports, self.ready = asyncio.Queue(), asyncio.Event()
        self.respond = lambda update: berth.Report(
            serial=update.serial,
            applied=update.serial,
            revision=REVISION,
            answers=[berth.Answer(free=7) for _ in update.questions],
        )

    async def connect(self):
        self.ready.clear()
        session = Session("m1", self.outbox, self, TIMEOUT, metrics.ESTIMATOR_LATENCY.labels("m1"))
        self.session = asyncio.create_task(session.run(self, self.ready.set))
        await self.ready.wait()

    async def disconnect(self):
        self.session.cancel()
        await asyncio.gather(self.session, return_exceptions=True)

    async def tell(self, **news):
        self.reports.put_nowait(berth.Report(**{"applied": self.updates[-1].serial} | news))
        await asyncio.sleep(0.001)

    async def send(self, update):
        self.updates.append(update)
        if report := self.respond(update):
            self.reports.put_nowait(report)

    async def receive(self):
        return await self.reports.get()

    def reservation_ended(self, cluster, workload, *, refused):
        self.news.append(("refused" if refused else "ended", workload))

    def wakeup_fired(self, binding):
        self.news.append(("fired", binding))

    def reserved(self):
        return [(each.workload, each.count) for update in self.updates for each in update.reservations]


@pytest.fixture
async def estimator():
    yield (made := Estimator())
    await made.disconnect()


async def test_a_question_never_overtakes_a_reservation(estimator):
    await estimator.connect()
    for number in range(MAX_ITEMS + 1):
        estimator.outbox.reserve(f"w{number}", PLAIN, 1)
    [room] = await estimator.outbox.ask([QUESTION])
    assert room.free == 7
    assert [(len(each.reservations), len(each.questions)) for each in estimator.updates[2:]] == [
        (MAX_ITEMS, 0),
        (1, 1),
    ]


async def test_a_reservation_waits_briefly_for_company_and_is_not_sent_twice(estimator):
    await estimator.connect()
    estimator.outbox.reserve("web", PLAIN, 2)
    await asyncio.sleep(LINGER_SECONDS / 2)
    assert estimator.reserved() == []
    await asyncio.sleep(LINGER_SECONDS)
    estimator.outbox.reserve("web", PLAIN, 2)
    await asyncio.sleep(60)
    assert estimator.reserved() == [("web", 2)]


async def test_a_new_stream_is_told_all_that_stands_before_it_counts_as_ready(estimator):
    await estimator.connect()
    for name in ("kept", "gone"):
        estimator.outbox.reserve(name, PLAIN, 1)
    await estimator.disconnect()
    estimator.outbox.unreserve("gone")
    estimator.updates.clear()
    await estimator.connect()
    assert estimator.reserved() == [("kept", 1)]


async def test_silence_ends_it_within_a_heartbeat_and_a_timeout(estimator, looptime):
    await estimator.connect()
    estimator.respond = lambda _: None
    with pytest.raises(TimeoutError):
        await estimator.session
    assert looptime == HEARTBEAT_SECONDS + TIMEOUT


async def test_a_question_that_is_cut_off_gets_no_answer_rather_than_a_wrong_one(estimator):
    await estimator.connect()
    estimator.respond = lambda update: berth.Report(serial=update.serial)
    assert await estimator.outbox.ask([QUESTION]) is None
    with pytest.raises(ConnectionError, match="0 answers to 1 questions"):
        await estimator.session


async def test_news_is_passed_on_once_unless_it_is_about_what_has_been_replaced(estimator):
    await estimator.connect()
    for name in ("seen", "refused", "remade"):
        estimator.outbox.reserve(name, PLAIN, 1)
    estimator.outbox.set_wakeup("waiting", Wakeup(QUESTION, 1))
    await asyncio.sleep(1)
    estimator.outbox.reserve("remade", PLAIN, 5)
    for _ in range(2):
        ended = ["seen", "refused", "remade"]
        await estimator.tell(
            ended_reservations=ended, refused_reservations=["refused"], fired_wakeups=["waiting"]
        )
    await asyncio.sleep(1)
    await estimator.tell(ended_reservations=["remade"], applied=estimator.updates[-1].serial - 1)
    assert estimator.news == [("ended", "seen"), ("refused", "refused"), ("fired", "waiting")]


async def test_the_first_releases_answers_are_taken_to_mind_all_that_they_might(estimator):
    def respond(update):
        answer = wire.field(1, 3) + wire.field(2, "quota team: pods") + wire.field(4, 1)
        return berth.Report.FromString(
            wire.field(1, update.serial) + wire.field(2, *[answer] * len(update.questions))
        )

    estimator.respond = respond
    await estimator.connect()
    lonely = Demand(
        "default", (Part(template=read(template(affinity=avoiding(pod_term("web"))), PodTemplate)),)
    )
    plain, minding = await estimator.outbox.ask([QUESTION, Question(lonely, "web")])
    assert (plain.free, plain.limit, plain.minds) == (3, "quota team: pods", {namespace_tag("default")})
    assert minding.minds == {namespace_tag("default"), ANY_POD}


async def test_stuck_questions_go_a_few_at_a_time_and_no_count_is_not_zero(estimator):
    def respond(update):
        counts = [{"count": 0} if each.name == "known" else {} for each in update.stuck_questions]
        return berth.Report(serial=update.serial, stuck_answers=counts)

    estimator.respond = respond
    await estimator.connect()
    asked = [berth.StuckQuestion(name=name) for name in ["known"] * MAX_STUCK_QUESTIONS + ["unknown"]]
    assert await asyncio.gather(*map(estimator.outbox.ask_stuck, asked)) == [0] * MAX_STUCK_QUESTIONS + [None]
    assert [len(each.stuck_questions) for each in estimator.updates[2:]] == [MAX_STUCK_QUESTIONS, 1]


@pytest.mark.parametrize(
    ("report", "complaint"),
    [
        ({"serial": 2}, "update 2, which awaits none"),
        ({"serial": 3}, "update 3, which awaits none"),
        ({"fired_wakeups": [""] * (MAX_NEWS + 1)}, "names in a report"),
    ],
)
async def test_a_report_that_no_estimator_would_send_ends_it(estimator, report, complaint):
    await estimator.connect()
    await estimator.tell(**report)
    with pytest.raises(ConnectionError, match=complaint):
        await estimator.session


async def test_an_answers_words_are_cut_short_and_stay_text(estimator):
    long = "\x1b[2J\n" + "x" * 10_000
    answer = berth.Answer(limit=long, not_judged=[long] * 100, minds=[long])
    estimator.respond = lambda update: berth.Report(
        serial=update.serial, revision=REVISION, answers=[answer] * len(update.questions)
    )
    await estimator.connect()
    [room] = await estimator.outbox.ask([QUESTION])
    assert room.limit == "\\x1b[2J\\n".ljust(MAX_TEXT, "x")
    assert (room.not_judged, room.minds) == ((room.limit,) * MAX_REMARKS, {ANY_POD})
