"""VolumeBinding: where bound volumes are, and where the other claims can find one or have one made."""

import numpy as np

from berth_estimator.cluster.labels import Mask, distinct
from berth_estimator.cluster.sites import EVERYWHERE, only_node, reached
from berth_estimator.filters.constraints import Constraints
from berth_estimator.filters.pod_claims import PodClaim, is_for_one_node
from berth_estimator.filters.supply import Supply, draw_on, follow
from berth_estimator.filters.view import View
from berth_estimator.filters.volume_supplies import available_volumes, storage_capacity
from berth_estimator.limit import Limit
from berth_kube.quantity import show


def constrain(claims: list[PodClaim], view: View, found: Constraints) -> None:
    labels, unbound = view.table.labels, dict[tuple[str, bool], list[PodClaim]]()
    for claim in claims:
        if claim.volume or claim.selected_node:
            reach = claim.volume.reach if claim.volume else only_node(claim.selected_node)
            if reach != EVERYWHERE:
                cause = f"node affinity of the volume of claim {claim.name}"
                found.bar(cause, "add room where the volume is", ~reached(labels, reach))
        if not claim.volume:
            unbound.setdefault((claim.class_name, bool(claim.selected_node)), []).append(claim)
    for of_one_class in unbound.values():
        _bind(of_one_class, view, found)


def _bind(claims: list[PodClaim], view: View, found: Constraints) -> None:
    first = claims[0]
    storage_class, name = first.storage_class, first.class_name
    allowed = reached(view.table.labels, storage_class.reach) if storage_class and first.driver else None
    for claim in claims:
        if claim.key:
            _follow_the_first(claim, view, found)
    if not (storage_class and storage_class.waits_for_pod) and _may_land_anywhere(first, view):
        found.not_judged.append(f"where claim {first.name} will be bound, since it does not wait for its pod")
    # Assumed pods that share a claim have drawn its volume already.
    claims = [each for each in claims if not (each.key and view.held.indexes(each.stock))]
    if not claims:
        if allowed is not None and not available_volumes([first], view, with_held=True):
            found.bar(*_outside(name), ~allowed)
        return

    static = None if first.selected_node else available_volumes(claims, view)
    supplies: list[Supply] = [static] if static else []
    unlimited: Mask | None = allowed
    size = show("storage", max(each.spec.size for each in claims))
    if allowed is None:
        limit, none = _without_provisioner(first, size)
    else:
        limit = Limit(f"storage capacity of class {name}", f"add capacity to class {name} or ask for less")
        none = f"under {size} of storage capacity in class {name}"
        if _counts_capacity(first, view, found):
            unlimited = None
            supplies.append(storage_capacity(claims, view)._replace(within=allowed))
        found.bar(*_outside(name), ~allowed & ~static.reached() if static else ~allowed)
    if supplies or allowed is None:
        found.minds.append(f"storage-class:{name}")
        draw_on(supplies, view, found, limit, none, unlimited)


def _outside(name: str) -> Limit:
    return Limit(f"allowed topologies of StorageClass {name}", "add room there, or widen them")


def _without_provisioner(claim: PodClaim, size: str) -> tuple[Limit, str]:
    name = claim.class_name
    volumes = f"PersistentVolumes of class {name}" if name else "PersistentVolumes of no class"
    if claim.storage_class:
        return Limit(f"free {volumes}", f"add {volumes}"), f"no free volume of {size} in class {name}"
    if name:
        remedy = f"create StorageClass {name}, or {volumes}"
        return Limit(f"free {volumes}", remedy), f"no StorageClass {name}"
    remedy = f"name a StorageClass, make one the default, or add {volumes}"
    return Limit(f"free {volumes}", remedy), f"claim {claim.name} has no StorageClass and no free volume"


def _counts_capacity(claim: PodClaim, view: View, found: Constraints) -> bool:
    tables = view.tables.volumes
    if not claim.storage_class or not claim.storage_class.waits_for_pod:
        return False
    driver = tables.drivers.get(claim.driver)
    is_reported = bool(driver and driver.storage_capacity)
    if tables.drivers.readable is False or (is_reported and not tables.capacities.is_known):
        found.not_judged.append("storage capacity, since CSIDrivers or their capacities were not read")
        return False
    return is_reported


def _topology_keys(claim: PodClaim, view: View) -> set[str]:
    return {key for keys in view.tables.attachments.topology_keys.get(claim.driver, ()) for key in keys}


def _may_land_anywhere(claim: PodClaim, view: View) -> bool:
    """Whether it may be given a volume that only some nodes reach."""
    if claim.storage_class and claim.driver:
        return claim.storage_class.reach != EVERYWHERE or bool(_topology_keys(claim, view))
    static = available_volumes([claim], view)
    return bool(static and (np.count_nonzero(static.copies) > 1 or not static.reached()[view.nodes].all()))


def _follow_the_first(claim: PodClaim, view: View, found: Constraints) -> None:
    """The copies share this claim, so they must all reach the volume that the first one gets."""
    keys, domain_of = sorted(_topology_keys(claim, view)), view.table.zeros
    is_csi = claim.driver in view.tables.attachments.topology_keys
    # A volume for many nodes may well span its driver's topology. One for a single node seldom does.
    if keys and is_for_one_node(claim.spec.access_modes):
        domain_of = distinct([view.table.labels.column(key).codes for key in keys])[1]
    elif keys or (claim.driver and not is_csi and is_for_one_node(claim.spec.access_modes)):
        found.not_judged.append(f"which nodes will reach the volume of claim {claim.name}")
    if static := available_volumes([claim], view, with_held=True):
        domain_of = static.layout.domains(static.copies > 0, domain_of)
    if (domain_of != domain_of[:1]).any():
        limit = Limit(f"all must reach the volume of claim {claim.name}", "give each replica its own claim")
        follow(found, domain_of, view.held.indexes(claim.stock), limit)
