"""Files as people have them give the same result as clean ones, and a mistake says where it is."""

import io
import json
import sys

import pytest
import yaml

from berth_cli.inputs import documents
from tests.support.commands import EXAMPLES, berth

FLEET = EXAMPLES / "fleet"
CLEAN = (EXAMPLES / "workloads" / "1-indexer.yaml").read_text()
OBJECTS = list(yaml.safe_load_all(CLEAN))
HELM = """---
# Source: chart/templates/empty.yaml
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {on: 2024-13-45, operator: =}
---
{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: not-ours}, spec: {replicas: many}}
---
{apiVersion: v1, kind: Pod, metadata: {name: check, annotations: {helm.sh/hook: test}}}
---
{}
---
"""
VARIANTS = {
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16, as PowerShell redirects": CLEAN.encode("utf-16"),
    "Helm output": (HELM + CLEAN + "...\n").encode(),
    "List": yaml.dump({"apiVersion": "v1", "kind": "List", "items": OBJECTS}).encode(),
    "JSON List": json.dumps({"apiVersion": "v1", "kind": "List", "items": OBJECTS}, indent="\t").encode(
        "utf-8-sig"
    ),
    "JSON stream": "\r\n".join(json.dumps(each, indent=2) for each in OBJECTS).encode(),
    "anchors": CLEAN.replace("matchLabels: {", "matchLabels: &app {")
    .replace("labels: {app: indexer}", "labels: {<<: *app}")
    .encode(),
    "a fraction, and a limit alone": CLEAN.replace("requests: {cpu: 4,", "limits: {cpu: 4.0,").encode(),
    "nulls": CLEAN.replace(
        "      containers:", "      affinity:\n      tolerations:\n      containers:"
    ).encode(),
    "omitted defaults": CLEAN.replace("      replicaSchedulingType: Divided\n", "")
    .replace(", namespace: shop", "")
    .encode(),
}
BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(12))


def plan(path):
    return berth("plan", "-n", "shop", "-f", FLEET, "-f", path)


@pytest.fixture(scope="module")
def expected():
    result = plan(EXAMPLES / "workloads" / "1-indexer.yaml")
    assert (result.status, "frankfurt" in result.out) == (0, True)
    return result


@pytest.fixture(params=[0, 10**9], ids=["as a large file", "as a small file"])
def either_parser(request, monkeypatch):
    monkeypatch.setattr(documents, "LARGE_FILE_BYTES", request.param)


@pytest.mark.parametrize("name", VARIANTS)
def test_the_same_result(name, expected, tmp_path, either_parser):
    (tmp_path / "app.yaml").write_bytes(VARIANTS[name])
    assert plan(tmp_path / "app.yaml") == expected


def test_standard_input(expected, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert plan("-") == expected


def test_a_folder_may_hold_other_things(expected, tmp_path):
    (tmp_path / ".github").mkdir()
    files = {
        "app.yml": CLEAN,
        "values.yaml": "replicas: 3",
        "list.json": "[1]",
        "notes.md": "{",
        ".github/ci.yaml": "{",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert plan(tmp_path) == expected


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (
            "replicas: 3",
            "replicas: three",
            "Deployment shop/indexer: spec.replicas: Expected `int | null`, got `str`",
        ),
        ("replicas: 3", "replicas: -3", "Deployment shop/indexer: spec.replicas: Expected `int` >= 0"),
        (
            "8Gi",
            "8GB",
            "spec.template.spec.containers[0].resources.requests.memory: '8GB' is not a quantity",
        ),
        (
            "containers:",
            "contaners:",
            "Deployment shop/indexer: spec.template.spec.containers: there are no containers",
        ),
        ("apiVersion: apps/v1\n", "apiVersion: extensions/v1beta1\n", "indexer: apiVersion: must be apps/v1"),
        (
            "kind: Deployment\n",
            "kind: deploymnet\n",
            "kind 'deploymnet' is unknown; did you mean Deployment?",
        ),
        ("kind: Deployment\n", "", "document 1: kind is missing"),
        ("name: indexer, namespace", "namespace", "document 1: Deployment: metadata.name is missing"),
        (
            "clusterAffinity:",
            "clusterAfinity:",
            "PropagationPolicy shop/indexer: spec.placement.clusterAfinity: unknown field",
        ),
        (
            "Divided",
            "divided",
            "PropagationPolicy shop/indexer: spec.placement: unknown replicaSchedulingType 'divided'",
        ),
        ("  replicas: 3", "\treplicas: 3", "line 6: found character that cannot start any token"),
        ("replicas: 3", "replicas: {{ .Values.replicas }}", "line 6: found unhashable key"),
        ("replicas: 3", "replicas: 3\0", "not YAML or JSON"),
        ("replicas: 3", "replicas: &self [*self]", "an alias refers to itself"),
        pytest.param("replicas: 3", "replicas: " + "[" * 5000 + "]" * 5000, "nest", id="deep"),
        pytest.param(CLEAN, BOMB, "aliases expand to more than", id="bomb"),
        pytest.param(CLEAN, "just words", "document 1: not a Kubernetes object", id="words"),
    ],
)
def test_a_mistake_names_the_file_the_object_and_the_field(old, new, complaint, tmp_path, either_parser):
    (tmp_path / "app.yaml").write_text(CLEAN.replace(old, new))
    status, out, err = plan(tmp_path / "app.yaml")
    assert (status, out) == (2, "")
    assert err.startswith(f"error: {tmp_path / 'app.yaml'}: ")
    assert complaint in err


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["plan", "-f", "absent.yaml"], "absent.yaml: No such file or directory"),
        (["plan", "-f", FLEET], "the files hold no workload"),
        (
            ["plan", "-f", EXAMPLES, "--without-cluster", "paris"],
            "no cluster paris among dublin, frankfurt, ohio",
        ),
        (
            ["plan", "-f", EXAMPLES / "workloads", "--kubeconfig", "absent"],
            "kubeconfig: absent does not exist (a server is needed, since the files hold no Clusters)",
        ),
        (["capacity", "-f", EXAMPLES], "give those of one cluster"),
    ],
)
def test_other_bad_input(arguments, complaint):
    status, _, err = berth(*arguments)
    assert (status, complaint in err) == (2, True)
