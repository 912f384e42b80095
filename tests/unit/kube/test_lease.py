"""Who works under a Lease, and when they stop. On virtual time."""

import asyncio
import random

import pytest

from berth_kube.client import ApiError
from berth_kube.clock import now
from berth_kube.kinds import LEASES
from berth_kube.lease import Lease, LeaseTiming, NotLeading
from tests.support.fake_api import FakeClient, failing, seconds_until, slow

pytestmark = pytest.mark.looptime
PATH = LEASES.path("system")
USUAL = LeaseTiming()


class Candidate:
    def __init__(self, api, timing):
        self.client = FakeClient(api)
        self.lease = Lease(self.client, "system", "lock", timing)
        self.working, self.terms = False, 0

    async def work(self):
        self.working, self.terms = True, self.terms + 1
        try:
            await asyncio.Future()
        finally:
            self.working = False

    async def stop(self):
        self.task.cancel()
        await asyncio.wait([self.task])

    def may_write(self):
        try:
            self.lease.guard()
        except NotLeading:
            return False
        return True


@pytest.fixture
def join(api, spawn):
    async def start(how="lead", timing=USUAL, before=None):
        candidate = Candidate(api, timing)
        candidate.client.before = before
        candidate.task = spawn(getattr(candidate.lease, how)(candidate.work))
        await asyncio.sleep(3.1)
        return candidate

    return start


def record(api):
    return api.objects[PATH]["lock"]["spec"]


def karmada_writes(api, renewed="2001-01-01T00:00:00.000000Z", seconds=15):
    spec = {"holderIdentity": "karmada_1", "leaseDurationSeconds": seconds, "renewTime": renewed}
    api.put(PATH, "lock", spec=spec)


def writes(request):
    return request.verb != "GET"


async def test_one_leads_for_as_long_as_it_renews(api, join):
    leader, standby = await join(), await join()
    await asyncio.sleep(100)
    assert (leader.working, leader.terms, standby.terms) == (True, 1, 0)
    assert (leader.may_write(), standby.may_write()) == (True, False)
    assert not any(map(writes, standby.client.requests))
    assert (record(api)["leaseDurationSeconds"], record(api)["leaseTransitions"]) == (15, 0)


async def test_a_released_lease_is_taken_within_a_second(api, join):
    leader, standby = await join(), await join()
    await leader.stop()
    await leader.lease.release()
    assert await seconds_until(lambda: standby.working) < 1
    assert record(api)["leaseTransitions"] == 1


async def test_a_killed_leaders_lease_is_taken_when_it_ends_and_no_sooner(join):
    leader, standby = await join(), await join()
    await leader.stop()
    await seconds_until(lambda: standby.working)
    assert 15 <= now() - leader.client.requests[-1].at < 16.2


async def test_expiry_goes_by_the_holders_duration_and_never_by_its_clock(api, join):
    karmada_writes(api, seconds=60)
    standby = await join()
    for second in range(3):
        karmada_writes(api, f"2001-01-01T00:00:0{second}.000000Z", seconds=60)
        await asyncio.sleep(50)
    karmada_writes(api, "2999-01-01T00:00:00.000000Z", seconds=60)
    assert 60 <= await seconds_until(lambda: standby.terms) < 61.2


@pytest.mark.parametrize("trouble", [failing(500), slow(3600)], ids=["errors", "silence"])
async def test_a_leader_that_cannot_renew_stops_by_its_deadline_and_leads_afresh_later(join, trouble):
    leader = await join()
    renewed_at = leader.client.requests[-1].at
    leader.client.before = trouble
    await seconds_until(lambda: not leader.working)
    assert now() - renewed_at == pytest.approx(10, abs=0.11)
    assert not leader.may_write()
    leader.client.before = None
    await seconds_until(lambda: leader.working, limit=8)
    assert leader.terms == 2


async def test_a_leader_that_was_paused_past_its_deadline_may_not_write(join):
    leader = await join()
    await leader.stop()  # nothing of it runs, so only the guard can know
    assert leader.may_write()
    await asyncio.sleep(10)
    assert not leader.may_write()


async def test_a_leader_stops_when_it_sees_another_holder_and_leaves_that_lease_alone(api, join):
    leader = await join()
    karmada_writes(api, seconds=600)
    assert await seconds_until(lambda: not leader.working) <= 2
    await leader.lease.release()
    await asyncio.sleep(60)
    assert (leader.may_write(), record(api)["holderIdentity"]) == (False, "karmada_1")


async def test_a_deleted_lease_is_made_again_without_a_break(api, join):
    leader = await join()
    api.delete(PATH, "lock")
    await asyncio.sleep(60)
    assert (leader.working, leader.terms, record(api)["leaseDurationSeconds"]) == (True, 1, 15)


