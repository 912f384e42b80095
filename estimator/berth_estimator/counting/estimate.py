"""The answer to one question: admission, then the nodes and quota, then the workload's own pods."""

from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, replace

from berth_contract.demand import MAX_COUNT, Question, Shapes
from berth_contract.room import Offer, Room, namespace_tag
from berth_contract.shape import Shape
from berth_estimator.admission.admit import Admitted, admit
from berth_estimator.admission.quota import quota_room
from berth_estimator.cluster.labels import Mask
from berth_estimator.cluster.tables import Tables
from berth_estimator.counting import reasons
from berth_estimator.counting.fit import Fit
from berth_estimator.counting.ordinals import MAX_SINGLED_OUT, in_turn
from berth_estimator.counting.outlook import Outlook
from berth_estimator.counting.own_pods import own_pods
from berth_estimator.counting.pending import PendingPods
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
    offers: tuple[Offer, ...] = ()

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
            "" if 0 < self.question.enough <= self.free else self.limit().cause,
            self.elastic,
            frozenset(minds),
            self._admitted_requests(),
            tuple(dict.fromkeys(not_judged)) if not_judged else (),
            self.unfit,
            self.offers,
        )

    def _admitted_requests(self) -> Resources:
        demand, shapes = self.question.demand, self.admitted.shapes
        if not shapes or shapes is demand.shapes:
            return {}
        total: Resources = {}
        for shape, replicas in shapes:
            add(total, shape.requests, replicas)
        return {} if total == demand.total else {name: min(amount, HUGE) for name, amount in total.items()}


def estimate(
    tables: Tables, pending: PendingPods, outlook: Outlook, question: Question, *, keeps_headroom: bool
) -> Estimate:
    workload = question.workload
    admitted = admit(tables, question.demand, workload)
    reservation, _ = outlook.reserved.get(workload, (None, ()))
    if not (reservation or question.assumed or workload in tables.owners or workload in tables.refusals):
        return _count(tables, outlook, question, admitted, keeps_headroom)

    own = own_pods(tables, pending, question, reservation)
    if own.is_amended:
        unjudged = (*admitted.not_judged, "what only the member's copy of the template has")
        admitted = replace(admitted, not_judged=unjudged)
    supposes = reservation or question.assumed or own.bound or own.pending
    with outlook.supposing(workload, own, question.assumed) if supposes else nullcontext():
        found = _count(tables, outlook, question, admitted, keeps_headroom)
        in_time = found.free + found.elastic
        if own.staying + in_time < own.overdue and any(fit.view.kept_back for fit in found.fits):
            after_the_burst = _count(tables, outlook, question, admitted, False)
            in_time = after_the_burst.free + after_the_burst.elastic
        if in_time and own.passed_over:
            own.stuck = own.stuck or _why_not(outlook, own.passed_over)
        if supposes:
            found.limit()  # the tables are about to change back
    if own.stuck and in_time:
        found.free, found.elastic, found.known_limit, in_time = 0, 0, own.stuck, 0
    spare = own.staying - own.needed
    free, most = (min(MAX_COUNT, max(0, spare + count)) for count in (found.free, found.free + found.elastic))
    found.free, found.elastic, found.unfit = free, most - free, max(0, own.overdue - own.staying - in_time)
    return found


def _why_not(outlook: Outlook, created: Shape) -> Limit | None:
    """The template fits. If the pod that was made from it does not, admission has changed it unforeseen."""
    fit = Fit(created, outlook.assumed.widest_view())
    if fit.count:
        return None
    cause, remedy = reasons.limit(fit)
    return Limit(f"its pods, as created: {cause}", remedy)


def _count(
    tables: Tables, outlook: Outlook, question: Question, admitted: Admitted, keeps_headroom: bool
) -> Estimate:
    """A StatefulSet's pods are counted in order of ordinal, up to the first that does not fit."""
    shapes = admitted.shapes
    if len(shapes) != 1 or shapes[0][1] != 1 or not shapes[0][0].storage.templates:
        return _count_alike(tables, outlook, question, admitted, keeps_headroom)
    own = tables.owners.pods.get(question.workload, {})
    staying = (key for key, pod in own.items() if pod.node and key not in tables.bound.absent)
    runs = in_turn(tables, shapes[0][0], MAX_COUNT, staying)
    if not runs[-1][0].storage.templates:
        unjudged = f"the claims of pods after the first {MAX_SINGLED_OUT} that have some already"
        admitted = replace(admitted, not_judged=(*admitted.not_judged, unjudged))
    free = most = 0
    with ExitStack() as earlier:
        for shape, pods in runs:
            found = _count_alike(
                tables, outlook, question, replace(admitted, shapes=((shape, 1),)), keeps_headroom
            )
            free += min(found.free, pods) if free == most else 0
            most += min(found.free + found.elastic, pods)
            if found.free + found.elastic < pods or most == MAX_COUNT:
                break
            earlier.enter_context(outlook.adding(((shape, pods),)))
        if len(runs) > 1:
            found.limit()
    found.free, found.elastic = free, most - free
    return found


def _count_alike(
    tables: Tables, outlook: Outlook, question: Question, admitted: Admitted, keeps_headroom: bool
) -> Estimate:
    shapes, with_elastic = admitted.shapes, outlook.assumed.with_elastic
    if not shapes:
        return Estimate(
            question, admitted, 0 if admitted.refusal else MAX_COUNT, known_limit=admitted.refusal
        )
    free, fits, limit = _on_nodes(outlook, shapes, tables.nodes.real, keeps_headroom)
    most = free if with_elastic is None else _on_nodes(outlook, shapes, with_elastic, keeps_headroom)[0]
    ceiling = MAX_COUNT
    if quota := quota_room(tables, question.demand.namespace, shapes, outlook.charges):
        ceiling = min(ceiling, quota[0])
        limit = quota[1] if quota[0] <= free else limit
    free = min(free, ceiling)
    elastic = min(most, ceiling) - free if most > free else 0
    return Estimate(question, admitted, free, elastic, 0, bool(quota), fits, limit)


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
