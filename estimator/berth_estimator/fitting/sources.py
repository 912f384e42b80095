"""Which kinds a Member is built from, for the service's informers and the `berth` commands alike."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from berth_estimator.fitting.member import Member
from berth_estimator.fitting.owners import Controller, controller_record
from berth_estimator.fitting.quota import LimitRange, ResourceQuota, limit_range_record, quota_record
from berth_estimator.fitting.records import Node, node_record, pod_record
from berth_kube import kinds
from berth_kube.model import Object, Resource
from berth_kube.pods import Pod


class Source(NamedTuple):
    resource: Resource
    model: type[Object]
    shrink: Callable[[Any], Any]
    #: Takes a key, and the object's old and new records.
    apply: Callable[[str, Any, Any], None]
    optional: bool = True


def sources(member: Member) -> list[Source]:
    return [
        Source(kinds.NODES, Node, node_record, member.set_node, optional=False),
        Source(kinds.PODS, Pod, pod_record, member.set_pod, optional=False),
        Source(kinds.NAMESPACES, Object, lambda namespace: namespace.metadata.labels, member.set_namespace),
        Source(kinds.QUOTAS, ResourceQuota, quota_record, member.quotas.set_quota),
        Source(kinds.LIMIT_RANGES, LimitRange, limit_range_record, member.quotas.set_limit_range),
        *(
            Source(kind, Controller, partial(controller_record, kind), member.set_controller)
            for kind in (kinds.DEPLOYMENTS, kinds.REPLICA_SETS, kinds.STATEFUL_SETS)
        ),
    ]
