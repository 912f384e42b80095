from berth_contract.demand import Demand, Part, decode_demand
from berth_kube.pods import PodTemplate
from berth_kube.volumes import Claim
from tests.support.objects import read, template, thing


def demand_of(**spec):
    return Demand("default", (Part(template=read(template(**spec), PodTemplate)),))


def test_volumes_that_are_not_claims_do_not_travel():
    volumes = [{"name": "a", "emptyDir": {}}, {"name": "b", "configMap": {"name": "b"}}]
    assert demand_of(volumes=volumes).encoded == demand_of().encoded


def test_a_claim_travels_without_what_does_not_decide_its_place():
    spec = {"storageClassName": "", "resources": {"requests": {"storage": "1Gi"}}}
    stored = thing("v1", "PersistentVolumeClaim", "data", "default", annotations={"a": "noise"}, spec=spec)
    parts = demand_of(volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]).parts
    encoded = Demand("default", parts, claims=(read(stored, Claim),)).encoded
    ((shape, _),) = decode_demand(encoded).shapes
    (claim,) = shape.storage.coming
    assert (shape.spec.claim_names, claim.storage_class, claim.spec.size) == (["data"], "", 2**30)
    assert b"noise" not in encoded
