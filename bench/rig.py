"""A sandbox that can run either scheduler and either estimator, and fill a server quickly."""

import json
import random
import uuid
from collections.abc import Iterable
from pathlib import Path

from berth_kube.model import Resource, object_key
from berth_sandbox.api import Json, Rejected, resource_of
from berth_sandbox.crds import install_crds
from berth_sandbox.etcd import Etcd
from berth_sandbox.karmada.release import karmada_program
from berth_sandbox.process import free_port, wait_for
from berth_sandbox.servers import Program, Sandbox, Server

BERTH, KARMADA = "Berth", "Karmada"
UNLIMITED = "--kube-api-qps=100000", "--kube-api-burst=100000"


class Rig(Sandbox):
    def __init__(self, karmada: Path | None, scale: float, seed: int) -> None:
        super().__init__()
        self.sides = [BERTH, KARMADA] if karmada else [BERTH]
        self.rng = random.Random(seed)
        self._karmada = karmada
        self._scale = scale

    def scaled(self, size: int) -> int:
        return max(1, round(size * self._scale))

    def control_plane(self) -> Server:
        plane = self.api_server("plane").wait_until_ready()
        install_crds(plane)
        return plane

    def start_scheduler(self, side: str, kubeconfig: Path, *flags: str) -> Program:
        flags = "--leader-elect=false", *flags
        if side == BERTH:
            return self.scheduler(kubeconfig, *flags)
        return Program(
            self, [self._stock("scheduler"), f"--kubeconfig={kubeconfig}", *UNLIMITED, *flags], None
        )

    def start_estimator(self, side: str, server: Server, cluster: str, *flags: str) -> tuple[Program, int]:
        port = free_port()
        if side == BERTH:
            return self.estimator(server.kubeconfig, cluster, port, *flags), port
        flags = f"--kubeconfig={server.kubeconfig}", f"--cluster-name={cluster}", f"--server-port={port}"
        return Program(self, [self._stock("scheduler-estimator"), *flags, *UNLIMITED], None), port

    def store(self, server: Server, objects: Iterable[Json]) -> None:
        """Straight into etcd, where the API server finds them. Creating so many would take minutes."""
        entries = ((_key(server, each).encode(), _stored(each).encode()) for each in objects)
        Etcd(self.etcd_url).put(entries)

    def fill(self, server: Server, objects: list[Json]) -> None:
        """Stores them, and waits until the server's caches have them."""
        self.store(server, objects)
        for last in {each["kind"]: each for each in objects}.values():
            meta = last["metadata"]
            scope = resource_of(last), meta.get("namespace", "")
            only = {"fieldSelector": f"metadata.name={meta['name']}", "resourceVersion": 0}
            wait_for(
                lambda scope=scope, only=only: _cached(server, scope, only),
                f"{last['kind']}s to be cached",
                900,
            )

    def count_stored(self, server: Server, plural: str) -> int:
        return Etcd(self.etcd_url).count(f"{server.etcd_prefix}/{plural}/")

    def _stock(self, name: str) -> Path:
        assert self._karmada
        return karmada_program(self._karmada, name)


def _cached(server: Server, scope: tuple[Resource, str], only: Json) -> bool:
    try:
        return bool(server.items(*scope, **only))
    except Rejected:  # it answers 429 while a cache fills
        return False


def _key(server: Server, found: Json) -> str:
    kind, meta = resource_of(found), found["metadata"]
    group = kind.api_version.partition("/")[0]
    folder = (
        f"{group}/{kind.plural}" if "karmada" in group else {"nodes": "minions"}.get(kind.plural, kind.plural)
    )
    return f"{server.etcd_prefix}/{folder}/{object_key(meta.get('namespace', ''), meta['name'])}"


def _stored(found: Json) -> str:
    meta = found["metadata"]
    uid = uuid.uuid5(uuid.NAMESPACE_OID, meta["name"])
    given = {"uid": str(uid), "creationTimestamp": "2026-01-01T00:00:00Z", "generation": 1}
    return json.dumps(found | {"metadata": given | meta})
