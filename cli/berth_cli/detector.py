"""What Karmada's detector does before scheduling: match a policy to a workload, and make its binding."""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from berth_cli.inputs.templates import ResourceTemplate
from berth_kube.selectors import matches
from berth_scheduler.api.binding import (
    CLUSTER_POLICY_NAME,
    POLICY_NAME,
    POLICY_NAMESPACE,
    RESOURCE_BINDINGS,
    Binding,
    BindingObject,
    Component,
    WorkloadGroups,
    binding_of,
)
from berth_scheduler.api.placement import GroupBy, WorkloadAffinity
from berth_scheduler.api.policy import Policy, ResourceSelector
from berth_scheduler.workloads.kinds import COUNTED
from berth_scheduler.workloads.requirements import requirements_of

_COUNTED = {(each.api_version, each.kind) for each in COUNTED}


class Detector:
    def __init__(self, policies: Mapping[str, Policy]) -> None:
        self._policies = policies
        # By namespace, kind and the name selected, since there are often as many policies as workloads.
        self._selectors: dict[tuple[str, str, str, str], list[tuple[str, ResourceSelector]]] = {}
        for key, policy in policies.items():
            for each in policy.spec.resource_selectors:
                index = key.rpartition("/")[0], each.api_version, each.kind, each.name
                self._selectors.setdefault(index, []).append((key, each))

    def policy_for(self, workload: ResourceTemplate, claimed_by: str = "") -> str:
        """The key of the policy that applies, if any. One that has it keeps it, unless another preempts."""
        ranks = self._ranks(workload)
        if claimed_by in ranks:
            ranks = {
                key: rank
                for key, rank in ranks.items()
                if key == claimed_by
                or (self._policies[key].spec.preemption == "Always" and rank[:2] < ranks[claimed_by][:2])
            }
        return min(ranks, key=lambda key: (ranks[key], key), default="")

    def binding_object(
        self, workload: ResourceTemplate, policy_key: str, is_interpreted: bool = False
    ) -> dict[str, Any]:
        """`is_interpreted` says that Karmada has been taught to count the replicas of the workload's kind."""
        named, policy = workload.reference, self._policies[policy_key].spec
        placement = policy.placement
        namespace, _, name = policy_key.rpartition("/")
        spec: dict[str, Any] = {"resource": named, "placement": placement}
        spec |= {"schedulerName": policy.scheduler_name, "suspension": policy.suspension}
        if is_interpreted or (named.api_version, named.kind) in _COUNTED:
            spec |= _counts(workload)
        if placement.workload_affinity:
            spec["workloadAffinityGroups"] = _groups(workload, placement.workload_affinity)
        labels = (
            {POLICY_NAME: name, POLICY_NAMESPACE: namespace} if namespace else {CLUSTER_POLICY_NAME: name}
        )
        return {
            "apiVersion": RESOURCE_BINDINGS.api_version,
            "kind": RESOURCE_BINDINGS.kind,
            "metadata": {
                "namespace": named.namespace,
                "name": f"{named.name}-{named.kind}".lower(),
                "labels": labels,
            },
            "spec": msgspec.to_builtins(spec),
        }

    def binding(
        self, workload: ResourceTemplate, policy_key: str, existing: Binding | None, is_interpreted: bool
    ) -> Binding:
        made = binding_of(
            msgspec.json.decode(
                msgspec.json.encode(self.binding_object(workload, policy_key, is_interpreted)),
                type=BindingObject,
            )
        )
        if existing is None:
            # The real UID, which settles ties, is not known until the workload is created.
            return replace(made, resource=replace(made.resource, uid=made.resource.uid or made.key))
        return replace(
            self.edited(existing, workload),
            policy=made.policy,
            placement=made.placement,
            groups=made.groups,
            scheduler_name=made.scheduler_name,
            suspension=replace(made.suspension, scheduling=existing.suspension.scheduling),
        )

    def edited(self, existing: Binding, workload: ResourceTemplate) -> Binding:
        """With the workload's present size and needs, if Karmada counts them."""
        counts = _counts(workload) if existing.is_workload else {}
        if "components" in counts:
            return replace(existing, components=counts["components"])
        replicas = existing.replicas if workload.replicas is None or not counts else workload.replicas
        return replace(
            existing, replicas=replicas, requirements=counts.get("replicaRequirements", existing.requirements)
        )

    def _ranks(self, workload: ResourceTemplate) -> dict[str, tuple[bool, int, int]]:
        """Lower is better: namespaced, then by priority, then selecting by name, by label or by kind."""
        named, ranks = workload.reference, dict[str, tuple[bool, int, int]]()
        for scope in (named.namespace, ""):
            for name in ("", named.name):
                for key, selector in self._selectors.get((scope, named.api_version, named.kind, name), ()):
                    by_label = selector.label_selector
                    if selector.namespace in ("", named.namespace) and (
                        name or not by_label or matches(by_label.compile(), workload.labels)
                    ):
                        rank = (
                            not scope,
                            -self._policies[key].spec.priority,
                            0 if name else 1 if by_label else 2,
                        )
                        ranks[key] = min(rank, ranks.get(key, rank))
        return ranks


def _counts(template: ResourceTemplate) -> dict[str, Any]:
    """A binding's fields for them."""
    needs, workload = list(map(requirements_of, template.pods)), template.workload
    if workload and workload.components:
        parts = zip(workload.components, workload.counts, needs, strict=False)
        return {"components": tuple(Component(*each) for each in parts)}
    replicas = 1 if template.replicas is None else template.replicas
    return {"replicas": replicas, "replicaRequirements": needs[0]} if needs else {}


def _groups(workload: ResourceTemplate, affinity: WorkloadAffinity) -> WorkloadGroups:
    def group(term: GroupBy | None) -> str:
        key = term.group_by_label_key if term else ""
        return f"{key}={workload.labels[key]}" if key in workload.labels else ""

    return WorkloadGroups(group(affinity.affinity), group(affinity.anti_affinity))
