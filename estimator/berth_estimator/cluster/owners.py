"""Whose pod is it? Member pods carry no mark of Karmada's, so we follow their owner references."""

from collections import Counter
from collections.abc import Iterator

from berth_estimator.cluster.controllers import ControllerRecord
from berth_estimator.cluster.pods import PodRecord

#: Owner chains are followed this far, which also ends any cycle.
MAX_DEPTH = 4
#: These do not replace a pod that has finished.
_RUN_TO_COMPLETION = ("batch/Job/", "/Pod/")

_ByOwner = dict[str, dict[str, PodRecord]]


class Owners:
    def __init__(self) -> None:
        self.controllers: dict[str, ControllerRecord] = {}
        self.children: dict[str, set[str]] = {}
        #: By direct owner: the pods that are neither finished nor terminating, and those with no node.
        self.pods: _ByOwner = {}
        self.unbound: _ByOwner = {}
        #: The terminating pods that still take room.
        self.leaving: _ByOwner = {}
        self._completed: Counter[str] = Counter()

    def __contains__(self, workload: str) -> bool:
        return workload in self.controllers or workload in self.pods or workload in self.children

    def set_controller(self, _: str, old: ControllerRecord | None, new: ControllerRecord | None) -> None:
        if old:
            del self.controllers[old.identity]
            if siblings := self.children.get(old.parent):
                siblings.discard(old.identity)
                if not siblings:
                    del self.children[old.parent]
        if new:
            self.controllers[new.identity] = new
            if new.parent:
                self.children.setdefault(new.parent, set()).add(new.identity)

    def set_pod(self, key: str, old: PodRecord | None, new: PodRecord | None) -> None:
        if old:
            for index in self._indexes_of(old, -1):
                del index[old.owner][key]
                if not index[old.owner]:
                    del index[old.owner]
        if new:
            for index in self._indexes_of(new, 1):
                index.setdefault(new.owner, {})[key] = new

    def ancestors(self, owner: str) -> Iterator[str]:
        """`owner` and those above it."""
        for _ in range(MAX_DEPTH):
            yield owner
            controller = self.controllers.get(owner)
            if not controller or not controller.parent:
                return
            owner = controller.parent

    def family(self, workload: str) -> list[str]:
        """`workload` and those below it."""
        found = level = [workload]
        for _ in range(MAX_DEPTH - 1):
            level = [child for each in level for child in self.children.get(each, ()) if child != workload]
            if not level:
                break
            found = found + level
        return found

    def current_child(self, workload: str) -> ControllerRecord | None:
        """The controller to which it now leaves the making of pods, if any."""
        children = [self.controllers[child] for child in self.children.get(workload, ())]
        if parent := self.controllers.get(workload):
            current = [each for each in children if each.template_digest == parent.template_digest]
            return min(current, key=lambda each: (each.created, each.identity), default=None)
        return max(children, key=lambda each: (each.created, each.identity), default=None)

    def count_pods(self, workload: str) -> int:
        """Those that it will not make again."""
        return sum(len(self.pods.get(owner, ())) + self._completed[owner] for owner in self.family(workload))

    def recent_pod(self, workload: str) -> PodRecord | None:
        """One of its newest revision's."""
        owned = [pods for owner in self.family(workload) if (pods := self.pods.get(owner))]
        latest = [next(reversed(pods.values())) for pods in owned]
        return max(latest, key=lambda pod: pod.created, default=None)

    def _indexes_of(self, pod: PodRecord, change: int) -> tuple[_ByOwner, ...]:
        """A completed pod is in none: it is only counted, by `change`."""
        if pod.traits.terminating:
            return (self.leaving,) if pod.node else ()
        if not pod.finished:
            return (self.pods,) if pod.node else (self.pods, self.unbound)
        if pod.owner.startswith(_RUN_TO_COMPLETION):
            self._completed[pod.owner] += change
            if not self._completed[pod.owner]:
                del self._completed[pod.owner]
        return ()
