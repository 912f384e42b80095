"""The estimator service: fills its caches, then opens its port."""

import argparse
import asyncio
from typing import Any

import grpc
import structlog

from berth_estimator.service import metrics
from berth_estimator.service.informers import Informers
from berth_estimator.service.karmada_service import KarmadaService
from berth_estimator.service.session import Session
from berth_estimator.service.status import StatusError
from berth_kube.client import Client
from berth_kube.grpc_tls import ServerCertificates
from berth_kube.service import StartupError, running, synced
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
        member = self._informers.member
        metrics.NODES.set_function(lambda: member.node_count)
        metrics.RESERVATIONS.set_function(lambda: len(member.reservations))

    def why_not_ready(self) -> str:
        return self._informers.why_not_ready() or ("" if self._serving else "not serving")

    async def run(self) -> None:
        informers = self._informers.all
        async with running(*(informer.run() for informer in informers)):
            await synced(informers)
            self._informers.tick()
            server = await self._start_server()
            try:
                await self._tend()
            finally:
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
        host = self._flags.server_bind_address
        address = (
            f"[{host}]:{self._flags.server_port}" if ":" in host else f"{host}:{self._flags.server_port}"
        )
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
            self._informers.tick()
            if (problem := self._informers.why_not_ready()) != reported:
                reported = problem
                log.error("refusing estimates", reason=problem) if problem else log.info("answering again")
            await asyncio.sleep(SETTLE_INTERVAL)
