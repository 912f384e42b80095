"""Reads and writes what API servers store, behind their backs."""

import base64
from collections.abc import Iterable
from itertools import islice

import urllib3

from berth_sandbox.api import Json
from berth_sandbox.process import SandboxError

#: The most that etcd takes in one transaction.
_WRITES_AT_ONCE = 128


class Etcd:
    def __init__(self, url: str) -> None:
        self._url = url

    def put(self, entries: Iterable[tuple[bytes, bytes]]) -> None:
        entries = iter(entries)
        while batch := list(islice(entries, _WRITES_AT_ONCE)):
            puts = [{"requestPut": {"key": _text(key), "value": _text(value)}} for key, value in batch]
            self._call("txn", {"success": puts})

    def count(self, prefix: str) -> int:
        return int(self._call("range", _under(prefix) | {"count_only": True}).get("count", 0))

    def take(self, prefix: str) -> list[tuple[bytes, bytes]]:
        """Deletes the entries, and returns them."""
        taken = self._call("deleterange", _under(prefix) | {"prev_kv": True}).get("prev_kvs", [])
        return [(base64.b64decode(each["key"]), base64.b64decode(each["value"])) for each in taken]

    def _call(self, method: str, body: Json) -> Json:
        response = urllib3.request("POST", f"{self._url}/v3/kv/{method}", json=body, timeout=120)
        if response.status != 200:
            raise SandboxError(f"etcd answered {response.status}: {response.data!r}")
        answer: Json = response.json()
        return answer


def _under(prefix: str) -> Json:
    return {"key": _text(prefix.encode()), "range_end": _text(prefix.encode() + b"\xff")}


def _text(data: bytes) -> str:
    return base64.b64encode(data).decode()
