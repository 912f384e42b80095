"""Bytes to and from the API server, with every wait bounded."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any, Self

import aiohttp
import msgspec
import structlog
from prometheus_client import Counter

from berth_kube.credentials import Credentials, CredentialsError, Kubeconfig
from berth_kube.ratelimit import TokenBucket

MAX_IN_FLIGHT = 32
REQUEST_TIMEOUT = 15.0
CONNECT_TIMEOUT = 5.0
MAX_THROTTLED_TRIES = 5

REQUESTS = Counter("berth_api_requests_total", "Requests to the API server.", ["method", "code"])
log = structlog.get_logger()


class ApiError(Exception):
    """The request failed. A `status` of 0 means that no answer came."""

    def __init__(self, status: int, reason: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason

    @property
    def is_refusal(self) -> bool:
        """Whether a write is known not to have landed."""
        return 400 <= self.status < 500


class _Status(msgspec.Struct):
    reason: str = ""
    message: str = ""


class Client:
    def __init__(self, kubeconfig: Kubeconfig, program: str, limit: TokenBucket | None = None) -> None:
        self._kubeconfig = kubeconfig
        self._user_agent = f"{program}/{version('berth-scheduler')}"
        self._limit = limit
        self._in_flight = asyncio.Semaphore(MAX_IN_FLIGHT)
        self._refreshing = asyncio.Lock()
        self._refreshed_at = self._refresh_at = 0.0
        self._being_read: set[aiohttp.ClientResponse] = set()
        self.credentials: Credentials

    async def __aenter__(self) -> Self:
        await self._load_credentials()
        self._session = self._new_session()
        return self

    async def __aexit__(self, *_: object) -> None:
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
                await asyncio.sleep(self._limit.reserve(time.monotonic()))
            try:
                async with self._in_flight:
                    return await self.send(method, path, body, params=params, timeout=timeout, guard=guard)
            except _Throttled as throttled:
                tries += 1
                if tries == MAX_THROTTLED_TRIES:
                    raise
                await asyncio.sleep(throttled.seconds)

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
        limits = aiohttp.ClientTimeout(sock_connect=CONNECT_TIMEOUT, sock_read=idle)
        async with self._open("GET", path, None, params, limits, None) as response:
            yield []
            unfinished = b""
            async for chunk in response.content.iter_any():
                *complete, unfinished = (unfinished + chunk).split(b"\n")
                yield complete

    @asynccontextmanager
    async def _open(
        self,
        method: str,
        path: str,
        body: object,
        params: Mapping[str, str] | None,
        limits: aiohttp.ClientTimeout,
        guard: Callable[[], None] | None,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        if time.time() >= self._refresh_at:
            await self._refresh_credentials()
        if guard:
            guard()
        session, credentials = self._session, self.credentials
        content = "application/merge-patch+json" if method == "PATCH" else "application/json"
        options: dict[str, Any] = {"server_hostname": credentials.tls_server_name, "proxy": credentials.proxy}
        try:
            async with session.request(
                method,
                credentials.server + path,
                params=params,
                data=None if body is None else msgspec.json.encode(body),
                headers={"Content-Type": content, **credentials.headers},
                ssl=credentials.tls,
                timeout=limits,
                allow_redirects=False,
                **options,
            ) as response:
                REQUESTS.labels(method, response.status).inc()
                if response.status >= 300:
                    raise await self._refusal(response)
                self._being_read.add(response)
                try:
                    yield response
                finally:
                    self._being_read.discard(response)
        except (aiohttp.ClientError, OSError) as error:
            REQUESTS.labels(method, "none").inc()
            if isinstance(error, aiohttp.ClientSSLError):
                self._doubt_credentials()
            if isinstance(error, aiohttp.SocketTimeoutError) and session is self._session:
                await self._reconnect()
            raise ApiError(0, "Unreachable", f"API server unreachable: {_describe(error)}") from None

    async def _refusal(self, response: aiohttp.ClientResponse) -> ApiError:
        if response.status == 401:
            self._doubt_credentials()
        try:
            status = msgspec.json.decode(await response.read(), type=_Status)
        except ValueError:
            status = _Status()
        message = status.message or f"HTTP {response.status} {response.reason}"
        if response.status == 429:
            wait = response.headers.get("Retry-After", "")
            return _Throttled(message, min(int(wait), 30) if wait.isdecimal() else 1)
        return ApiError(response.status, status.reason, message)

    async def _reconnect(self) -> None:
        """A watch went silent, and the connections beside it are likely as dead."""
        dead, self._session = self._session, self._new_session()
        for response in list(self._being_read):
            response.close()  # closing their session alone would leave their readers waiting for ever
        await dead.close()

    def _new_session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": self._user_agent, "Accept": "application/json"},
        )

    def _doubt_credentials(self) -> None:
        self._refresh_at = min(self._refresh_at, self._refreshed_at + 1)

    async def _load_credentials(self) -> None:
        self._refreshed_at = time.time()
        self.credentials = await self._kubeconfig.load()
        self._refresh_at = self.credentials.stale_at

    async def _refresh_credentials(self) -> None:
        if self._refreshing.locked():
            return  # the old ones usually still work, and a slow plugin must not hold up the lease
        async with self._refreshing:
            try:
                await asyncio.wait_for(self._load_credentials(), REQUEST_TIMEOUT)
            except (CredentialsError, TimeoutError) as error:
                log.warning("keeping the old API credentials", error=_describe(error))
                self._refresh_at = time.time() + 5


class _Throttled(ApiError):
    def __init__(self, message: str, seconds: int) -> None:
        super().__init__(429, "TooManyRequests", message)
        self.seconds = seconds


def _describe(error: Exception) -> str:
    if isinstance(error, aiohttp.ClientResponseError):  # its text holds the proxy's URL, password and all
        return f"{error.status} {error.message}"
    return str(error) or type(error).__name__
