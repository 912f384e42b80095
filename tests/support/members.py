"""The estimator's counting code, fed JSON objects with no server."""

from berth_contract.demand import Demand, Part, Question
from berth_estimator.member import Member
from berth_kube.pods import PodTemplate
from tests.support.objects import read


def _raise_unless_bad_input(error):
    if type(error) is not ValueError:
        raise error


class FedMember(Member):
    """A member that is fed objects as its informers would feed them."""

    def __init__(self, *objects):
        super().__init__(on_fault=_raise_unless_bad_input)
        self.tick(0)
        self._sources = {source.resource.kind: source for source in self.sources}
        self.records = {}
        self.put(*objects)

    def listed(self, readable=True):
        """As if every kind had been listed from a server, or withheld by it."""
        for source in self.sources:
            source.readable = readable or not source.optional
        return self

    def put(self, *objects):
        for found in objects:
            source = self._sources[found["kind"]]
            self._replace(found, source.shrink(read(found, source.model)))

    def delete(self, *objects):
        for found in objects:
            self._replace(found, None)

    def ask(self, pod_template, workload="", placed=0, namespace="default"):
        return self.estimate(question(pod_template, workload, placed, namespace))

    def stuck(self, workload, before=2e9):
        return self.stuck_replicas(self.tables.owners.controllers[workload], before)

    def fits(self, pod_template, **options):
        return self.ask(pod_template, **options).free

    def _replace(self, found, record):
        key = "/".join(filter(None, (found["metadata"].get("namespace"), found["metadata"]["name"])))
        old = self.records.pop((found["kind"], key), None)
        if record is not None:
            self.records[found["kind"], key] = record
        if record != old:
            self._sources[found["kind"]].apply(key, old, record)


def question(pod_template, workload="", placed=0, namespace="default"):
    demand = Demand(namespace, (Part(template=read(pod_template, PodTemplate)),))
    return Question(demand, workload, placed)
