"""What is sent to the API server."""

import msgspec

from berth_scheduler.engine.outcomes import Change
from berth_scheduler.service.patches import spec_patch
from tests.support.deciding import Fleet, as_binding
from tests.support.objects import binding, cluster, spread


def test_a_component_of_no_replicas_is_written_with_its_count():
    needs = {"replicaRequirements": {"resourceRequest": {"cpu": "1"}}}
    components = [{"name": "head", "replicas": 1, **needs}, {"name": "workers", "replicas": 0, **needs}]
    found = as_binding(binding("ray", None, spread(cluster=(1, 1)), components=components))
    decision = Fleet(cluster("m1")).decide(found)
    patch = msgspec.to_builtins(spec_patch(Change(found, decision, decision.targets)))
    counts = [{"name": "head", "replicas": 1}, {"name": "workers", "replicas": 0}]
    assert patch["spec"]["clusters"] == [{"name": "m1", "components": counts}]
