"""Builders for volumes and devices, as JSON."""

from berth_contract.demand import Demand, Part, Question
from berth_kube.pods import PodTemplate
from berth_kube.volumes import Claim
from tests.support.objects import HOSTNAME, read, template, thing

STORAGE, DEVICES = "storage.k8s.io/v1", "resource.k8s.io/v1"
DISKS, GPUS = "disk.example.com", "gpu.example.com"
NO_PROVISIONER = "kubernetes.io/no-provisioner"
RWO, RWX, RWOP = "ReadWriteOnce", "ReadWriteMany", "ReadWriteOncePod"


def _given(**fields):
    return {name: value for name, value in fields.items() if value is not None}


def nodes_with(key, *values):
    return {
        "nodeSelectorTerms": [{"matchExpressions": [{"key": key, "operator": "In", "values": [*values]}]}]
    }


def on_host(name):
    return nodes_with(HOSTNAME, name)


def storage_class(name="fast", provisioner=DISKS, *, waits=True, within=None, default=False):
    topologies = [{"matchLabelExpressions": [{"key": k, "values": v}]} for k, v in (within or {}).items()]
    return thing(
        STORAGE,
        "StorageClass",
        name,
        annotations={"storageclass.kubernetes.io/is-default-class": "true"} if default else None,
        provisioner=provisioner,
        volumeBindingMode="WaitForFirstConsumer" if waits else "Immediate",
        allowedTopologies=topologies,
    )


def claim_spec(size="1Gi", of="fast", mode=RWO, **spec):
    resources = {"requests": {"storage": size}}
    return _given(storageClassName=of, accessModes=[mode], resources=resources, **spec)


def volume_claim(name, *arguments, namespace="default", owner=None, annotations=None, **spec):
    spec = claim_spec(*arguments, **spec)
    return thing(
        "v1", "PersistentVolumeClaim", name, namespace, owner=owner, annotations=annotations, spec=spec
    )


def volume(name, size="1Gi", of="fast", mode=RWO, *, at=None, driver=None, labels=None, claim=None, **spec):
    """`claim` is the namespace and name of the claim that it is for."""
    source = {"csi": {"driver": driver, "volumeHandle": name}} if driver else {"hostPath": {"path": "/data"}}
    spec |= source | _given(
        capacity={"storage": size},
        storageClassName=of,
        accessModes=[mode],
        nodeAffinity=at and {"required": at},
        claimRef=claim and dict(zip(("namespace", "name", "uid"), claim, strict=False)),
    )
    return thing("v1", "PersistentVolume", name, labels=labels, spec=spec)


def bound_claim(name, mode=RWO, *, of="fast", namespace="default", owner=None, **options):
    """A volume, and its claim."""
    own = f"{namespace}-{name}"
    return [
        volume(own, "1Gi", of, mode, claim=(namespace, name), **options),
        volume_claim(name, "1Gi", of, mode, namespace=namespace, owner=owner, volumeName=own),
    ]


def csi_driver(name=DISKS, *, attaches=True, reports_capacity=False):
    return thing(
        STORAGE, "CSIDriver", name, spec={"attachRequired": attaches, "storageCapacity": reports_capacity}
    )


def csi_node(name, limit=None, driver=DISKS, keys=None):
    entry = _given(name=driver, nodeID=name, topologyKeys=keys, allocatable=_given(count=limit) or None)
    return thing(STORAGE, "CSINode", name, spec={"drivers": [entry]})


def attachment(volume_name, on, driver=DISKS):
    spec = {"attacher": driver, "nodeName": on, "source": {"persistentVolumeName": volume_name}}
    return thing(STORAGE, "VolumeAttachment", f"{volume_name}-{on}", spec=spec)


def storage_capacity(name, total, where, of="fast", *, largest=None, namespace="default"):
    amounts = _given(capacity=total, maximumVolumeSize=largest)
    topology = {"matchLabels": where}
    return thing(
        STORAGE, "CSIStorageCapacity", name, namespace, storageClassName=of, nodeTopology=topology, **amounts
    )


