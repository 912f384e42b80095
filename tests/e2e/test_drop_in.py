"""Karmada's own arguments start Berth, its dashboards keep working, and so does what deploy/ holds."""

import base64
import json
import re
import socket
import ssl
import subprocess

import pytest

from berth_estimator.main import read_flags as estimator_flags
from berth_sandbox.assets import binary
from berth_sandbox.process import free_port, wait_for
from berth_scheduler.main import read_flags as scheduler_flags
from tests.support.chart import DEPLOY, render
from tests.support.objects import binding, cluster, node
from tests.support.pki import Pki
from tests.support.stage import metric

STOCK = "--feature-gates=AllAlpha=true,AllBeta=true", "--logging-format=json", "--v=4", "--enable-pprof=false"
VALUES = {"image": {"repository": "berth"}, "members": [{"name": "m1"}, {"name": "m2", "replicas": 1}]}
KARMADA_BUCKETS = {
    "karmada_scheduler_e2e_scheduling_duration_seconds": ("0.001", "16.384"),
    "karmada_scheduler_scheduling_algorithm_duration_seconds": ("0.001", "16.384"),
    "karmada_scheduler_framework_extension_point_duration_seconds": ("0.0001", "0.2048"),
    "karmada_scheduler_plugin_execution_duration_seconds": ("1e-05", "0.02216837820053101"),
    "karmada_scheduler_estimator_estimating_algorithm_duration_seconds": ("0.001", "0.512"),
}


def test_stock_arguments_logs_and_metrics(stage, tmp_path):
    pki, port = Pki(tmp_path), free_port()
    stage.member().create(node("n0", 3))
    estimator = stage.estimator("m1", *STOCK, *pki.estimator_flags(), port=port)
    stage.plane.create(cluster("m1", port=port))
    helm = "--leader-elect=true", "--leader-elect-resource-namespace=karmada-system"
    scheduler = stage.scheduler(*STOCK, *helm, "--enable-scheduler-estimator=true", *pki.scheduler_flags())
    assert stage.place(binding("web", 2)) == {"m1": 2}
    assert "room for 1" in stage.refuse(binding("more", 2))

    for program in scheduler, estimator:
        lines = [json.loads(line) for line in program.process.output().splitlines()]
        assert [line["ignored"] for line in lines if "ignored" in line] == ["--enable-pprof"]
        assert (program.fetch("/healthz"), program.fetch("/readyz")) == ("ok", "ok")
    attempts = "karmada_scheduler_schedule_attempts_total"
    assert wait_for(lambda: metric(scheduler, attempts, result="error", schedule_type="ReconcileSchedule"))
    assert metric(scheduler, attempts, result="scheduled") == 1
    assert metric(scheduler, "berth_pending_bindings", reason="Unschedulable") == 1
    assert metric(scheduler, "berth_reserved_replicas", cluster="m1") == 2
    assert metric(estimator, "berth_estimator_free", resource="cpu") == 1

    served = scheduler.fetch("/metrics") + estimator.fetch("/metrics")
    for name, bounds in KARMADA_BUCKETS.items():
        found = sorted(set(re.findall(rf'{name}_bucket{{.*le="([\d.e-]+)"', served)), key=float)
        assert (found[0], found[-1]) == bounds
    documented = (DEPLOY.parent / "docs" / "metrics.md").read_text()
    names = set(re.findall(r"# TYPE ((?:berth|karmada)_\w+)", served))
    assert [
        name for name in names if re.sub("karmada_scheduler_(estimator_)?", "", name) not in documented
    ] == []
    for file in ("alerts.yaml", "dashboard.json"):
        used = re.findall(r"\b(?:berth|karmada)_\w+", (DEPLOY / "chart" / "files" / file).read_text())
        assert {name.removesuffix("_bucket") for name in used} <= names


def test_the_chart_installs_under_the_restricted_pod_security_standard_and_keeps_its_certificates(
    stage, tmp_path
):
    server = stage.member()
    server.ensure_namespace("berth")
    server.call(
        "PATCH",
        "/api/v1/namespaces/berth",
        {"metadata": {"labels": {"pod-security.kubernetes.io/warn": "restricted"}}},
    )
    (tmp_path / "values.json").write_text(json.dumps(VALUES | {"monitoring": {"dashboard": True}}))

    def helm(*arguments):
        command = [
            binary("helm"),
            *arguments,
            "-n",
            "berth",
            f"--kubeconfig={server.kubeconfig}",
            f"--repository-cache={tmp_path}",
        ]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        assert (result.returncode, result.stderr) == (0, "")

    def secret(side):
        return server.call("GET", f"/api/v1/namespaces/berth/secrets/berth-{side}-tls")["data"]

    install = "upgrade", "--install", "berth", DEPLOY / "chart", "-f", tmp_path / "values.json"
    helm(*install)
    first = secret("server"), secret("client")
    helm(*install, "--set=scheduler.descheduler=true")
    assert (secret("server"), secret("client")) == first
    found = server.call("GET", "/apis/apps/v1/namespaces/berth/deployments")["items"]
    replicas = {each["metadata"]["name"]: each["spec"]["replicas"] for each in found}
    assert replicas == {"berth-estimator-m1": 2, "berth-estimator-m2": 1, "berth-scheduler": 2}
    helm("uninstall", "berth")


def test_the_charts_arguments_and_certificates_give_mutual_tls(stage, tmp_path):
    rendered = {(each["kind"], each["metadata"]["name"]): each for each in render(VALUES)}

    def arguments(name, side):
        (folder := tmp_path / side).mkdir()
        for file, content in rendered["Secret", f"berth-{side}-tls"]["data"].items():
            (folder / file).write_bytes(base64.b64decode(content))
        given = rendered["Deployment", name]["spec"]["template"]["spec"]["containers"][0]["args"]
        return [each.replace("/etc/berth/tls", str(folder)) for each in given if "kubeconfig" not in each]

    for_estimator, flags = (
        arguments("berth-estimator-m1", "server"),
        scheduler_flags(arguments("berth-scheduler", "client")),
    )
    assert estimator_flags(for_estimator).grpc_client_ca_file
    port = stage.estimator("m1", *for_estimator).port
    trust = ssl.create_default_context(cafile=flags.scheduler_estimator_ca_file)
    trust.load_cert_chain(flags.scheduler_estimator_cert_file, flags.scheduler_estimator_key_file)
    trust.set_alpn_protocols(["h2"])
    service = f"{flags.scheduler_estimator_service_prefix}-m1"
    assert ("Service", service) in rendered
    host = f"{service}.{flags.scheduler_estimator_service_namespace}.svc.cluster.local"
    with trust.wrap_socket(socket.create_connection(("127.0.0.1", port)), server_hostname=host) as connection:
        assert connection.recv(9)  # the server's HTTP/2 settings, sent only to a client that it accepts


def test_the_charts_options():
    monitored = render(
        VALUES
        | {
            "monitoring": {"serviceMonitor": True, "alerts": True},
            "tls": {"serverSecret": "s", "clientSecret": "c"},
        }
    )
    assert {each["kind"] for each in monitored} == {
        "Deployment",
        "Service",
        "PodDisruptionBudget",
        "ServiceMonitor",
        "PrometheusRule",
    }
    with pytest.raises(ValueError, match="or neither"):
        render(VALUES | {"tls": {"serverSecret": "s"}})
