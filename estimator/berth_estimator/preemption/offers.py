"""For a question that lists victims: which of them would make how much more room."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from berth_contract.demand import MAX_COUNT, Question, Victim
from berth_contract.room import Offer
from berth_estimator.admission.quota import quota_room
from berth_estimator.cluster.labels import Counts
from berth_estimator.cluster.nodes import is_counted
from berth_estimator.cluster.tables import Tables
from berth_estimator.counting import domains
from berth_estimator.counting.estimate import Estimate
from berth_estimator.counting.fit import Fit
from berth_estimator.counting.outlook import Outlook
from berth_estimator.preemption.by_counting import Pods, by_counting
from berth_estimator.preemption.by_resources import Search
from berth_estimator.preemption.worst_case import Holding, Nodes, Taken

#: Offers are made for this many amounts, up to the one that is wanted.
LEVELS = 6
#: Victims are looked at from the first, this many and then four times more, until they are enough.
WINDOW = 64
#: Counting again is slow, so it is done for this many workloads and pods at most.
MOST_RECOUNTED = 16
MOST_RECOUNTED_PODS = 250
#: Of the kinds of pod that are waiting for room already, this many are allowed for.
MOST_WAITING = 32


class _Candidate(NamedTuple):
    place: int
    rank: int
    pods: Pods


def offers(tables: Tables, outlook: Outlook, found: Estimate, count: Callable[[], int]) -> tuple[Offer, ...]:
    """`found` is the answer as things are, and `count` gives it again for the tables as they then are."""
    question = found.question
    quota = quota_room(tables, question.demand.namespace, found.admitted.shapes, outlook.charges)
    wanted = min(question.wanted, (quota[0] if quota else MAX_COUNT) - found.free)
    if wanted < 1 or not found.fits or found.unfit:
        return ()
    levels = sorted({-(-wanted * step // LEVELS) for step in range(1, LEVELS + 1)})
    pool = _Pool(tables, question)
    fit = Fit(found.fits[0].shape, outlook.assumed.view(tables.nodes.real))
    is_separable = len(found.fits) == 1 == found.admitted.shapes[0][1] and not (
        fit.shape.spread or fit.shape.affinity
    )
    made = list(_by_resources(pool, fit, outlook, levels)) if is_separable else []
    if not made and not outlook.assumed.waiting() and (not is_separable or fit.found.minds):
        made = list(_by_counting(pool, tables, lambda: count() - found.free, levels))
    return tuple(made)


class _Pool:
    """The victims whose replicas all have nodes, so that lowering one by one frees a pod's room."""

    def __init__(self, tables: Tables, question: Question) -> None:
        self._owners = tables.owners
        self._unread: Iterator[tuple[int, Victim]] = enumerate(question.victims)
        self._read: list[_Candidate] = []
        #: Their pods that are on their way out already.
        self.leaving = {
            key: pod
            for victim in (question.victims if self._owners.leaving else ())
            for owner in self._owners.family(victim.workload)
            for key, pod in self._owners.leaving.get(owner, {}).items()
        }

    def first(self, count: int) -> list[_Candidate]:
        owners = self._owners
        while len(self._read) < count and (entry := next(self._unread, None)):
            place, victim = entry
            family = owners.family(victim.workload)
            pods = {key: pod for owner in family for key, pod in owners.pods.get(owner, {}).items()}
            if len(pods) == victim.replicas > 0 and not any(owner in owners.unbound for owner in family):
                self._read.append(_Candidate(place, victim.rank, pods))
        return self._read[:count]

    def widening(self) -> Iterator[list[_Candidate]]:
        """Ever longer lists from the first. One of a higher rank joins only when all before it have."""
        size, given = WINDOW, 0
        while len(window := self.first(size)) > given:
            ends = np.cumsum([len(list(same)) for _, same in groupby(window, lambda each: each.rank)])
            yield from (window[:end] for end in ends.tolist() if end > given)
            size, given = 4 * size, len(window)


