"""FederatedHPAs, for which workload each one scales."""

from berth_kube.model import Model, Object, ObjectReference, Resource, identity

FEDERATED_HPAS = Resource("autoscaling.karmada.io/v1alpha1", "FederatedHPA", "federatedhpas")


class _Spec(Model, frozen=True):
    scale_target_ref: ObjectReference = ObjectReference()


class AutoscalerObject(Object, frozen=True):
    spec: _Spec = _Spec()


def target_of(found: AutoscalerObject) -> str:
    target = found.spec.scale_target_ref
    return identity(target.api_version, target.kind, found.metadata.namespace, target.name)
