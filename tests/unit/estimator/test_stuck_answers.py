import pytest

from berth_estimator.service.stuck import answer_stuck
from berth_proto.server import berth
from tests.support.member_objects import deployed
from tests.support.members import FedMember
from tests.support.objects import node


@pytest.mark.parametrize(
    ("asked", "answer"),
    [
        ({}, {"count": 1}),
        ({"threshold_nanoseconds": 2**62}, {"count": 0}),
        ({"name": "another"}, {}),
        ({"kind": "Job"}, {}),
    ],
)
def test_a_workload_that_cannot_be_counted_gets_no_count_rather_than_zero(asked, answer):
    member = FedMember(node("n0", 1), *deployed("web", "n0", None)).listed()
    web = {"api_version": "apps/v1", "kind": "Deployment", "namespace": "default", "name": "web"}
    assert answer_stuck(member, berth.StuckQuestion(**web | asked)) == berth.StuckAnswer(**answer)
