"""Finding every scheduler replica behind one address, on virtual time."""

import asyncio
import random
from itertools import pairwise

import pytest

from berth_estimator.service import session
from berth_estimator.service.schedulers import LAST_STEP, LAST_STEP_ALONE, Schedulers
from berth_kube.clock import now
from berth_kube.service import running
from tests.support.members import FedMember

pytestmark = pytest.mark.looptime


@pytest.fixture(autouse=True)
def seeded(monkeypatch):
    monkeypatch.setattr(random, "uniform", random.Random(1).uniform)
    monkeypatch.setattr(session, "NEWS_INTERVAL", 1)


class Stream:
    def __init__(self, replica, address):
        self.replica, self.lost, self._address = replica, asyncio.Event(), address

    async def read(self):
        await self.lost.wait()
        raise ConnectionError("gone")

    async def close(self):
        del self._address.streams[self.replica]


class Address:
    """It leads to a replica at random. It is the estimator's feed as well."""

    def __init__(self, *replicas):
        self.replicas, self.streams, self.dials = list(replicas), {}, []
        self.member, self.problem, self.hangs_up = FedMember(), "", False
        self._random = random.Random(2)

    def why_not_ready(self):
        return self.problem

    def estimator(self):
        return running(Schedulers(self, self._dial).run())

    def replace(self, old, new):
        self.replicas[self.replicas.index(old)] = new
        self.streams[old].lost.set()

    def gaps(self):
        return [b - a for a, b in pairwise(self.dials)]

    async def _dial(self, held):
        self.dials.append(now())
        if not self.replicas:
            raise ConnectionRefusedError
        if (replica := self._random.choice(self.replicas)) in held:
            return None
        self.streams[replica] = stream = Stream(replica, self)
        if self.hangs_up:
            stream.lost.set()
        return stream


async def test_it_finds_every_replica_and_each_replacement_within_three_seconds():
    async with (address := Address(0, 1, 2)).estimator():
        for new in range(3, 13):
            await asyncio.sleep(3)
            assert set(address.streams) == set(address.replicas)
            await asyncio.sleep(60)
            address.replace(new - 3, new)


async def test_it_slows_down_with_jitter_and_still_finds_a_replica_that_is_added():
    async with (address := Address(0)).estimator():
        await asyncio.sleep(300)
        gaps = address.gaps()[-20:]
        assert LAST_STEP / 2 <= min(gaps) < LAST_STEP < max(gaps) <= LAST_STEP * 1.5
        address.replicas.append(1)
        await asyncio.sleep(60)
        assert set(address.streams) == {0, 1}


async def test_with_no_scheduler_it_tries_often_enough_for_one_that_is_starting():
    async with (address := Address()).estimator():
        await asyncio.sleep(120)
    assert min(address.gaps()[-20:]) >= LAST_STEP_ALONE / 2 and max(address.gaps()) <= 3


async def test_a_scheduler_that_keeps_hanging_up_is_not_hammered():
    (address := Address(0)).hangs_up = True
    async with address.estimator():
        await asyncio.sleep(120)
    assert min(address.gaps()[-20:]) >= LAST_STEP_ALONE / 2


async def test_while_cut_off_from_its_cluster_it_leaves_the_schedulers_to_a_spare():
    async with (address := Address(0)).estimator():
        await asyncio.sleep(10)
        address.problem, address.dials = "cut off", []
        await asyncio.sleep(60)
        assert (address.streams, address.dials) == ({}, [])
        address.problem = ""
        await asyncio.sleep(3)
        assert set(address.streams) == {0}
