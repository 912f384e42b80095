"""The steps in docs/migrate.md, run as written on what each of Karmada's installers really makes."""

import re
from copy import deepcopy

import pytest

from tests.interop import installers
from tests.interop.host import NAMESPACE, Host, image
from tests.support.chart import DEPLOY, render
from tests.support.objects import node, thing, workload
from tests.support.stage import metric

INSTALLERS = {
    "Karmada's chart": installers.chart,
    "karmada-operator": installers.operator,
    "karmadactl init": installers.karmadactl,
    "Karmada's manifests": installers.manifests,
}
IMAGE = "registry.invalid/team/berth:0.1.0"


@pytest.fixture
def host(fleet, grounds, release):
    host = Host(grounds.sandbox, release)
    yield host
    host.stop()


def steps(heading):
    """There, and back."""
    page = (DEPLOY.parent / "docs/migrate.md").read_text()
    return re.findall(r"```sh\n(.*?)```", page.split(f"### {heading}\n")[1].split("\n#")[0], re.DOTALL)


def with_berths_image(templates):
    changed = deepcopy(templates)
    for each in changed.values():
        each["containers"][0]["image"] = IMAGE
    return changed


@pytest.mark.parametrize("heading", INSTALLERS, ids=lambda heading: INSTALLERS[heading].__name__)
def test_there_and_back(fleet, host, berth, heading):
    fleet.nodes(m1=[4, node("reserved", 64, taints=[{"key": "reserved", "effect": "NoSchedule"}])], m2=[])
    INSTALLERS[heading](host, fleet.members["m1"])
    stock = host.templates()
    berths_chart_finds_a_kubeconfig(host)

    there, back = steps(heading)
    given = {"REGISTRY": IMAGE.rpartition("/")[0], "MEMBER": "m1", "CHART": str(host.folder / "karmada")}
    host.shell(there, **given)
    host.until(lambda: IMAGE in map(image, host.templates().values()), "Berth's image")
    swapped = host.templates()
    assert swapped == with_berths_image(stock)
    berth_works_as_configured(fleet, host, berth, swapped)

    host.shell(back, **given)
    host.until(lambda: IMAGE not in map(image, host.templates().values()), "Karmada's image")
    assert host.templates() == stock


def berth_works_as_configured(fleet, host, berth, templates):
    """With the installer's arguments, kubeconfigs and certificates. Only the addresses are the fleet's."""
    if estimator := templates.get("karmada-scheduler-estimator-m1"):
        port = f"--server-port={fleet.members['m1'].estimator_port}"
        host.start_container(estimator, berth.estimator, "127.0.0.2", port)
    else:
        fleet.run_estimators(side=berth, only=["m1"])
    fleet.summarised()
    plane = f"--master={fleet.plane.url}"
    scheduler = host.start_container(templates["karmada-scheduler"], berth.scheduler, "127.0.0.3", plane)
    scheduler.process.wait_until(lambda: metric(scheduler, "berth_estimator_up", cluster="m1"), 30)
    fleet.decided(fleet.deploy(workload("too-big", 5)), "Unschedulable")
    fleet.runs(fleet.deploy(workload("web", 4)), m1=4)


def berths_chart_finds_a_kubeconfig(host):
    live = "--dry-run=server", f"--kubeconfig={host.api.kubeconfig}"
    rendered = render({"image": {"repository": "berth"}}, *live)
    pod = next(each for each in rendered if each["kind"] == "Deployment")["spec"]["template"]["spec"]
    secret = host.api.get(thing("v1", "Secret", pod["volumes"][0]["secret"]["secretName"], NAMESPACE))
    assert pod["containers"][0]["args"][0].rpartition("/")[2] in secret["data"]
