"""One member cluster: takes in its objects as they change, and says how many of something fit."""

from collections.abc import Callable
from functools import partial

from berth_contract.demand import Question
from berth_contract.pools import NodePool
from berth_estimator.admission.admit import Admitted
from berth_estimator.cluster.controllers import ControllerRecord
from berth_estimator.cluster.source import Table
from berth_estimator.cluster.tables import Tables
from berth_estimator.counting.assumed import Pause, never
from berth_estimator.counting.estimate import Estimate, estimate
from berth_estimator.counting.outlooks import Outlooks
from berth_estimator.counting.reservations import Asker
from berth_estimator.counting.stuck import stuck_replicas
from berth_estimator.counting.usage import Usage, usage
from berth_estimator.filters.view import View
from berth_estimator.limit import Limit
from berth_estimator.preemption.offers import offers


class Member:
    """Synchronous, and with no clock but `tick`. Without an `asker`, the caller is a verified one."""

    def __init__(self, on_fault: Callable[[Exception], None] = lambda error: None) -> None:
        """`on_fault` hears of whatever could not be counted. That thing alone is left out."""
        self.tables = tables = Tables()
        #: Feed these the cluster's objects.
        self.sources = tables.sources
        #: Whether some room is kept back while a burst of mixed pods is on its way.
        self.keeps_headroom = False
        self._on_fault = on_fault
        self._outlooks = Outlooks(tables, on_fault)
        self.reservations = self._outlooks.reservations
        self._caller = Asker(verified=True)
        self._changes = self._node_changes = 0
        for source in self.sources:
            source.handlers.append(self._changed)
            if isinstance(source, Table) and source is not tables.quotas:
                source.handlers.append(lambda *_: self._outlooks.room_grew())
        tables.node_source.handlers.append(self._nodes_changed)

    @property
    def node_count(self) -> int:
        return self.tables.nodes.real_count

    def estimate(self, question: Question, asker: Asker | None = None) -> Estimate:
        """A question that cannot be counted gets no room, with the cause as its limit."""
        outlook = self._outlooks.of(
            asker or self._caller, with_reservations=not question.without_reservations
        )
        try:
            self._outlooks.settle(outlook)
            tables, pending = self.tables, self._outlooks.pending
            if not question.victims:
                return estimate(tables, pending, outlook, question, keeps_headroom=self.keeps_headroom)
            count = partial(estimate, tables, pending, outlook, question, keeps_headroom=False)
            found = count()
            found.offers = offers(tables, outlook, found, lambda: count().free)
            return found
        except Exception as error:
            self._on_fault(error)
            return Estimate(question, Admitted(()), known_limit=uncountable(error))

    def reserve(self, question: Question, count: int, asker: Asker | None = None) -> None:
        """Holds room until the question's workload has `count` of its demand. 0 withdraws the asker's own."""
        asker = asker or self._caller
        try:
            self._outlooks.reserve(asker, question.workload, question.demand, count)
        except Exception as error:
            self._on_fault(error)
            asker.ended.add(question.workload)

    def set_pools(self, pools: tuple[NodePool, ...], asker: Asker | None = None) -> None:
        asker = asker or self._caller
        self._node_changes += asker.verified and pools != asker.pools
        self._outlooks.set_pools(asker, pools)

    def forget(self, asker: Asker) -> None:
        self._outlooks.forget(asker)

    def tick(self, now: float, pause: Pause = never) -> bool:
        """Advances the clock. Whatever came before the first tick is taken to have happened long ago."""
        return self._outlooks.tick(now, pause)

    def settle(self, asker: Asker | None, pause: Pause = never, *, with_reservations: bool = True) -> bool:
        """Carries out the changes that were only noted, and says whether it has finished, as `tick` does.

        An estimate does whatever is left in one go, so this changes no answer.
        """
        outlook = self._outlooks.of(asker or self._caller, with_reservations=with_reservations)
        return self._outlooks.settle(outlook, pause)

    def changes(self, asker: Asker) -> tuple[int, int]:
        """One number moves whenever this asker's answers may have risen, the other if nodes did that."""
        return self._changes + self._outlooks.releases(asker), self._node_changes

    def view(self, asker: Asker) -> View:
        """Its real and elastic nodes, with the pods that have been assumed on them so far."""
        outlook = self._outlooks.of(asker)
        self._outlooks.settle(outlook, pause=lambda: True)  # which gets as far as the elastic nodes
        return outlook.assumed.widest_view()

    def usage(self, pause: Pause = never) -> Usage:
        self._outlooks.settle(self._outlooks.shared, pause)
        return usage(self._outlooks.shared.assumed.view(self.tables.nodes.real))

    def knows(self, workload: str) -> bool:
        """Whether it has a reservation, a controller or pods here."""
        tables = self.tables
        return (
            workload in self.reservations.by_workload
            or workload in tables.owners
            or workload in tables.refusals
        )

    def running(self, workload: str) -> int:
        """How many of its pods are on nodes."""
        owners = self.tables.owners
        return sum(
            len(owners.pods.get(each, ())) - len(owners.unbound.get(each, ()))
            for each in owners.family(workload)
        )

    def stuck_replicas(self, workload: ControllerRecord, before: float) -> int:
        """Those with no data here that have been unable to start since `before`, a Unix time."""
        try:
            return stuck_replicas(
                self.tables, workload, before, lambda question: self.estimate(question).unfit
            )
        except Exception as error:
            self._on_fault(error)
            return 0

    def _changed(self, *_: object) -> None:
        self._changes += 1

    def _nodes_changed(self, *_: object) -> None:
        self._node_changes += 1


def uncountable(error: Exception) -> Limit:
    return Limit(
        f"cannot be counted: {str(error)[:200] or type(error).__name__}", "simplify the pod template"
    )
