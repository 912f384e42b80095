"""The devices that ResourceSlices offer, and the claims that have them."""

import zlib
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

from berth_estimator.cluster.device_selectors import DeviceSelectors
from berth_estimator.cluster.inventory import Inventory, OnSpent
from berth_estimator.cluster.nodes import NodeTable
from berth_estimator.cluster.sites import Layout, Reach, Sites, reach_of
from berth_estimator.cluster.slices import ResourceSlice, SliceRecord, slice_record
from berth_estimator.cluster.source import Source, Table
from berth_kube import kinds
from berth_kube.devices import DeviceClaim, DeviceSelector
from berth_kube.model import Model, Object, object_key
from berth_kube.selectors import NodeSelector


class _ClassSpec(Model, frozen=True):
    selectors: tuple[DeviceSelector, ...] = ()


class DeviceClass(Object, frozen=True):
    spec: _ClassSpec = _ClassSpec()


class _ClaimSpec(Model, frozen=True):
    devices: DeviceClaim = DeviceClaim()


class _TemplateSpec(Model, frozen=True):
    spec: _ClaimSpec = _ClaimSpec()


class ResourceClaimTemplate(Object, frozen=True):
    spec: _TemplateSpec = _TemplateSpec()


class _Result(Model, frozen=True):
    driver: str = ""
    pool: str = ""
    device: str = ""
    admin_access: bool = False


class _Results(Model, frozen=True):
    results: tuple[_Result, ...] = ()


class _Allocation(Model, frozen=True):
    devices: _Results = _Results()
    node_selector: NodeSelector | None = None


class _ClaimStatus(Model, frozen=True):
    allocation: _Allocation | None = None
    reserved_for: tuple[Model, ...] = ()


class ResourceClaim(Object, frozen=True):
    spec: _ClaimSpec = _ClaimSpec()
    status: _ClaimStatus = _ClaimStatus()


class DeviceClaimRecord(NamedTuple):
    wants: DeviceClaim
    #: None until it is allocated.
    reach: Reach | None
    devices: tuple[str, ...]
    users: int
    #: The key of the pod for which it was made from a template.
    pod: str
    is_going: bool


def device_claim_record(claim: ResourceClaim) -> DeviceClaimRecord:
    meta, allocation = claim.metadata, claim.status.allocation
    results = allocation.devices.results if allocation else ()
    pods = [object_key(meta.namespace, each.name) for each in meta.owner_references if each.kind == "Pod"]
    return DeviceClaimRecord(
        DeviceClaim() if pods else claim.spec.devices,
        reach_of(allocation.node_selector) if allocation else None,
        tuple(f"{each.driver}/{each.pool}/{each.device}" for each in results if not each.admin_access),
        len(claim.status.reserved_for),
        pods[0] if pods else "",
        meta.deletion_timestamp is not None,
    )


def device_claim_stock(key: str) -> str:
    """Assumed pods hold, under this name, how many of them on each row share the claim."""
    return f"device-claim:{key}"


class Devices:
    def __init__(self, nodes: NodeTable, on_spent: OnSpent) -> None:
        self.classes = Table(kinds.DEVICE_CLASSES, DeviceClass, lambda found: found.spec)
        self.templates = Table(
            kinds.DEVICE_CLAIM_TEMPLATES, ResourceClaimTemplate, lambda found: found.spec.spec.devices
        )
        self.claims = Table(kinds.DEVICE_CLAIMS, ResourceClaim, device_claim_record)
        self.slices = Table(kinds.RESOURCE_SLICES, ResourceSlice, slice_record)
        self.sources: list[Source[Any]] = [self.classes, self.templates, self.claims, self.slices]
        #: `order` is that in which an allocator comes to the devices of a node.
        self.inventory = Inventory("devices", Sites(nodes), on_spent, "order", "claims")
        self.selectors = DeviceSelectors(self.inventory)
        self._on_spent = on_spent
        self._pools: dict[str, dict[int, dict[str, SliceRecord]]] = {}
        self._slice_of: dict[str, str] = {}
        self._claims_on: Counter[str] = Counter()
        self._of_pod: dict[str, dict[str, tuple[str, ...]]] = {}
        self._derived: tuple[int, Layout | None, dict[Hashable, Any]] = 0, None, {}
        self.slices.handlers.append(self._set_slice)
        self.claims.handlers.append(self._set_claim)

    def derived(self) -> dict[Hashable, Any]:
        """A cache for what follows from the slices and the nodes, which is emptied when they change."""
        version, layout = self.inventory.version, self.inventory.sites.layout()
        if version != self._derived[0] or layout is not self._derived[1]:
            self._derived = version, layout, {}
        return self._derived[2]

    def slots_of(self, pods: Iterable[str]) -> list[int]:
        """The devices that would be free if these pods were gone."""
        slot_of = self.inventory.slot_of
        owned = (each for pod in pods for devices in self._of_pod.get(pod, {}).values() for each in devices)
        return [slot_of[each] for each in owned if each in slot_of]

    def _set_slice(self, key: str, old: SliceRecord | None, new: SliceRecord | None) -> None:
        """Only the newest generation of a pool is on offer."""
        if old:
            generations = self._pools[old.pool]
            was_offered = old.generation == max(generations)
            del generations[old.generation][key]
            if was_offered:
                self._withdraw({key: old})
            if not generations[old.generation]:
                del generations[old.generation]
                if not generations:
                    del self._pools[old.pool]
                elif was_offered:
                    self._offer(generations[max(generations)])
        if new:
            generations = self._pools.setdefault(new.pool, {})
            newest = max(generations, default=new.generation)
            generations.setdefault(new.generation, {})[key] = new
            if new.generation > newest:
                self._withdraw(generations[newest])
            if new.generation >= newest:
                self._offer({key: new})

    def _offer(self, slices: dict[str, SliceRecord]) -> None:
        for name, found in slices.items():
            first = zlib.crc32(name.encode()) << 16
            for order, (key, labels, reach) in enumerate(found.devices, first):
                self._slice_of[key] = name
                self.inventory.add(key, labels, reach, order=order, claims=self._claims_on[key])

    def _withdraw(self, slices: dict[str, SliceRecord]) -> None:
        for name, found in slices.items():
            for device in found.devices:
                # A device that moves may appear in its new slice before it leaves the old.
                if self._slice_of.get(device.key) == name:
                    del self._slice_of[device.key]
                    self.inventory.discard(device.key)

    def _set_claim(self, key: str, old: DeviceClaimRecord | None, new: DeviceClaimRecord | None) -> None:
        self._on_spent(device_claim_stock(key), None)
        if old and old.devices:
            self._count(old.devices, -1)
            if old.pod:
                del self._of_pod[old.pod][key]
                if not self._of_pod[old.pod]:
                    del self._of_pod[old.pod]
        if new and new.devices:
            self._count(new.devices, 1)
            if new.pod:
                self._of_pod.setdefault(new.pod, {})[key] = new.devices

    def _count(self, devices: tuple[str, ...], change: int) -> None:
        for device in devices:
            self._claims_on[device] += change
            if not self._claims_on[device]:
                del self._claims_on[device]
            if (slot := self.inventory.slot_of.get(device)) is not None:
                self.inventory.numbers["claims"][slot] += change
                self._on_spent(self.inventory.stock, slot)
