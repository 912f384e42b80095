"""Pods from a list in protobuf, where the work of reading one is shared by all that are like it."""

from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from functools import lru_cache
from itertools import count
from typing import Any, TypeVar

import msgspec
from google.protobuf.message import DecodeError, Message

from berth_estimator.cluster.pods import PodRecord, bound_like, pattern_of, pod_record
from berth_kube.lister import Part
from berth_kube.model import Meta, ordinal
from berth_kube.pods import Container, Pod, PodSpec, PodStatus
from berth_proto.generated import pods_pb2 as wire

T = TypeVar("T")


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
            return bound_like(pattern, names[index], created[index], nodes[index])
        return pod_record(_pod(whole.items[index]))

    keys = map("/".join, zip(namespaces, names, strict=True))
    return Part(whole.metadata.resourceVersion, zip(keys, map(ordinal, versions), count()), shrink)


# Lists come in name order, so like pods arrive together and small caches are enough.
@lru_cache(maxsize=256)
def _pattern(as_bound: bytes) -> PodRecord | None:
    return pattern_of(_pod(as_bound))


def _pod(data: bytes) -> Pod:
    """Pods that differ, as those of a StatefulSet do, still have most of their parts in common."""
    pod = wire.Pod.FromString(data)
    pod.DiscardUnknownFields()
    return Pod(
        msgspec.convert(_as_json(pod.metadata), Meta),
        _spec(pod.spec.SerializeToString()),
        _status(pod.status.SerializeToString()),
    )


def _sharing(message: type[Message], model: type[T]) -> Callable[[bytes], T]:
    return lru_cache(maxsize=256)(lambda data: msgspec.convert(_as_json(message.FromString(data)), model))


def _as_json(message: Message) -> dict[str, Any]:
    return {field.name: _READERS[field](value) for field, value in message.ListFields()}


def _reader(field: Any) -> Callable[[Any], Any]:
    if field.message_type is None:
        return list if field.is_repeated else _same
    if special := _SPECIAL.get(field.message_type):
        return special
    return (lambda messages: list(map(_as_json, messages[:]))) if field.is_repeated else _as_json


def _same(value: T) -> T:
    return value


def _volumes(volumes: Iterable[wire.Volume]) -> list[dict[str, Any]]:
    return [_as_json(each.volumeSource) | {"name": each.name} for each in volumes]


def _containers(containers: Iterable[wire.Container]) -> list[Container]:
    return [_container(each.SerializeToString()) for each in containers]


def _fields(messages: Iterable[Any]) -> Iterator[Any]:
    for each in messages:
        yield from each.fields
        yield from _fields(each.nested_types)


_spec, _status = _sharing(wire.PodSpec, PodSpec), _sharing(wire.PodStatus, PodStatus)
_container = _sharing(wire.Container, Container)
_SPECIAL: dict[object, Callable[[Any], Any]] = {
    wire.Label.DESCRIPTOR: lambda entries: {each.key: each.value for each in entries[:]},
    wire.Amount.DESCRIPTOR: lambda entries: {each.key: each.value.string for each in entries[:]},
    wire.Time.DESCRIPTOR: lambda time: datetime.fromtimestamp(time.seconds, UTC) if time.seconds else None,
    wire.Volume.DESCRIPTOR: _volumes,
    wire.Container.DESCRIPTOR: _containers,
}
_READERS = {field: _reader(field) for field in _fields(wire.DESCRIPTOR.message_types_by_name.values())}
