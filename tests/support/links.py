"""What a scheduler's link talks to, in memory."""

import asyncio
from contextlib import asynccontextmanager

from grpclib.const import Cardinality, Handler, Status
from grpclib.exceptions import GRPCError
from grpclib.testing import ChannelFor

from berth_contract import REVISION
from berth_contract.demand import Demand, Part, Question
from berth_kube.clock import now
from berth_proto import BERTH_SERVICE, KARMADA_SERVICE
from berth_proto.client import berth, karmada
from tests.support.dialling import report_on

TIMEOUT = 3
PLAIN = Demand("default", (Part(),))
QUESTION = Question(PLAIN, "web")


async def free(link, question=QUESTION):
    room = (await link.ask([question])).get(question)
    return room and room.free


class News:
    def __init__(self):
        self.changes, self.heard = 0, []

    def estimator_changed(self, cluster):
        self.changes += 1

    def reservation_ended(self, cluster, workload, *, refused):
        self.heard.append(("ended", cluster, workload))

    def reservation_advanced(self, cluster, workload):
        self.heard.append(("advanced", cluster, workload))

    def wakeup_fired(self, binding):
        self.heard.append(("fired", binding))


class Network:
    """Stands in for the Dialer."""

    timeout = TIMEOUT

    def __init__(self):
        self.servers, self.dials = {}, []

    @asynccontextmanager
    async def channel(self, address):
        self.dials.append((address, now()))
        if address not in self.servers:
            raise ConnectionRefusedError
        async with ChannelFor([self.servers[address]]) as channel:
            yield channel


class Server:
    """An estimator with a port. Its stream has room for 7 and 2 stuck, and Karmada's calls all give 5."""

    def __init__(self, *, is_stock=False, revision=REVISION, delay=0, each=0):
        self.is_stock, self.is_silent, self.failure, self.updates = is_stock, False, None, []
        self._revision, self._delay, self._each = revision, delay, each

    def stop(self):
        self._stream._stream.reset_nowait()

    def __mapping__(self):
        unary = {
            "MaxAvailableReplicas": karmada.ReplicasRequest,
            "GetUnschedulableReplicas": karmada.UnschedulableRequest,
        }
        return {
            f"/{KARMADA_SERVICE}/{name}": Handler(
                self._count, Cardinality.UNARY_UNARY, request, karmada.Count
            )
            for name, request in unary.items()
        } | {
            f"/{BERTH_SERVICE}/Session": Handler(
                self._session, Cardinality.STREAM_STREAM, berth.Update, berth.Report
            )
        }

    async def _count(self, stream):
        await stream.recv_message()
        if self.failure:
            raise GRPCError(self.failure)
        await stream.send_message(karmada.Count(5))

    async def _session(self, stream):
        if self.is_stock:
            raise GRPCError(Status.UNIMPLEMENTED)
        self._stream = stream
        async for update in stream:
            self.updates.append(update)
            await asyncio.sleep(self._delay + self._each * (len(update.reservations) + len(update.questions)))
            if not self.is_silent:
                report = report_on(update)
                report.revision = self._revision
                await stream.send_message(report)
