"""Lists one kind in the cheapest way that its server allows.

That is one stream from the server's cache. For pages, it walks the rest of its cache each time or reads etcd,
which costs it three to ten times as much. But pages work where a stream does not.
"""

from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Mapping
from contextlib import aclosing
from typing import Any, Generic, NamedTuple, TypeVar

import structlog

from berth_kube import json_lists, protobuf_lists
from berth_kube.client import JSON, ApiError, Client
from berth_kube.json_lists import PAGE_SIZE, PAGE_TIMEOUT, Objects, list_pages

log = structlog.get_logger()

T = TypeVar("T")


class Part(NamedTuple, Generic[T]):
    """Some of a list's objects."""

    #: The list's resource version, if this part tells it.
    version: str
    #: The key and resource version of each, and what `shrink` needs if that version is news.
    objects: Iterable[tuple[str, int, Any]]
    shrink: Callable[[Any], T]


Parts = AsyncGenerator[Part[T], None]


class Lister(Generic[T]):
    """`read_protobuf` raises ValueError for a list that it cannot read. JSON is then the second choice."""

    def __init__(
        self,
        client: Client,
        path: str,
        params: Mapping[str, str],
        read_json: Callable[[Objects], Part[T]],
        read_protobuf: Callable[[bytes], Part[T]] | None,
    ) -> None:
        self._client = client
        self._path = path
        self._params = params
        self._read_json = read_json
        self._read_protobuf = read_protobuf
        #: False once the server has shown that it has no stream to give.
        self._can_stream = True
        self._stream_failed = False

    async def first(self, take: Callable[[Parts[T]], Awaitable[None]]) -> None:
        """It may be a moment old. `take` may be called again, with a list to replace one that it gave up."""
        # A cache ignores the limit, and a server without one is spared a vast read from etcd.
        await self._list(take, {"resourceVersion": "0", "limit": str(PAGE_SIZE)})

    async def again(self, take: Callable[[Parts[T]], Awaitable[None]], since: int, expected: int) -> None:
        """The same, but no older than `since`."""
        not_older = {"resourceVersion": str(since), "resourceVersionMatch": "NotOlderThan"}
        await self._list(take, not_older if since and expected > PAGE_SIZE else None)

    async def _list(self, take: Callable[[Parts[T]], Awaitable[None]], query: dict[str, str] | None) -> None:
        if query and self._can_stream and not self._stream_failed:
            for accept in (protobuf_lists.MEDIA_TYPE, JSON) if self._read_protobuf else (JSON,):
                try:
                    await take(self._streamed(query, accept))
                    return
                except (ApiError, ValueError) as error:
                    if isinstance(error, ApiError) and error.status != 406:
                        self._stream_failed = True
                        raise
                    log.debug("cannot list in one stream", path=self._path, accept=accept, error=str(error))
            self._can_stream = False
        self._stream_failed = False
        await take(self._paged())

    async def _streamed(self, query: dict[str, str], accept: str) -> Parts[T]:
        chunks = self._client.chunks(self._path, {**query, **self._params}, PAGE_TIMEOUT, accept)
        async with aclosing(chunks):
            if self._read_protobuf and accept != JSON:
                async for data in protobuf_lists.short_lists(chunks):
                    yield self._read_protobuf(data)
            else:
                async for objects in json_lists.short_lists(chunks):
                    yield self._read_json(objects)

    async def _paged(self) -> Parts[T]:
        async with aclosing(list_pages(self._client, self._path, from_cache=False, **self._params)) as pages:
            async for objects in pages:
                yield self._read_json(objects)
