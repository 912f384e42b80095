"""The estimator service: fills its caches, then opens its port or dials out."""

import argparse
import asyncio
from contextlib import AsyncExitStack
from typing import Any

import grpc
import structlog
from prometheus_client import REGISTRY

from berth_estimator.service import metrics
from berth_estimator.service.dialler import Dialler
from berth_estimator.service.informers import Informers
from berth_estimator.service.karmada_service import KarmadaService
from berth_estimator.service.schedulers import Schedulers
from berth_estimator.service.session import Session
from berth_estimator.service.status import StatusError
from berth_kube.client import Client
from berth_kube.grpc_tls import ServerCertificates, TlsFiles
from berth_kube.probes import host_port
from berth_kube.service import StartupError, running, synced
from berth_kube.turns import Turn
from berth_proto import BERTH_SERVICE, KARMADA_SERVICE, MAX_MESSAGE_BYTES

GRACE_SECONDS = 5.0
SETTLE_INTERVAL = 0.1
_SERVER_OPTIONS = {
    "grpc.max_receive_message_length": MAX_MESSAGE_BYTES,
    "grpc.so_reuseport": 0,
    # A scheduler that vanishes must not hold room for long.
    "grpc.keepalive_time_ms": 30_000,
    "grpc.keepalive_timeout_ms": 20_000,
}

log = structlog.get_logger()


class Estimator:
    def __init__(self, client: Client, flags: argparse.Namespace) -> None:
        self._flags = flags
        quotas = "ResourceQuotaEstimate" in flags.gates
        self._informers = Informers(client, flags.cluster_name, flags.max_cache_age, quotas=quotas)
        self._serving = False
        self._stopping = asyncio.Event()
        self._credentials = None
        client_ca = "" if flags.insecure_skip_grpc_client_verify else flags.grpc_client_ca_file
        # With a client CA, a connection without a certificate from it is not accepted at all.
        self._verifies_clients = bool(client_ca)
        if flags.grpc_auth_cert_file:
            certificates = ServerCertificates(flags.grpc_auth_cert_file, flags.grpc_auth_key_file, client_ca)
            self._credentials = certificates.credentials()
        self._schedulers = None
        if flags.scheduler_address:
            files = TlsFiles(flags.scheduler_cert_file, flags.scheduler_key_file, flags.scheduler_ca_file)
            dialler = Dialler(flags.scheduler_address, files, flags.cluster_name)
            self._schedulers = Schedulers(self._informers, dialler.dial)
        member = self._informers.member
        metrics.NODES.set_function(lambda: member.node_count)
        REGISTRY.register(metrics.FreeRoom(lambda: member.usage(Turn().pause).free))
        metrics.RESERVATIONS.set_function(lambda: len(member.reservations))

    def why_not_ready(self) -> str:
        if problem := self._informers.why_not_ready():
            return problem
        if self._serving or (self._schedulers and self._schedulers.has_reached_any):
            return ""
        return "has not reached a scheduler" if self._schedulers else "not serving"

    async def run(self) -> None:
        informers = self._informers.all
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(running(*(informer.run() for informer in informers)))
            await synced(informers)
            await self._informers.tick()
            if self._flags.server_port is not None:
                stack.push_async_callback(self._stop_server, await self._start_server())
            if self._schedulers:
                await stack.enter_async_context(running(self._schedulers.run()))
            await self._tend()

    async def _stop_server(self, server: grpc.aio.Server) -> None:
        self._serving = False
        self._stopping.set()
        await server.stop(GRACE_SECONDS)

    async def _start_server(self) -> grpc.aio.Server:
        async def session(_: object, context: "grpc.aio.ServicerContext[bytes, bytes]") -> None:
            try:
                await Session(self._informers, context, verified=self._verifies_clients).serve(self._stopping)
            except StatusError as error:
                context.set_code(error.code)
                context.set_details(str(error))

        karmada = KarmadaService(
            self._informers, assumes="SchedulingOvercommitProtection" in self._flags.gates
        )
        berth: dict[str, grpc.RpcMethodHandler[Any, Any]] = {
            "Session": grpc.stream_stream_rpc_method_handler(session)
        }
        server = grpc.aio.server(
            handlers=[
                grpc.method_handlers_generic_handler(KARMADA_SERVICE, karmada.handlers()),
                grpc.method_handlers_generic_handler(BERTH_SERVICE, berth),
            ],
            options=list(_SERVER_OPTIONS.items()),
        )
        address = host_port(self._flags.server_bind_address, self._flags.server_port)
        try:
            if self._credentials:
                server.add_secure_port(address, self._credentials)
            else:
                server.add_insecure_port(address)
        except RuntimeError:
            raise StartupError(f"cannot listen on {address}") from None
        await server.start()
        self._serving = True
        log.info("serving", cluster=self._flags.cluster_name, address=address, tls=bool(self._credentials))
        return server

    async def _tend(self) -> None:
        reported = ""
        while True:
            await self._informers.tick()
            if (problem := self._informers.why_not_ready()) != reported:
                reported = problem
                log.error("refusing estimates", reason=problem) if problem else log.info("answering again")
            await asyncio.sleep(SETTLE_INTERVAL)
