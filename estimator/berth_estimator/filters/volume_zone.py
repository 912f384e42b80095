"""VolumeZone: the zone and region labels of bound volumes. A node that has no such label passes."""

import numpy as np
from msgspec.structs import replace

from berth_estimator.cluster.storage_kinds import ZONE_LABELS
from berth_estimator.filters.constraints import Constraints
from berth_estimator.filters.pod_claims import PodClaim
from berth_estimator.filters.view import View


def constrain(claims: list[PodClaim], view: View, found: Constraints) -> None:
    labels = view.table.labels
    for claim in claims:
        for rule in claim.volume.zones if claim.volume else ():
            is_zoned = np.any([labels.column(key).codes > 0 for key in ZONE_LABELS], axis=0)
            by_new_name = labels.select((replace(rule, key=ZONE_LABELS[rule.key]),))
            is_there = np.where(labels.column(rule.key).codes > 0, labels.select((rule,)), by_new_name)
            where = " or ".join(rule.values)
            found.bar(f"claim {claim.name} is in {where}", f"add room in {where}", is_zoned & ~is_there)
