"""A workload as Karmada sees it: a name, labels, a number of replicas and their template."""

from functools import partial
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from berth_cli.inputs.kinds import UNCOUNTED
from berth_cli.inputs.manifest import Manifest
from berth_contract.demand import Count, decode_demand
from berth_kube import footprint, kinds
from berth_kube.model import Labels, Model, Object, ObjectReference, Resource
from berth_kube.pods import PodTemplate
from berth_scheduler.workloads.documents import WholeObject
from berth_scheduler.workloads.templates import Workload, workload_of


class _Counts(Model, frozen=True):
    replicas: Count | None = None
    parallelism: Count = 1
    completions: Count | None = None


class _Counted(Object, frozen=True):
    spec: _Counts = _Counts()


class ResourceTemplate(NamedTuple):
    reference: ObjectReference
    labels: Labels
    #: None if the manifest leaves it to the server, as one under an autoscaler does.
    replicas: int | None
    pod: PodTemplate | None = None
    workload: Workload | None = None


def read_template(manifest: Manifest) -> ResourceTemplate:
    kind, counted = manifest.resource, manifest.read(_Counted, lambda found: found)
    meta, counts = counted.metadata, counted.spec
    reference = ObjectReference(
        kind.api_version, kind.kind, meta.namespace, meta.name, meta.uid, meta.resource_version
    )
    if kind in UNCOUNTED:
        return ResourceTemplate(reference, meta.labels, 0)
    replicas = 1 if kind == kinds.PODS else counts.replicas
    if kind == kinds.JOBS:
        replicas = min(
            counts.parallelism, counts.parallelism if counts.completions is None else counts.completions
        )
    return ResourceTemplate(
        reference, meta.labels, replicas, *manifest.read(WholeObject, partial(_pods_of, kind))
    )


def is_helm_test(manifest: Manifest) -> bool:
    """`helm template` prints these, but `helm install` does not create them."""
    hook = manifest.read(Object, lambda found: found.metadata.annotations.get("helm.sh/hook", ""))
    return hook.startswith("test")


def _pods_of(kind: Resource, found: WholeObject) -> tuple[PodTemplate, Workload]:
    workload = workload_of(kind, found)
    template = decode_demand(workload.demand).parts[0].template  # raises past the limits
    if not template or not template.spec.containers:
        path = "$.spec" if kind == kinds.PODS else "$.spec.template.spec"
        raise msgspec.ValidationError(f"there are no containers - at `{path}.containers`")
    footprint.limits(template.spec)  # raises for a bad quantity
    return template, replace(workload, uid="")  # one saved elsewhere stands for the binding's all the same
