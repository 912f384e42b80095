"""A control plane, its members and their estimators in memory, around the real engine, on virtual time.

Every pod takes one CPU, so room is a whole number and a whole history takes a millisecond or two.
"""

import math
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache

import msgspec
from msgspec.structs import replace

from berth_kube.model import Meta, ObjectReference
from berth_kube.selectors import Taint
from berth_scheduler.api.binding import APPLIED_PLACEMENT, BindingObject, Target, binding_of
from berth_scheduler.api.cluster import Summary
from berth_scheduler.api.policy import Policy
from berth_scheduler.api.progress import Progress
from berth_scheduler.engine.ports import Mode, Objects
from berth_scheduler.service.patches import status_patch
from berth_scheduler.workloads.requirements import declared
from berth_scheduler.workloads.templates import Workload
from tests.support import objects
from tests.support.deciding import as_binding, as_cluster
from tests.support.simulated_scheduler import Estimator, Leader

START = 1_800_000_000.0
STEP = 0.5
NEVER = math.inf
_BLANK = as_binding(objects.binding("blank"))
_ONE_CPU = declared(_BLANK).encoded
_CLUSTER = as_cluster(objects.cluster("blank"))


@dataclass
class Pods:
    """One workload in one member."""

    wanted: int = 0
    generation: int = 0
    created_at: list = field(default_factory=list)
    applied_at: float = 0.0
    #: Since when pods have been lacking.
    asked_at: float = 0.0


@dataclass
class Habits:
    """How a workload's pods behave. Times are in seconds, and may be NEVER."""

    applied_after: float = 0.0
    created_after: float = 0.0
    ready_after: float = 2.0
    failure: str = ""
    #: Clusters in which its pods are never Ready.
    unready_in: tuple = ()


