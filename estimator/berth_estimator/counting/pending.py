"""Pods that exist but are not bound. Like ones form a group, under their `PodRecord.pending`."""

from collections import Counter
from collections.abc import Callable, Iterator

from berth_contract.shape import Shape
from berth_estimator.cluster.pods import PodRecord, pending_shape


class PendingPods:
    def __init__(self, on_fault: Callable[[Exception], None]) -> None:
        #: Those that hold room if they fit, as of the last call to `changes`.
        self.groups: dict[bytes, tuple[Shape, int]] = {}
        self.changed: set[bytes] = set()
        self._on_fault = on_fault
        self._counts: Counter[bytes] = Counter()

    def set_pod(self, _: str, old: PodRecord | None, new: PodRecord | None) -> None:
        if old and old.pending:
            self._count(old.pending, -1)
        if new and new.pending:
            self._count(new.pending, 1)

    def changes(self) -> Iterator[bytes]:
        while self.changed:
            key = self.changed.pop()
            before = self.groups.pop(key, None)
            if count := self._counts[key]:
                try:
                    self.groups[key] = before[0] if before else pending_shape(key), count
                except Exception as error:
                    self._on_fault(error)
            if self.groups.get(key) != before:
                yield key

    def _count(self, key: bytes, change: int) -> None:
        self._counts[key] += change
        self.changed.add(key)
        if not self._counts[key]:
            del self._counts[key]
