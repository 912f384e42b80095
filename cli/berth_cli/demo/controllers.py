"""Stands in for the Karmada controllers on either side of the scheduler, as far as a demo needs them."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress

from berth_cli.detector import Detector
from berth_cli.inputs.files import manifest_of
from berth_cli.inputs.kinds import BINDINGS, POLICY_KINDS
from berth_cli.inputs.manifest import BadInput
from berth_cli.inputs.snapshot import Snapshot
from berth_kube import kinds
from berth_kube.model import Resource, identity
from berth_sandbox.api import Api, Json, Rejected
from berth_scheduler.api.binding import Binding

CARRIED = (kinds.DEPLOYMENTS, kinds.STATEFUL_SETS)


class Controllers:
    """Each pass brings bindings in line with workloads, and members with bindings, and reports back."""

    def __init__(self, plane: Api, members: Mapping[str, Api]) -> None:
        self._plane = plane
        self._members = members
        self._applied: dict[tuple[str, str], Json] = {}
        self._collected: dict[str, list[Json]] = {}

    def reconcile(self) -> Snapshot:
        snapshot, templates = Snapshot(), {}
        for kind in (*POLICY_KINDS, *BINDINGS, *CARRIED):
            for found in self._plane.items(kind):
                with suppress(BadInput):
                    snapshot.add(manifest_of("", json.dumps(found).encode(), kind.api_version, kind.kind))
                    templates[_identity(kind, found)] = found
        detector, wanted = Detector(snapshot.policies), dict[tuple[str, str], Json]()
        for key, workload in snapshot.defined.templates.items():
            binding = snapshot.bindings.get(key)
            if policy := detector.policy_for(workload, binding.policy if binding else ""):
                wanted["", key] = detector.binding_object(workload, policy)
            for name in self._members if binding else ():
                # No garbage collector runs in a member, so a copy that leaves is emptied.
                if binding and (name in binding.placed or (name, key) in self._applied):
                    wanted[name, key] = _copy(templates[key], binding.placed.get(name, 0))
        self._apply(wanted)
        for key, binding in snapshot.bindings.items():
            with suppress(Rejected):
                self._collect_status(key, binding)
        return snapshot

    def _collect_status(self, key: str, binding: Binding) -> None:
        items = []
        for name in (name for name in binding.placed if (name, key) in self._applied):
            found = self._members[name].get(self._applied[name, key])
            status = found["status"] | {"generation": found["metadata"]["generation"]}
            items.append({"clusterName": name, "applied": True, "status": status})
        if items != self._collected.get(binding.uid, []):
            path = binding.kind.path(binding.namespace, binding.name) + "/status"
            self._plane.call("PATCH", path, {"status": {"aggregatedStatus": items}})
            self._collected[binding.uid] = items

    def _apply(self, wanted: dict[tuple[str, str], Json]) -> None:
        for place in wanted | self._applied:
            api, old, new = (
                self._members.get(place[0], self._plane),
                self._applied.get(place),
                wanted.get(place),
            )
            with suppress(Rejected):  # someone playing with the servers got there first
                if new is None:
                    api.delete(self._applied.pop(place))
                elif new != old:
                    api.ensure_namespace(new["metadata"]["namespace"])
                    api.patch(new, _merge_patch(old, new)) if old else api.create(new)
                    self._applied[place] = new


def create_in_namespaces(api: Api, objects: Iterable[Json]) -> None:
    for found in objects:
        if namespace := found["metadata"].get("namespace"):
            api.ensure_namespace(namespace)
        api.create(found)


def _identity(kind: Resource, found: Json) -> str:
    return identity(
        kind.api_version, kind.kind, found["metadata"].get("namespace", ""), found["metadata"]["name"]
    )


def _copy(template: Json, replicas: int) -> Json:
    meta = {name: template["metadata"][name] for name in ("namespace", "name")}
    kind = {name: template[name] for name in ("apiVersion", "kind")}
    return kind | {"metadata": meta, "spec": template["spec"] | {"replicas": replicas}}


def _merge_patch(old: Json, new: Json) -> Json:
    patch: Json = dict.fromkeys(old.keys() - new.keys())
    for name, value in new.items():
        both_nest = isinstance(value, dict) and isinstance(old.get(name), dict)
        patch[name] = _merge_patch(old[name], value) if both_nest else value
    return patch
