"""NodeVolumeLimits: how many volumes a CSI driver can attach to each node."""

from collections.abc import Iterable

import numpy as np

from berth_estimator.cluster.attachments import attachment_stock
from berth_estimator.cluster.labels import Counts
from berth_estimator.filters.constraints import Column, Constraints
from berth_estimator.filters.holds import Hold
from berth_estimator.filters.pod_claims import PodClaim
from berth_estimator.filters.supply import PLENTY
from berth_estimator.filters.view import View
from berth_estimator.limit import Limit


def constrain(claims: list[PodClaim], view: View, found: Constraints) -> None:
    attachments = view.tables.attachments
    for driver in dict.fromkeys(each.driver for each in claims if each.driver):
        if attachments.csi_nodes.readable is False:
            found.not_judged.append("attach limits, since CSINodes were not read")
        elif (free := attachments.free(driver)) is not None:
            _limit(driver, free, [each for each in claims if each.driver == driver], view, found)


def _limit(driver: str, free: Counts, claims: list[PodClaim], view: View, found: Constraints) -> None:
    stock, each_copy = attachment_stock(driver), sum(not claim.key for claim in claims)
    # A claim that the copies share is attached once to each node.
    once = view.table.zeros + (len(claims) - each_copy)
    for claim in claims:
        if claim.key:
            attached = view.tables.attachments.attached_to((driver, claim.volume_name or claim.key))
            once[list({*attached, *view.held.indexes(claim.stock)})] -= 1
    left = free - view.held.column(stock, len(free)) - once
    copies = left // each_copy if each_copy else np.where((left >= 0) | (once == 0), PLENTY, 0)
    found.columns.append(Column(copies, Limit(f"attach limit of {driver}", "add nodes or use fewer volumes")))
    found.minds.append(stock)

    def take(rows: Counts, placed: Counts) -> Iterable[Hold]:
        amounts = once.take(rows) + placed * each_copy
        yield Hold(stock, dict(zip(rows.tolist(), amounts.tolist(), strict=True)))

    found.takers.append(take)
