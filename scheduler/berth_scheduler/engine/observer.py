"""Tells the engine what has changed, and wakes exactly the bindings that each change could affect."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress

from berth_scheduler.api.binding import Binding
from berth_scheduler.api.cluster import Cluster, Summary
from berth_scheduler.api.override import Override
from berth_scheduler.api.policy import Policy
from berth_scheduler.engine.engine import BACKGROUND, Engine
from berth_scheduler.engine.ports import Cause, Estimator, Mode
from berth_scheduler.engine.stand_in import GRACE_SECONDS, REFUSAL_SECONDS
from berth_scheduler.placement.model import Reason
from berth_scheduler.placement.triggers import follows_the_fleet
from berth_scheduler.workloads.templates import Workload
from berth_scheduler.workloads.variants import Sources, Variants

#: Long work is done in slices of this many bindings or timers, between which the driver does other things.
SLICE = 200


class Observer:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._name = engine.settings.scheduler_name
        #: Told of each binding that has changed, or whose policy has.
        self.binding_listeners: list[Callable[[str, Binding | None], None]] = []
        #: Told of each binding whose pods would now be otherwise.
        self.pods_listeners: list[Callable[[Binding], None]] = []
        self._binding_of_workload: dict[str, str] = {}
        # Changes that take a pass over all bindings are gathered, so that one pass serves many.
        self._changed_clusters: list[Cluster] = []
        self._changed_policies: set[str] = set()
        self._changed_claims: set[str] = set()
        #: The scopes in which overrides have changed since `_seen_sources`. "" is all of them.
        self._overridden_scopes: set[str] = set()
        self._seen_sources = engine.workloads.sources
        self._passes: deque[Iterator[None]] = deque()

    def rebuild(self) -> Iterator[None]:
        """Run it out before a new leader's first attempt. It remakes reservations and queues bindings."""
        engine = self._engine
        for name in engine.estimators:
            self.estimator_changed(name)
        for binding in self._each_binding():
            if binding is None:
                yield
                continue
            self._index(binding.key, None, binding)
            engine.unreserve(binding.key)
            engine.ledger.rebuild(binding)
            engine.rivals.rebuild(binding)
            scheduled = binding.scheduled
            if scheduled.reason == Reason.UNSCHEDULABLE and binding.belongs_to(self._name):
                engine.unschedulable.put_refused_earlier(binding)
            is_settled = binding.observed_generation == binding.generation and scheduled.status == "True"
            engine.wake(binding.key, Cause.ADDED, background=is_settled)
            if engine.ledger.is_awaited(binding.key):
                yield  # reserving costs far more than looking

    def tick(self) -> bool:
        """Does a slice of what is due. Call it every so often, and again at once if it returns True."""
        engine = self._engine
        engine.budget.call_next()
        has_more = engine.timers.run_due(SLICE)
        if not self._passes:
            clusters, policies = self._changed_clusters + engine.fleet.take_lost(), self._changed_policies
            if clusters or policies:
                self._changed_clusters, self._changed_policies = [], set()
                self._passes.append(self._wake_affected(clusters, policies))
            if self._overridden_scopes or self._changed_claims:
                self._passes.append(self._find_changed_pods())
            if engine.unschedulable.is_sweep_due:
                self._passes.append(engine.unschedulable.sweep())
        if not self._passes:
            return has_more
        if next(self._passes[0], StopIteration) is StopIteration:
            self._passes.popleft()
        return True

    def binding_changed(self, key: str, old: Binding | None, new: Binding | None) -> None:
        if old and new and old.uid != new.uid:
            self._engine.ledger.trim(key, {})
            self.binding_changed(key, old, None)
            old = None
        self._index(key, old, new)
        self._follow_placement(key, old, new)

        engine, change = self._engine, self._engine.assumed.get(key)
        was_ours = old is not None and old.belongs_to(self._name) and not old.deleting
        if not new or not new.belongs_to(self._name) or new.deleting:
            if was_ours:
                engine.unschedulable.remove(key)
                engine.note_breach(key, "")
                engine.outputs.enqueue(key, -BACKGROUND, Cause.UPDATED)  # so that its failures are forgotten
            if was_ours and new and new.deleting and new.scheduled.status != "True":
                engine.outputs.announce(new, "ScheduleBindingFailed", "the binding is being deleted")
        elif not old or not was_ours or old.policy != new.policy:
            engine.wake(key, Cause.UPDATED if was_ours else Cause.ADDED)
        elif (new.generation != old.generation and not (change and change.has_landed_in(new))) or (
            new.move and new.progress != old.progress
        ):
            engine.wake(key, Cause.UPDATED)

    def cluster_changed(self, name: str, old: Cluster | None, new: Cluster | None) -> None:
        engine = self._engine
        if new is None:
            assert old
            engine.fleet.went(old)
            engine.ledger.cluster_went(name)
            self._changed_clusters += [old] * old.deleting
            return
        engine.fleet.arrived(name)
        if old is None or old.traits() != new.traits():
            self._changed_clusters += filter(None, (old, new))
            engine.fleet.changed(name)
        if old and _may_have_more_room(old.summary, new.summary):
            engine.unschedulable.recheck(name)

    def policy_changed(self, key: str, old: Policy | None, new: Policy | None) -> None:
        if new:  # the bindings of a deleted policy stay as they are
            self._changed_policies.add(key)

    def workload_changed(self, identity: str, old: Workload | None, new: Workload | None) -> None:
        engine = self._engine
        if (binding := engine.objects.bindings.get(self._binding_of_workload.get(identity, ""))) is None:
            return
        self._tell_listeners(binding.key, binding)
        if old and new and old.suspended > new.suspended:
            engine.ledger.resume(binding)
        if new is None:
            engine.ledger.follow(binding)
            engine.unschedulable.template_changed(binding.key)
        elif (
            old is None
            or old.demand != new.demand
            or (old.packed != new.packed and self._differs(binding, old, engine.workloads.sources))
        ):
            self.pods_changed(binding)
        else:
            engine.ledger.follow(binding)

    def override_changed(self, key: str, old: Override | None, new: Override | None) -> None:
        if (old and old.rules) or (new and new.rules):
            self._engine.workloads.overrides_changed()
            self._overridden_scopes.add(key.rpartition("/")[0])

    def claim_changed(self, key: str, old: bytes | None, new: bytes | None) -> None:
        self._changed_claims.add(key)

    def pods_changed(self, binding: Binding) -> None:
        """By an edit of its template, an override or a claim. That moves nothing by itself."""
        engine = self._engine
        engine.ledger.follow(binding, new_template=True)
        engine.unschedulable.template_changed(binding.key)
        for cluster in binding.placed:  # what it has reserved may now take less
            engine.unschedulable.recheck(cluster)
        for listener in self.pods_listeners:
            listener(binding)

    def estimator_changed(self, cluster: str) -> None:
        """It has come up or gone down."""
        engine, estimator = self._engine, self._engine.estimators.get(cluster)
        engine.unschedulable.recheck(cluster)
        if estimator and estimator.mode is Mode.DOWN:
            ends = [each for each in (GRACE_SECONDS, REFUSAL_SECONDS) if each > estimator.silent_for]
            if ends:
                when = engine.timers.now() + ends[0] - estimator.silent_for
                engine.timers.set((cluster, Mode), when, lambda: self.estimator_changed(cluster))

    def resync(self, cluster: str, estimator: Estimator) -> None:
        """Gives a new estimator the reservations and wake-ups that stand for its cluster."""
        for each in self._engine.ledger.holding(cluster):
            estimator.reserve(each.workload, self._engine.reserved_pods(each), each.count)
        self._passes.append(self._engine.unschedulable.resync(cluster))

    def reservation_ended(self, cluster: str, workload: str, *, refused: bool) -> None:
        self._engine.ledger.ended(cluster, self._binding_of_workload.get(workload, ""), refused=refused)

    def reservation_advanced(self, cluster: str, workload: str) -> None:
        self._engine.ledger.advanced(cluster, self._binding_of_workload.get(workload, ""))

    def wakeup_fired(self, binding: str) -> None:
        if binding in self._engine.unschedulable:
            self._engine.wake(binding)

    def _index(self, key: str, old: Binding | None, new: Binding | None) -> None:
        if old and self._binding_of_workload.get(old.resource.identity) == key:
            del self._binding_of_workload[old.resource.identity]
        if new:
            self._binding_of_workload[new.resource.identity] = key
            self._engine.fleet.note_targets(new)
        if new and any(map(new.lags_in, new.targets)):
            self._engine.lagging[key] = new
        else:
            self._engine.lagging.pop(key, None)
        self._engine.rivals.observe(key, old, new)
        self._tell_listeners(key, new)

    def _tell_listeners(self, key: str, binding: Binding | None) -> None:
        is_ranked = binding is not None and binding.has_priority
        self._engine.preemption.victims.follow(
            key, self._engine.request_for(binding) if binding and is_ranked else None
        )
        for listener in self.binding_listeners:
            listener(key, binding)

    def _follow_placement(self, key: str, old: Binding | None, new: Binding | None) -> None:
        engine, change = self._engine, self._engine.assumed.get(key)
        if new and old and old.targets != new.targets:  # whoever wrote it, pods are coming
            engine.ledger.reserve(new, new.units(old.targets), new.units(new.targets))
        elif new and not old and new.scheduler_name != self._name:
            engine.ledger.rebuild(new)
        if not (change and new and new.generation == change.binding.generation):
            engine.unreserve(key)
        if new and not (old and (old.generation, old.progress) == (new.generation, new.progress)):
            is_first_placement = change and not new.progress and change.has_landed_in(new)
            if not (is_first_placement and old and old.suspension == new.suspension):  # else it is as assumed
                engine.ledger.follow(new)

    def _wake_affected(self, clusters: list[Cluster], policies: set[str]) -> Iterator[None]:
        engine, names = self._engine, {cluster.name for cluster in clusters}
        could_choose: dict[str, bool] = {}
        for binding in self._each_binding():
            if binding is None:
                yield
            elif binding.policy in policies:
                self._tell_listeners(binding.key, binding)
                engine.wake(binding.key, Cause.UPDATED)
            elif clusters and (request := engine.request_for(binding)):
                text = request.placement.text
                if text not in could_choose:
                    could_choose[text] = any(map(request.placement.could_choose, clusters))
                leaving = any(t.name in names and not engine.world.staying(t.name) for t in binding.targets)
                # One that is being decided may have been refused on what was known before.
                unsettled = binding.key in engine.unschedulable or binding.scheduled.status != "True"
                if leaving or (unsettled and (could_choose[text] or not names.isdisjoint(binding.placed))):
                    # Searching for a spread that cannot be met is slow, and likely to fail again.
                    engine.wake(binding.key, background=engine.unschedulable.is_hopeless(binding.key))
                elif could_choose[text]:
                    with suppress(ValueError):
                        if follows_the_fleet(request):
                            engine.wake(binding.key, background=True)

    def _find_changed_pods(self) -> Iterator[None]:
        engine, scopes, claims = self._engine, self._overridden_scopes, self._changed_claims
        before, self._seen_sources = self._seen_sources, engine.workloads.sources
        self._overridden_scopes, self._changed_claims = set(), set()
        claim_scopes = {key.rpartition("/")[0] for key in claims}
        for binding in self._each_binding():
            if binding is None:
                yield
                continue
            namespace = binding.resource.namespace
            is_overridden = "" in scopes or namespace in scopes
            if (is_overridden and self._differs(binding, engine.workloads.of(binding), before)) or (
                namespace in claim_scopes and self._awaits_any(binding, claims)
            ):
                self.pods_changed(binding)
                yield  # patching costs far more than looking

    def _differs(self, binding: Binding, workload: Workload | None, sources: Sources) -> bool:
        """Whether its pods would be other than they are with these, in any cluster that matters to it."""
        with suppress(ValueError):
            now, then = self._engine.workloads.variants(binding), Variants(binding, workload, sources)
            return any(now.differs_from(then, cluster) for cluster in self._clusters_of(binding))
        return False

    def _awaits_any(self, binding: Binding, claims: set[str]) -> bool:
        engine, namespace = self._engine, binding.resource.namespace
        if binding.key in engine.unschedulable or engine.ledger.is_awaited(binding.key):
            with suppress(ValueError):
                found = map(engine.workloads.variants(binding).at, self._clusters_of(binding))
                return any(f"{namespace}/{name}" in claims for pods in found for name in pods.claim_names)
        return False

    def _clusters_of(self, binding: Binding) -> list[Cluster]:
        """Where it is, or if it is waiting or being placed, everywhere."""
        engine, clusters = self._engine, self._engine.objects.clusters
        if binding.key in engine.unschedulable or binding.key in engine.assumed:
            return list(clusters.values())
        return [clusters[name] for name in binding.placed if name in clusters]

    def _each_binding(self) -> Iterator[Binding | None]:
        """With a None wherever there should be a pause."""
        bindings = self._engine.objects.bindings
        for count, key in enumerate(list(bindings), 1):
            if binding := bindings.get(key):
                yield binding
            if count % SLICE == 0:
                yield None


def _may_have_more_room(old: Summary | None, new: Summary | None) -> bool:
    if old is None or new is None:
        return new is not None
    return old.grades != new.grades or any(free > old.free.get(name, 0) for name, free in new.free.items())
