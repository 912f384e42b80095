"""Karmada's API server, aggregated API server, webhook and controller manager: all but the scheduler."""

import base64
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import trustme

from berth_kube import kinds
from berth_kube.model import Resource
from berth_kube.quantity import parse
from berth_sandbox.api import Json
from berth_sandbox.etcd import Etcd
from berth_sandbox.karmada.member import Member
from berth_sandbox.karmada.release import Release
from berth_sandbox.karmada.reusable import ReusableServer
from berth_sandbox.network import is_isolated
from berth_sandbox.process import Process, SandboxError, free_port, is_listening, wait_for
from berth_sandbox.servers import Sandbox
from berth_scheduler.api.binding import CLUSTER_BINDINGS, RESOURCE_BINDINGS
from berth_scheduler.api.cluster import CLUSTERS

WORKS = Resource("work.karmada.io/v1alpha1", "Work", "works")
_GATES = (
    "--feature-gates=Failover=true,FederatedQuotaEnforcement=true,MultiplePodTemplatesScheduling=true,"
    "PriorityBasedScheduling=true,ResourceQuotaEstimate=true,WorkloadAffinity=true"
)
_NO_PROBES = "--metrics-bind-address=0", "--health-probe-bind-address=0"
_UNLIMITED = "--kube-api-qps=1000", "--kube-api-burst=1000"
_AGGREGATED_PREFIX = "/aggregated"