def mounted(name):
    return {"name": name, "persistentVolumeClaim": {"claimName": name}}


def ephemeral(*arguments, name="scratch", **spec):
    return {"name": name, "ephemeral": {"volumeClaimTemplate": {"spec": claim_spec(*arguments, **spec)}}}


def claim_template(*arguments, name="data", **spec):
    return {"metadata": {"name": name}, "spec": claim_spec(*arguments, **spec)}


def device(name, memory=None, **attributes):
    kinds = {bool: "bool", int: "int", str: "string"}
    typed = {key: v if isinstance(v, dict) else {kinds[type(v)]: v} for key, v in attributes.items()}
    return {"name": name, "attributes": typed, "capacity": {"memory": {"value": memory}} if memory else {}}


def gpus(count, **attributes):
    return [device(f"gpu-{number}", **attributes) for number in range(count)]


def resource_slice(name, devices, *, driver=GPUS, pool=None, generation=1, **reach):
    """By default, that of the node of its name."""
    pool = {"name": pool or name, "generation": generation, "resourceSliceCount": 1}
    spec = {"driver": driver, "pool": pool, "devices": devices, **(reach or {"nodeName": name})}
    return thing(DEVICES, "ResourceSlice", name, spec=spec)


def selectors(*expressions):
    return [{"cel": {"expression": each}} for each in expressions]


def device_class(name="gpu", driver=GPUS):
    return thing(DEVICES, "DeviceClass", name, spec={"selectors": selectors(f'device.driver == "{driver}"')})


def wanting(count=1, *expressions, of="gpu", **fields):
    amount = {"allocationMode": "All"} if count == "all" else {"count": count}
    return {"deviceClassName": of, "selectors": selectors(*expressions), **amount, **fields}


def device_requests(*requests, same=None):
    """Each is what `wanting` gives, or a list of those to try in turn. All agree on the attribute `same`."""
    return {
        "requests": [
            {"name": f"r{number}", "exactly": each}
            if isinstance(each, dict)
            else {
                "name": f"r{number}",
                "firstAvailable": [{"name": f"a{n}", **one} for n, one in enumerate(each)],
            }
            for number, each in enumerate(requests)
        ],
        "constraints": [{"matchAttribute": same}] if same else [],
    }


def device_template(*requests, name="gpu", namespace="default", same=None):
    spec = {"spec": {"devices": device_requests(*requests or [wanting()], same=same)}}
    return thing(DEVICES, "ResourceClaimTemplate", name, namespace, spec=spec)


def device_claim(name, *requests, namespace="default", owner=None, has=(), on=None, driver=GPUS):
    """`has` are the devices that it is allocated, from the pool of the node that it is `on`."""
    spec = {"devices": device_requests(*requests or [wanting(len(has) or 1)])}
    made = thing(DEVICES, "ResourceClaim", name, namespace, owner=owner, spec=spec)
    results = [{"request": "r0", "driver": driver, "pool": on, "device": each} for each in has]
    allocation = {"devices": {"results": results}, "nodeSelector": on_host(on)}
    return made | ({"status": {"allocation": allocation}} if has else {})


def from_template(name="gpu"):
    return {"name": name, "resourceClaimTemplateName": name}


def sharing(name):
    return {"name": name, "resourceClaimName": name}


def asking(name="web", placed=0, *, templates=(), first=0, coming=(), namespace="default", pod=None, **spec):
    """With claim templates it is a StatefulSet. `coming=None` is a scheduler that cannot read claims."""
    part = Part(
        template=read(pod or template(name, **spec), PodTemplate),
        claim_templates=read(templates, tuple[Claim, ...]),
        first_ordinal=first,
    )
    demand = Demand(namespace, (part,), claims=read(coming, tuple[Claim, ...] | None))
    return Question(demand, f"apps/{'StatefulSet' if templates else 'Deployment'}/{namespace}/{name}", placed)
