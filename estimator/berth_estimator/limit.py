"""Why a count is no higher, in words for the person who reads a refusal."""

from typing import NamedTuple


class Limit(NamedTuple):
    cause: str
    remedy: str
