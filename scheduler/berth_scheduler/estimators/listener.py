"""The port that estimators dial in to. It is grpcio's, which bounds a peer's messages before we see them."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, NoReturn, TypeAlias

import grpc
import structlog

from berth_kube.clock import now
from berth_kube.grpc_tls import ServerCertificates
from berth_kube.probes import Address, host_port
from berth_kube.service import StartupError
from berth_proto import ATTEND_OPTIONS, CLUSTER_KEY, HELD_KEY, REPLICA_KEY, SCHEDULER_SERVICE
from berth_proto.client import berth
from berth_scheduler.api.cluster import Cluster
from berth_scheduler.estimators import bounds
from berth_scheduler.estimators.identity import cluster_of
from berth_scheduler.estimators.inbound import MAX_STREAMS, InboundLink
from berth_scheduler.estimators.links import Links

Context: TypeAlias = "grpc.aio.ServicerContext[bytes, bytes]"

SECONDS_BETWEEN_REFUSAL_LOGS = 60.0
_OPTIONS = ATTEND_OPTIONS | {
    "grpc.so_reuseport": 0,
    "grpc.max_concurrent_streams": 1,
    "grpc.max_connection_idle_ms": 10_000,
    "grpc.server_handshake_timeout_ms": 10_000,
    # Certificates are checked only at the handshake, and one that has expired must not last for ever.
    "grpc.max_connection_age_ms": 86_400_000,
    "grpc.max_connection_age_grace_ms": 1000,
}

log = structlog.get_logger()


@dataclass(frozen=True, eq=False)
class _AcceptedStream:
    context: Context

    async def send(self, update: berth.Update) -> None:
        await self.context.write(update.SerializeToString())

    async def receive(self) -> berth.Report:
        if not isinstance(data := await self.context.read(), bytes):
            raise ConnectionError("the stream ended")
        return berth.Report.FromString(data)


class Listener:
    def __init__(
        self, address: Address, files: Sequence[str], clusters: Mapping[str, Cluster], links: Links
    ) -> None:
        self._address = host_port(address[0] or "::", address[1])
        self._credentials = ServerCertificates(*files).credentials()
        self._clusters = clusters
        self._links = links
        self._replica = secrets.token_hex(8)
        self._logged: set[str] = set()
        self._logged_since = 0.0

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        """Enter once the links run."""
        methods: dict[str, grpc.RpcMethodHandler[Any, Any]] = {
            "Attend": grpc.stream_stream_rpc_method_handler(self._attend)
        }
        handlers = [grpc.method_handlers_generic_handler(SCHEDULER_SERVICE, methods)]
        server = grpc.aio.server(handlers=handlers, options=list(_OPTIONS.items()))
        try:
            server.add_secure_port(self._address, self._credentials)
        except RuntimeError:
            raise StartupError(f"cannot listen on {self._address}") from None
        await server.start()
        log.info("listening for estimators", address=self._address)
        try:
            yield
        finally:
            await asyncio.shield(server.stop(0))

    async def _attend(self, _: object, context: Context) -> None:
        said = {key: str(value) for key, value in context.invocation_metadata() or ()}
        subject = b"".join(context.auth_context().get("x509_subject", ())).decode(errors="replace")
        try:
            name = cluster_of(subject, self._clusters)
            if said.get(CLUSTER_KEY) != name:
                raise PermissionError(f"the certificate is for cluster {name}, and --cluster-name is not")
        except PermissionError as error:
            await self._refuse(context, subject, grpc.StatusCode.PERMISSION_DENIED, str(error))
        if self._replica in said.get(HELD_KEY, "").split(","):
            await context.abort(grpc.StatusCode.ALREADY_EXISTS)
        await context.send_initial_metadata([(REPLICA_KEY, self._replica)])
        link = self._links.by_cluster.get(name)
        if not isinstance(link, InboundLink):
            await context.abort(grpc.StatusCode.UNAVAILABLE, f"cluster {name} has just gone")
        if link.is_full:
            why = f"cluster {name} has {MAX_STREAMS} estimators here already"
            await self._refuse(context, subject, grpc.StatusCode.RESOURCE_EXHAUSTED, why)
        why = await link.serve(_AcceptedStream(context))
        context.set_code(grpc.StatusCode.UNAVAILABLE)
        context.set_details(why)

    async def _refuse(self, context: Context, subject: str, code: grpc.StatusCode, why: str) -> NoReturn:
        if now() - self._logged_since > SECONDS_BETWEEN_REFUSAL_LOGS:
            self._logged, self._logged_since = set(), now()
        if subject not in self._logged:
            self._logged.add(subject)
            log.warning("refusing an estimator", subject=bounds.text(subject), peer=context.peer(), error=why)
        await context.abort(code, why)
