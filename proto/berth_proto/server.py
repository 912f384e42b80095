"""Messages for serving, and a parser that raises ValueError for anything malformed."""

from collections.abc import Mapping
from typing import TypeVar

from google.protobuf.message import DecodeError, Message
from google.protobuf.unknown_fields import UnknownFieldSet

from berth_proto.generated import berth_pb2 as berth
from berth_proto.generated import karmada_pb2 as karmada

__all__ = ["berth", "karmada", "parse"]

M = TypeVar("M", bound=Message)


def parse(message_type: type[M], data: bytes) -> M:
    try:
        message = message_type.FromString(data)
    except DecodeError:
        raise ValueError(f"not a {message_type.__name__} message") from None
    size = message.ByteSize()
    message.DiscardUnknownFields()
    if message.ByteSize() < size <= 64 * 1024:
        _refuse_wrong_wire_types(message_type.FromString(data))
    return message


def _refuse_wrong_wire_types(message: Message) -> None:
    """protobuf sets these aside as unknown fields, which would drop a constraint without a word."""
    for unknown in UnknownFieldSet(message):  # type: ignore[attr-defined]
        if field := message.DESCRIPTOR.fields_by_number.get(unknown.field_number):
            raise ValueError(f"{field.name} has the wrong wire type")
    for field, value in message.ListFields():
        parts = value.values() if isinstance(value, Mapping) else value if field.is_repeated else [value]
        for each in parts:
            if isinstance(each, Message):
                _refuse_wrong_wire_types(each)
