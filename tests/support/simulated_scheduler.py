"""What stands in for the service around the engine in `simulated.Plane`: its links, queue and writes."""

import math
from collections import Counter

from berth_contract.room import Offer, Room
from berth_scheduler.engine.engine import Engine
from berth_scheduler.engine.observer import Observer
from berth_scheduler.engine.outcomes import Annotate, Fetch, Retry
from berth_scheduler.engine.ports import Mode, Outputs, Settings
from berth_scheduler.moves.attach import attach_sources
from berth_scheduler.service.patches import has_anything_to_write
from tests.support.deciding import PLUGINS


class Estimator:
    """One scheduler's link to a member."""

    def __init__(self, plane, cluster):
        self.mode, self.lost_at = Mode.BERTH, -math.inf
        self.reservations, self.wakeups = {}, {}
        self._plane, self._cluster = plane, cluster

    @property
    def silent_for(self):
        return self._plane.now - self.lost_at

    def reserve(self, workload, _, count):
        self.reservations[workload] = count

    def unreserve(self, workload):
        self.reservations.pop(workload, None)

    def set_wakeup(self, binding, wakeup):
        self.wakeups[binding] = wakeup
        if wakeup is None:
            del self.wakeups[binding]

    def answer(self, question):
        free = self._plane.free(self._cluster)
        for workload, count in self.reservations.items():
            if workload == question.workload:
                free -= max(0, question.placed - self._existing(workload))
            elif not question.without_reservations:
                free -= max(0, count - self._existing(workload))
        # Its own pods beyond `placed` are room for it alone, whoever else is waiting for them to go.
        spare = min(self._existing(question.workload) - question.placed, self._plane.cpus[self._cluster])
        return Room(max(0, free) + max(0, spare), "cpu", offers=tuple(self._offers(question, free)))

    def _offers(self, question, free):
        leaving = sum(
            self._plane.leaving(self._cluster, each.workload.split("/", 2)[2]) for each in question.victims
        )
        pods = [place for place, each in enumerate(question.victims) for _ in range(each.replicas)]
        for room in range(1, question.wanted + 1):
            if (count := max(0, room + max(0, -free) - leaving)) <= len(pods):
                yield Offer(room, tuple(Counter(pods[:count]).items()))

    def tell(self, observer):
        for workload, count in list(self.reservations.items()):
            if self._existing(workload) >= count:
                del self.reservations[workload]
                observer.reservation_ended(self._cluster, workload, refused=False)
        for binding, wakeup in list(self.wakeups.items()):
            if self.answer(wakeup.question).free >= wakeup.room:
                del self.wakeups[binding]
                observer.wakeup_fired(binding)

    def _existing(self, workload):
        pods = self._plane.pods[self._cluster].get(workload.split("/", 2)[2])
        return len(pods.created_at) if pods else 0


class Leader(Outputs):
    """One term of one scheduler. Its writes land a step after they are decided."""

    def __init__(self, plane, name, estimators):
        self.queue, self.in_flight, self.estimators, self._plane = {}, [], estimators, plane
        for each in estimators.values():
            each.reservations, each.wakeups = {}, {}
        settings = Settings(PLUGINS, name, **plane.settings)
        self.engine = Engine(settings, plane.objects, estimators, self, lambda: plane.now)
        self.observer = Observer(self.engine)
        if plane.rebalance_after is not None:
            attach_sources(self.engine, self.observer, plane.rebalance_after)
        for _ in self.observer.rebuild():
            pass

    def enqueue(self, key, priority, cause):
        self.queue[key] = max(priority, self.queue.get(key, priority))

    def announce(self, binding, reason, message, source=""):
        self._plane.events.append((binding.name, reason, message))

    def decide(self):
        while self.observer.tick():
            pass
        for estimator in self.estimators.values():
            if estimator.mode is Mode.BERTH:
                estimator.tell(self.observer)
        busy = {key for key, _ in self.in_flight}
        self.engine.begin_batch()
        for key in sorted(self.queue.keys() - busy, key=lambda key: (-self.queue[key], key)):
            del self.queue[key]
            while isinstance(outcome := self.engine.attempt(key), Fetch):
                estimates = self.engine.decider.estimates
                for inquiry in estimates.inquiries([outcome]):
                    answer = self.estimators[inquiry.cluster].answer
                    estimates.learn(inquiry, {each: answer(each) for each in inquiry.questions})
            assert not isinstance(outcome, Retry)
            self.engine.assume(outcome.plan)
            if isinstance(outcome, Annotate):
                self.in_flight.append((key, outcome))
            elif has_anything_to_write(outcome.plan, self._plane.now):
                self.in_flight.append((key, outcome.plan))

    def write(self):
        plane, plans, self.in_flight = self._plane, self.in_flight, []
        for key, plan in plans:
            is_tickets = isinstance(plan, Annotate)
            fate = plane.fates.pop(0) if plane.fates and (is_tickets or plan.writes_spec) else "lands"
            lands = fate in ("lands", "lands unanswered")
            if is_tickets:
                for change in plan.tickets.changes if lands else ():
                    plane.write_ticket(change)
                self.queue.setdefault(key, 0)
                continue
            written = lands and all(plane.write_spec(change) for change in plan.changes)
            if fate == "lands" and written:
                self.engine.confirm(plan)
                for change in plan.changes:
                    plane.write_status(change)
            else:
                self.engine.doubt(plan) if "unanswered" in fate else self.engine.forget(plan)
                self.queue[key] = 0
