"""A cluster for Karmada's installers to install into. Its pods become Ready, but run only when asked to."""

import base64
import re
import shutil
import tarfile
import tempfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from berth_kube import kinds
from berth_kube.model import Resource
from berth_sandbox.assets import binary
from berth_sandbox.karmada.member import Member
from berth_sandbox.karmada.pods import is_live, is_ready
from berth_sandbox.process import wait_for
from berth_sandbox.servers import Program
from tests.support.objects import node, thing

NAMESPACE = "karmada-system"
API_SERVICES = Resource("apiregistration.k8s.io/v1", "APIService", "apiservices")


class Host:
    def __init__(self, sandbox, release):
        self.sandbox, self.release = sandbox, release
        self.folder = folder = Path(tempfile.mkdtemp(dir=sandbox.folder))
        self._first_process = len(sandbox.processes)
        # Installers fill the API server that they believe they have started. This stands in for it.
        self.installed = sandbox.api_server(
            "installed", "--disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook"
        )
        port = self.installed.port
        self.api = Member(sandbox, "host", f"--service-node-port-range={port}-{port + 1}").start_controllers()
        # While this lasts, the only node port left is the one where that server listens.
        taken = {"type": "NodePort", "ports": [{"port": 1, "nodePort": port + 1}]}
        self.spare_port = self.api.create(thing("v1", "Service", "spare", "default", spec=taken))
        self.installed.wait_until_ready()
        only_node = node("host", 64)
        only_node["status"]["addresses"] = [{"type": "InternalIP", "address": "127.0.0.1"}]
        self.api.create(only_node)

        (folder / "bin").mkdir()
        (folder / "bin/kubectl").symlink_to(binary("kubectl"))
        # Hooks wait for Jobs, which never end here.
        (folder / "bin/helm").write_text(f'#!/bin/sh\nexec {binary("helm")} "$@" --no-hooks\n')
        (folder / "bin/helm").chmod(0o755)
        self._files = ThreadingHTTPServer(
            ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)
        )
        threading.Thread(target=self._files.serve_forever, daemon=True).start()
        self.url = f"http://127.0.0.1:{self._files.server_port}"
        self.env = {
            "KUBECONFIG": str(self.api.kubeconfig),
            "HOME": str(folder),
            "PATH": f"{folder / 'bin'}:/usr/bin:/bin",
            "HTTPS_PROXY": self.url,  # karmadactl asks a public site for its address: this refuses
        }

    def stop(self):
        self.api.kubelet.stop()
        self.api.pods.stop()
        self._files.shutdown()
        self._files.server_close()
        for process in self.sandbox.processes[self._first_process :]:
            process.stop()
            if not process.log.name.startswith(("kube-", "host", "installed")):
                print(f"--- {process.log.stem}\n{process.output()[-3000:]}")

    def crds(self):
        """The archive that installers download."""
        with tarfile.open(self.folder / "crds.tar.gz", "w:gz") as archive:
            archive.add(self.release.chart / "_crds", "crds")
        return self.folder / "crds.tar.gz"

    def secret(self, name, files):
        data = {key: base64.b64encode(content).decode() for key, content in files.items()}
        self.api.create(thing("v1", "Secret", name, NAMESPACE, data=data))

    def run(self, *command, **env):
        """To its end, and returns what it printed."""
        process = self.sandbox.run("installer", *command, env=self.env | env)
        self.until(lambda: process.status is not None, "the installer")
        assert process.status == 0, process.output()
        return process.output()

    def shell(self, script, **env):
        return self.run(shutil.which("sh"), "-ec", f"cd\n{script}", **env)

    def until(self, condition, what):
        def is_so():
            for each in self.installed.items(API_SERVICES):
                if each["spec"].get("service"):  # a pod is to serve it, and the installer will wait for that
                    local = {"service": None, "caBundle": None, "insecureSkipTLSVerify": None}
                    self.installed.patch(each, {"spec": local})
            return condition()

        return wait_for(is_so, what, 120)

    def templates(self):
        """The pod of each scheduler and estimator, once all are rolled out."""

        def rolled_out():
            found = {}
            pods = list(filter(is_live, self.api.pods.now()))
            for each in self.api.items(kinds.DEPLOYMENTS, NAMESPACE):
                if "-scheduler" in (name := each["metadata"]["name"]):
                    found[name] = spec = each["spec"]["template"]["spec"]
                    labels = each["spec"]["selector"]["matchLabels"].items()
                    own = [pod for pod in pods if labels <= pod["metadata"]["labels"].items()]
                    if not own or not all(is_ready(pod) and image(pod["spec"]) == image(spec) for pod in own):
                        return None
            return found

        return self.until(rolled_out, "the rollout")

    def start_container(self, spec, program, address, *flags):
        """Runs the program with the container's arguments, its Secrets laid out in a folder."""
        container, root = spec["containers"][0], self.folder / address
        secrets = {each["name"]: each["secret"]["secretName"] for each in spec["volumes"]}
        for mount in container["volumeMounts"]:
            data = self.api.get(thing("v1", "Secret", secrets[mount["name"]], NAMESPACE))["data"]
            target = root / mount["mountPath"].lstrip("/")
            files = (
                {target: data[mount["subPath"]]}
                if "subPath" in mount
                else {target / k: v for k, v in data.items()}
            )
            for path, content in files.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(base64.b64decode(content))
        arguments = [
            re.sub("=(?=/)", f"={root}", each).replace("$(POD_IP)", address)
            for each in container["command"][1:] + container.get("args", [])
        ]
        started = Program(self.sandbox, [program, *arguments, *flags], None)
        started.probes = f"{address}:8080"
        return started


def image(pod_spec):
    return pod_spec["containers"][0]["image"]
