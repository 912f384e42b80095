"""Files as people have them give the same result as clean ones, and a mistake says where it is."""

import io
import json
import sys

import pytest
import yaml
from kubernetes_asyncio.client import models

from berth_cli.inputs.slips import LEVELS, slips_in
from tests.support.commands import EXAMPLES, berth, with_kubectl

FLEET = EXAMPLES / "fleet"
CLEAN = (EXAMPLES / "workloads" / "1-indexer.yaml").read_text()
OBJECTS = list(yaml.safe_load_all(CLEAN))
HELM = """---
# Source: chart/templates/empty.yaml
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {on: 2024-13-45, operator: =, all: [=, "!=", =]}
---
{apiVersion: cert-manager.io/v1, kind: Job, metadata: {name: not-ours}, spec: {replicas: many}}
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
    "a whole number with a point": CLEAN.replace("replicas: 3", "replicas: 3.0").encode(),
    "times and dates": CLEAN.replace(
        "name: indexer, namespace",
        "annotations: {a: 22:00, b: 2024-01-01, c: 1:02:03}, name: indexer, namespace",
    ).encode(),
    "n for false": CLEAN.replace(
        "      containers:", "      hostNetwork: n # no\n      containers:"
    ).encode(),
    "an anchor defined again": CLEAN.replace(
        "replicas: 3", "minReadySeconds: &n 9\n  revisionHistoryLimit: &n 3\n  # paused: &n 7\n  replicas: *n"
    ).encode(),
    "a list that is not indented": CLEAN.replace("values: [eu]", "values: [\n  eu\n]").encode(),
    "a label given twice": CLEAN.replace("{app: indexer}", "{app: old, app: indexer}").encode(),
    "fields newer than Berth": CLEAN.replace(
        "      containers:", "      workloadRef: {name: x}\n      containers:"
    )
    .replace("          image:", "          resourcesOfTomorrow: 1\n          image:")
    .replace("  placement:", "  placement:\n    carbonBudget: 3")
    .encode(),
    "a slip that changes nothing": CLEAN.replace(
        "          image:", "          imagePullPolcy: Always\n          image:"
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


@pytest.mark.parametrize("name", VARIANTS)
def test_the_same_result(name, expected, tmp_path):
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
            "Deployment shop/indexer: spec.template.spec.contaners: unknown field; did you mean containers?",
        ),
        ("apiVersion: apps/v1\n", "apiVersion: extensions/v1beta1\n", "indexer: apiVersion: must be apps/v1"),
        (
            "kind: Deployment\n",
            "kind: deploymnet\n",
            "kind 'deploymnet' is unknown; did you mean Deployment?",
        ),
        ("apiVersion: apps/v1\n", "apiVersion: app/v1\n", "apiVersion: must be apps/v1, not app/v1"),
        ("policy.karmada.io", "policy.karmda.io", "must be policy.karmada.io/v1alpha1"),
        ("---\n", "", "line 19: kind is given twice; is a --- missing"),
        ("resources:", "resource:", "containers[0].resource: unknown field; did you mean resources?"),
        ("requests:", "request:", "did you mean requests?"),
        ("memory:", "memroy:", "did you mean memory?"),
        ("replicas: 3", "Replicas: 3", "spec.Replicas: unknown field; did you mean replicas?"),
        ("placement:", "placment:", "spec.placment: unknown field; did you mean placement?"),
        (
            "  replicas: 3",
            "  nodeSelector: {a: b}",
            "spec.nodeSelector: unknown field; it belongs under spec.template.spec",
        ),
        (
            "            requests:",
            "          requests:",
            "containers[0].requests: unknown field; it belongs under",
        ),
        ("      containers:", "      replicas: 9\n      containers:", "it belongs under spec\n"),
        ("      containers:", "      containers: []\n      initContainers:", "there are no containers"),
        ("labels: {app: indexer}", "labels: {app: y}", "Expected `str`, got `bool`"),
        ("kind: Deployment\n", "kind: '  Deployment  '\n", "did you mean Deployment?"),
        pytest.param(CLEAN, "{apiVersion: v1, kind: List, itmes: []}", "items is missing", id="no items"),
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
        ("replicas: 3", "replicas: {{ .Values.replicas }}", "line 6: is a template; run helm template"),
        ("replicas: 3", "replicas: 3\0", "not YAML or JSON"),
        ("replicas: 3", "replicas: &self [*self]", "an alias refers to itself"),
        pytest.param("replicas: 3", "replicas: " + "[" * 5000 + "]" * 5000, "nest", id="deep"),
        pytest.param(CLEAN, BOMB, "aliases expand to more than", id="bomb"),
        pytest.param(CLEAN, "just words", "document 1: not a Kubernetes object", id="words"),
    ],
)
def test_a_mistake_names_the_file_the_object_and_the_field(old, new, complaint, tmp_path):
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


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet", "CronJob", "LimitRange"])
def test_no_field_of_kubernetes_is_taken_for_a_slip(kind):
    def whole(model, depth=0):
        name = model.removeprefix("list[").removesuffix("]")
        found = getattr(models, name, None)
        if found is None or depth > 12:
            return None
        return {found.attribute_map[each]: whole(its, depth + 1) for each, its in found.openapi_types.items()}

    assert kind in LEVELS
    assert list(slips_in(whole(f"V1{kind}"), kind)) == []


@pytest.fixture
def overlay(tmp_path):
    for name, text in {
        "base/app.yaml": CLEAN.replace("replicas: 3", "replicas: 200"),
        "base/kustomization.yaml": "resources: [app.yaml]",
        "prod/kustomization.yaml": "resources: [../base]\nreplicas: [{name: indexer, count: 3}]",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path / "prod"


def test_a_kustomization_is_rendered(expected, overlay, monkeypatch):
    with_kubectl(monkeypatch)
    assert plan(overlay) == plan(overlay / "kustomization.yaml") == expected
    assert "holds several kustomizations" in plan(overlay.parent).err
    (overlay / "kustomization.yaml").write_text("resources: [absent.yaml]")
    assert "kubectl kustomize failed: " in plan(overlay).err


def test_a_kustomization_is_never_read_raw(overlay, monkeypatch):
    monkeypatch.setenv("PATH", str(overlay))
    status, _, err = plan(overlay)
    assert (status, "prod/kustomization.yaml: rendering it needs kubectl or kustomize" in err) == (2, True)


def test_a_chart_has_to_be_rendered_first(tmp_path):
    (tmp_path / "chart").mkdir()
    (tmp_path / "chart" / "Chart.yaml").write_text("apiVersion: v2\nname: shop")
    assert "chart: is a Helm chart; run helm template" in plan(tmp_path).err
