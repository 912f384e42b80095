"""What is still to come in the cluster, as one audience sees it.

Verified askers and Karmada's calls share one outlook. An unverified asker that reserves or names elastic
nodes gets its own, and a question that leaves reservations out has another.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager

from berth_contract.demand import Shapes
from berth_estimator.admission.quota import Charges
from berth_estimator.cluster.tables import Tables
from berth_estimator.counting.assumed import AssumedPods
from berth_estimator.counting.headroom import Headroom
from berth_estimator.counting.ordinals import in_turn
from berth_estimator.counting.own_pods import OwnPods
from berth_estimator.counting.reservations import Reservation


class Outlook:
    def __init__(self, tables: Tables, now: float, on_fault: Callable[[Exception], None]) -> None:
        self._tables = tables
        self.assumed = AssumedPods(tables, on_fault)
        self.charges = Charges()
        self.headroom = Headroom(tables.nodes, now)
        #: By workload, the reservation that counts and the pods that it has assumed.
        self.reserved: dict[str, tuple[Reservation, Shapes]] = {}
        #: Rises whenever room may have come back.
        self.releases = 0

    def set_reservation(self, workload: str, reservation: Reservation | None) -> None:
        _, before = self.reserved.pop(workload, (None, ()))
        after = reservation.assumed() if reservation else ()
        if len(after) == 1 and after[0][0].storage.templates:
            after = in_turn(self._tables, *after[0], self._tables.owners.pods.get(workload, ()))
        if reservation:
            self.reserved[workload] = reservation, after
        if after == before:
            return
        self.releases += bool(before)
        for part in range(len(before)):
            self.assumed.drop((workload, part))
        for part, (shape, pods) in enumerate(after):
            self.assumed.put((workload, part), shape, pods)
        self.charges.add(after)
        self.charges.add(before, -1)
        self.headroom.count(after)
        self.headroom.count(before, -1)

    @contextmanager
    def supposing(self, workload: str, own: OwnPods, also: Shapes) -> Iterator[None]:
        """As if a workload had no reservation and these pods of its were gone, and `also` were reserved."""
        _, reserved = self.reserved.get(workload, (None, ()))
        lifted: dict[Hashable, int] = {(workload, part): pods for part, (_, pods) in enumerate(reserved)}
        lifted.update(own.pending.items())
        changes = (*((shape, -pods) for shape, pods in (*reserved, *own.usage)), *also)
        with (
            self._tables.bound.without(own.bound),
            self.assumed.supposing(lifted, also),
            self._charged(changes),
        ):
            yield

    @contextmanager
    def adding(self, shapes: Shapes) -> Iterator[None]:
        with self.assumed.supposing({}, shapes), self._charged(shapes):
            yield

    @contextmanager
    def _charged(self, shapes: Shapes) -> Iterator[None]:
        self.charges.add(shapes)
        try:
            yield
        finally:
            self.charges.add(shapes, -1)
