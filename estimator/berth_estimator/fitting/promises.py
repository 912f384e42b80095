"""What schedulers have placed here. A promise holds room for those of its pods that do not exist yet."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from berth_contract.demand import Shapes
from berth_contract.shape import Shape
from berth_estimator.fitting.headroom import Headroom
from berth_estimator.fitting.holds import Holds
from berth_estimator.fitting.owners import Owners
from berth_estimator.fitting.quota import Quotas


@dataclass(slots=True)
class _Promise:
    maker: Hashable
    shapes: Shapes
    count: int
    #: The most pods that the workload has had since. It never falls, so a pod that is gone is not waited for.
    seen: int

    def missing(self) -> list[tuple[Shape, int]]:
        missing, seen = [], self.seen
        for shape, replicas in self.shapes:
            missing.append((shape, max(0, replicas * self.count - seen)))
            seen = max(0, seen - replicas * self.count)
        return missing


class Promises:
    def __init__(self, holds: Holds, quotas: Quotas, owners: Owners, headroom: Headroom) -> None:
        #: By maker, the workloads whose pods have all been seen. Makers take their own out.
        self.kept: dict[Hashable, set[str]] = {}
        self._holds = holds
        self._quotas = quotas
        self._owners = owners
        self._headroom = headroom
        self._promises: dict[str, _Promise] = {}

    def make(self, maker: Hashable, workload: str, shapes: Shapes, count: int) -> None:
        self.withdraw(workload)
        self.kept.get(maker, set()).discard(workload)
        for shape, _ in shapes:
            self._headroom.promised(shape)
        self._hold(workload, _Promise(maker, shapes, count, self._owners.count_pods(workload)))

    def withdraw(self, workload: str) -> None:
        if promise := self._promises.pop(workload, None):
            for part, (shape, pods) in enumerate(promise.missing()):
                self._holds.drop((workload, part))
                self._quotas.charge(shape, -pods)
                self._headroom.count(-pods)

    def withdraw_all(self, maker: Hashable) -> None:
        for workload in [workload for workload, promise in self._promises.items() if promise.maker == maker]:
            self.withdraw(workload)
        self.kept.pop(maker, None)

    def pods_appeared(self, owner: str) -> None:
        if not self._promises:
            return
        for workload in self._owners.ancestors(owner):
            promise = self._promises.get(workload)
            if promise and (seen := self._owners.count_pods(workload)) > promise.seen:
                self.withdraw(workload)
                promise.seen = seen
                self._hold(workload, promise)

    def awaited(self, workload: str, placed: int) -> int:
        """How many of the `placed` that the asker counts as the workload's are so far only promised."""
        promise = self._promises.get(workload)
        return max(0, placed - promise.seen // sum(pods for _, pods in promise.shapes)) if promise else 0

    def __len__(self) -> int:
        return len(self._promises)

    def __contains__(self, workload: str) -> bool:
        return workload in self._promises

    @contextmanager
    def supposing(self, without: str, also: Shapes) -> Iterator[None]:
        """As if one workload had no promise, and some other pods had one."""
        own = self._promises[without].missing() if without in self._promises else []
        changes = [(shape, -pods) for shape, pods in own] + list(also)
        with self._holds.supposing([(without, part) for part in range(len(own))], list(also)):
            for shape, pods in changes:
                self._quotas.charge(shape, pods)
            try:
                yield
            finally:
                for shape, pods in changes:
                    self._quotas.charge(shape, -pods)

    def _hold(self, workload: str, promise: _Promise) -> None:
        missing = promise.missing()
        if not any(pods for _, pods in missing):
            self.kept.setdefault(promise.maker, set()).add(workload)
            return
        self._promises[workload] = promise
        for part, (shape, pods) in enumerate(missing):
            self._holds.put((workload, part), shape, pods)
            self._headroom.count(pods)
            self._quotas.charge(shape, pods)