def _by_resources(pool: _Pool, fit: Fit, outlook: Outlook, levels: list[int]) -> Iterator[Offer]:
    names = [name for name in fit.shape.requests if is_counted(name)]
    nodes = Nodes(
        np.array([fit.view.free(name) for name in names]),
        np.array([fit.shape.requests[name] for name in names]),
        _ceiling(fit),
    )
    now, row_of = nodes.having(nodes.free).total, fit.view.table.row_of

    def holding(pods: Pods) -> Holding:
        on_row = Counter(row_of[pod.node] for pod in pods.values() if pod.node in row_of)
        sizes = list({id(pod.requests): pod.requests for pod in pods.values()}.values())
        size = [min(each.get(name, 0) for each in sizes) * (on_row.total() == len(pods)) for name in names]
        rows = (
            on_row if on_row.total() == len(pods) else {0: len(pods)}
        )  # on a node that is gone, they free nothing
        return Holding(np.array(list(rows)), np.array(list(rows.values())), np.array(size))

    for key, pod in pool.leaving.items():
        going = holding({key: pod})
        nodes.free[:, going.rows] += going.size[:, None]
    nodes, holdings = nodes.having(nodes.free), list[Holding]()
    best: tuple[Search, list[_Candidate], int, int] | None = None
    for window in pool.widening():
        holdings += [holding(each.pods) for each in window[len(holdings) :]]
        search = Search(nodes, holdings[:])
        floor = now + _taken_first(outlook, fit, names, search.emptied)
        most = search.emptied.total - floor
        while levels and levels[0] <= most:
            yield _offer(levels[0], search.fewest(floor + levels.pop(0)), window)
        if not levels:
            return
        if most > (best[3] if best else 0):
            best = search, window, floor, most
    if best:
        search, window, floor, most = best
        yield _offer(most, search.fewest(floor + most), window)


def _ceiling(fit: Fit) -> Counts:
    """What each node could take if resources were no limit. Any part of that is allowed too."""
    ceiling = fit.found.eligible * np.int64(MAX_COUNT)
    for column in fit.found.columns:
        if not column.is_resource:
            np.minimum(ceiling, np.maximum(column.copies, 0), out=ceiling)
    return domains.fill(ceiling, fit.found.caps)


def _taken_first(outlook: Outlook, fit: Fit, names: list[str], emptied: Nodes) -> int:
    """The copies' worth of freed room that pods which are waiting already could get to first."""
    taken = 0
    for shape, pods in outlook.assumed.waiting()[:MOST_WAITING]:
        takes = np.array([shape.requests.get(name, 0) for name in names])
        usable = Fit(shape, fit.view).found.eligible & (emptied.ceiling > 0)
        is_offered = all(
            fit.view.table.offering(name)[usable].any() for name in shape.requests if is_counted(name)
        )
        if is_offered and (usable & (emptied.free >= takes[:, None]).all(axis=0)).any():
            taken += pods * int((-(-takes // emptied.wanted)).max())
    return taken


def _by_counting(pool: _Pool, tables: Tables, gain: Callable[[], int], levels: list[int]) -> Iterator[Offer]:
    def gain_without(pods: Pods) -> int:
        with tables.bound.without({**pool.leaving, **pods}):
            return gain()

    window: list[_Candidate] = []
    for each in pool.first(WINDOW):
        pods = sum(len(other.pods) for other in (*window, each))
        if len(window) < MOST_RECOUNTED and pods <= MOST_RECOUNTED_PODS:
            window.append(each)
    victims = [each.pods for each in window]
    if (
        most := min(levels[-1], gain_without({key: pod for pods in victims for key, pod in pods.items()}))
    ) > 0:
        yield _offer(most, by_counting(victims, gain_without, most), window)


def _offer(room: int, taken: Taken, window: Sequence[_Candidate]) -> Offer:
    return Offer(room, tuple(sorted((window[place].place, count) for place, count in taken.items())))
