"""A workload's own pods are room only so far as its present template fits in their place."""

import time

import pytest

from berth_kube.model import rfc3339
from tests.support.objects import container, node, template, workload

GPU = "nvidia.com/gpu"
NEEDS_A_GPU = template("web", containers=[container(1, limits={GPU: "1"})])


def half_without_gpus(fleet, *flags, **options):
    fleet.start(*flags, m1=[8], m2=[node("m2-0", 8, extra={GPU: "8"})], **options)
    web = fleet.deploy(workload("web", 2))
    fleet.runs(web, m1=1, m2=1)
    fleet.edit(web, template=NEEDS_A_GPU)
    return web


@pytest.mark.berth_only("Karmada counts the old pod as room")
def test_a_new_gpu_request_is_warned_of_and_one_reschedule_mends_it(fleet):
    web = half_without_gpus(fleet)
    fleet.runs(web, m1=1, m2=1, pending={"m1": 1})

    def warnings():
        return [each["message"] for each in fleet.events(web) if each["reason"] == "RolloutCheckFailed"]

    assert f"1 of 1 in m1 (no {GPU})" in fleet.until(warnings, "the warning")[0]
    fleet.plane.patch(fleet.binding(web), {"spec": {"rescheduleTriggeredAt": rfc3339(time.time())}})
    fleet.runs(web, m2=2)


@pytest.mark.berth_only("Karmada's descheduler sees a Ready replica")
def test_the_descheduler_moves_a_rollout_that_cannot_finish_without_a_dip(fleet):
    web = half_without_gpus(fleet, deschedule=True)
    with fleet.watching(web) as seen:
        fleet.runs(web, m2=2, within=60)
    assert seen.fewest_ready == 2


@pytest.mark.berth_only("Karmada counts the old pods as room")
def test_a_scale_up_after_a_new_selector_goes_where_the_new_pods_fit(fleet):
    fast = {"disk": "fast"}
    fleet.start(m1=[node("m1-0", 3, labels=fast), node("m1-1", 13)], m2=[node("m2-0", 16, labels=fast)])
    web = fleet.deploy(workload("web", 12))
    fleet.runs(web, m1=6, m2=6)
    fleet.edit(
        web,
        template=template("web", nodeSelector=fast),
        replicas=16,
        strategy={"type": "Recreate", "rollingUpdate": None},
    )
    assert fleet.runs(web, 16, within=90).get("m1", 0) <= 3
