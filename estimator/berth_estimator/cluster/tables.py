"""All that is known of one member cluster. A newly watched kind is one more line here."""

from functools import partial
from typing import Any

from berth_estimator.cluster.attachments import Attachments
from berth_estimator.cluster.bound import BoundPods
from berth_estimator.cluster.claims import PersistentVolumeClaim, claim_record
from berth_estimator.cluster.classes import PriorityClass, RuntimeClass, priority_record, runtime_record
from berth_estimator.cluster.controllers import Controller, controller_record
from berth_estimator.cluster.devices import Devices
from berth_estimator.cluster.inventory import OnSpent
from berth_estimator.cluster.limit_ranges import LimitRange, limit_range_record
from berth_estimator.cluster.nodes import Node, NodeTable, node_record
from berth_estimator.cluster.owners import Owners
from berth_estimator.cluster.pods import pod_record
from berth_estimator.cluster.quotas import ResourceQuota, quota_record
from berth_estimator.cluster.refusals import FAILED_CREATE, Event, Refusals, failed_create
from berth_estimator.cluster.source import Source, Table
from berth_estimator.cluster.volumes import Volumes
from berth_kube import kinds
from berth_kube.model import Object
from berth_kube.pods import Pod


class Tables:
    def __init__(self) -> None:
        self.namespaces = Table(kinds.NAMESPACES, Object, lambda namespace: namespace.metadata.labels)
        self.quotas = Table(kinds.QUOTAS, ResourceQuota, quota_record)
        self.limit_ranges = Table(kinds.LIMIT_RANGES, LimitRange, limit_range_record)
        self.priority_classes = Table(kinds.PRIORITY_CLASSES, PriorityClass, priority_record)
        self.runtime_classes = Table(kinds.RUNTIME_CLASSES, RuntimeClass, runtime_record)
        self.claims = Table(kinds.CLAIMS, PersistentVolumeClaim, claim_record)

        self.nodes = NodeTable()
        self.bound = BoundPods(self.nodes, self.namespaces)
        self.on_spent: list[OnSpent] = []
        self.volumes = Volumes(self.nodes, self.claims, self._spent)
        self.attachments = Attachments(self.nodes, self.volumes, self._spent)
        self.devices = Devices(self.nodes, self._spent)
        self.bound.on_mount = self.attachments.set_pod
        self.owners = Owners()
        self.node_source = Source(kinds.NODES, Node, node_record, self.bound.set_node, optional=False)
        self.pod_source = Source(
            kinds.PODS, Pod, pod_record, self.bound.set_pod, self.owners.set_pod, optional=False
        )
        self.controller_sources = [
            Source(kind, Controller, partial(controller_record, kind), self.owners.set_controller)
            for kind in (kinds.DEPLOYMENTS, kinds.REPLICA_SETS, kinds.STATEFUL_SETS, kinds.JOBS)
        ]

        self.refusals = refusals = Refusals(self.owners)
        self.event_source = Source(
            kinds.EVENTS, Event, failed_create, refusals.set_event, field_selector=FAILED_CREATE
        )
        for source in self.controller_sources:
            source.handlers.append(refusals.set_controller)
        self.pod_source.handlers.append(refusals.set_pod)
        self.quotas.handlers.append(refusals.set_quota)
        self.limit_ranges.handlers.append(refusals.doubter("per Container", "per Pod", ".resources."))
        self.priority_classes.handlers.append(refusals.doubter("PriorityClass"))
        self.runtime_classes.handlers.append(refusals.doubter("RuntimeClass"))

    @property
    def sources(self) -> list[Source[Any]]:
        """Those that may not be left out come first."""
        found = [each for each in vars(self).values() if isinstance(each, Source)]
        found += self.volumes.sources + self.attachments.sources + self.devices.sources
        return sorted(found + self.controller_sources, key=lambda source: source.optional)

    def _spent(self, stock: str, index: int | None) -> None:
        for listener in self.on_spent:
            listener(stock, index)
