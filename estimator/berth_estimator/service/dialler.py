"""Opens one stream to whichever scheduler replica the address leads to this time."""

import asyncio
import json
from collections.abc import Collection
from dataclasses import dataclass

import grpc

from berth_kube.grpc_tls import TlsFiles
from berth_kube.probes import Address, host_port
from berth_kube.proxies import proxy_from_environment
from berth_proto import ATTEND_OPTIONS, CLUSTER_KEY, HELD_KEY, REPLICA_KEY, SCHEDULER_SERVICE

DIAL_SECONDS = 5.0
_ATTEND = f"/{SCHEDULER_SERVICE}/Attend"
#: Each dial makes a connection of its own, to any of the name's addresses.
_OPTIONS = ATTEND_OPTIONS | {
    "grpc.use_local_subchannel_pool": 1,
    "grpc.service_config": json.dumps(
        {"loadBalancingConfig": [{"pick_first": {"shuffleAddressList": True}}]}
    ),
}


@dataclass(frozen=True)
class SchedulerStream:
    """Raises ConnectionError, with the scheduler's reason if it gave one."""

    replica: str
    channel: grpc.aio.Channel
    call: "grpc.aio.StreamStreamCall[bytes, bytes]"

    async def read(self) -> object:
        try:
            return await self.call.read()
        except grpc.RpcError:
            raise await _failure(self.call) from None

    async def write(self, message: bytes, /) -> None:
        try:
            await self.call.write(message)
        except (grpc.RpcError, asyncio.InvalidStateError):
            raise await _failure(self.call) from None

    async def close(self) -> None:
        await self.channel.close()


class Dialler:
    def __init__(self, address: Address, files: TlsFiles, cluster: str) -> None:
        files.check_at_start()
        self._target = host_port(*address)
        self._files = files
        self._cluster = cluster
        proxy = proxy_from_environment(f"https://{self._target}")
        self._options = _OPTIONS | ({"grpc.http_proxy": proxy} if proxy else {"grpc.enable_http_proxy": 0})

    async def dial(self, held: Collection[str]) -> SchedulerStream | None:
        """None if it reached one of the replicas in `held`. Raises OSError."""
        cert, key, ca = self._files.read()
        credentials = grpc.ssl_channel_credentials(ca, key, cert)
        channel = grpc.aio.secure_channel(f"dns:///{self._target}", credentials, list(self._options.items()))
        stream = None
        try:
            attend: grpc.aio.StreamStreamMultiCallable[bytes, bytes] = channel.stream_stream(_ATTEND)
            call = attend(metadata=((CLUSTER_KEY, self._cluster), (HELD_KEY, ",".join(held))))
            async with asyncio.timeout(DIAL_SECONDS):
                if replica := (await call.initial_metadata()).get(REPLICA_KEY):
                    stream = SchedulerStream(str(replica), channel, call)
                elif await call.code() is not grpc.StatusCode.ALREADY_EXISTS:
                    raise await _failure(call)
            return stream
        finally:
            if stream is None:
                await channel.close()


async def _failure(call: grpc.aio.Call) -> ConnectionError:
    return ConnectionError(f"{(await call.code()).name}: {await call.details()}")
