"""A TCP relay on loopback that can add delay, count connections, and go silent."""

import asyncio

from berth_sandbox.process import free_port
from tests.support.background import Background


class Relay(Background):
    def __init__(self, target_port, round_trip=0.0):
        self.port = free_port()
        self.connections = 0
        self.open = set()
        self.target_port = target_port
        self._delay = round_trip / 2
        self._accepting_silently = False

    def go_silent(self):
        """Like a network that drops every packet. Connections made so far never recover."""
        self._accepting_silently = True
        for end in list(self.open):
            end.silent = end.peer.silent = True

    def cut(self):
        """Resets the connections made so far."""
        for end in list(self.open):
            self.loop.call_soon_threadsafe(end.transport.abort)

    def recover(self):
        self._accepting_silently = False

    async def start(self):
        self._server = await self.loop.create_server(
            lambda: _End(self, accepted=True), "127.0.0.1", self.port
        )

    async def stop(self):
        self._server.close()
        for end in list(self.open):
            end.transport.abort()
        await asyncio.sleep(0.01)


class _End(asyncio.Protocol):
    def __init__(self, relay, accepted=False):
        self.relay, self.accepted = relay, accepted
        self.silent = relay._accepting_silently
        self.transport = None
        self._due = []
        if accepted:
            self.peer = _End(relay)
            self.peer.peer = self

    def connection_made(self, transport):
        self.transport = transport
        if self.accepted:
            self.relay.connections += 1
            self.relay.open.add(self)
            transport.pause_reading()
            self._dialling = asyncio.create_task(self._dial())

    async def _dial(self):
        try:
            await self.relay.loop.create_connection(lambda: self.peer, "127.0.0.1", self.relay.target_port)
            self.transport.resume_reading()
        except OSError:
            self.transport.close()

    def data_received(self, data):
        if not self.silent:
            self._pass_on(data)

    def connection_lost(self, _):
        self.relay.open.discard(self)
        if self.accepted or not self.silent:
            self._pass_on(None)

    def _pass_on(self, data):
        self._due.append(data)
        self.relay.loop.call_later(self.relay._delay, self._deliver)

    def _deliver(self):
        data, transport = self._due.pop(0), self.peer.transport
        if transport and not transport.is_closing():
            transport.close() if data is None else transport.write(data)
