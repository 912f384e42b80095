"""The deciding code, driven from JSON objects with no server."""

import msgspec

from berth_contract.gates import GATES
from berth_scheduler.api.binding import BindingObject, binding_of
from berth_scheduler.api.cluster import Cluster, ClusterObject, cluster_of
from berth_scheduler.api.policy import Options
from berth_scheduler.capacity.ledger import Ledger
from berth_scheduler.capacity.load import declared_load
from berth_scheduler.placement.decide import decide
from berth_scheduler.placement.model import Request, World
from berth_scheduler.placement.peers import Peers
from berth_scheduler.plugins.registry import load_plugins
from berth_scheduler.rooms import BatchRooms
from tests.support.objects import read

PLUGINS = load_plugins("*", GATES)


def as_binding(found):
    return binding_of(read(found, BindingObject)) if isinstance(found, dict) else found


def as_cluster(found):
    return found if isinstance(found, Cluster) else cluster_of(read(found, ClusterObject))


class Fleet:
    """Clusters known by their status summaries."""

    def __init__(self, *clusters, plugins=PLUGINS, **settings):
        self.world = World(
            {each.name: each for each in map(as_cluster, clusters)}, plugins, Peers(), **settings
        )
        self.ledger = Ledger()

    def decide(self, found, stuck=None, **options):
        binding = as_binding(found)
        request = Request(binding, binding.placement, Options(**options), stuck=stuck or {})
        return decide(request, self.world, BatchRooms({}, self.ledger, declared_load, models=True))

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
