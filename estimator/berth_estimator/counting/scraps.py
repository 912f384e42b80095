"""Room set aside for assumed pods that only other assumed pods keep off a node.

Where an assumed pod sits is a guess. When a bad guess leaves a large pod without a node, the scraps
left on other nodes are not free: the real pods may well pack better, and need them all.
"""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from berth_contract.shape import Shape
from berth_estimator.cluster.labels import Counts
from berth_estimator.cluster.nodes import counted, goes_into
from berth_estimator.counting.fit import Fit
from berth_estimator.filters.view import View

#: Bounds the work. Long before this many, there are no scraps left to take.
MAX_SHAPES = 32


def scraps_for(unseated: Iterable[tuple[Shape, int]], view: View) -> Iterator[tuple[str, Counts, Counts]]:
    """What these pods need, as far as they would fit beside bound pods alone, from wherever it is free.

    Gives a resource, rows and amounts. The caller takes each from the view before it asks for the next.
    """
    bare = view.table.free
    roomiest = {name: int(column.max(initial=0, where=view.nodes)) for name, column in bare.items()}
    hopeful = ((shape, pods) for shape, pods in unseated if goes_into(roomiest, shape.requests) > 0)
    for shape, pods in islice(hopeful, MAX_SHAPES):
        fit, requests = Fit(shape, view), counted(shape.requests)
        if fit.room.any():
            continue  # it is kept out by a rule, not by a lack of room
        room = np.min([bare[name] // amount for name, amount in requests.items()], axis=0)
        owed = min(pods, int(room.sum(where=fit.found.eligible & (room > 0))))
        for resource, amount in requests.items():
            free = view.free(resource)
            rows = np.flatnonzero(fit.found.eligible & (free > 0))
            scraps = free.take(rows)
            ahead = np.cumsum(scraps, dtype=float) - scraps
            yield resource, rows, np.clip(float(owed * amount) - ahead, 0, scraps).astype(np.int64)