class ControlPlane(ReusableServer):
    def __init__(self, sandbox: Sandbox, release: Release) -> None:
        if not is_isolated():
            raise SandboxError("Karmada's programs run only under python -m berth_sandbox.network")
        self._release = release
        self._ca_bundle = _base64(sandbox.ca_file.read_bytes())
        front_ca, front_ca_file = trustme.CA(), sandbox.folder / "front-ca.pem"
        front_ca.cert_pem.write_to_path(front_ca_file)
        front_proxy = sandbox.identity("front-proxy.invalid", user="front-proxy", ca=front_ca)
        flags = [
            f"--proxy-client-cert-file={front_proxy}",
            f"--proxy-client-key-file={front_proxy}",
            f"--requestheader-client-ca-file={front_ca_file}",
            "--requestheader-allowed-names=front-proxy",
            "--requestheader-username-headers=X-Remote-User",
            "--requestheader-group-headers=X-Remote-Group",
            "--requestheader-extra-headers-prefix=X-Remote-Extra-",
        ]
        super().__init__(sandbox, "karmada", flags)

    def start_controllers(self) -> Self:
        self.wait_until_ready()
        self.ensure_namespace("karmada-system")
        self.ensure_namespace("karmada-cluster")
        webhook_port = free_port()
        aggregated = self._start_aggregated_server()
        plurals = self._install_crds(webhook_port)
        self._start_webhook(webhook_port)
        aggregated.wait_until(lambda: self._advertises({CLUSTERS.plural, *plurals}))
        self._collector = self.sandbox.controllers(
            self, ["namespace-controller", "garbage-collector-controller"]
        )
        self._controller_manager = self._run(
            "controller-manager",
            *(_GATES, *_NO_PROBES, *_UNLIMITED),
            "--leader-elect=false",
            "--cluster-api-qps=1000",
            "--cluster-api-burst=1000",
            "--cluster-status-update-frequency=1s",
            "--enable-no-execute-taint-eviction=true",
            "--no-execute-taint-eviction-purge-mode=Gracefully",
            "--resource-eviction-rate=100",
        )
        return self

    def clusters(self) -> dict[str, Json]:
        return {each["metadata"]["name"]: each for each in self.items(CLUSTERS)}

    def register(self, member: Member) -> None:
        """Stores what joining needs, once: the member's credentials, and its estimator's address."""
        data = {"caBundle": self._ca_bundle, "token": _base64(self.sandbox.token.encode())}
        secret = {"namespace": "karmada-cluster", "name": member.name}
        service = {"namespace": "karmada-system", "name": f"karmada-scheduler-estimator-{member.name}"}
        ports = [{"port": 10352, "targetPort": member.estimator_port}]
        address = {"type": "ExternalName", "externalName": "127.0.0.1", "ports": ports}
        self.install(
            {"apiVersion": "v1", "kind": "Secret", "metadata": secret, "data": data},
            {"apiVersion": "v1", "kind": "Service", "metadata": service, "spec": address},
        )

    def join(self, member: Member) -> None:
        secret = {"namespace": "karmada-cluster", "name": member.name}
        spec = {"id": member.name, "syncMode": "Push", "apiEndpoint": member.url}
        self.install(
            {
                "apiVersion": CLUSTERS.api_version,
                "kind": CLUSTERS.kind,
                "metadata": {"name": member.name},
                "spec": spec | {"secretRef": secret, "impersonatorSecretRef": secret},
            }
        )

    def wait_until_summarised(self, member: Member) -> None:
        """Until the Cluster is Ready, and its status shows the member's present nodes and pods."""

        def is_current() -> bool:
            status = self.clusters()[member.name].get("status", {})
            summary = status.get("resourceSummary", {})
            pods = sum(int(summary.get(part, {}).get("pods", 0)) for part in ("allocated", "allocating"))
            return (
                any((c["type"], c["status"]) == ("Ready", "True") for c in status.get("conditions", []))
                and _cpus([summary]) == _cpus([node["status"] for node in member.items(kinds.NODES)])
                and status.get("nodeSummary", {}).get("totalNum", 0) == len(member.items(kinds.NODES))
                and pods == len(member.pods.now())
            )

        self._controller_manager.wait_until(is_current)

    @contextmanager
    def clusters_missing(self) -> Iterator[None]:
        """As while etcd is restored: the Cluster objects are gone, with no deletionTimestamp first.

        The garbage collector is paused, or it would delete all that they own. The controller manager is
        restarted afterwards, as after any restore: it drops the events of a cluster that it cannot find.
        """
        etcd = Etcd(self.sandbox.etcd_url)
        self._collector.send_signal(signal.SIGSTOP)
        taken = etcd.take(f"{_AGGREGATED_PREFIX}/")
        try:
            wait_for(lambda: not self.clusters(), "the Clusters to go")
            yield
        finally:
            etcd.put(taken)
            self._collector.send_signal(signal.SIGCONT)
            self._controller_manager.stop()
            self._controller_manager.start()

    def sweep(self) -> bool:
        """Deletes what it finds. True once Karmada has withdrawn all of it from the members."""
        self.delete_created()
        bindings = sum(map(self.delete_all, [RESOURCE_BINDINGS, CLUSTER_BINDINGS]))
        labels = (f"{kind}.karmada.io/permanent-id" for kind in ("resourcebinding", "clusterresourcebinding"))
        return not bindings and not any(self.items(WORKS, labelSelector=label) for label in labels)

    def _run(self, program: str, *flags: str) -> Process:
        path = self._release.program(program)
        return self.sandbox.run(f"karmada-{program}", path, f"--kubeconfig={self.kubeconfig}", *flags)

    def _install_crds(self, webhook_port: int) -> list[str]:
        client = {"url": f"https://127.0.0.1:{webhook_port}/convert", "caBundle": self._ca_bundle}
        webhook = {"conversionReviewVersions": ["v1"], "clientConfig": client}
        crds = self._release.crds()
        for crd in crds:
            if crd["spec"]["names"]["plural"].endswith("resourcebindings"):
                crd["spec"]["conversion"] = {"strategy": "Webhook", "webhook": webhook}
            self.install(crd)
        return [crd["spec"]["names"]["plural"] for crd in crds]

    def _start_aggregated_server(self) -> Process:
        port, identity = free_port(), self.sandbox.identity("karmada-aggregated-apiserver.karmada-system.svc")
        process = self._run(
            "aggregated-apiserver",
            f"--authentication-kubeconfig={self.kubeconfig}",
            f"--authorization-kubeconfig={self.kubeconfig}",
            f"--etcd-servers={self.sandbox.etcd_url}",
            f"--etcd-prefix={_AGGREGATED_PREFIX}",
            f"--tls-cert-file={identity}",
            f"--tls-private-key-file={identity}",
            "--bind-address=127.0.0.1",
            f"--secure-port={port}",
        )
        process.wait_until(lambda: is_listening(port))
        api_service, service = self._release.manifest(
            "karmada-aggregated-apiserver-apiservice", {"{{caBundle}}": self._ca_bundle}
        )
        api_service["spec"]["service"]["port"] = port
        service["spec"]["externalName"] = "127.0.0.1"
        self.install(service, api_service)
        return process

    def _start_webhook(self, port: int) -> None:
        identity = self.sandbox.identity("127.0.0.1")
        process = self._run(
            "webhook",
            *(_GATES, *_NO_PROBES),
            "--allow-no-execute-taint-policy=true",
            "--bind-address=127.0.0.1",
            f"--secure-port={port}",
            f"--cert-dir={identity.parent}",
            f"--tls-cert-file-name={identity.name}",
            f"--tls-private-key-file-name={identity.name}",
        )
        process.wait_until(lambda: is_listening(port))
        here = {
            "{{caBundle}}": self._ca_bundle,
            "karmada-webhook.karmada-system.svc:443": f"127.0.0.1:{port}",
        }
        self.install(*self._release.manifest("webhook-configuration", here))

    def _advertises(self, plurals: set[str]) -> bool:
        """The controller manager exits if discovery lacks a kind, and that can lag behind serving it."""
        accept = {"Accept": "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"}
        groups = self._pool.request("GET", f"{self.url}/apis", headers=self._headers | accept).json()["items"]
        versions = [version for group in groups for version in group["versions"]]
        return plurals <= {each["resource"] for version in versions for each in version.get("resources", [])}


def _cpus(statuses: list[Json]) -> int:
    return sum(parse("cpu", each.get("allocatable", {}).get("cpu", "0")) for each in statuses)


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
