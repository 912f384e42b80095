"""One etcd, any number of API servers on it, and the programs that run against them."""

import base64
import itertools
import json
import os
import secrets
import sysconfig
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import trustme
import urllib3

from berth_sandbox.api import Api, Json
from berth_sandbox.assets import binary
from berth_sandbox.process import Process, free_port


class Server(Api):
    """A kube-apiserver, with the rights of its administrator."""

    def __init__(
        self, sandbox: "Sandbox", name: str, flags: Sequence[str], *, runtime_classes: bool = False
    ) -> None:
        self.name = name
        self._sandbox = sandbox
        self.port = free_port()
        self.etcd_prefix = f"/{name}-{self.port}"
        super().__init__(f"https://127.0.0.1:{self.port}", sandbox.token, sandbox.ca_file)
        self.kubeconfig = sandbox.write_kubeconfig({name: self.url})
        identity = sandbox.folder / "server.pem"
        self.process = sandbox.run(
            name,
            binary("kube-apiserver"),
            f"--etcd-servers={sandbox.etcd_url}",
            f"--etcd-prefix={self.etcd_prefix}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self.port}",
            "--endpoint-reconciler-type=none",
            f"--tls-cert-file={identity}",
            f"--tls-private-key-file={identity}",
            f"--client-ca-file={sandbox.ca_file}",
            f"--token-auth-file={sandbox.folder / 'tokens.csv'}",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://sandbox.invalid",
            f"--service-account-key-file={identity}",
            f"--service-account-signing-key-file={identity}",
            "--service-cluster-ip-range=10.96.0.0/16",
            # These wait for controllers and kubelets that are not here.
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            # Without this one, a pod may state any overhead.
            *([] if runtime_classes else ["--disable-admission-plugins=RuntimeClass"]),
            *flags,
        )

    def wait_until_ready(self) -> Self:
        self.process.wait_until(self.is_ready)
        return self

    def kubeconfig_of(self, namespace: str, service_account: str) -> Path:
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{service_account}/token"
        token = self.call("POST", path, {"spec": {"expirationSeconds": 86400}})["status"]["token"]
        return self._sandbox.write_kubeconfig({self.name: self.url}, {"token": token})


class Program:
    """A scheduler or an estimator, whether Berth's or one that takes the same flags."""

    def __init__(
        self, sandbox: "Sandbox", command: Sequence[str | Path], env: Mapping[str, str] | None
    ) -> None:
        self.probes = f"127.0.0.1:{free_port()}"
        addresses = f"--metrics-bind-address={self.probes}", f"--health-probe-bind-address={self.probes}"
        self.process = sandbox.run(Path(command[0]).name, command[0], *addresses, *command[1:], env=env)

    def fetch(self, path: str) -> str | None:
        try:
            response = urllib3.request("GET", f"http://{self.probes}{path}", retries=False, timeout=30)
        except urllib3.exceptions.HTTPError:
            return None
        return response.data.decode() if response.status == 200 else None

    def wait_until_ready(self) -> Self:
        self.process.wait_until(lambda: self.fetch("/readyz"))
        return self


class Sandbox(ExitStack):
    """Everything that it starts is stopped when it is left. Its methods do not wait for readiness."""

    def __enter__(self) -> Self:
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="berth-")))
        self.processes: list[Process] = []
        self._numbers = itertools.count()
        self.token = secrets.token_hex(16)
        (self.folder / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        self.ca, self.ca_file = trustme.CA(), self.folder / "ca.pem"
        self.ca.cert_pem.write_to_path(self.ca_file)
        identity = self.ca.issue_cert("127.0.0.1", "kubernetes.invalid")
        identity.private_key_and_cert_chain_pem.write_to_path(self.folder / "server.pem")
        self.etcd_url, peer_url = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self.etcd = self.run(
            "etcd",
            binary("etcd"),
            f"--data-dir={self.folder / 'etcd'}",
            f"--listen-client-urls={self.etcd_url}",
            f"--advertise-client-urls={self.etcd_url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
            f"--quota-backend-bytes={8 << 30}",
            "--unsafe-no-fsync",
        )
        return self

    def run(self, name: str, *command: str | Path, env: Mapping[str, str] | None = None) -> Process:
        process = Process(command, self.folder / f"{name}-{next(self._numbers)}.log", env)
        self.processes.append(process)
        self.callback(process.stop)
        return process

    def api_server(self, name: str, *flags: str, runtime_classes: bool = False) -> Server:
        return Server(self, name, flags, runtime_classes=runtime_classes)

    def identity(self, host: str, *, user: str | None = None, ca: trustme.CA | None = None) -> Path:
        """A key and its certificate, in one file."""
        path = self.folder / f"identity-{next(self._numbers)}.pem"
        (ca or self.ca).issue_cert(host, common_name=user).private_key_and_cert_chain_pem.write_to_path(path)
        return path

    def kube_scheduler(self, server: Server, profiles: list[Json] | None = None) -> Process:
        config = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": str(server.kubeconfig), "qps": 5000, "burst": 5000},
            "leaderElection": {"leaderElect": False},
            "profiles": profiles or [],
        }
        return self.run(
            "kube-scheduler", binary("kube-scheduler"), f"--config={self.write(config)}", "--secure-port=0"
        )

    def workload_controllers(self, server: Server) -> Process:
        return self.controllers(server, ["deployment", "replicaset", "statefulset", "job", "resourcequota"])

    def controllers(self, server: Server, names: Sequence[str], *flags: str) -> Process:
        return self.run(
            "kube-controller-manager",
            binary("kube-controller-manager"),
            f"--kubeconfig={server.kubeconfig}",
            f"--controllers={','.join(names)}",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=1000",
            "--kube-api-burst=1000",
            *flags,
        )

    def scheduler(self, kubeconfig: Path, *flags: str, env: Mapping[str, str] | None = None) -> Program:
        return Program(self, [script("berth-scheduler"), f"--kubeconfig={kubeconfig}", *flags], env)

    def estimator(self, kubeconfig: Path, cluster: str, port: int, *flags: str) -> Program:
        where = "--server-bind-address=127.0.0.1", f"--server-port={port}"
        command = [
            script("berth-estimator"),
            f"--kubeconfig={kubeconfig}",
            f"--cluster-name={cluster}",
            *where,
            *flags,
        ]
        return Program(self, command, None)

    def write_kubeconfig(
        self, servers: Mapping[str, str], user: Json | None = None, **cluster: object
    ) -> Path:
        """A context for each server. The first is current."""
        trust = {"certificate-authority-data": base64.b64encode(self.ca_file.read_bytes()).decode()}
        return self.write(
            {
                "apiVersion": "v1",
                "kind": "Config",
                "current-context": next(iter(servers)),
                "clusters": [
                    {"name": n, "cluster": {"server": url, **trust, **cluster}} for n, url in servers.items()
                ],
                "users": [{"name": "user", "user": {"token": self.token} if user is None else user}],
                "contexts": [
                    {"name": name, "context": {"cluster": name, "user": "user"}} for name in servers
                ],
            }
        )

    def write(self, content: Json) -> Path:
        path = self.folder / f"config-{next(self._numbers)}.json"
        path.write_text(json.dumps(content))
        return path


def script(name: str) -> str:
    """$BERTH_SCHEDULER and $BERTH_ESTIMATOR stand another release's program in for ours."""
    return os.environ.get(name.upper().replace("-", "_")) or str(Path(sysconfig.get_path("scripts")) / name)
