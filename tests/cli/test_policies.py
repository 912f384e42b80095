"""`berth plan` refuses the policies that Karmada's API server and webhook would."""

import pytest

from tests.support.commands import berth, saved
from tests.support.objects import cluster, policy, workload
from tests.support.refused_policies import ACCEPTED, REFUSED


@pytest.mark.parametrize(("field", "given"), REFUSED, ids=[field for field, _ in REFUSED])
def test_the_field_is_named(tmp_path, field, given):
    status, _, err = berth("plan", saved(tmp_path, app=[cluster("m1"), workload("web"), given]))
    assert (status, f"PropagationPolicy default/p: spec.{field}" in err) == (2, True), err


@pytest.mark.parametrize("given", ACCEPTED)
def test_their_near_neighbours_pass(tmp_path, given):
    assert berth("plan", saved(tmp_path, app=[cluster("m1"), workload("web"), given])).err == ""


def test_a_policy_cannot_change_its_scheduler(tmp_path):
    fleet = [cluster("m1"), policy("p", {})]
    for each in fleet:
        each["metadata"]["uid"] = "saved"
    files = saved(tmp_path, karmada=fleet, app=[policy("p", {}, schedulerName="berth")])
    assert "spec.schedulerName: Karmada would refuse" in berth("plan", files).err
