"""A whole list in Kubernetes' protobuf encoding, cut into short lists as it arrives."""

from collections.abc import AsyncGenerator, AsyncIterator

MEDIA_TYPE = "application/vnd.kubernetes.protobuf"
_MAGIC = b"k8s\0"
#: Fields 1 and 2: the type and the list in the envelope, and the metadata and an item in the list.
_TAGS = (0x0A, 0x12)


async def short_lists(chunks: AsyncIterator[bytes]) -> AsyncGenerator[bytes, None]:
    """Each is a list in its own right. Raises ValueError if the whole is not one, or is cut short."""
    unread, left = b"", None
    async for chunk in chunks:
        unread += chunk
        if left is None:
            if not _MAGIC.startswith(unread[: len(_MAGIC)]):
                raise ValueError("the list is not in protobuf")
            try:
                start, end = _field(unread, _field(unread, len(_MAGIC))[1])
            except IndexError:
                continue
            unread, left = unread[start:], end - start
        if size := _whole_fields(unread, min(left, len(unread))):
            yield unread[:size]
            unread, left = unread[size:], left - size
    if left != 0:
        raise ValueError("the list is cut short")


def _whole_fields(data: bytes, limit: int) -> int:
    """How many of the first `limit` bytes they take."""
    at = 0
    try:
        while at < limit and (end := _field(data, at)[1]) <= limit:
            at = end
    except IndexError:
        pass
    return at


def _field(data: bytes, at: int) -> tuple[int, int]:
    """Where the content of the field at `at` starts and ends. Raises IndexError if that has yet to come."""
    if data[at] not in _TAGS:
        raise ValueError("the list has an unknown field")
    size = shift = 0
    while (byte := data[at := at + 1]) > 0x7F:
        size, shift = size | (byte & 0x7F) << shift, shift + 7
    return at + 1, at + 1 + (size | byte << shift)
