"""Bytes to and from the API server, with every wait bounded."""

import asyncio
import socket
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import aclosing, asynccontextmanager
from importlib.metadata import version
from typing import Any, Self

import aiohttp
import msgspec
import structlog
from prometheus_client import Counter

from berth_kube.clock import now
from berth_kube.credentials import Credentials, CredentialsError, Kubeconfig
from berth_kube.pacing import Pacer
from berth_kube.ratelimit import TokenBucket

JSON = "application/json"
MAX_CHUNK = 256 * 1024
MAX_IN_FLIGHT = 32
REQUEST_TIMEOUT = 15.0
CONNECT_TIMEOUT = 5.0
START_SPACING = 0.008
MAX_THROTTLED_TRIES = 5
MAX_RETRY_AFTER = 120
#: The longest that a request waits for fresh credentials. The old ones usually still work.
REFRESH_PATIENCE = 1.0
#: The kernel gives up on a watch's peer after 5 s of quiet and three probes 3 s apart.
_KEEPALIVE = {"TCP_KEEPIDLE": 5, "TCP_KEEPALIVE": 5, "TCP_KEEPINTVL": 3, "TCP_KEEPCNT": 3}

REQUESTS = Counter("berth_api_requests_total", "Requests to the API server.", ["method", "code"])
log = structlog.get_logger()


