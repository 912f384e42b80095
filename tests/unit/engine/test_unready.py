"""Which placed replicas `berth_unready_replicas` and `berth status` count."""

import pytest

from berth_scheduler.api.binding import BindingObject, binding_of
from tests.support.objects import binding, read


@pytest.mark.parametrize(
    ("report", "spec", "unready"),
    [
        ({"applied": True, "status": {"replicas": 3, "readyReplicas": 1}}, {}, 2),
        ({"appliedMessage": "it exists already"}, {}, 3),
        ({"applied": True, "health": "Healthy", "status": {"replicas": 1, "readyReplicas": 1}}, {}, 0),
        ({"applied": True}, {"suspension": {"dispatching": True}}, 0),
        ({"applied": True}, {"resource": {"apiVersion": "example.com/v1", "kind": "Silent"}}, 0),
    ],
)
def test_only_what_a_member_reports_is_counted(report, spec, unready):
    status = {"aggregatedStatus": [{"clusterName": "m1", **report}]}
    found = binding_of(read(binding("web", 3, placed={"m1": 3}, **spec) | {"status": status}, BindingObject))
    assert found.unready_in(found.targets[0]) == unready