@pytest.mark.parametrize("side", ["before", "after"])
@pytest.mark.parametrize(
    "trouble",
    [slow(3, only=writes), slow(6, only=writes), slow(3)],
    ids=["writes take 3s", "writes take 6s", "reads and writes take 3s"],
)
async def test_a_slow_server_costs_no_term(join, side, trouble):
    leader, standby = await join(), await join()
    for each in (leader, standby):
        setattr(each.client, side, trouble)
    await asyncio.sleep(100)
    assert (leader.working, leader.terms, standby.terms) == (True, 1, 0)


@pytest.mark.parametrize("seconds", [3, 6, 9])
async def test_a_lease_is_won_with_a_write_that_takes_up_to_the_renew_deadline(join, seconds):
    candidate = await join(before=slow(seconds, only=writes))
    await asyncio.sleep(seconds - 3)
    assert candidate.working


@pytest.mark.parametrize("verb", ["GET", "PUT"])
async def test_one_request_that_is_never_answered_costs_no_term(join, verb):
    leader, dead = await join(), [verb]
    leader.client.before = slow(3600, only=lambda request: request.verb in dead and dead.pop())
    await asyncio.sleep(60)
    assert (leader.working, leader.terms, dead) == (True, 1, [])


async def test_a_standby_obeys_retry_after(join):
    standby = await join(before=failing(429, retry_after=20))
    await asyncio.sleep(50)
    assert len(standby.client.requests) == 3


def unreliable(rng):
    async def meddle(_):
        await asyncio.sleep(rng.choice([0, 0, 0, 0, 0.1, 1, 3, 8, 20]))
        if rng.random() < 0.1:
            raise ApiError(0, "Unreachable", "lost")

    return meddle


@pytest.mark.parametrize("others", ["lead", "share"])
async def test_nobody_works_beside_a_leader_however_requests_are_delayed_or_lost(join, others):
    candidates = leader, *rest = [await join(how) for how in ("lead", others, others)]
    for each in candidates:
        each.client.before = each.client.after = unreliable(random.Random(candidates.index(each)))
    for _ in range(1500):
        await asyncio.sleep(1)
        writing = [each.may_write() for each in rest]
        assert leader.may_write() + (sum(writing) if others == "lead" else any(writing)) <= 1
    assert min(each.terms for each in candidates) > 1


async def test_all_who_share_a_lease_work_while_one_renews_it(join):
    sharers = [await join("share") for _ in range(3)]
    outsider = await join("lead")
    await asyncio.sleep(100)
    assert [(each.working, each.terms) for each in sharers] == [(True, 1)] * 3
    assert [any(map(writes, each.client.requests)) for each in sharers] == [True, False, False]
    assert outsider.terms == 0


async def test_sharers_need_not_have_the_same_timing(join):
    _, other = await join("share", LeaseTiming(60, 40, 20)), await join("share", LeaseTiming(3, 2, 0.25))
    await asyncio.sleep(100)
    assert (other.working, other.terms) == (True, 1)


async def test_a_shared_lease_that_is_released_passes_on_without_a_break(api, join):
    holder, *others = [await join("share") for _ in range(3)]
    await holder.stop()
    await holder.lease.release()
    await asyncio.sleep(60)
    assert [(each.working, each.terms) for each in others] == [(True, 1)] * 2
    assert record(api)["leaseTransitions"] == 1


async def test_a_sharer_that_does_not_hold_the_lease_does_not_release_it(api, join):
    _, other = await join("share"), await join("share")
    await other.stop()
    await other.lease.release()
    assert record(api)["holderIdentity"].startswith("berth/")


async def test_sharers_stop_before_an_unrenewed_lease_ends_and_then_take_it_over(join):
    holder, *others = [await join("share") for _ in range(3)]
    await holder.stop()
    assert await seconds_until(lambda: not any(each.working for each in others)) <= 10
    assert await seconds_until(lambda: all(each.working for each in others)) < 8


async def test_a_shared_lease_is_not_trusted_until_it_is_seen_renewed(join):
    await (await join("share")).stop()
    late = await join("share")
    await asyncio.sleep(11)
    assert late.terms == 0


async def test_sharers_stop_when_anyone_else_holds_the_lease(api, join):
    sharers = [await join("share") for _ in range(2)]
    karmada_writes(api)
    assert await seconds_until(lambda: not any(each.working for each in sharers)) <= 2
    for second in range(30):
        karmada_writes(api, f"2001-01-01T00:00:{second:02}.000000Z")
        await asyncio.sleep(2)
    assert [each.terms for each in sharers] == [1, 1]
