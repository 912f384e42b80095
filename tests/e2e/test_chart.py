"""The chart's pod settings, and its choice of kubeconfig."""

import pytest

from berth_sandbox.api import path_of
from tests.support.chart import render
from tests.support.objects import HOSTNAME, ZONE, avoiding, pod_term, thing

IMAGE = {"image": {"repository": "berth"}}


def deployments(values, *options):
    return {d["metadata"]["name"]: d for d in render(IMAGE | values, *options) if d["kind"] == "Deployment"}


def test_pod_settings_reach_the_pods_and_the_server_takes_them(stage):
    over_zones = {"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    settings = {
        "affinity": avoiding(pod_term("noisy")),
        "topologySpreadConstraints": [over_zones],
        "podAnnotations": {"example.com/scrape": True, "example.com/note": "a: {b}\nc"},
        "env": [{"name": "NO_PROXY", "value": "*.corp.test"}],
        "extraVolumes": [{"name": "plugins", "configMap": {"name": "plugins"}}],
        "extraVolumeMounts": [{"name": "plugins", "mountPath": "/plugins"}],
    }
    found = deployments({"scheduler": settings, "members": [{"name": "m1", **settings}, {"name": "m2"}]})
    for name in ("berth-scheduler", "berth-estimator-m1"):
        collection = path_of(found[name]).rpartition("/")[0]
        stage.member().call("POST", collection, found[name], dryRun="All", fieldValidation="Strict")
        template, selector = found[name]["spec"]["template"], found[name]["spec"]["selector"]
        pod, container = template["spec"], template["spec"]["containers"][0]
        assert template["metadata"]["annotations"] == settings["podAnnotations"] | {
            "example.com/scrape": "true"
        }
        assert pod["topologySpreadConstraints"] == [over_zones | {"labelSelector": selector}]
        assert (pod["affinity"], container["env"]) == (settings["affinity"], settings["env"])
        assert pod["volumes"][-1:] == settings["extraVolumes"]
        assert container["volumeMounts"][-1:] == settings["extraVolumeMounts"]
    plain = found["berth-estimator-m2"]["spec"]["template"]["spec"]
    assert [each["topologyKey"] for each in plain["topologySpreadConstraints"]] == [HOSTNAME]
    assert "affinity" not in plain


def test_the_kubeconfig_defaults_to_the_one_that_karmadas_installer_made(stage):
    server = stage.member()

    def add(name, key):
        stage.callback(
            server.delete, server.create(thing("v1", "Secret", name, "karmada-system", data={key: ""}))
        )

    def chosen(**given):
        live = "--dry-run=server", f"--kubeconfig={server.kubeconfig}"
        found = deployments({"scheduler": {"kubeconfig": given}, "tls": {"enabled": False}}, *live)
        pod = found["berth-scheduler"]["spec"]["template"]["spec"]
        return pod["volumes"][0]["secret"]["secretName"], pod["containers"][0]["args"][0].rpartition("/")[2]

    add("stranger-kubeconfig", "kubeconfig")
    assert chosen() == ("karmada-scheduler-config", "karmada.config")
    add("prod-kubeconfig", "kubeconfig")
    add("prod-cert", "karmada.crt")
    assert chosen() == ("prod-kubeconfig", "kubeconfig")
    add("test-karmada-scheduler-config", "karmada.config")
    with pytest.raises(ValueError, match="could be prod-kubeconfig or test-karmada-scheduler-config"):
        chosen()
    assert chosen(secret="mine") == ("mine", "karmada.config")
    add("karmada-scheduler-config", "karmada.config")
    assert chosen() == ("karmada-scheduler-config", "karmada.config")
