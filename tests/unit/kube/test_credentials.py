"""A kubeconfig and the environment mean to Berth what they mean to kubectl. Nothing here connects."""

import asyncio
import base64
import json
import math
import os
import pty
import subprocess
import sys
import time

import pytest

from berth_kube.credentials import CredentialsError, Kubeconfig
from tests.support.certificates import Certificate

SERVER = "https://api.corp.test:6443"
V1 = "client.authentication.k8s.io/v1"
#: Its token is what it was told, and then what it could read.
ECHO = f"""
import json, os, sys
print("Your code?", file=sys.stderr, flush=True)
token = json.dumps([json.loads(os.environ["KUBERNETES_EXEC_INFO"]), sys.stdin.readline()])
print(json.dumps({{"apiVersion": "{V1}", "kind": "ExecCredential", "status": {{"token": token}}}}))
"""


@pytest.fixture(autouse=True)
def no_proxy_settings(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def kubeconfig(tmp_path):
    def write(user={}, **cluster):
        config = {
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": {"server": SERVER} | cluster}],
            "users": [{"name": "u", "user": user}],
        }
        (tmp_path / "config").write_text(json.dumps(config))
        return Kubeconfig(str(tmp_path / "config"))

    return write


def plugin(program=ECHO, **settings):
    return {
        "exec": {"apiVersion": V1, "command": sys.executable, "args": ["-c", program], "env": None} | settings
    }


def answering(status, version=V1):
    return plugin(command="echo", args=[json.dumps({"apiVersion": version, "status": status})])


def echoed(authorization):
    told, read = json.loads(authorization.removeprefix("Bearer "))
    assert (told["apiVersion"], told["kind"]) == (V1, "ExecCredential")
    return told["spec"], read


@pytest.mark.parametrize("nothing", ["", "\n", "# to do\n", "---\n", "{}"])
async def test_an_empty_file_in_the_list_is_passed_over(kubeconfig, tmp_path, monkeypatch, nothing):
    (empty := tmp_path / "empty").write_text(nothing)
    monkeypatch.setenv("KUBECONFIG", f"{empty}:{tmp_path / 'missing'}::{kubeconfig().path}:{empty}")
    assert (await Kubeconfig().load()).server == SERVER
    with pytest.raises(CredentialsError, match="empty is empty"):
        await Kubeconfig(str(empty)).load()


@pytest.mark.parametrize(
    ("user", "message"),
    [
        ({"as-groups": ["viewers"]}, "need `as`"),
        ({"as": "viewer", "as-groups": "viewers"}, "as-groups"),
        ({"as": "viewer\r\nImpersonate-Group: others"}, "Impersonate-User has a control character"),
        (
            plugin(command="./absent", installHint="Ask for it."),
            "./absent cannot be run: No such .* Ask for it",
        ),
        (plugin(command="false"), "false failed with status 1"),
        (plugin(command="echo", args=["hunter2"]), "printed no ExecCredential"),
        (answering({"clientKeyData": "hunter2"}), "neither a token nor a certificate"),
        (answering({"token": "hunter2"}, "other/v9"), "answered in other/v9"),
        (plugin(interactiveMode="Always"), "needs a terminal"),
    ],
)
async def test_an_identity_that_cannot_be_had_is_an_error_that_says_why(
    kubeconfig, monkeypatch, user, message
):
    monkeypatch.setattr(os, "isatty", lambda _: False)
    with pytest.raises(CredentialsError, match=message) as raised:
        await kubeconfig(user).load()
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("wanted", [False, True])
async def test_a_login_plugin_is_told_of_the_cluster_if_it_asks(kubeconfig, tmp_path, wanted):
    ca = Certificate(tmp_path, "ca", is_ca=True)
    shared = {"tls-server-name": "inner.test", "proxy-url": "http://proxy.test"}
    extensions = [{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "karmada"}}]
    user = plugin(provideClusterInfo=wanted, interactiveMode="Never")
    found = await kubeconfig(
        user, **shared, extensions=extensions, **{"certificate-authority": "ca.crt"}
    ).load()
    cluster = shared | {
        "server": SERVER,
        "certificate-authority-data": base64.b64encode(ca.file.read_bytes()).decode(),
        "config": {"audience": "karmada"},
    }
    spec, _ = echoed(dict(found.headers)["Authorization"])
    assert spec == {"interactive": False} | ({"cluster": cluster} if wanted else {})


