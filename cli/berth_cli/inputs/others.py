"""The objects that are neither workloads nor policies, but may make pods or limit them."""

from typing import Any, NamedTuple

from berth_cli.inputs.manifest import Manifest
from berth_contract.demand import Count
from berth_kube.model import Model, Object, ObjectReference, identity
from berth_kube.quantity import Quantities, Resources, parse
from berth_scheduler.workloads.documents import at
from berth_scheduler.workloads.kinds import is_custom

AUTOSCALERS = {
    ("autoscaling", "HorizontalPodAutoscaler"),
    ("autoscaling.karmada.io", "FederatedHPA"),
    ("keda.sh", "ScaledObject"),
}
#: Any other custom kind may make pods, for all that Berth knows.
_GROUPS_WITHOUT_PODS = (
    "cert-manager.io",
    "external-secrets.io",
    "secrets-store.csi.x-k8s.io",
    "bitnami.com",
    "networking.istio.io",
    "security.istio.io",
    "telemetry.istio.io",
    "traefik.io",
    "traefik.containo.us",
    "route.openshift.io",
    "cilium.io",
)
_KINDS_WITHOUT_PODS = {
    *("ServiceMonitor", "PodMonitor", "Probe", "PrometheusRule", "AlertmanagerConfig", "ScrapeConfig"),
    *("AppProject", "AnalysisTemplate", "BackendConfig", "FrontendConfig", "ManagedCertificate"),
    *("ServiceExport", "ServiceImport"),
}
_BUILT_IN = {
    "VerticalPodAutoscaler": "it may change its pods' requests",
    "CronFederatedHPA": "it changes replicas by the clock",
    "WorkloadRebalancer": "it has its workloads placed afresh",
    "ClusterTaintPolicy": "it may taint clusters",
    "ResourceInterpreterCustomization": "it may change how Karmada counts replicas",
    "ResourceInterpreterWebhookConfiguration": "it may change how Karmada counts replicas",
}
_ADMISSION = ("WebhookConfiguration", "AdmissionPolicy")
_ABOUT_PODS = {"*", "*/*", "pods", "deployments", "statefulsets", "daemonsets", "replicasets", "jobs"}


class _AutoscalerSpec(Model, frozen=True):
    scale_target_ref: ObjectReference
    min_replicas: Count = 1
    #: KEDA's name for it.
    min_replica_count: Count = 0


class _Autoscaler(Object, frozen=True):
    spec: _AutoscalerSpec


class Autoscaler(NamedTuple):
    manifest: Manifest
    #: The identity of its workload.
    target: str
    least: int


class _Assignment(Model, frozen=True):
    cluster_name: str
    hard: Quantities


class _FederatedSpec(Model, frozen=True):
    overall: Quantities
    static_assignments: tuple[_Assignment, ...] = ()


class _Federated(Object, frozen=True):
    spec: _FederatedSpec


class FederatedQuota(NamedTuple):
    manifest: Manifest
    #: By the resource that pods request.
    overall: Resources
    #: By cluster, the `hard` of the ResourceQuota that Karmada makes there.
    assigned: dict[str, Quantities]


def read_autoscaler(manifest: Manifest) -> Autoscaler:
    spec = manifest.read(_Autoscaler, lambda found: found.spec)
    named, is_keda = spec.scale_target_ref, manifest.resource.kind == "ScaledObject"
    target = identity(
        named.api_version or "apps/v1", named.kind or "Deployment", manifest.namespace, named.name
    )
    return Autoscaler(manifest, target, spec.min_replica_count if is_keda else spec.min_replicas)


def read_federated_quota(manifest: Manifest) -> FederatedQuota:
    def shrink(found: _Federated) -> FederatedQuota:
        overall = {name.removeprefix("requests."): hard for name, hard in found.spec.overall.items()}
        return FederatedQuota(
            manifest,
            {name: parse(name.removeprefix("limits."), hard) for name, hard in overall.items()},
            {each.cluster_name: each.hard for each in found.spec.static_assignments},
        )

    return manifest.read(_Federated, shrink)


def has_no_pods(api_version: str, kind: str) -> bool:
    """Of a custom kind."""
    return api_version.rpartition("/")[0].endswith(_GROUPS_WITHOUT_PODS) or kind in _KINDS_WITHOUT_PODS


def why_not_judged(manifest: Manifest) -> str:
    """For a kind that Berth does not read. Empty if it neither makes pods nor limits them."""
    api_version, kind = manifest.resource.api_version, manifest.resource.kind
    group = api_version.rpartition("/")[0]
    if is_custom(api_version):
        unknown = "it may make or limit pods, and has no pod template that Berth can find"
        return "" if has_no_pods(api_version, kind) else unknown
    if group == "admissionregistration.k8s.io" and kind.endswith(_ADMISSION):
        return "it may change or refuse pods" if _is_about_pods(manifest.content()) else ""
    if group in ("apps", "batch") and kind != "ControllerRevision":
        return "Berth does not know this kind of workload"
    return _BUILT_IN.get(kind, "")


def _is_about_pods(content: dict[str, Any]) -> bool:
    rules = [rule for each in _items(content, "webhooks") for rule in _items(each, "rules")]
    rules += _items(content, "spec.matchConstraints.resourceRules")
    return any(
        str(resource) in _ABOUT_PODS and any(group in ("", "*", "apps", "batch") for group in groups)
        for rule in rules
        for groups in [_items(rule, "apiGroups")]
        for resource in _items(rule, "resources")
    )


def _items(value: Any, path: str) -> list[Any]:
    found = at(value, path)
    return found if isinstance(found, list) else []
