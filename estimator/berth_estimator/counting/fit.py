"""How many copies of one pod fit, under all that the filters find."""

import numpy as np

from berth_contract.shape import Shape
from berth_estimator.cluster.labels import Counts
from berth_estimator.counting import domains
from berth_estimator.filters import FILTERS
from berth_estimator.filters.constraints import Constraints
from berth_estimator.filters.view import View

#: How many domains are tried for a pod that must sit beside its own kind and has no peer yet.
MAX_FIRST_DOMAINS = 16


class Fit:
    """`room` is what each node could take, and `count` what they can take together."""

    __slots__ = ("_room", "_total", "copies", "found", "shape", "view")

    def __init__(self, shape: Shape, view: View) -> None:
        self.shape = shape
        self.view = view
        self.found = found = Constraints(view.nodes)
        for constrain in FILTERS:
            constrain(shape, view, found)
        #: The same as `room`, and quicker where it is only compared or summed.
        self.copies = found.room()
        if found.together is not None:
            self.copies = self._least_domain(self.copies.astype(np.int64), found.together)
        self._room: Counts | None = None
        self._total: int | None = None

    @property
    def room(self) -> Counts:
        if self._room is None:
            self._room = self.copies.astype(np.int64, copy=False)
        return self._room

    @property
    def count(self) -> int:
        """Left until it is asked for, since seating pods needs only `placed`."""
        if self._total is None:
            self._total = self._count(self.room) if self.found.caps else int(np.add.reduce(self.copies))
        return self._total

    def placed(self, preference: np.ndarray) -> Counts:
        """The copies on each node once no more fit, favouring nodes of higher `preference`."""
        return domains.fill(self.room, self.found.caps, preference)

    def _count(self, room: Counts) -> int:
        caps = self.found.caps
        return caps[0].admits(room) if len(caps) == 1 else int(np.add.reduce(domains.fill(room, caps)))

    def _least_domain(self, room: Counts, domain_of: Counts) -> Counts:
        """The room in the poorest domain that the first copy could be bound to."""
        totals = np.bincount(domain_of, room)
        poorest = np.argsort(totals)[np.count_nonzero(totals == 0) :][:MAX_FIRST_DOMAINS]
        rooms = [room * (domain_of == domain) for domain in poorest[: None if self.found.caps else 1]]
        counts = [self._count(each) for each in rooms]
        possible = [(count, position) for position, count in enumerate(counts) if count]
        return rooms[min(possible)[1]] if possible else np.zeros_like(room)