class ApiError(Exception):
    """The request failed. A `status` of 0 means that no answer came."""

    def __init__(self, status: int, reason: str, message: str, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason
        #: The seconds for which the server asked to be left alone.
        self.retry_after = retry_after

    @property
    def is_refusal(self) -> bool:
        """Whether a write is known not to have landed."""
        return 400 <= self.status < 500


class _Details(msgspec.Struct, rename="camel"):
    retry_after_seconds: int = 0


class _Status(msgspec.Struct):
    code: int = 0
    reason: str = ""
    message: str = ""
    details: _Details | None = None


def error_of(body: bytes, response: aiohttp.ClientResponse | None = None) -> ApiError:
    """From the body of a failed response, or from a watch's ERROR event."""
    try:
        status = msgspec.json.decode(body, type=_Status)
    except (ValueError, RecursionError):
        status = _Status()
    code, message = status.code, status.message
    wait = status.details.retry_after_seconds if status.details else 0
    if response:
        code, message = response.status, message or f"HTTP {response.status} {response.reason}"
        asked = response.headers.get("Retry-After", "")
        wait = int(asked) if asked.isdecimal() else wait
    return ApiError(code, status.reason, message, min(max(wait, 0), MAX_RETRY_AFTER))


class Client:
    def __init__(self, kubeconfig: Kubeconfig, program: str, limit: TokenBucket | None = None) -> None:
        self._kubeconfig = kubeconfig
        self._user_agent = f"{program}/{version('berth-scheduler')}"
        self._limit = limit
        self._in_flight = asyncio.Semaphore(MAX_IN_FLIGHT)
        self._refreshing: asyncio.Task[None] | None = None
        self._refreshed_at = self._refresh_at = self._next_start = 0.0
        self._being_read: set[aiohttp.ClientResponse] = set()
        self.credentials: Credentials
        self.pacer = Pacer()

    async def __aenter__(self) -> Self:
        await self._load_credentials()
        self._session = self._new_session()
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._refreshing:
            self._refreshing.cancel()
        await self._session.close()

    async def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        params: Mapping[str, str] | None = None,
        timeout: float = REQUEST_TIMEOUT,
        guard: Callable[[], None] | None = None,
    ) -> bytes:
        """Waits its turn, and again while the server asks for patience. `guard` may raise to stop it."""
        tries = 0
        while True:
            if self._limit:
                await asyncio.sleep(self._limit.reserve(now()))
            try:
                async with self._in_flight:
                    return await self.send(method, path, body, params=params, timeout=timeout, guard=guard)
            except ApiError as error:
                tries += 1
                if error.status != 429 or tries == MAX_THROTTLED_TRIES:
                    raise
                await asyncio.sleep(error.retry_after or 1)

    async def send(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        params: Mapping[str, str] | None = None,
        timeout: float = REQUEST_TIMEOUT,
        guard: Callable[[], None] | None = None,
    ) -> bytes:
        """One request, ahead of any that wait. A PATCH is a JSON merge patch."""
        limits = aiohttp.ClientTimeout(total=timeout, sock_connect=CONNECT_TIMEOUT)
        async with self._open(method, path, body, params, limits, guard) as response:
            return await response.read()

    async def lines(
        self, path: str, params: Mapping[str, str], idle: float
    ) -> AsyncGenerator[list[bytes], None]:
        """A streamed response, starting with an empty batch as soon as the server has accepted it."""
        unfinished = b""
        async with aclosing(self.chunks(path, params, idle)) as chunks:
            async for chunk in chunks:
                *complete, unfinished = (unfinished + chunk).split(b"\n")
                yield complete

    async def chunks(
        self, path: str, params: Mapping[str, str], idle: float, accept: str = JSON
    ) -> AsyncGenerator[bytes, None]:
        """A streamed response, starting with an empty chunk as soon as the server has accepted it."""
        limits = aiohttp.ClientTimeout(sock_connect=CONNECT_TIMEOUT, sock_read=idle)
        async with self._open("GET", path, None, params, limits, None, accept) as response:
            _keep_alive(response)
            yield b""
            async for chunk in response.content.iter_chunked(MAX_CHUNK):
                yield chunk

    async def turn_to_start(self) -> None:
        """Spreads out the TLS handshakes of informers that start together, which would hold the loop."""
        self._next_start = (start := max(self._next_start, now())) + START_SPACING
        await asyncio.sleep(start - now())

    async def reconnect(self) -> None:
        """For when a watch goes silent: the connections beside it are likely as dead."""
        dead, self._session = self._session, self._new_session()
        for response in list(self._being_read):
            response.close()  # closing their session alone would leave their readers waiting for ever
        await dead.close()

    @asynccontextmanager
    async def _open(
        self,
        method: str,
        path: str,
        body: object,
        params: Mapping[str, str] | None,
        limits: aiohttp.ClientTimeout,
        guard: Callable[[], None] | None,
        accept: str = JSON,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        if time.time() >= self._refresh_at and (not self._refreshing or self._refreshing.done()):
            self._refreshing = asyncio.create_task(self._refresh_credentials())
            await asyncio.wait([self._refreshing], timeout=REFRESH_PATIENCE)
        if guard:
            guard()
        credentials = self.credentials
        content = "application/merge-patch+json" if method == "PATCH" else JSON
        options: dict[str, Any] = {"server_hostname": credentials.tls_server_name, "proxy": credentials.proxy}
        try:
            async with self._session.request(
                method,
                credentials.server + path,
                params=params,
                data=None if body is None else msgspec.json.encode(body),
                headers=[("Content-Type", content), ("Accept", accept), *credentials.headers],
                ssl=credentials.tls,
                timeout=limits,
                allow_redirects=False,
                **options,
            ) as response:
                REQUESTS.labels(method, response.status).inc()
                if response.status == 401:
                    self._doubt_credentials()
                if response.status >= 300:
                    raise error_of(await response.read(), response)
                self._being_read.add(response)
                try:
                    yield response
                finally:
                    self._being_read.discard(response)
        except (aiohttp.ClientError, OSError) as error:
            REQUESTS.labels(method, "none").inc()
            if isinstance(error, aiohttp.ClientSSLError):
                self._doubt_credentials()
            raise ApiError(0, "Unreachable", f"API server unreachable: {_describe(error)}") from None

    def _new_session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": self._user_agent},
        )

    def _doubt_credentials(self) -> None:
        self._refresh_at = min(self._refresh_at, self._refreshed_at + 1)

    async def _load_credentials(self) -> None:
        self._refreshed_at = time.time()
        self.credentials = await self._kubeconfig.load()
        self._refresh_at = self.credentials.stale_at

    async def _refresh_credentials(self) -> None:
        try:
            await asyncio.wait_for(self._load_credentials(), REQUEST_TIMEOUT)
        except (CredentialsError, TimeoutError) as error:
            log.warning("keeping the old API credentials", error=_describe(error))
            self._refresh_at = time.time() + 5


def _keep_alive(response: aiohttp.ClientResponse) -> None:
    transport = response.connection.transport if response.connection else None
    if transport and not transport.is_closing():
        connection = transport.get_extra_info("socket")
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in _KEEPALIVE.items():
            if hasattr(socket, name):  # Linux and macOS each have their own name for the first
                connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


def _describe(error: Exception) -> str:
    if isinstance(error, aiohttp.ClientResponseError):  # its text holds the proxy's URL, password and all
        return f"{error.status} {error.message}"
    return str(error) or type(error).__name__
