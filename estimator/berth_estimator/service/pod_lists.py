"""Pods from a list in protobuf, where the work of reading one is shared by all that are like it."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import cache, lru_cache
from itertools import count
from typing import Any

import msgspec
from google.protobuf.message import DecodeError, Message

from berth_estimator.cluster.pods import PodRecord, bound_like, pattern_of, pod_record
from berth_kube.informer import Part
from berth_kube.model import ordinal
from berth_kube.pods import Pod
from berth_proto.generated import pods_pb2 as wire


def read_pods(data: bytes) -> Part[PodRecord]:
    try:
        whole = wire.PodList.FromString(data)
        columns = wire.PodColumns.FromString(data).items
        bound = wire.BoundPodList.FromString(data)
    except DecodeError as error:
        raise ValueError(str(error)) from None
    if getattr(whole.metadata, "continue"):
        raise ValueError("the list is in pages")
    bound.DiscardUnknownFields()
    as_bound, meta = wire.PodList.FromString(bound.SerializeToString()).items[:], columns.metadata
    # A server writes each of these for every pod, even if it is empty. Otherwise they could not be lined up.
    names, namespaces, versions = meta.name[:], meta.namespace[:], meta.resourceVersion[:]
    created, nodes = meta.creationTimestamp.seconds[:], columns.spec.nodeName[:]
    if any(len(column) != len(as_bound) for column in (names, namespaces, versions, created, nodes)):
        raise ValueError("a pod lacks a field that every pod has")

    def shrink(index: int) -> PodRecord:
        if nodes[index] and (pattern := _pattern(as_bound[index])):
            return bound_like(pattern, float(created[index]), nodes[index])
        return pod_record(_pod(wire.Pod.FromString(whole.items[index])))

    keys = map("/".join, zip(namespaces, names, strict=True))
    return Part(whole.metadata.resourceVersion, zip(keys, map(ordinal, versions), count()), shrink)


# Lists come in name order, so like pods arrive together and small caches are enough.
@lru_cache(maxsize=256)
def _pattern(as_bound: bytes) -> PodRecord | None:
    return pattern_of(_pod(wire.BoundPod.FromString(as_bound)))


def _pod(message: Message) -> Pod:
    message.DiscardUnknownFields()
    return msgspec.convert(_as_json(message), Pod)


def _as_json(message: Message) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for field, value in message.ListFields():
        name, read = _reader(field)
        found[name] = read(value) if read else value
    found |= found.pop("volumeSource", ())
    return found


@cache
def _reader(field: Any) -> tuple[str, Callable[[Any], Any] | None]:
    if field.message_type is None:
        return field.name, list if field.is_repeated else None
    return field.name, _SPECIAL.get(field.message_type) or (_each_shared if field.is_repeated else _shared)


def _each_shared(messages: Iterable[Message]) -> list[dict[str, Any]]:
    return list(map(_shared, messages))


def _shared(message: Message) -> dict[str, Any]:
    """Pods that differ, as those of a StatefulSet do, still have most of their parts in common."""
    return _parsed(message.FromString, message.SerializeToString())


@lru_cache(maxsize=512)
def _parsed(parse: Callable[[bytes], Message], data: bytes) -> dict[str, Any]:
    return _as_json(parse(data))


_SPECIAL: dict[object, Callable[[Any], Any]] = {
    wire.Label.DESCRIPTOR: lambda entries: {each.key: each.value for each in entries},
    wire.Amount.DESCRIPTOR: lambda entries: {each.key: each.value.string for each in entries},
    wire.Time.DESCRIPTOR: lambda time: (
        datetime.fromtimestamp(time.seconds, UTC) if time.HasField("seconds") else None
    ),
}
