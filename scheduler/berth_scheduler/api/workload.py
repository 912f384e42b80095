"""The built-in workloads whose pod templates Berth reads."""

import msgspec

from berth_contract.demand import Demand, Part
from berth_kube import kinds
from berth_kube.model import Model, Object, Resource
from berth_kube.pods import PodSpec, PodTemplate, TemplateMeta


class _ControllerSpec(Model, frozen=True):
    template: PodTemplate


class ControllerObject(Object, frozen=True):
    spec: _ControllerSpec

    @property
    def template(self) -> PodTemplate:
        return self.spec.template


class PodObject(Object, frozen=True):
    spec: PodSpec

    @property
    def template(self) -> PodTemplate:
        return PodTemplate(TemplateMeta(self.metadata.labels), self.spec)


WORKLOAD_KINDS: dict[Resource, type[ControllerObject | PodObject]] = {
    kinds.DEPLOYMENTS: ControllerObject,
    kinds.STATEFUL_SETS: ControllerObject,
    kinds.REPLICA_SETS: ControllerObject,
    kinds.JOBS: ControllerObject,
    kinds.PODS: PodObject,
}


class Workload(Model, frozen=True):
    uid: str
    version: str
    demand: bytes


def workload_of(found: ControllerObject | PodObject) -> Workload:
    meta = found.metadata
    demand = Demand(meta.namespace, (Part(template=found.template),))
    return Workload(meta.uid, meta.resource_version, msgspec.json.encode(demand))
