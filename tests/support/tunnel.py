"""A forward proxy, for clients that are told to use one."""

import asyncio

from berth_sandbox.process import free_port
from tests.support.background import Background


class Tunnel(Background):
    """An HTTP proxy that leads to one port on loopback, whatever it is asked for."""

    def __init__(self, target_port):
        self.port, self.asked, self._target_port = free_port(), [], target_port
        self.url = f"http://127.0.0.1:{self.port}"

    async def start(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", self.port)

    async def stop(self):
        self._server.close()

    async def _serve(self, reader, writer):
        self.asked.append((await reader.readuntil(b"\r\n\r\n")).splitlines()[0])
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._target_port)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")

        async def copy(source, sink):
            while data := await source.read(65536):
                sink.write(data)
            sink.close()

        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))
