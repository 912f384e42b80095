"""The event loop's stalls are measured, on virtual time and a CPU clock that the test moves."""

import asyncio
from types import SimpleNamespace

import pytest
from prometheus_client import REGISTRY

from berth_kube import stalls

pytestmark = pytest.mark.looptime


@pytest.fixture
def cpu(monkeypatch):
    cpu = SimpleNamespace(used=0.0, readings=0)

    def thread_time():
        cpu.readings += 1
        return cpu.used

    monkeypatch.setattr(stalls, "time", SimpleNamespace(thread_time=thread_time))
    return cpu


async def test_the_longest_turn_is_reported_and_not_the_sum_of_turns(cpu):
    with stalls.Stalls():
        for turn in (0.02, 0.3, 0.1, 0.1, 0.1, 0.1):
            cpu.used += turn
            await asyncio.sleep(0.03)
    assert REGISTRY.get_sample_value("berth_event_loop_longest_stall_seconds") == pytest.approx(0.3)


async def test_an_idle_loop_is_seldom_looked_at(cpu):
    with stalls.Stalls():
        await asyncio.sleep(10)
    assert 300 < cpu.readings <= 402
