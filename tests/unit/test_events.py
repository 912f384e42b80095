"""On virtual time."""

import asyncio

import pytest

from berth_kube.events import MAX_MESSAGE, PATIENCE_SECONDS, EventRecorder
from berth_kube.model import ObjectReference
from berth_kube.service import running

pytestmark = pytest.mark.looptime


class Clock:
    """Stands in for the client, and notes when each event is sent."""

    def __init__(self):
        self.sent, self.messages = [], []

    async def request(self, _method, _path, event, **_):
        self.messages.append(event["message"])
        self.sent.append(round(asyncio.get_running_loop().time()))


@pytest.mark.parametrize(("busy_for", "sent_at"), [(0, 0), (3, 3), (3600, PATIENCE_SECONDS)])
async def test_events_make_way_for_placements_but_not_for_ever(busy_for, sent_at):
    recorder = EventRecorder(clock := Clock(), None)
    began = round(asyncio.get_running_loop().time())
    recorder.quiet.clear()
    async with running(recorder.run()):
        for _ in range(100):
            recorder.record(ObjectReference(name="web"), "berth", "Placed", "", warning=False)
        await asyncio.sleep(busy_for)
        await recorder.flush(60)
    assert clock.sent == [began + sent_at] * 100


async def test_control_characters_are_spelt_out_within_the_limit_on_length():
    recorder = EventRecorder(clock := Clock(), None)
    async with running(recorder.run()):
        recorder.record(ObjectReference(name="web"), "berth", "Placed", "\x1b" * MAX_MESSAGE, warning=False)
        await recorder.flush(60)
    assert clock.messages == [r"\x1b" * (MAX_MESSAGE // 4)]
