"""VolumeRestrictions: ReadWriteOncePod. Also ReadWriteOnce, which kube-scheduler lets fail later."""

import numpy as np

from berth_estimator.filters.constraints import Constraints
from berth_estimator.filters.pod_claims import PodClaim, is_for_one_node
from berth_estimator.filters.supply import at_most, follow, refuse
from berth_estimator.filters.view import View
from berth_estimator.limit import Limit

_REMEDY = "give each replica its own claim, or use ReadWriteMany"


def constrain(claims: list[PodClaim], view: View, found: Constraints) -> None:
    attachments = view.tables.attachments
    for claim in claims:
        if not claim.key:
            continue
        mounted, assumed = attachments.mounts.get(claim.key, ()), view.held.indexes(claim.stock)
        if "ReadWriteOncePod" in claim.spec.access_modes:
            if mounted or assumed:
                refuse(view, found, f"claim {claim.name} is ReadWriteOncePod, and in use", _REMEDY)
            else:
                at_most(view, found, 1, Limit(f"claim {claim.name} is ReadWriteOncePod", _REMEDY))
        elif _attaches_to_one_node(claim, view):
            limit = Limit(f"claim {claim.name} is ReadWriteOnce: all on one node", _REMEDY)
            follow(found, np.arange(len(view.nodes)), attachments.rows(mounted) or assumed, limit)


def _attaches_to_one_node(claim: PodClaim, view: View) -> bool:
    """A volume that needs no attaching, as on NFS, can be mounted anywhere whatever its modes say."""
    modes = claim.volume.access_modes if claim.volume else claim.spec.access_modes
    drivers = view.tables.volumes.drivers
    if not claim.driver or not is_for_one_node(modes):
        return False
    if driver := drivers.get(claim.driver):
        return bool(driver.attach_required)
    return drivers.is_known and claim.driver in view.tables.attachments.topology_keys
