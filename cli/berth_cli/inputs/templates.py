"""A workload as Karmada sees it: a name, labels, a number of replicas and their templates."""

from functools import partial
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from berth_cli.inputs.manifest import Manifest
from berth_contract.demand import Count, decode_demand
from berth_kube import footprint, kinds
from berth_kube.model import Labels, Model, Object, ObjectReference, Resource
from berth_kube.pods import PodTemplate
from berth_scheduler.workloads.documents import WholeObject, at, unpack
from berth_scheduler.workloads.kinds import CRON_JOBS, is_custom
from berth_scheduler.workloads.templates import Workload, workload_of

_POD_SPECS = {kinds.PODS: "$.spec", CRON_JOBS: "$.spec.jobTemplate.spec.template.spec"}


class _Counts(Model, frozen=True):
    replicas: Count | None = None
    completions: Count | None = None


class _Counted(Object, frozen=True):
    spec: _Counts = _Counts()


class ResourceTemplate(NamedTuple):
    reference: ObjectReference
    labels: Labels
    #: None if the manifest leaves it to the server, as one under an autoscaler does.
    replicas: int | None = None
    #: None if no pod template was found in it.
    workload: Workload | None = None
    #: A Deployment's `maxUnavailable`. None if it stops old pods before it starts new ones.
    max_unavailable: object = None

    @property
    def pods(self) -> list[PodTemplate]:
        parts = decode_demand(self.workload.demand).parts if self.workload else ()
        return [part.template for part in parts if part.template]

    @property
    def images(self) -> list[object]:
        """A new image is the usual cause of a rollout, and is in no demand."""
        containers = (
            at(unpack(self.workload.packed), "spec.template.spec.containers") if self.workload else None
        )
        return [at(each, "image") for each in containers or ()]

    def must_surge(self, replicas: int) -> bool:
        """Whether a rollout stops no old pod until a new one is running."""
        text = str(self.max_unavailable)
        if not text.removesuffix("%").isdecimal():
            return False
        return (int(text[:-1]) * replicas // 100 if text.endswith("%") else int(text)) == 0


def read_template(manifest: Manifest) -> ResourceTemplate:
    if not is_custom(manifest.resource.api_version):
        manifest.read(_Counted, lambda found: found)  # so that a bad count is named
    return manifest.read(WholeObject, partial(_template_of, manifest.resource))


def reference_to(manifest: Manifest) -> ResourceTemplate:
    """Of any kind: enough for a policy to select it."""
    kind, labels = manifest.resource, manifest.read(Object, lambda found: found.metadata.labels)
    named = ObjectReference(kind.api_version, kind.kind, manifest.namespace, manifest.name)
    return ResourceTemplate(named, labels)


def is_helm_test(manifest: Manifest) -> bool:
    """`helm template` prints these, but `helm install` does not create them."""
    hook = manifest.read(Object, lambda found: found.metadata.annotations.get("helm.sh/hook", ""))
    return hook.startswith("test")


def _template_of(kind: Resource, found: WholeObject) -> ResourceTemplate:
    meta, spec = found.metadata, found.spec
    named = ObjectReference(
        kind.api_version, kind.kind, meta.namespace, meta.name, meta.uid, meta.resource_version
    )
    workload = replace(workload_of(kind, found), uid="")  # one saved elsewhere stands for the binding's too
    if not workload.demand:
        return ResourceTemplate(named, meta.labels)
    replicas: int | None = workload.counts[0]
    if kind in (kinds.JOBS, CRON_JOBS):
        completions = at(spec, "completions" if kind == kinds.JOBS else "jobTemplate.spec.completions")
        replicas = min(workload.counts[0], completions) if isinstance(completions, int) else replicas
        workload = replace(workload, counts=(replicas,))
    elif kind != kinds.PODS and at(spec, "replicas") is None:
        replicas = None
    template = ResourceTemplate(named, meta.labels, replicas, workload, _max_unavailable(kind, spec))
    for pod in template.pods:  # raises past the limits
        if not pod.spec.containers:
            path = _POD_SPECS.get(kind, "$.spec.template.spec")
            raise msgspec.ValidationError(f"there are no containers - at `{path}.containers`")
        footprint.limits(pod.spec)  # raises for a bad quantity
    return template


def _max_unavailable(kind: Resource, spec: Any) -> object:
    if kind != kinds.DEPLOYMENTS or at(spec, "strategy.type") == "Recreate":
        return None
    if at(spec, "strategy.rollingUpdate.maxSurge") in (0, "0%"):
        return None
    given = at(spec, "strategy.rollingUpdate.maxUnavailable")
    return "25%" if given is None else given
