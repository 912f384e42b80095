"""A member's storage: its claims, its volumes, and what its drivers can still make."""

from collections import Counter
from typing import Any

from berth_estimator.cluster.claims import ClaimRecord, claim_stock
from berth_estimator.cluster.inventory import Inventory, OnSpent
from berth_estimator.cluster.nodes import CEILING, NodeTable
from berth_estimator.cluster.sites import Sites
from berth_estimator.cluster.source import Source, Table
from berth_estimator.cluster.storage_kinds import (
    CLASS,
    CapacityRecord,
    CsiDriver,
    CsiStorageCapacity,
    PersistentVolume,
    StorageClass,
    VolumeRecord,
    capacity_record,
    class_record,
    volume_record,
)
from berth_kube import kinds


class Volumes:
    def __init__(self, nodes: NodeTable, claims: Table[ClaimRecord], on_spent: OnSpent) -> None:
        self.claims = claims
        self.volumes = Table(kinds.VOLUMES, PersistentVolume, volume_record)
        self.classes = Table(kinds.STORAGE_CLASSES, StorageClass, class_record)
        self.drivers = Table(kinds.CSI_DRIVERS, CsiDriver, lambda driver: driver.spec)
        self.capacities = Table(kinds.CSI_CAPACITIES, CsiStorageCapacity, capacity_record)
        self.sources: list[Source[Any]] = [self.volumes, self.classes, self.drivers, self.capacities]

        self.sites = Sites(nodes)
        #: The volumes that any claim may have.
        self.available = Inventory("volumes", self.sites, on_spent, "size")
        self.capacity = Inventory("capacity", self.sites, on_spent, "largest", "total")
        #: The volume that names each claim.
        self.kept_for: dict[str, str] = {}
        #: Of the claims that exist or have a volume kept, the numbers that end their keys, by the rest.
        self.ordinals: dict[str, Counter[int]] = {}
        self._on_spent = on_spent
        self.claims.handlers.append(self._set_claim)
        self.volumes.handlers.append(self._set_volume)
        self.capacities.handlers.append(self._set_capacity)

    def default_class(self) -> str:
        """The newest, or "" without any."""
        classes = self.classes.within().items()
        defaults = [(-each.default_since, name) for name, each in classes if each.default_since is not None]
        return min(defaults)[1] if defaults else ""

    def _set_claim(self, key: str, old: ClaimRecord | None, new: ClaimRecord | None) -> None:
        self._count_ordinal(key, (new is not None) - (old is not None))
        self._on_spent(claim_stock(key), None)

    def _set_volume(self, key: str, old: VolumeRecord | None, new: VolumeRecord | None) -> None:
        name = key.rpartition("/")[2]
        if old:
            self.available.discard(name)
            self._count_ordinal(old.claim, -1)
            if self.kept_for.get(old.claim) == name:
                del self.kept_for[old.claim]
        if new and new.offer:
            self.available.add(name, new.offer, new.reach, size=new.size)
        elif new and new.claim:
            self.kept_for[new.claim] = name
            self._count_ordinal(new.claim, 1)
            self._on_spent(claim_stock(new.claim), None)

    def _set_capacity(self, key: str, old: CapacityRecord | None, new: CapacityRecord | None) -> None:
        if new is None:
            self.capacity.discard(key)
        else:
            total = CEILING if new.total is None else new.total
            self.capacity.add(key, {CLASS: new.storage_class}, new.reach, largest=new.largest, total=total)

    def _count_ordinal(self, claim: str, change: int) -> None:
        stem, _, ordinal = claim.rpartition("-")
        if change and ordinal.isdecimal() and str(number := int(ordinal[:10])) == ordinal:
            ordinals = self.ordinals.setdefault(stem, Counter())
            ordinals[number] += change
            if not ordinals[number]:
                del ordinals[number]
            if not ordinals:
                del self.ordinals[stem]
