"""Mutual TLS between the two programs, and the ways of proving who they are to an API server."""

import asyncio
import json
import socket
import ssl
import sys

import pytest
import trustme

from berth_kube.client import Client
from berth_kube.credentials import Kubeconfig
from berth_sandbox.process import wait_for
from tests.support.objects import binding, cluster, node
from tests.support.pki import Pki
from tests.support.proxy import failure
from tests.support.stage import metric
from tests.support.tunnel import Tunnel


def test_mutual_tls_refuses_strangers_and_rotates_without_a_restart(stage, tmp_path):
    pki = Pki(tmp_path)
    stage.member().create(node("n0", 3))
    estimator = stage.estimator("m1", *pki.estimator_flags())
    assert pki.call(estimator.port, pki.ca) == 3
    assert (
        pki.call(estimator.port, None)
        == pki.call(estimator.port, trustme.CA())
        == estimator.fits()
        == "UNAVAILABLE"
    )

    old_tls = ssl.create_default_context(cafile=tmp_path / "ca.crt")
    old_tls.load_cert_chain(tmp_path / "client.crt", tmp_path / "client.key")
    old_tls.maximum_version = ssl.TLSVersion.TLSv1_2
    with socket.create_connection(("127.0.0.1", estimator.port)) as plain, pytest.raises(OSError):
        old_tls.wrap_socket(plain, server_hostname="127.0.0.1")

    scheduler = stage.scheduler("--enable-scheduler-estimator", *pki.scheduler_flags())
    old_ca = pki.ca
    pki.rotate()
    stage.plane.create(cluster("m1", port=estimator.port))
    wait_for(lambda: metric(scheduler, "berth_estimator_up"))
    assert "room for 3" in stage.refuse(binding("web", 4))
    assert pki.call(estimator.port, old_ca) == "UNAVAILABLE"

    (tmp_path / "server.key").write_text("half written")
    assert pki.call(estimator.port, pki.ca) == 3


def test_the_scheduler_verifies_its_estimators_unless_told_not_to(stage, tmp_path):
    pki = Pki(tmp_path)
    stage.member().create(node("n0", 3))
    stage.plane.create(cluster("m1", port=stage.estimator("m1", *pki.estimator_flags()).port))
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.crt")
    flags = "--enable-scheduler-estimator", *pki.scheduler_flags("cert", "key")
    wary = stage.scheduler(*flags, f"--scheduler-estimator-ca-file={tmp_path / 'other.crt'}")
    wait_for(lambda: "CERTIFICATE_VERIFY_FAILED" in wary.process.output())
    wary.process.stop()
    stage.scheduler(*flags, "--insecure-skip-estimator-verify")
    assert "room for 3" in stage.refuse(binding("web", 4))


@pytest.mark.parametrize("kind", ["token file", "exec plugin"])
def test_api_credentials_rotate_and_stay_out_of_the_log(stage, kind):
    sandbox, proxy = stage.sandbox, stage.proxy(stage.plane)
    token_file, revoked = sandbox.folder / "token", []
    token_file.write_text("an-expired-secret\n")
    plugin = sandbox.folder / "plugin"
    plugin.write_text(
        f"#!{sys.executable}\nimport json\ntoken = open({str(token_file)!r}).read().strip()\n"
        'print(json.dumps({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", '
        '"status": {"token": token}}))'
    )
    plugin.chmod(0o700)
    by_plugin = {"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "./plugin"}}
    user = {"tokenFile": "token"} if kind == "token file" else by_plugin

    async def watch_for_refusals(request):
        revoked.append("expired" in request.headers["Authorization"])
        return failure(401, "Unauthorized") if revoked[-1] else None

    proxy.before = watch_for_refusals
    scheduler = stage.start_scheduler(
        "--v=9", kubeconfig=sandbox.write_kubeconfig({"plane": proxy.url}, user)
    )
    wait_for(lambda: any(revoked))
    token_file.write_text(sandbox.token + "\n")
    stage.plane.create(cluster("a"))
    assert stage.place(binding("web")) == {"a": 1}
    assert "an-expired-secret" not in scheduler.process.output()


def whoami(kubeconfig):
    async def ask():
        async with Client(kubeconfig, "test") as client:
            review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
            return await client.request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", review)

    return json.loads(asyncio.run(ask()))["status"]["userInfo"]


def test_client_certificates_and_server_names(stage):
    sandbox = stage.sandbox
    sandbox.ca.issue_cert("x", common_name="carrier").private_key_and_cert_chain_pem.write_to_path(
        sandbox.folder / "me.pem"
    )
    user = {"client-certificate": "me.pem", "client-key": "me.pem"}
    # The server's certificate is not for "localhost", so this works only through tls-server-name.
    url = f"https://localhost:{stage.plane.port}"
    kubeconfig = sandbox.write_kubeconfig({"plane": url}, user, **{"tls-server-name": "kubernetes.invalid"})
    assert whoami(Kubeconfig(str(kubeconfig)))["username"] == "carrier"


def test_a_login_plugin_may_give_a_client_certificate(stage):
    issued = stage.sandbox.ca.issue_cert("x", common_name="carrier")
    pair = {
        "clientCertificateData": issued.cert_chain_pems[0].bytes().decode(),
        "clientKeyData": issued.private_key_pem.bytes().decode(),
    }
    version = {"apiVersion": "client.authentication.k8s.io/v1"}
    plugin = version | {"command": "cat", "args": [str(stage.sandbox.write(version | {"status": pair}))]}
    kubeconfig = stage.sandbox.write_kubeconfig({"plane": stage.plane.url}, {"exec": plugin})
    assert whoami(Kubeconfig(str(kubeconfig)))["username"] == "carrier"


def test_berth_acts_as_whoever_the_kubeconfig_impersonates(stage):
    extra = {"example.test/team%": ["a", "b"]}
    user = {"as": "viewer", "as-uid": "7", "as-groups": ["one", "two"], "as-user-extra": extra}
    kubeconfig = stage.sandbox.write_kubeconfig(
        {"plane": stage.plane.url}, user | {"token": stage.sandbox.token}
    )
    assert whoami(Kubeconfig(str(kubeconfig))) == {
        "username": "viewer",
        "uid": "7",
        "groups": ["one", "two", "system:authenticated"],
        "extra": extra,
    }


def test_proxy_url(stage):
    tunnel = stage.enter_context(Tunnel(stage.plane.port))
    kubeconfig = stage.sandbox.write_kubeconfig(
        {"plane": "https://kubernetes.invalid"}, **{"proxy-url": tunnel.url}
    )
    assert whoami(Kubeconfig(str(kubeconfig)))["username"] == "admin"
    assert tunnel.asked == [b"CONNECT kubernetes.invalid:443 HTTP/1.1"]


def test_in_cluster(stage, monkeypatch, tmp_path):
    (tmp_path / "token").write_text(stage.sandbox.token)
    monkeypatch.delenv("KUBECONFIG", raising=False)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(stage.plane.port))
    monkeypatch.setattr(
        "kubernetes_asyncio.config.incluster_config.SERVICE_TOKEN_FILENAME", str(tmp_path / "token")
    )
    monkeypatch.setattr(
        "kubernetes_asyncio.config.incluster_config.SERVICE_CERT_FILENAME", str(stage.sandbox.ca_file)
    )
    assert whoami(Kubeconfig())["username"] == "admin"
