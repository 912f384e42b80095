"""Tells a Cluster that was deleted from one that is merely not there, as during a restore."""

from collections.abc import Callable, Mapping

import structlog
from msgspec.structs import replace

from berth_scheduler.api.binding import Binding
from berth_scheduler.api.cluster import Cluster
from berth_scheduler.engine.timers import Timers
from berth_scheduler.placement.model import Absence

#: An absent Cluster is expected back for this long.
ABSENCE_SECONDS = 600.0
#: What is known of a Cluster that is gone is dropped after this long, unless a binding still lists it.
MEMORY_SECONDS = 86_400.0

log = structlog.get_logger()


class Fleet:
    def __init__(
        self, clusters: Mapping[str, Cluster], bindings: Mapping[str, Binding], timers: Timers
    ) -> None:
        self.absent: dict[str, Absence] = {}
        self._clusters = clusters
        self._bindings = bindings
        self._timers = timers
        self._lost: list[Cluster] = []
        self._deleted: set[str] = set()
        #: When any cluster, and each, last changed in a way that matters to where workloads belong.
        self.last_change = 0.0
        self._changed_at: dict[str, float] = {}

    def changed(self, name: str) -> None:
        self.last_change = self._changed_at[name] = self._timers.now()

    def steady_since(self, name: str) -> float:
        return self._changed_at.get(name, 0.0)

    def arrived(self, name: str) -> None:
        self.absent.pop(name, None)
        self._deleted.discard(name)
        self._timers.cancel((self, name))

    def went(self, cluster: Cluster) -> None:
        self._changed_at.pop(cluster.name, None)
        if cluster.deleting:
            self._deleted.add(cluster.name)
            self._after(MEMORY_SECONDS, cluster.name, self._forget)
            return
        log.warning("a Cluster is missing; its replicas stay", cluster=cluster.name)
        stand_in = replace(cluster, fault="its Cluster object is missing", summary=None, pools=())
        self.absent[cluster.name] = Absence(stand_in, is_recent=True)
        self._after(ABSENCE_SECONDS, cluster.name, self._give_up)

    def note_targets(self, binding: Binding) -> None:
        """A new leader learns of an absent Cluster only from the bindings that list it."""
        for target in binding.targets:
            name = target.name
            if name not in self._clusters and name not in self.absent and name not in self._deleted:
                self.went(Cluster(name))

    def take_lost(self) -> list[Cluster]:
        """Those that have stopped being expected back since the last call."""
        lost, self._lost = self._lost, []
        return lost

    def _give_up(self, name: str) -> None:
        log.warning("a Cluster is still missing; moving what others can take", cluster=name)
        self.absent[name] = self.absent[name]._replace(is_recent=False)
        self._after(MEMORY_SECONDS, name, self._forget)
        self._lost.append(self.absent[name].cluster)

    def _forget(self, name: str) -> None:
        if any(name in binding.placed for binding in self._bindings.values()):
            self._after(MEMORY_SECONDS, name, self._forget)
        else:
            self.arrived(name)

    def _after(self, seconds: float, name: str, action: Callable[[str], None]) -> None:
        self._timers.set((self, name), self._timers.now() + seconds, lambda: action(name))
