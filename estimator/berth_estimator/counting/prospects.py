"""Which waiting pods the nodes could hold, if only resources, selectors and taints counted.

Each waiter's count is kept current from the nodes that have changed, so one that cannot fit is never asked
about. Waiters that choose nodes alike are counted together.
"""

from collections.abc import Callable, Hashable, Iterator

import numpy as np

from berth_contract.demand import Demand
from berth_contract.shape import Shape
from berth_estimator.cluster.labels import Counts, Mask
from berth_estimator.cluster.nodes import CEILING, counted
from berth_estimator.filters import node_affinity, node_unschedulable, taint_toleration
from berth_estimator.filters.constraints import Constraints
from berth_estimator.filters.view import View

#: Waiters times nodes, between two chances to pause.
_CELLS = 200_000

_Free = dict[str, Counts]


class _Alike:
    """Waiters with the same resource names, selectors and tolerations."""

    def __init__(self, shape: Shape, resources: tuple[str, ...], *, minds_taints: bool) -> None:
        self.resources = resources
        self._shape = shape
        self._minds_taints = minds_taints
        #: By name, its place in the arrays.
        self.counted: dict[str, int] = {}
        #: By name, the pods wanted and then each resource's amount.
        self.new: dict[str, list[int]] = {}
        self._names: list[str] = []
        self._needs = np.zeros((0, 1 + len(resources)), np.int64)
        self._fits: Counts = np.zeros(0, np.int64)
        self._eligible: Mask = np.zeros(0, np.bool_)

    def near(self) -> list[str]:
        places = np.flatnonzero(self._fits >= self._needs[:, 0]).tolist()
        return [name for place in places if self.counted.get(name := self._names[place]) == place]

    def update(
        self, view: Callable[[], View], before: _Free, free: _Free, changed: Mask, *, nodes_changed: bool
    ) -> Iterator[None]:
        was = self._eligible
        if nodes_changed or len(was) != len(changed):
            self._eligible = self._choose(view())[: len(changed)]  # the table may have grown during a pause
        if len(was) != len(changed):
            self._fits[:] = 0
            yield from self._add(0, free, self._eligible, 1)
        elif self.counted:
            changed = changed | (was ^ self._eligible)
            yield from self._add(0, before, changed & was, -1)
            yield from self._add(0, free, changed & self._eligible, 1)
        if self.new or len(self._names) > 2 * len(self.counted):
            yield from self._add(self._take_in_new(), free, self._eligible, 1)

    def _choose(self, view: View) -> Mask:
        found = Constraints(view.nodes.copy())
        node_affinity.constrain(self._shape, view, found)
        if self._minds_taints:
            node_unschedulable.constrain(self._shape, view, found)
            taint_toleration.constrain(self._shape, view, found)
        return found.eligible

    def _take_in_new(self) -> int:
        """Returns the place of the first."""
        kept, new, self.new = list(self.counted.values()), self.new, {}
        self._names = [*self.counted, *new]
        self.counted = dict(zip(self._names, range(len(self._names)), strict=True))
        needs = np.array([*new.values()], np.int64).reshape(len(new), self._needs.shape[1])
        self._needs = np.concatenate([self._needs[kept], needs])
        self._fits = np.concatenate([self._fits[kept], np.zeros(len(new), np.int64)])
        return len(kept)

    def _add(self, first: int, free: _Free, nodes: Mask, sign: int) -> Iterator[None]:
        amounts, rows = self._needs[first:, 1:], np.flatnonzero(nodes)
        if not (len(amounts) and len(rows)):
            return
        room = np.array([free[name][rows] for name in self.resources])
        room = room[:, (room >= amounts.min(axis=0)[:, None]).all(axis=0)]
        step = max(1, _CELLS // max(1, room.shape[1]))
        for at in range(0, len(amounts) if room.size else 0, step):
            copies = (room[:, None, :] // amounts[at : at + step].T[:, :, None]).min(axis=0)
            self._fits[first + at : first + at + step] += sign * copies.sum(axis=1)
            yield


class Prospects:
    def __init__(self) -> None:
        self._groups: dict[Hashable, _Alike] = {}
        self._group_of: dict[str, Hashable] = {}
        self._free: _Free = {}

    def add(self, name: str, demand: Demand, count: int) -> None:
        """It must not be here already, and must have pods. Of a set, the first component stands for all."""
        shape, replicas = demand.shapes[0]
        requests = {name: amount for name, amount in counted(shape.requests).items() if amount}
        spec, resources = shape.spec, tuple(sorted(requests))
        # Admission only narrows a selector and raises requests, but it can add tolerations.
        minds_taints = not (spec.runtime_class_name or demand.admission_plugins or spec.node_name)
        key = resources, shape.node_selector, shape.node_terms, minds_taints and spec.tolerations
        if key not in self._groups:
            self._groups[key] = _Alike(shape, resources, minds_taints=minds_taints)
        self._group_of[name] = key
        amounts = [min(requests[each], CEILING) for each in resources]
        self._groups[key].new[name] = [count * replicas, *amounts]

    def remove(self, name: str) -> None:
        if (key := self._group_of.pop(name, None)) is not None:
            group = self._groups[key]
            group.new.pop(name, None)
            group.counted.pop(name, None)
            if not (group.new or group.counted):
                del self._groups[key]

    def near(self) -> list[str]:
        """As of the last `update`."""
        return [name for group in self._groups.values() for name in group.near()]

    def update(self, view: Callable[[], View], *, nodes_changed: bool) -> Iterator[None]:
        """Run it out. It yields wherever other work may come in between."""
        groups, before, now = list(self._groups.values()), self._free, view()
        resources = {name for group in groups for name in group.resources}
        self._free = free = {name: now.free(name).copy() for name in resources}
        changed = np.zeros(len(now.nodes), np.bool_)
        for name in resources & before.keys():
            if len(before[name]) == len(changed):
                changed |= before[name] != free[name]
        for group in groups:
            yield from group.update(view, before, free, changed, nodes_changed=nodes_changed)
            yield
