"""The recorded cases, straight through the deciding code. tests/e2e runs them through the services."""

import pytest

from tests.support.deciding import Fleet, as_binding, counts, settled
from tests.support.members import FedMember
from tests.support.objects import cases, placed

CAPACITY = cases("capacity")


@pytest.mark.parametrize("file", ["placement-6-clusters", "placement-12-clusters", "faults"])
def test_placements_are_as_recorded_and_stay_so(file):
    recorded = cases(file)
    fleet, wrong = Fleet(*recorded["clusters"]), []
    for case in recorded["cases"]:
        decision, expected = fleet.decide(case["binding"]), case["expect"]
        result = placed(case["binding"]) if decision.targets is None else counts(decision)
        if (decision.reason, result) != (expected["reason"], expected["clusters"]):
            wrong.append((case["binding"]["metadata"]["name"], decision.reason, result, expected["clusters"]))
        elif decision.reason == "Success":
            assert expected.get("affinity") in (None, decision.affinity_name)
            assert expected.get("appliedPlacement") in (None, as_binding(case["binding"]).placement.text)
            assert counts(fleet.decide(settled(case["binding"], decision))) in (None, result)
    assert wrong == []


@pytest.mark.parametrize("case", CAPACITY["cases"], ids=lambda case: case["name"])
def test_capacity_is_what_kube_scheduler_bound(case):
    estimate = FedMember(*CAPACITY["pods"], *CAPACITY["nodes"]).ask(case["template"])
    assert estimate.free == case["fits"]
    assert estimate.limit().cause
