"""The deciding code, driven from JSON objects with no server."""

import msgspec

from berth_contract.gates import GATES
from berth_scheduler.api.binding import BindingObject, binding_of
from berth_scheduler.api.cluster import Cluster, ClusterObject, cluster_of
from berth_scheduler.api.policy import Options
from berth_scheduler.engine.engine import Engine
from berth_scheduler.engine.outcomes import Fetch
from berth_scheduler.engine.ports import Objects, Outputs, Settings
from berth_scheduler.placement.model import Request
from berth_scheduler.plugins.registry import load_plugins
from tests.support.objects import cluster, read

PLUGINS = load_plugins("*", GATES)


def as_binding(found):
    return binding_of(read(found, BindingObject)) if isinstance(found, dict) else found


def as_cluster(found):
    return found if isinstance(found, Cluster) else cluster_of(read(found, ClusterObject))


class Fleet:
    """Clusters known by their status summaries."""

    def __init__(self, *clusters, plugins=PLUGINS, options={}, **settings):
        self._options = options
        objects = Objects({each.name: each for each in map(as_cluster, clusters)})
        self.engine = Engine(Settings(plugins, **settings), objects, {}, Outputs(), lambda: 0.0)
        self.world = self.engine.world

    def decide(self, found, stuck=None, **options):
        binding, avoid = as_binding(found), dict.fromkeys(stuck or (), "its replicas are stuck")
        request = Request(
            binding, binding.placement, Options(**self._options | options), leave=stuck or {}, avoid=avoid
        )
        while isinstance(decision := self.engine.decider.decide(request), Fetch):
            pass
        return decision

    def with_room(self, cpu):
        summary = as_cluster(cluster("any", cpu)).summary
        clusters = [msgspec.structs.replace(each, summary=summary) for each in self.world.clusters.values()]
        return Fleet(*clusters, options=self._options)

    def place(self, found, **options):
        """The replicas by cluster, or the reason for which there are none."""
        decision = self.decide(found, **options)
        return counts(decision) if decision.reason == "Success" else decision.reason


def counts(decision):
    return None if decision.targets is None else {each.name: each.replicas for each in decision.targets}


def settled(found, decision=None, **changes):
    """The binding as it stands once `decision`, or its own clusters, has been written."""
    binding = as_binding(found)
    written = {"targets": decision.targets, "observed_affinity": decision.affinity_name} if decision else {}
    done = {
        "applied_placement": binding.placement.text,
        "conditions": b'[{"type":"Scheduled","status":"True","reason":"Success"}]',
        "observed_generation": binding.generation,
        "last_scheduled": max(1.0, binding.reschedule_at),
    }
    return msgspec.structs.replace(binding, **(done | written | changes))
