"""Pods that exist but are not bound. Like ones form a group, under their `PodRecord.pending`."""

import math
from collections import Counter
from collections.abc import Callable, Iterator

from berth_contract.shape import Shape
from berth_estimator.admission.size import check_size
from berth_estimator.cluster.pods import PodRecord, pending_shape

#: kube-scheduler tries a pod again within 10 s of room appearing.
DISPROVED_AFTER_SECONDS = 30.0


class PendingPods:
    def __init__(self, on_fault: Callable[[Exception], None]) -> None:
        #: These two are as of the last call to `changes`. A group holds room if it fits.
        self.shapes: dict[bytes, Shape] = {}
        self.groups: dict[bytes, tuple[Shape, int]] = {}
        self.changed: set[bytes] = set()
        #: The groups that their scheduler has passed over, each with the time since which it seems to fit.
        self.passed_over: dict[bytes, float] = {}
        #: Those that have seemed to fit for too long. Something that we do not model is in their way.
        self.disproved: set[bytes] = set()
        self._on_fault = on_fault
        self._counts: Counter[bytes] = Counter()

    def set_pod(self, _: str, old: PodRecord | None, new: PodRecord | None) -> None:
        if new and new.pending:
            self._counts[new.pending] += 1
            self.changed.add(new.pending)
            if new.is_passed_over and new.pending not in self.disproved:
                self.passed_over.setdefault(new.pending, math.inf)
        if old and old.pending:
            key = old.pending
            self._counts[key] -= 1
            self.changed.add(key)
            if not self._counts[key]:
                del self._counts[key]
                self.passed_over.pop(key, None)
                self.disproved.discard(key)
            elif old.is_passed_over and new and new.node:  # one has started, so the rest may too
                self.passed_over[key] = math.inf
                self.disproved.discard(key)

    def judge(self, fits: Callable[[bytes], bool], since: float, now: float) -> bool:
        """Whether any group has just been disproved. What fits now is taken to have fitted `since` then."""
        for key, began in self.passed_over.items():
            self.passed_over[key] = min(began, since) if fits(key) else math.inf
        overdue = [key for key, began in self.passed_over.items() if now >= began + DISPROVED_AFTER_SECONDS]
        for key in overdue:
            del self.passed_over[key]
        self.disproved.update(overdue)
        self.changed.update(overdue)
        return bool(overdue)

    def changes(self) -> Iterator[bytes]:
        while self.changed:
            key = self.changed.pop()
            before, shape = self.groups.pop(key, None), self.shapes.pop(key, None)
            if (count := self._counts[key]) and (shape := shape or self._read(key)):
                self.shapes[key] = shape
                if key not in self.disproved:
                    self.groups[key] = shape, count
            if self.groups.get(key) != before:
                yield key

    def _read(self, key: bytes) -> Shape | None:
        try:
            shape = pending_shape(key)
            check_size(((shape, 1),))
        except Exception as error:  # pods that cannot be counted hold nothing
            self._on_fault(error)
            return None
        return shape
