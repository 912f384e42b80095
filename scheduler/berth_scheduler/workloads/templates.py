"""The built-in workloads whose pod templates Berth reads."""

from berth_contract.demand import Demand, Part
from berth_kube import kinds
from berth_kube.model import Model, Object, Resource
from berth_kube.pods import PodSpec, PodTemplate, TemplateMeta

#: With this label, each member's own autoscaler sets the count, and Karmada's is ignored.
RETAIN_REPLICAS = "resourcetemplate.karmada.io/retain-replicas"


class _ControllerSpec(Model, frozen=True):
    template: PodTemplate
    suspend: bool = False
    pod_management_policy: str = ""
    volume_claim_templates: tuple[Object, ...] = ()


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
    #: One replica, as an encoded Demand.
    demand: bytes
    suspended: bool = False
    #: Its pods are created one by one, each once the last is Ready.
    is_ordered: bool = False
    has_claims: bool = False
    retains_replicas: bool = False


def workload_of(found: ControllerObject | PodObject) -> Workload:
    meta, template = found.metadata, found.template
    spec = found.spec if isinstance(found, ControllerObject) else _ControllerSpec(template)
    return Workload(
        meta.uid,
        meta.resource_version,
        Demand(meta.namespace, (Part(template=template),)).encoded,
        suspended=spec.suspend,
        is_ordered=spec.pod_management_policy == "OrderedReady",
        has_claims=bool(spec.volume_claim_templates) or any(each.is_claim for each in template.spec.volumes),
        retains_replicas=meta.labels.get(RETAIN_REPLICAS) == "true",
    )
