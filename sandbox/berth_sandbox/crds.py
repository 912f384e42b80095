"""Karmada's kinds, as CRDs that accept any content. Set BERTH_CRDS to a folder of real ones to use those."""

import os
from pathlib import Path

import yaml

from berth_kube.model import Resource
from berth_sandbox.api import Api, Json, Rejected
from berth_sandbox.process import wait_for
from berth_scheduler.api.binding import CLUSTER_BINDINGS, RESOURCE_BINDINGS
from berth_scheduler.api.cluster import CLUSTERS
from berth_scheduler.api.override import CLUSTER_OVERRIDES, OVERRIDES
from berth_scheduler.api.policy import CLUSTER_POLICIES, FEDERATED_QUOTAS, POLICIES

KARMADA_KINDS = {
    CLUSTERS: "Cluster",
    RESOURCE_BINDINGS: "Namespaced",
    CLUSTER_BINDINGS: "Cluster",
    POLICIES: "Namespaced",
    CLUSTER_POLICIES: "Cluster",
    OVERRIDES: "Namespaced",
    CLUSTER_OVERRIDES: "Cluster",
    FEDERATED_QUOTAS: "Namespaced",
}


def install_crds(api: Api, *, schemaless: bool = False) -> None:
    crds = {kind.kind: _schemaless(kind, scope) for kind, scope in KARMADA_KINDS.items()}
    if (folder := os.environ.get("BERTH_CRDS")) and not schemaless:
        real = [yaml.load(file.read_bytes(), yaml.CSafeLoader) for file in Path(folder).glob("*.yaml")]
        crds |= {crd["spec"]["names"]["kind"]: crd for crd in real}
    api.create_all({name: part for name, part in crd.items() if name != "status"} for crd in crds.values())
    wait_for(lambda: _are_served(api), "the CRDs")
    api.ensure_namespace("karmada-system")


def _are_served(api: Api) -> bool:
    try:
        for kind in KARMADA_KINDS:
            api.items(kind, resourceVersion=0)
    except Rejected:
        return False
    return True


def _schemaless(kind: Resource, scope: str) -> Json:
    group, _, version = kind.api_version.partition("/")
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.plural}.{group}"},
        "spec": {
            "group": group,
            "scope": scope,
            "names": {"kind": kind.kind, "plural": kind.plural},
            "versions": [
                {
                    "name": version,
                    "served": True,
                    "storage": True,
                    "subresources": {"status": {}},
                    "schema": {
                        "openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
                    },
                }
            ],
        },
    }
