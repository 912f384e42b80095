"""The answer to one question: admission, then the nodes, then quota."""

from dataclasses import dataclass

from berth_contract.demand import MAX_COUNT, Question, Shapes
from berth_contract.room import Room, namespace_tag
from berth_estimator.admission.admit import Admitted, admit
from berth_estimator.admission.quota import quota_room
from berth_estimator.cluster.labels import Mask
from berth_estimator.cluster.tables import Tables
from berth_estimator.counting import reasons
from berth_estimator.counting.fit import Fit
from berth_estimator.counting.outlook import Outlook
from berth_estimator.counting.reasons import Loss
from berth_estimator.counting.sets import sets_that_fit
from berth_estimator.limit import Limit
from berth_kube.quantity import HUGE, Resources, add


@dataclass(slots=True)
class Estimate:
    """A `Room`, with what it takes to say why. Ask for those words before the member changes."""

    question: Question
    admitted: Admitted
    free: int = 0
    elastic: int = 0
    unfit: int = 0
    under_quota: bool = False
    #: Of each component on real nodes, the scarcest first.
    fits: tuple[Fit, ...] = ()
    #: What binds, if it is known or is not the first of those.
    known_limit: Limit | None = None

    def limit(self) -> Limit:
        if self.known_limit is None:
            self.known_limit = reasons.limit(self.fits[0]) if self.fits else Limit("", "")
        return self.known_limit

    def losses(self) -> list[Loss]:
        return reasons.losses(self.fits[0]) if self.fits else []

    def room(self) -> Room:
        minds = [namespace_tag(self.question.demand.namespace)] if self.under_quota else []
        not_judged = list(self.admitted.not_judged)
        for fit in self.fits:
            minds += fit.found.minds
            not_judged += fit.found.not_judged
        return Room(
            self.free,
            self.limit().cause,
            self.elastic,
            frozenset(minds),
            self._admitted_requests(),
            tuple(dict.fromkeys(not_judged)) if not_judged else (),
            self.unfit,
        )

    def _admitted_requests(self) -> Resources:
        demand, shapes = self.question.demand, self.admitted.shapes
        if not shapes or shapes is demand.shapes:
            return {}
        total: Resources = {}
        for shape, replicas in shapes:
            add(total, shape.requests, replicas)
        return {} if total == demand.total else {name: min(amount, HUGE) for name, amount in total.items()}


def estimate(tables: Tables, outlook: Outlook, question: Question, *, keeps_headroom: bool) -> Estimate:
    found = Estimate(question, admit(tables, question.demand, question.workload))
    if not found.admitted.shapes:
        found.free = MAX_COUNT
    elif question.assumed or question.workload in outlook.reserved:
        with outlook.supposing(question.workload, question.assumed):
            _count(tables, outlook, found, keeps_headroom)
            found.limit()  # the tables are about to change back
    else:
        _count(tables, outlook, found, keeps_headroom)
    if question.workload in outlook.reserved:
        seen = outlook.reserved[question.workload][0].seen // sum(pods for _, pods in found.admitted.shapes)
        awaited = max(0, question.placed - seen)
        free, most = (max(0, count - awaited) for count in (found.free, found.free + found.elastic))
        found.free, found.elastic = free, most - free
    return found


def _count(tables: Tables, outlook: Outlook, found: Estimate, keeps_headroom: bool) -> None:
    shapes, with_elastic = found.admitted.shapes, outlook.assumed.with_elastic
    free, found.fits, found.known_limit = _on_nodes(outlook, shapes, tables.nodes.real, keeps_headroom)
    most = free if with_elastic is None else _on_nodes(outlook, shapes, with_elastic, keeps_headroom)[0]
    ceiling = MAX_COUNT
    if quota := quota_room(tables, found.question.demand.namespace, shapes, outlook.charges):
        found.under_quota, ceiling = True, min(ceiling, quota[0])
        if quota[0] <= free:
            found.known_limit = quota[1]
    found.free = min(free, ceiling)
    found.elastic = max(0, min(most, ceiling) - found.free)


def _on_nodes(
    outlook: Outlook, shapes: Shapes, nodes: Mask, keeps_headroom: bool
) -> tuple[int, tuple[Fit, ...], Limit | None]:
    fits = []
    for shape, replicas in shapes:
        kept_back = outlook.headroom.kept_from(shape) if keeps_headroom else {}
        fits.append((Fit(shape, outlook.assumed.view(nodes, kept_back)), replicas))
    if len(fits) == 1:
        return fits[0][0].count // fits[0][1], (fits[0][0],), None
    by_scarcity = sorted(fits, key=lambda each: each[0].count // each[1])
    alone = by_scarcity[0][0].count // by_scarcity[0][1]
    together = sets_that_fit(outlook.assumed.view(nodes), fits, alone) if alone else 0
    crowded = Limit("components compete for the same nodes", "add nodes") if together < alone else None
    return together, tuple(fit for fit, _ in by_scarcity), crowded
