"""A session's transport, over a channel that we dialled."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from grpclib.client import Channel, Stream
from grpclib.const import Cardinality

from berth_proto import BERTH_SERVICE
from berth_proto.client import berth


@dataclass(frozen=True)
class DialledStream:
    stream: Stream[berth.Update, berth.Report]

    async def send(self, update: berth.Update) -> None:
        await self.stream.send_message(update)

    async def receive(self) -> berth.Report:
        """A stock estimator makes it raise UNIMPLEMENTED."""
        report = await self.stream.recv_message()
        if report is None:
            await self.stream.end()
            await self.stream.recv_trailing_metadata()  # raises the estimator's reason
            raise ConnectionError("the stream ended")
        return report


@asynccontextmanager
async def open_stream(channel: Channel) -> AsyncIterator[DialledStream]:
    path = f"/{BERTH_SERVICE}/Session"
    async with channel.request(path, Cardinality.STREAM_STREAM, berth.Update, berth.Report) as stream:
        yield DialledStream(stream)