class Plane:
    """`Plane(m1=10)` has one member with ten CPUs. Bindings go by their names, in the namespace `default`."""

    def __init__(
        self,
        *,
        estimators=True,
        schedulers=("default-scheduler",),
        settings=None,
        rebalance_after=None,
        **cpus,
    ):
        self.rebalance_after = rebalance_after
        self.now, self.cpus, self.settings = START, cpus, settings or {}
        self.objects = Objects({}, {}, {}, {})
        self.pods = {name: {} for name in cpus}
        self.habits, self.events, self.leaders = {}, [], {}
        #: What becomes of the next writes: "lands", "refused", "lands unanswered" or "lost unanswered".
        self.fates = []
        #: Schedulers that do nothing for now, and whose writes stay on their way.
        self.frozen = set()
        #: Is told of each change to a spec, just before it lands.
        self.on_write = lambda change: None
        self._version, self._applies_at, self._annotations = 0, {}, {}
        for name in cpus:
            self.put_cluster(name)
        for name in schedulers:
            self.leaders[name] = Leader(self, name, {c: Estimator(self, c) for c in cpus if estimators})

    @property
    def engine(self):
        return next(iter(self.leaders.values())).engine

    # What people and other controllers do.

    def submit(self, name, replicas, placement=objects.DYNAMIC, *, options=None, workload=None, **fields):
        habits = {each: fields.pop(each) for each in Habits.__annotations__ if each in fields}
        namespace, kind = fields.pop("namespace", "default"), fields.pop("kind", "Deployment")
        resource = ObjectReference("batch/v1" if kind == "Job" else "apps/v1", kind, namespace, name, name)
        self.habits[f"{namespace}/{name}"] = Habits(**habits)
        self.objects.workloads[resource.identity] = Workload(name, "1", _ONE_CPU, **(workload or {}))
        if options:
            fields["policy"] = f"{namespace}/{name}"
            self.objects.policies[fields["policy"]] = Policy(stated=tuple(options.items()))
        fields |= {
            "replicas": replicas,
            "placement": placement_of(placement),
            "resource": resource,
            "uid": name,
        }
        self._store(replace(_BLANK, namespace=namespace, name=name, generation=1, **fields))

    def edit(self, name, **spec):
        if "placement" in spec:
            spec["placement"] = placement_of(spec["placement"])
        self._store(replace(self[name], generation=self[name].generation + 1, **spec))

    def evict(self, cluster):
        """As the taint manager does."""
        self.put_cluster(cluster, taints=(Taint("outage", effect="NoExecute"),))
        for binding in list(self.objects.bindings.values()):
            if lost := binding.placed.get(cluster):
                left = tuple(each for each in binding.targets if each.name != cluster)
                self.edit(binding.key, targets=left, evicted_from=(cluster,), just_evicted=lost)

    def end_evictions(self):
        for binding in list(self.objects.bindings.values()):
            if binding.evicted_from:
                self.edit(binding.key, evicted_from=(), just_evicted=0)

    def edit_workload(self, name, **changes):
        identity = self[name].resource.identity
        old = self.objects.workloads[identity]
        self.objects.workloads[identity] = new = replace(old, **changes)
        for leader in self.leaders.values():
            leader.observer.workload_changed(identity, old, new)

    def delete(self, name):
        self._tell_of_binding(self[name].key, self.objects.bindings.pop(self[name].key), None)

    def put_cluster(self, name, **fields):
        old = self.objects.clusters.get(name)
        summary = _summary(self.free(name))
        self.objects.clusters[name] = new = replace(old or _CLUSTER, name=name, summary=summary, **fields)
        for leader in self.leaders.values() if new != old else ():
            leader.observer.cluster_changed(name, old, new)

    def remove_cluster(self, name):
        old = self.objects.clusters.pop(name)
        for leader in self.leaders.values():
            leader.observer.cluster_changed(name, old, None)

    def set_estimator(self, cluster, *, up):
        for leader in self.leaders.values():
            estimator = leader.estimators[cluster]
            if (estimator.mode is Mode.BERTH) != up:
                estimator.mode, estimator.lost_at = Mode.BERTH if up else Mode.DOWN, self.now
                leader.observer.estimator_changed(cluster)

    def new_leader(self):
        """Writes that were on their way are lost."""
        self.leaders = {name: Leader(self, name, old.estimators) for name, old in self.leaders.items()}

    # What can be seen.

    def __getitem__(self, name):
        return self.objects.bindings[name if "/" in name else f"default/{name}"]

    def placed(self, name):
        return self[name].placed

    def message(self, name):
        return self[name].scheduled.message

    def free(self, cluster):
        return self.cpus[cluster] - sum([len(each.created_at) for each in self.pods[cluster].values()])

    def leaving(self, cluster, key):
        pods = self.pods[cluster].get(key)
        return max(0, len(pods.created_at) - self[key].placed.get(cluster, 0)) if pods else 0

    def reserved(self, cluster):
        return sum(each.held for each in self.engine.ledger.holding(cluster))

    def ready(self, name):
        return sum(progress.ready for progress in self[name].progress.values())

    def watch(self, name, seconds):
        """Runs, and returns the fewest replicas that were Ready and the most that existed."""
        seen = []

        def look():
            seen.append((self.ready(name), sum(each.existing for each in self[name].progress.values())))

        self.run(seconds, look)
        return min(ready for ready, _ in seen), max(existing for _, existing in seen)

    def reasons(self):
        return [reason for _, reason, _ in self.events]

    # Time.

    def run(self, seconds=3.0, each_step=lambda: None):
        """Leaps over stretches in which nothing can happen."""
        until = self.now + seconds
        while self.now < until:
            version = self._version
            running = [leader for name, leader in self.leaders.items() if name not in self.frozen]
            for leader in running:
                leader.write()
            next_at = self.run_members()
            for leader in running:
                leader.decide()
                next_at = min(next_at, leader.engine.timers.next_due)
            each_step()
            is_busy = version != self._version or any(
                each.in_flight or each.queue or each.engine.unschedulable.has_clusters_to_sweep
                for each in running
            )
            self.now = min(until, max(self.now + STEP, 0 if is_busy else next_at))
        return self

    def write_spec(self, change):
        binding = self.objects.bindings.get(change.binding.key)
        if not change.writes_spec or not binding or binding.version != change.binding.version:
            return bool(
                binding and binding.generation == change.binding.generation and not change.writes_spec
            )
        self.on_write(change)
        if change.notice:
            self.events.append((binding.name, *change.notice[:2]))
        stored = self._annotations.setdefault(binding.key, {})
        stored |= change.annotations
        fields = {"applied_placement": stored.get(APPLIED_PLACEMENT) or binding.applied_placement}
        if change.annotations.keys() - {APPLIED_PLACEMENT}:
            fields |= _read_back({name: value for name, value in stored.items() if value})
        if change.targets is not None:
            fields |= {"targets": change.targets, "generation": binding.generation + 1}
        self._store(replace(binding, **fields))
        return True

    def write_ticket(self, change):
        if (
            binding := self.objects.bindings.get(change.binding.key)
        ) and binding.version == change.binding.version:
            stored = self._annotations.setdefault(binding.key, {})
            stored |= change.annotations
            self._store(
                replace(binding, **_read_back({name: value for name, value in stored.items() if value}))
            )

    def write_status(self, change):
        binding = self.objects.bindings[change.binding.key]
        patch = status_patch(binding, change.decision, self.now, placed_now=change.writes_spec)
        when = patch.get("lastScheduledTime")
        self._store(
            replace(
                binding,
                just_evicted=0 if when else binding.just_evicted,
                conditions=msgspec.json.encode(patch["conditions"])
                if "conditions" in patch
                else binding.conditions,
                observed_generation=patch.get("schedulerObservedGeneration", binding.observed_generation),
                observed_affinity=patch.get("schedulerObservingAffinityName", binding.observed_affinity),
                last_scheduled=datetime.fromisoformat(when).timestamp() if when else binding.last_scheduled,
            )
        )

    def run_members(self):
        """Returns when one will next do something by itself."""
        times = [NEVER]
        for members in self.pods.values():
            for key in members.keys() - self.objects.bindings.keys():
                del members[key]
        for binding in list(self.objects.bindings.values()):
            counts = Counter(binding.placed)
            progress = {
                name: report
                for name, members in self.pods.items()
                if (counts[name] or binding.key in members)
                and (report := self._run_pods(binding, name, counts[name], times))
            }
            if progress != binding.progress:
                self._store(replace(binding, progress=progress))
        for name, cluster in self.objects.clusters.items():
            if cluster.summary is not _summary(self.free(name)):
                self.put_cluster(name)
        return min(each for each in times if each > self.now)

    def _run_pods(self, binding, cluster, count, times):
        habits, pods = self.habits[binding.key], self.pods[cluster].setdefault(binding.key, Pods())
        if not count:
            del self.pods[cluster][binding.key]
            return None
        if habits.failure:
            return Progress(0, 0, failure=habits.failure)
        if count != pods.wanted and not binding.suspension.holds_back(cluster):
            due = self._applies_at.setdefault((binding.key, cluster), self.now + habits.applied_after)
            times.append(due)
            if self.now >= due:
                del self._applies_at[binding.key, cluster], pods.created_at[count:]
                pods.asked_at = self.now if len(pods.created_at) >= pods.wanted else pods.asked_at
                pods.wanted, pods.generation, pods.applied_at = count, pods.generation + 1, self.now
        if self.objects.workloads[binding.resource.identity].suspended:
            pods.created_at.clear()
        elif self.now >= pods.asked_at + habits.created_after:
            pods.created_at += [self.now] * (pods.wanted - len(pods.created_at))
        else:
            times.append(pods.asked_at + habits.created_after)
        ready_at = [at + habits.ready_after for at in pods.created_at if cluster not in habits.unready_in]
        times += ready_at[-1:]
        ready = sum([at <= self.now for at in ready_at])
        report = Progress(
            ready, len(pods.created_at), applied=True, generation=pods.generation, available=ready
        )
        return report if pods.generation else None

    def _store(self, binding):
        self._version += 1
        old, new = self.objects.bindings.get(binding.key), replace(binding, version=str(self._version))
        self.objects.bindings[new.key] = new
        self._tell_of_binding(new.key, old, new)

    def _tell_of_binding(self, key, old, new):
        for leader in self.leaders.values():
            leader.observer.binding_changed(key, old, new)


def targets(**counts):
    return tuple(Target(name, count) for name, count in counts.items())


def placement_of(placement):
    return _placement(msgspec.json.encode(placement))


@cache
def _placement(text):
    return as_binding(objects.binding("any", 1, msgspec.json.decode(text))).placement


@cache
def _summary(free):
    return Summary({}, {"cpu": free * 1000, "pods": 10_000}, None, (), frozenset())


def _read_back(annotations):
    """The fields that Berth's own annotations give, as its reader finds them."""
    found = objects.read(objects.binding("any"), BindingObject)
    read = binding_of(replace(found, metadata=Meta("any", annotations=annotations)))
    return {name: getattr(read, name) for name in ("rescheduled", "move", "owed", "claim", "ticket")}
