"""Which nodes mount each claim, and how many more volumes each driver can attach to each node."""

from collections.abc import Collection, Hashable
from typing import Any, TypeVar

import numpy as np

from berth_estimator.cluster.claims import ClaimRecord, claim_stock
from berth_estimator.cluster.inventory import OnSpent
from berth_estimator.cluster.labels import Counts, widened
from berth_estimator.cluster.nodes import CEILING, NodeTable
from berth_estimator.cluster.pods import PodRecord
from berth_estimator.cluster.source import Source, Table
from berth_estimator.cluster.storage_kinds import (
    Attachment,
    CsiNode,
    NodeDriver,
    VolumeAttachment,
)
from berth_estimator.cluster.volumes import Volumes
from berth_kube import kinds
from berth_kube.model import object_key
from berth_kube.selectors import NODE_NAME

#: A driver, and the name of one of its volumes or the key of a claim that has none yet.
Attachable = tuple[str, str]
_Drivers = tuple[NodeDriver, ...]
Outer = TypeVar("Outer", bound=Hashable)
Inner = TypeVar("Inner", bound=Hashable)


def attachment_stock(driver: str) -> str:
    """Assumed pods hold, under this name, the attachments that they need on each row."""
    return f"attachments:{driver}"


class Attachments:
    def __init__(self, nodes: NodeTable, volumes: Volumes, on_spent: OnSpent) -> None:
        self.csi_nodes = Table(kinds.CSI_NODES, CsiNode, lambda found: found.spec.drivers or ())
        self.attachments = Table(kinds.VOLUME_ATTACHMENTS, VolumeAttachment, lambda found: found.spec)
        self.sources: list[Source[Any]] = [self.csi_nodes, self.attachments]
        #: By claim, the pods that mount it on each node.
        self.mounts: dict[str, dict[str, int]] = {}
        #: By driver, how many nodes give each list of topology keys.
        self.topology_keys: dict[str, dict[tuple[str, ...], int]] = {}
        self._nodes = nodes
        self._volumes = volumes
        self._on_spent = on_spent
        self._volume_of: dict[str, Attachable | None] = {}
        self._claims_of: dict[str, dict[str, int]] = {}
        # The mounted claims whose volumes are not known, so that their classes name their drivers.
        self._by_class: set[str] = set()
        self._users: dict[Attachable, dict[str, int]] = {}
        # By driver: on each node, the limit less CEILING, if there is one, and less what is attached.
        self._by_node: dict[str, dict[str, int]] = {}
        self._by_row: dict[str, Counts] = {}
        self._limits: dict[str, dict[str, int]] = {}
        self.csi_nodes.handlers.append(self._set_csi_node)
        self.attachments.handlers.append(self._set_attachment)
        volumes.claims.handlers.append(self._set_claim)
        volumes.classes.handlers.append(self._set_class)
        volumes.volumes.handlers.append(self._set_volume)
        nodes.on_add.append(self._node_added)

    def free(self, driver: str) -> Counts | None:
        """On each row. Vast where there is no limit, and None if there is none anywhere."""
        if driver not in self._limits:
            return None
        if len(self._by_row.get(driver, ())) != len(self._nodes.real):
            self._by_row[driver] = column = np.zeros(len(self._nodes.real), np.int64)
            for node, amount in self._by_node.get(driver, {}).items():
                if node in self._nodes.row_of:
                    column[self._nodes.row_of[node]] = amount
        return self._by_row.get(driver, self._nodes.zeros) + CEILING

    def rows(self, nodes: Collection[str]) -> list[int]:
        return [self._nodes.row_of[name] for name in nodes if name in self._nodes.row_of]

    def attached_to(self, volume: Attachable) -> list[int]:
        return self.rows(self._users.get(volume, ()))

    def set_pod(self, pod: PodRecord, change: int) -> None:
        """A pod has come to its node, or left it."""
        for name in pod.claims:
            key = object_key(pod.traits.namespace, name)
            if key not in self.mounts:
                self._volume_of[key] = self._attachable(key)
            if _tally(self.mounts, key, pod.node, change) == (change > 0):
                self._attach(self._volume_of[key], pod.node, change)
                self._on_spent(claim_stock(key), None)
            if key not in self.mounts:
                del self._volume_of[key]
                self._by_class.discard(key)

    def _set_claim(self, key: str, old: ClaimRecord | None, new: ClaimRecord | None) -> None:
        for each, change in ((old, -1), (new, 1)):
            if each and each.volume:
                _tally(self._claims_of, each.volume, key, change)
        self._recount(key)

    def _set_volume(self, key: str, *_: object) -> None:
        for claim in self._claims_of.get(key.rpartition("/")[2], ()):
            self._recount(claim)

    def _set_class(self, *_: object) -> None:
        for claim in list(self._by_class):
            self._recount(claim)

    def _recount(self, claim: str) -> None:
        if claim in self.mounts:
            before, self._volume_of[claim] = self._volume_of[claim], self._attachable(claim)
            for node in self.mounts[claim]:
                self._attach(self._volume_of[claim], node, 1)
                self._attach(before, node, -1)

    def _attachable(self, key: str) -> Attachable | None:
        namespace, _, name = key.rpartition("/")
        self._by_class.discard(key)
        if (claim := self._volumes.claims.get(name, namespace)) is None:
            return None
        if volume := self._volumes.volumes.get(claim.volume):
            return (volume.driver, claim.volume) if volume.driver else None
        self._by_class.add(key)
        found = self._volumes.classes.get(claim.storage_class or "")
        return (found.provisioner, claim.volume or key) if found else None

    def _set_attachment(self, _: str, old: Attachment | None, new: Attachment | None) -> None:
        for each, change in ((new, 1), (old, -1)):
            if each and each.source.persistent_volume_name:
                self._attach((each.driver, each.source.persistent_volume_name), each.node_name, change)

    def _attach(self, volume: Attachable | None, node: str, change: int) -> None:
        if volume and _tally(self._users, volume, node, change) == (
            change > 0
        ):  # its first user, or its last
            self._add(volume[0], node, -change)

    def _set_csi_node(self, key: str, old: _Drivers | None, new: _Drivers | None) -> None:
        node = key.rpartition("/")[2]
        for drivers, change in ((old, -1), (new, 1)):
            for driver in drivers or ():
                _tally(self.topology_keys, driver.name, driver.topology_keys or (), change)
                if (limit := driver.allocatable.count) is not None:
                    _tally(self._limits, driver.name, node, change)
                    self._add(driver.name, node, (min(limit, CEILING) - CEILING) * change)

    def _add(self, driver: str, node: str, amount: int) -> None:
        total = _tally(self._by_node, driver, node, amount)
        if driver not in self._limits:
            self._by_row.pop(driver, None)
        elif (row := self._nodes.row_of.get(node)) is not None:
            self._write(driver, row, total)
            if amount < 0:
                self._on_spent(attachment_stock(driver), row)

    def _node_added(self, row: int) -> None:
        for driver in list(self._by_row):
            node = self._nodes.labels.rows[row][NODE_NAME]
            self._write(driver, row, self._by_node.get(driver, {}).get(node, 0))

    def _write(self, driver: str, row: int, total: int) -> None:
        if driver in self._by_row:
            if len(self._by_row[driver]) < len(self._nodes.real):
                self._by_row[driver] = widened(self._by_row[driver], len(self._nodes.real))
            self._by_row[driver][row] = total


def _tally(counts: dict[Outer, dict[Inner, int]], outer: Outer, inner: Inner, change: int) -> int:
    """Gives the new count. Zeros are not kept."""
    within = counts.setdefault(outer, {})
    within[inner] = total = within.get(inner, 0) + change
    if not total:
        del within[inner]
        if not within:
            del counts[outer]
    return total
