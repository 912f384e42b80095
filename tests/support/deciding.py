"""The deciding code, driven from JSON objects with no server."""

import json

import msgspec

from berth_estimator.fitting.member import Member, Question
from berth_estimator.fitting.sources import sources
from berth_kube.capacity import Demand, Part
from berth_kube.flags import GATES
from berth_kube.pods import PodTemplate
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

PLUGINS = load_plugins("*", GATES)


def read(found, model):
    return msgspec.json.decode(json.dumps(found), type=model)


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


class FedMember(Member):
    """A member that is fed objects as its informers would feed them."""

    def __init__(self, *objects):
        super().__init__()
        self._sources = {source.resource.kind: source for source in sources(self)}
        self.records = {}
        self.put(*objects)

    def put(self, *objects):
        for found in objects:
            source = self._sources[found["kind"]]
            self._replace(found, source.shrink(read(found, source.model)))

    def delete(self, *objects):
        for found in objects:
            self._replace(found, None)

    def ask(self, pod_template, workload="", placed=0, namespace="default"):
        return self.estimate(question(pod_template, workload, placed, namespace))

    def fits(self, pod_template, **options):
        return self.ask(pod_template, **options).free

    def _replace(self, found, record):
        key = "/".join(filter(None, (found["metadata"].get("namespace"), found["metadata"]["name"])))
        old = self.records.pop((found["kind"], key), None)
        if record is not None:
            self.records[found["kind"], key] = record
        self._sources[found["kind"]].apply(key, old, record)


def question(pod_template, workload="", placed=0, namespace="default"):
    demand = Demand(namespace, (Part(template=read(pod_template, PodTemplate)),))
    return Question(demand, demand.shapes(), workload, placed)
