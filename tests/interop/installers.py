"""Each installs Karmada in the host, under the sandbox's CA, with an estimator for the member if it can."""

import json
import shutil

import pytest
import yaml

from berth_sandbox.karmada.release import MissingProgram
from tests.interop.host import NAMESPACE
from tests.support.objects import condition, thing

#: Karmada's chart takes two helpers from Bitnami's, which a source tree does not hold.
IMAGE_HELPERS = """
{{- define "common.images.image" -}}
{{ .global.imageRegistry | default .imageRoot.registry }}/{{ .imageRoot.repository }}:{{ .imageRoot.tag }}
{{- end }}
{{- define "common.images.pullSecrets" }}{{ end }}
"""


def program(host, name):
    try:
        return host.release.program(name)
    except MissingProgram as error:
        pytest.skip(str(error))


def administrator(ca):
    """The files of an identity that serves on loopback, too."""
    issued = ca.issue_cert("127.0.0.1", common_name="admin", organization_name="system:masters")
    return {
        "ca.crt": ca.cert_pem.bytes(),
        "tls.crt": issued.cert_chain_pems[0].bytes(),
        "tls.key": issued.private_key_pem.bytes(),
    }


def chart(host, member):
    copy = shutil.copytree(host.release.chart, host.folder / "karmada")
    if not (copy / "charts").exists():
        (copy / "charts/common/templates").mkdir(parents=True)
        (copy / "charts/common/Chart.yaml").write_text("{apiVersion: v2, name: common, version: 2.0.0}")
        (copy / "charts/common/templates/_images.tpl").write_text(IMAGE_HELPERS)
    files = {name: content.decode() for name, content in administrator(host.sandbox.ca).items()}
    identity = {"caCrt": files["ca.crt"], "crt": files["tls.crt"], "key": files["tls.key"]}
    estimator = {
        "clusterName": member.name,
        "replicaCount": 1,
        "kubeconfig": identity | {"server": member.url},
    }
    values = {
        "certs": {"mode": "custom", "custom": identity},
        "components": ["schedulerEstimator"],
        "scheduler": {"enableSchedulerEstimator": True},
        "schedulerEstimator": {"memberClusters": [estimator]},
    }
    (host.folder / "values.json").write_text(json.dumps(values))
    host.run(
        host.folder / "bin/helm",
        "install",
        "karmada",
        copy,
        "-n",
        NAMESPACE,
        "-f",
        host.folder / "values.json",
    )


def operator(host, _member):
    path, ca = program(host, "operator"), host.sandbox.ca
    crd = host.release.source / "operator/config/crds/operator.karmada.io_karmadas.yaml"
    crd = host.api.create(yaml.load(crd.read_bytes(), yaml.CSafeLoader))
    host.until(lambda: "Established" in str(host.api.get(crd)["status"]), "the operator's CRD")
    host.secret("ca", {"tls.crt": ca.cert_pem.bytes(), "tls.key": ca.private_key_pem.bytes()})
    spec = {
        "crdTarball": {"httpSource": {"url": f"{host.url}/{host.crds().name}"}},
        "customCertificate": {"apiServerCACert": {"namespace": NAMESPACE, "name": "ca"}},
        "components": {"etcd": {"local": {}}, "karmadaAPIServer": {"serviceType": "NodePort"}},
    }
    karmada = host.api.create(
        thing("operator.karmada.io/v1alpha1", "Karmada", "karmada", NAMESPACE, spec=spec)
    )
    host.sandbox.run(
        "operator",
        # It writes in /var/lib, so it is given one of its own.
        *(shutil.which("unshare"), "--map-root-user", "--mount"),
        *("sh", "-c", 'mount -t tmpfs tmpfs /var/lib && exec "$0" "$@"'),
        *(path, "--leader-elect=false", "--metrics-bind-address=0", "--health-probe-bind-address=0"),
        env=host.env,
    )
    host.until(lambda: condition(host.api.get(karmada), "Ready").get("status") == "True", "the operator")
    host.api.delete(host.spare_port)  # each later pass tries to create its Service again


def karmadactl(host, member):
    path, ca_key = program(host, "karmadactl"), host.folder / "ca.key"
    host.sandbox.ca.private_key_pem.write_to_path(ca_key)
    host.run(
        *(path, "init", f"--crds={host.crds()}", f"--port={host.installed.port}"),
        *(f"--ca-cert-file={host.sandbox.ca_file}", f"--ca-key-file={ca_key}"),
        *(f"--karmada-data={host.folder / 'data'}", f"--karmada-pki={host.folder / 'pki'}"),
    )
    host.run(
        *(path, "addons", "enable", "karmada-scheduler-estimator", f"--cluster={member.name}"),
        *(f"--member-kubeconfig={member.kubeconfig}", f"--member-context={member.name}"),
        f"--karmada-kubeconfig={host.folder / 'data/karmada-apiserver.config'}",
    )


def manifests(host, member):
    """Karmada's scripts make the Secrets that these name."""
    blanks = {"{{member_cluster_name}}": member.name, "{{KUBE_CACHE_MUTATION_DETECTOR}}": "false"}
    for name in ("karmada-scheduler", "karmada-scheduler-estimator"):
        host.api.create_all(host.release.manifest(name, blanks))
    for name in ("karmada-scheduler-scheduler-estimator-client-cert", "karmada-scheduler-estimator-cert"):
        host.secret(name, administrator(host.sandbox.ca))
    host.secret("karmada-scheduler-config", {"karmada.config": host.installed.kubeconfig.read_bytes()})
    host.secret(f"{member.name}-kubeconfig", {f"{member.name}-kubeconfig": member.kubeconfig.read_bytes()})
