"""The PersistentVolumeClaims of a pod, each traced to its volume or its class."""

from typing import NamedTuple

from berth_contract.shape import Shape
from berth_estimator.cluster.claims import ClaimRecord, claim_stock
from berth_estimator.cluster.storage_kinds import ClassRecord, VolumeRecord
from berth_estimator.filters.constraints import Constraints
from berth_estimator.filters.holds import by_row
from berth_estimator.filters.supply import lacks, refuse
from berth_estimator.filters.view import View
from berth_kube.model import object_key
from berth_kube.volumes import ClaimSpec


class PodClaim(NamedTuple):
    name: str
    #: Empty if each copy gets a claim of its own.
    key: str
    spec: ClaimSpec
    selected_node: str
    #: The CSI driver of its volume or, until it has one, its class's provisioner.
    driver: str
    volume_name: str = ""
    volume: VolumeRecord | None = None
    #: Only while it has no volume. A class that does not exist has a name but no record.
    class_name: str = ""
    storage_class: ClassRecord | None = None

    @property
    def stock(self) -> str:
        return claim_stock(self.key)


def is_for_one_node(access_modes: tuple[str, ...]) -> bool:
    return "ReadWriteMany" not in access_modes and "ReadOnlyMany" not in access_modes


def claims_of(shape: Shape, view: View, found: Constraints) -> list[PodClaim]:
    """Leaves out those that cannot be traced, having refused the pod or noted that they are not judged."""
    table, coming = view.tables.volumes.claims, shape.storage.coming
    claims = [
        _traced(name, "", ClaimRecord(each.spec, each.storage_class), view, found)
        for name, each in shape.claims_of_each_copy
    ]
    for name in dict.fromkeys(shape.spec.claim_names):
        key, record = object_key(shape.namespace, name), table.get(name, shape.namespace)
        found.minds.append(claim_stock(key))
        if record is None and table.readable is not False:
            given = [each for each in coming if each.metadata.name == name]
            record = ClaimRecord(given[0].spec, given[0].storage_class) if given else None
        if record is None and shape.storage.others_may_come:
            found.not_judged.append(f"PersistentVolumeClaim {name}, which may be yet to come")
        elif record is None:
            lacks(view, found, table, name)
        elif record.is_going:
            refuse(view, found, f"PersistentVolumeClaim {name} is being deleted", "create it again")
        else:
            found.takers.append(by_row(claim_stock(key)))
            claims.append(_traced(name, key, record, view, found))
    return [each for each in claims if each]


def _traced(name: str, key: str, claim: ClaimRecord, view: View, found: Constraints) -> PodClaim | None:
    tables = view.tables.volumes
    if volume_name := claim.volume or tables.kept_for.get(key):
        if volume := tables.volumes.get(volume_name):
            return PodClaim(name, key, claim.spec, "", volume.driver, volume_name, volume)
        lacks(view, found, tables.volumes, volume_name)
        return None
    class_name = tables.default_class() if claim.storage_class is None else claim.storage_class
    storage_class = tables.classes.get(class_name)
    driver = storage_class.provisioner if storage_class else ""
    # Files that lack a class, and have no volumes at all, have none of that class.
    knows_volumes = tables.volumes.is_known or (tables.volumes.readable is None and not storage_class)
    if not storage_class and claim.storage_class != "" and not tables.classes.is_known:
        found.not_judged.append(f"claim {name}, since StorageClasses were not read")
    elif not driver and not knows_volumes:
        found.not_judged.append(f"claim {name}, since PersistentVolumes were not read")
    else:
        return PodClaim(
            name, key, claim.spec, claim.selected_node, driver, "", None, class_name, storage_class
        )
    return None
