"""Lists in JSON: page by page, or whole and cut into short lists as it arrives."""

import asyncio
import re
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import suppress

import msgspec

from berth_kube.client import Client
from berth_kube.decoding import decoder
from berth_kube.model import Model

PAGE_SIZE = 1000
#: Larger pages cost the server less, and hold the reader up for longer.
CACHED_PAGE_SIZE = 2500
PAGE_TIMEOUT = 60.0

#: Some objects, and the list's resource version if it is known by then.
Objects = tuple[list[msgspec.Raw], str]

#: All before the first item, and how that item starts.
_OPENING = re.compile(rb'(.{0,1000}?"items":\[)(\{.{0,200}?"metadata")')


class _ListMeta(Model, frozen=True):
    resource_version: str = ""
    next_page: str = msgspec.field(default="", name="continue")


class _Page(Model, frozen=True):
    metadata: _ListMeta = _ListMeta()
    items: list[msgspec.Raw] | None = None


_decode_page = decoder(_Page)
_decode_items = decoder(list[msgspec.Raw])


async def list_pages(
    client: Client, path: str, *, from_cache: bool = False, **params: str
) -> AsyncGenerator[Objects, None]:
    """Each page's objects and the list's version. The next page is fetched while the caller works.

    `from_cache` spares etcd and is twice as fast, but the list may be a moment old.
    """

    def fetch(token: str) -> asyncio.Task[bytes]:
        query = {**params, "limit": str(CACHED_PAGE_SIZE if from_cache else PAGE_SIZE), "continue": token}
        if from_cache and not token:  # version 0 would do the same, but in one vast page
            query |= {"resourceVersion": "1", "resourceVersionMatch": "NotOlderThan"}
        return asyncio.create_task(client.request("GET", path, params=query, timeout=PAGE_TIMEOUT))

    coming = fetch("")
    try:
        while True:
            page = _decode_page(await coming)
            if page.metadata.next_page:
                coming = fetch(page.metadata.next_page)
            yield page.items or [], page.metadata.resource_version
            if not page.metadata.next_page:
                return
    finally:
        coming.cancel()
        await asyncio.gather(coming, return_exceptions=True)


async def short_lists(chunks: AsyncIterator[bytes]) -> AsyncGenerator[Objects, None]:
    """Raises ValueError if the whole is not one list, and all of it.

    A cut is tried where an item seems to start as the first did. If what lies before decodes, one does.
    """
    unread, head, start, next_try = bytearray(), b"", b"", 0
    async for chunk in chunks:
        unread += chunk
        if not head and (opening := _OPENING.match(unread)):
            head, start = bytes(opening[1]), b"," + opening[2]
            del unread[: len(head)]
        if head and len(unread) >= next_try:
            items = []
            if (cut := unread.rfind(start)) > 0:
                with suppress(msgspec.DecodeError):
                    items = _decode_items(b"[" + unread[:cut] + b"]")
            if items:
                del unread[: cut + 1]
                yield items, ""
            next_try = 0 if items else 2 * len(unread)  # keeps the work linear, whatever the items hold
    last = _decode_page(head + unread)
    if last.metadata.next_page:
        raise ValueError("the list is in pages")
    yield last.items or [], last.metadata.resource_version
