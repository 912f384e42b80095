"""Pods that need more of a member than CPU and memory."""

from tests.interop.storage import CLAIM, volume
from tests.support.objects import DYNAMIC, only, template, thing, workload

DEVICES = "resource.k8s.io/v1"


def test_a_pod_with_a_runtime_class_an_ephemeral_volume_and_a_device_runs(fleet):
    fleet.start(m1=[8], m2=[8])
    pool = {"name": "m1-0", "generation": 1, "resourceSliceCount": 1}
    devices = {"driver": "gpu.example.com", "nodeName": "m1-0", "pool": pool, "devices": [{"name": "gpu-0"}]}
    wanted = {"devices": {"requests": [{"name": "gpu", "exactly": {"deviceClassName": "gpu"}}]}}
    fleet.members["m1"].create_all(
        [
            thing("node.k8s.io/v1", "RuntimeClass", "vm", handler="vm", overhead={"podFixed": {"cpu": "1"}}),
            volume("scratch"),
            thing(DEVICES, "DeviceClass", "gpu", spec={}),
            thing(DEVICES, "ResourceSlice", "m1-0", spec=devices),
            thing(DEVICES, "ResourceClaimTemplate", "gpu", "default", spec={"spec": wanted}),
        ]
    )
    pod = template(
        "model",
        runtimeClassName="vm",
        volumes=[{"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": CLAIM}}}],
        resourceClaims=[{"name": "gpu", "resourceClaimTemplateName": "gpu"}],
    )
    model = fleet.deploy(workload("model", 1, pod), DYNAMIC | only("m1"))
    fleet.runs(model, m1=1)
    assert fleet.pods(model)["m1"][0]["spec"]["overhead"] == {"cpu": "1"}
