"""The engine over whole objects: workloads, overrides and claims as a server would hold them."""

from berth_kube.model import object_key
from berth_scheduler.workloads.pods import Workloads
from tests.support.deciding import as_binding, as_cluster
from tests.support.objects import DYNAMIC, binding_of_workload, cluster
from tests.support.simulated import Plane
from tests.support.workload_objects import as_claim, as_override, as_workload, stored


def key_of(found):
    return object_key(found["metadata"].get("namespace", ""), found["metadata"]["name"])


def uncounted(found, placement=DYNAMIC, **spec):
    """A binding with no replicas or requirements, as Karmada makes for a kind that it cannot count."""
    return binding_of_workload(found, None, placement, **spec)


def pods_in(name, found, *others, binding=None, withheld=(), is_stored=True, **its_cluster):
    """`others` are overrides and claims."""
    found = stored(found) if is_stored else found
    binding = as_binding(binding or binding_of_workload(found))
    claims = {key_of(each): as_claim(stored(each)) for each in others if each["apiVersion"] == "v1"}
    overrides = {key_of(each): as_override(each) for each in others if each["apiVersion"] != "v1"}
    clusters = {name: as_cluster(cluster(name, **its_cluster))}
    by_identity = {binding.resource.identity: as_workload(found)}
    return Workloads(by_identity, clusters, overrides, claims, withheld).at(binding, name)


class WholePlane(Plane):
    """Its members still take every pod for one CPU, so a test of other sizes keeps pods from coming."""

    def deploy(self, found, replicas, placement=DYNAMIC, **fields):
        name = found["metadata"]["name"]
        self.submit(name, replicas, placement, **fields)
        self.put_workload(found)

    def put_workload(self, found):
        identity = self[found["metadata"]["name"]].resource.identity
        self._put("workload", self.objects.workloads, identity, as_workload(stored(found)))

    def put_override(self, found):
        self._put("override", self.objects.overrides, key_of(found), as_override(found))

    def remove_override(self, found):
        self._put("override", self.objects.overrides, key_of(found), None)

    def put_claim(self, found):
        self._put("claim", self.objects.claims, key_of(found), as_claim(stored(found)))

    def _put(self, kind, known, key, new):
        old = known.pop(key, None)
        if new:
            known[key] = new
        for leader in self.leaders.values():
            getattr(leader.observer, f"{kind}_changed")(key, old, new)
