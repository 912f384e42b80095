"""Where kube-scheduler would bind some copies: on the emptiest nodes, as its default score has it."""

import numpy as np

from berth_estimator.cluster.labels import Counts
from berth_estimator.counting.fit import Fit

#: Bounds the work for nodes that claim endless room.
_MAX_PLACES = 1_000_000


def likeliest_nodes(fit: Fit, wanted: int) -> tuple[Counts, Counts]:
    """Distinct rows and the copies on each: `wanted` in all, or as many as fit."""
    if not np.count_nonzero(fit.room):
        return fit.room[:0], fit.room[:0]
    view, per_size = fit.view, fit.view.table.per_size
    emptiness = view.free("cpu") * per_size["cpu"]
    emptiness += view.free("memory") * per_size["memory"]
    room = fit.placed(emptiness)
    (rows,) = (room > 0).nonzero()
    if len(rows) > wanted:
        rows = rows.take(emptiness.take(rows).argpartition(-wanted)[-wanted:])
    copies = np.minimum(room.take(rows), wanted)
    if (places := copies.sum()) <= wanted:
        return rows, copies
    while places > _MAX_PLACES and (fewer := np.minimum(copies, copies.max() // 2)).sum() > wanted:
        copies, places = fewer, fewer.sum()
    # kube-scheduler assumes small requests where there are none.
    cpu, memory = (
        float(fit.shape.requests.get("cpu", 100)),
        float(fit.shape.requests.get("memory", 200 << 20)),
    )
    share = cpu * per_size["cpu"].take(rows) + memory * per_size["memory"].take(rows)
    # Every place for a copy, scored by how empty its node would be after it. The best are taken.
    node = np.arange(len(rows)).repeat(copies)
    nth = np.arange(1, places + 1) - (copies.cumsum() - copies).take(node)
    after = emptiness.take(rows).take(node) - nth * share.take(node)
    copies = np.bincount(node.take(after.argpartition(-wanted)[-wanted:]), minlength=len(rows))
    (used,) = copies.nonzero()
    return rows.take(used), copies.take(used)
