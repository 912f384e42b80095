"""What must hold of the engine through any history. `make fuzz` runs ten times as many."""

import os
import random
from collections import Counter

from berth_scheduler.engine.reservation import LONGEST_SECONDS, QUIET_SECONDS
from tests.support.objects import AGGREGATED, DYNAMIC, only, ordered
from tests.support.simulated import NEVER, STEP, Plane

HISTORIES = int(os.environ.get("BERTH_FUZZ_CASES", "2000"))
PLACEMENTS = (
    DYNAMIC,
    DYNAMIC,
    AGGREGATED,
    DYNAMIC | only("m0", "m1"),
    DYNAMIC | ordered(a=["m0"], b=["m1", "m2"]),
)
FATES = "refused", "lands unanswered", "lost unanswered"


class History:
    def __init__(self, seed, tally):
        self.rng = rng = random.Random(seed)
        self.tally = tally
        self.has_estimators = rng.random() < 0.7
        self.schedulers = rng.choice(["a"] * 7 + ["ab", "ab", "abc"])
        cpus = {f"m{number}": rng.randint(2, 12) for number in range(rng.randint(1, 3))}
        self.plane = Plane(estimators=self.has_estimators, schedulers=self.schedulers, **cpus)
        self.plane.on_write = self.check_no_ready_replica_stops_without_cause
        self.absent_since = {}
        #: By binding and cluster: when a reservation there last had cause to begin.
        self.cause_at = {}

    def play(self):
        events = [self.submit] * 3 + [self.scale] * 3
        events += [
            self.delete,
            self.lose_a_write,
            self.toggle_estimator,
            self.new_leader,
            self.grow,
            self.toggle_cluster,
        ]
        self.submit()
        for _ in range(8):
            self.rng.choice(events)()
            self.plane.run(self.rng.choice([0, 0, STEP, STEP, 3, 40]), self.check_each_step)
        self.end_all_troubles()
        self.plane.run(400, self.check_each_step)
        self.check_all_that_fits_is_placed()

    # Events.

    def submit(self):
        rng = self.rng
        self.plane.submit(
            f"w{len(self.plane.habits)}",
            rng.randint(1, 9),
            rng.choice(PLACEMENTS),
            scheduler_name=rng.choice(self.schedulers),
            applied_after=rng.choice([0, 0, 0, 60]),
            created_after=rng.choice([0, 0, 25, NEVER]),
            ready_after=rng.choice([0, 2]),
            options={"partial": rng.random() < 0.3},
        )

    def scale(self):
        if binding := self.any_binding():
            self.plane.edit(binding.key, replicas=self.rng.randint(1, 12))

    def delete(self):
        if binding := self.any_binding():
            self.plane.delete(binding.key)

    def lose_a_write(self):
        self.plane.fates.append(self.rng.choice(FATES))

    def toggle_estimator(self):
        if self.has_estimators:
            self.plane.set_estimator(self.any_cluster(), up=self.rng.random() < 0.3)

    def new_leader(self):
        self.plane.new_leader()
        for binding in self.plane.objects.bindings.values():
            self.cause_at |= {(binding.key, name): self.plane.now for name in binding.placed}

    def grow(self):
        self.plane.cpus[self.any_cluster()] += self.rng.randint(1, 6)

    def toggle_cluster(self):
        if self.absent_since.pop(name := self.any_cluster(), None):
            self.plane.put_cluster(name)
        else:
            self.absent_since[name] = self.plane.now
            self.plane.remove_cluster(name)

    def end_all_troubles(self):
        for name in self.plane.cpus:
            self.plane.put_cluster(name)
            if self.has_estimators:
                self.plane.set_estimator(name, up=True)

    def any_binding(self):
        return self.rng.choice([*self.plane.objects.bindings.values()] or [None])

    def any_cluster(self):
        return self.rng.choice([*self.plane.cpus])

    # What must hold.

    def check_each_step(self):
        plane = self.plane
        for name in plane.cpus:
            surplus = sum(  # pods that a scale-down has yet to remove
                max(0, len(pods.created_at) - plane[key].placed.get(name, 0))
                for key, pods in plane.pods[name].items()
            )
            assert plane.free(name) + surplus >= 0, f"room in {name} was spent twice"
            for reservation in plane.engine.ledger.holding(name):
                self.check_it_is_within_its_rule(reservation)

    def check_it_is_within_its_rule(self, reservation):
        plane, key, cluster = self.plane, reservation.binding, reservation.cluster
        if key in plane.engine.assumed:
            return
        pods, since = plane.pods[cluster].get(key), self.cause_at[key, cluster]
        assert reservation.count <= plane[key].placed[cluster]
        last_sign = max([since, pods.asked_at, *pods.created_at]) if pods else since
        assert plane.now <= last_sign + LONGEST_SECONDS + STEP
        if pods and pods.wanted == reservation.count:
            self.tally["waits for pods"] += 1
            assert plane.now <= max(last_sign, pods.applied_at) + QUIET_SECONDS + STEP

    def check_no_ready_replica_stops_without_cause(self, change):
        binding, after = change.binding, {each.name: each.replicas for each in change.targets or ()}
        scaled_down = sum(binding.placed.values()) - binding.replicas
        ready = sum(min(count, binding.ready_in(name)) for name, count in binding.placed.items())
        spare = max(0, ready - binding.replicas) if binding.move and scaled_down <= 0 else max(0, scaled_down)
        assert change.stops <= spare, f"{binding.key} went from {binding.placed} to {after}"
        self.tally["moved in steps"] += bool(binding.move)
        self.tally["scaled down" if scaled_down > 0 else "placed"] += 1
        self.cause_at |= {(binding.key, name): self.plane.now for name in after}

    def check_all_that_fits_is_placed(self):
        plane = self.plane
        for binding in plane.objects.bindings.values():
            if binding.move:  # its pods never come, so it will try for ever
                assert plane.habits[binding.key].created_after == NEVER or binding.move.failure
                continue
            short = binding.replicas - sum(binding.placed.values())
            assert (binding.scheduled.status == "True") == (short == 0)
            self.tally["left waiting"] += short > 0
            gets_pods = plane.habits[binding.key].created_after != NEVER
            for term in binding.placement.terms if short and gets_pods else ():
                names = [each.name for each in plane.objects.clusters.values() if term.matches(each)]
                room = sum(
                    plane.free(name) - plane.reserved(name) + binding.placed.get(name, 0) for name in names
                )
                assert room < binding.replicas, f"{binding.key} lacks {short}, and there is room for {room}"


def test_every_history_keeps_the_rules():
    tally = Counter()
    for seed in range(HISTORIES):
        try:
            History(seed, tally).play()
        except AssertionError as error:
            raise AssertionError(f"seed {seed}: {error}") from error
    assert (
        min(tally[each] for each in ("placed", "scaled down", "waits for pods", "left waiting"))
        > HISTORIES / 10
    )