@pytest.mark.parametrize(("mode", "read"), [("IfAvailable", "1234\n"), ("Never", "")])
def test_a_login_plugin_prompts_on_the_terminal_and_reads_it_if_it_may(kubeconfig, mode, read):
    program = (
        "import sys, uvloop; from berth_kube.credentials import Kubeconfig\n"
        "found = uvloop.run(Kubeconfig(sys.argv[1]).load())\n"
        "print(found.stale_at, dict(found.headers)['Authorization'])"
    )
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"1234\n")
    command = [sys.executable, "-c", program, kubeconfig(plugin(interactiveMode=mode)).path]
    run = subprocess.run(command, stdin=terminal, capture_output=True, text=True, timeout=60, check=True)
    os.close(keyboard)
    os.close(terminal)
    stale_at, authorization = run.stdout.split(" ", 1)
    assert run.stderr == "Your code?\n"
    assert echoed(authorization) == ({"interactive": bool(read)}, read)
    assert (float(stale_at) == math.inf) == bool(read), "a person is not asked again every minute"


async def test_a_login_plugin_runs_again_before_its_token_expires(kubeconfig):
    found = await kubeconfig(answering({"token": "t", "expirationTimestamp": "2100-01-01T00:00:00Z"})).load()
    assert time.time() + 86400 < found.stale_at < 4102444800


async def test_a_login_plugin_is_not_run_when_there_is_a_token(kubeconfig):
    found = await kubeconfig(plugin(command="false") | {"token": "t"}).load()
    assert found.headers == [("Authorization", "Bearer t")]


async def test_a_login_plugin_that_is_given_up_on_is_ended(kubeconfig, tmp_path):
    os.mkfifo(pipe := tmp_path / "pid")
    loading = asyncio.create_task(
        kubeconfig(plugin(command="sh", args=["-c", f"echo $$ > {pipe}; exec sleep 60"])).load()
    )
    pid = int(await asyncio.to_thread(pipe.read_text))
    loading.cancel()
    await asyncio.wait([loading])
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


@pytest.mark.parametrize(
    ("server", "direct", "proxied"),
    [
        (
            SERVER,
            "* *.corp.test .corp.test corp.test API.Corp.Test corp.test:6443 *.corp.test:6443 a,,corp.test",
            ", orp.test .api.corp.test *.api.corp.test api.corp.test:443 *corp.test api :6443 192.0.2.0/24",
        ),
        ("https://api.corp.test", "api.corp.test:443", "api.corp.test:80"),
        ("https://192.0.2.7:6443", "192.0.2.7 192.0.2.7:6443 192.0.2.9/24 *", "192.0.2.7:443 2.7 .7 ::/0"),
        ("https://[2001:db8::7]:6443", "2001:db8::7 [2001:db8:0::7]:6443 2001:db8::/32", "[2001:db8::7]:443"),
        ("https://localhost:6443", ",", ""),
        ("https://127.0.0.2:6443", ",", ""),
        ("https://[::1]:6443", ",", ""),
    ],
)
async def test_no_proxy(kubeconfig, monkeypatch, server, direct, proxied):
    monkeypatch.setenv("HTTPS_PROXY", "http://proxy.test")
    for rules, proxy in ((direct, None), (proxied, "http://proxy.test")):
        for rule in rules.split():
            monkeypatch.setenv("NO_PROXY", f"other.test, {rule} ")
            assert (await kubeconfig(server=server).load()).proxy == proxy, rule


@pytest.mark.parametrize(
    ("environment", "proxy"),
    [
        ({"https_proxy": "lower.test:3128"}, "http://lower.test:3128"),
        ({"https_proxy": "http://lower.test", "HTTPS_PROXY": "http://upper.test"}, "http://upper.test"),
        ({"HTTP_PROXY": "http://plain.test", "ALL_PROXY": "http://all.test"}, None),
        ({"HTTPS_PROXY": "http://upper.test", "no_proxy": "corp.test"}, None),
    ],
)
async def test_which_proxy_variable_counts(kubeconfig, monkeypatch, environment, proxy):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert (await kubeconfig().load()).proxy == proxy


@pytest.mark.parametrize(
    "text",
    [
        "users: [{name: u, user: {token: hunter2}",
        "users: [{name: u, user: {token: hunter2}}]\ncurrent-context: missing",
        "users: [{user: {token: hunter2}}]\nclusters: hunter2\ncontexts: [{name: c}]\ncurrent-context: c",
        "hunter2",
    ],
)
async def test_a_broken_kubeconfig_is_reported_without_its_secrets(text, tmp_path):
    (tmp_path / "config").write_text(text)
    with pytest.raises(CredentialsError, match="kubeconfig") as raised:
        await Kubeconfig(str(tmp_path / "config")).load()
    assert "hunter2" not in str(raised.value)
