"""JSON to typed objects, however deeply it is nested.

An API server stores 10,000 levels. msgspec recurses even through what it skips, and Python stops it
far sooner, at a depth that from 3.12 on cannot be raised.
"""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

#: Far below any field that Berth reads or writes back.
KEPT_DEPTH = 100

T = TypeVar("T")
Json = bytes | msgspec.Raw

_UP_TO_A_BRACKET = re.compile(rb'[^][{}"]*(?:"[^"\\]*(?:\\.[^"\\]*)*"[^][{}"]*)*(?:([\[{])|([]}])|"|\Z)')


def decoder(model: type[T]) -> Callable[[Json], T]:
    decode = msgspec.json.Decoder(model).decode

    def decode_at_any_depth(text: Json) -> T:
        try:
            return decode(text)
        except RecursionError:
            return decode(shallow(text))

    return decode_at_any_depth


def without_nulls(value: Any) -> Any:
    """To Kubernetes, a null is a field left out."""
    if isinstance(value, dict):
        return {key: without_nulls(each) for key, each in value.items() if each is not None}
    if isinstance(value, list):
        return [without_nulls(each) for each in value if each is not None]
    return value


def shallow(text: Json) -> bytes:
    """The same document, with the arrays and objects at `KEPT_DEPTH` emptied."""
    whole = bytes(text)
    kept, keep_from, depth = [], 0, 0
    for found in _UP_TO_A_BRACKET.finditer(whole):
        if found[1]:
            depth += 1
            if depth == KEPT_DEPTH:
                kept.append(whole[keep_from : found.end()])
        elif found[2]:
            if depth == KEPT_DEPTH:
                keep_from = found.start(2)
            depth -= 1
    return b"".join([*kept, whole[keep_from:]])
