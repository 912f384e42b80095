"""Keeps schedulers of different names from spending the same room.

They share nothing but the control plane, which puts all writes in one order. So before spending room, a
scheduler writes a ticket on the binding. Once its watch has got that far it knows of every earlier ticket,
and where room is tight it lets those go first. The placement takes the ticket away again.

A ticket that is not used is taken away by whoever is behind it. Every write is guarded by the binding's
version, so a placement that comes too late then fails.
"""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from berth_kube.model import ordinal
from berth_scheduler.api.binding import Binding
from berth_scheduler.api.stored import MOVE, TICKET, Ticket, as_text
from berth_scheduler.engine.outcomes import Annotate, Change, Place, Plan, Wait
from berth_scheduler.engine.ports import Objects
from berth_scheduler.engine.timers import Timers
from berth_scheduler.placement.model import Decision, Reason
from berth_scheduler.room.displacement import Footprint, displaces, footprint_of
from berth_scheduler.workloads.requirements import declared

#: A scheduler that uses no ticket for this long loses them.
PATIENCE_SECONDS = 3.0
#: However busy it is with others, it loses any one after this long.
LONGEST_SECONDS = 15.0
#: Others take no tickets until they have seen a binding of ours. Their last writes have this long to land.
INTRODUCTION_SECONDS = 3.0
RETRY_SECONDS = 1.0
#: A binding that cannot be written to is not going to be placed either.
MOST_REMOVALS = 15
WATCH_SECONDS = 0.01
#: Behind this many tickets, room is taken to be tight.
MOST_COMPARED = 1024


@dataclass
class _Held:
    binding: Binding
    replicas: int
    #: The resource version that wrote it. If that is not known: a later one for ours, an earlier for theirs.
    number: float
    since: float
    removals_tried: int = 0
    removal_tried_at: float = -math.inf

    @cached_property
    def footprint(self) -> Footprint | None:
        try:
            return footprint_of(declared(self.binding))
        except ValueError:  # then its scheduler can place nothing
            return None


class Rivals:
    def __init__(self, name: str, objects: Objects, timers: Timers, wake: Callable[[str], None]) -> None:
        self._name = name
        self._objects = objects
        self._timers = timers
        self._wake = wake
        self._bindings_by_name = Counter[str]()
        self._known_since = math.inf
        self._tickets: dict[str, _Held] = {}
        #: By scheduler, when one of its tickets was last used.
        self._heard_at: dict[str, float] = {}
        #: By binding of theirs, ours that go next.
        self._behind: dict[str, set[str]] = {}

    def observe(self, key: str, old: Binding | None, new: Binding | None) -> None:
        if (was := _scheduler_of(old)) != (name := _scheduler_of(new)):
            self._count(was, name)
        elif (old and old.ticket) == (new and new.ticket):
            return
        self._end(key, was_used=bool(old and new and old.targets != new.targets))
        if new and new.ticket:
            number: float = ordinal(new.version)
            if new.scheduler_name != self._name:
                number = min(number, self._objects.watched_up_to(key) + 1)
            self._tickets[key] = _Held(new, new.ticket.replicas, number, self._timers.now())
            if new.scheduler_name == self._name:
                self._wake_once_watched(key)

    def rebuild(self, binding: Binding) -> None:
        """For a new leader, after `observe`: the others have known of it since it was made or placed."""
        since = (binding.generation == 1 and binding.created) or binding.last_scheduled
        if since and binding.belongs_to(self._name):
            self._known_since = min(self._known_since, since + 1)  # the times are cut to whole seconds

    def admit(self, plan: Plan) -> Place | Annotate | Wait:
        """What comes of a plan that writes a spec. Unless that is `Place`, the binding is woken in time."""
        change, now = plan.changes[0], self._timers.now()
        binding, key = change.binding, change.binding.key
        if len(self._bindings_by_name) < 2 or not (added := _added(change)):
            return Place(_giving_back(plan))
        if now < (introduced := self._known_since + INTRODUCTION_SECONDS):
            return self._wait(key, introduced)
        own = self._tickets.get(key)
        if own is None or own.replicas < max(added.values()):
            ticket = as_text(Ticket(1, sum(added.values())))
            return Annotate(Plan([Change(binding, change.decision, None, {TICKET: ticket})], plan.cause))
        if own.number > self._objects.watched_up_to(key):
            return Wait()
        earlier = [
            each
            for each in self._tickets.values()
            if each.number <= own.number and each is not own and each.removals_tried < MOST_REMOVALS
        ]
        theirs = [each for each in earlier if each.binding.scheduler_name != self._name]
        if not theirs or not _is_tight(binding, earlier, _slack(change, added)):
            return Place(_giving_back(plan))
        self._behind.setdefault(theirs[-1].binding.key, set()).add(key)
        wait = self._wait(key, now + RETRY_SECONDS)
        return self._removal([each for each in theirs if self._is_overdue(each)]) or wait

    def give_back(self, key: str) -> Annotate | None:
        """For a binding that turns out to have nothing to place."""
        return self._removal([self._tickets[key]]) if key in self._tickets else None

    def _removal(self, tickets: list[_Held]) -> Annotate | None:
        now, changes = self._timers.now(), []
        for each in tickets:
            if now >= each.removal_tried_at + RETRY_SECONDS:
                each.removals_tried, each.removal_tried_at = each.removals_tried + 1, now
                latest = self._objects.bindings[each.binding.key]
                changes.append(Change(latest, Decision(Reason.SUCCESS), None, {TICKET: None}))
        return Annotate(Plan(changes)) if changes else None

    def _is_overdue(self, ticket: _Held) -> bool:
        last_sign = max(ticket.since, self._heard_at.get(ticket.binding.scheduler_name, 0))
        return self._timers.now() >= min(last_sign + PATIENCE_SECONDS, ticket.since + LONGEST_SECONDS)

    def _count(self, was: str, name: str) -> None:
        counts = self._bindings_by_name
        if name:
            counts[name] += 1
        if was:
            counts[was] -= 1
            if not counts[was]:
                del counts[was]
                self._heard_at.pop(was, None)
        is_known = self._name in counts
        self._known_since = min(self._known_since, self._timers.now()) if is_known else math.inf

    def _end(self, key: str, *, was_used: bool) -> None:
        if ticket := self._tickets.pop(key, None):
            self._timers.cancel((self, key))
            if was_used:
                self._heard_at[ticket.binding.scheduler_name] = self._timers.now()
            else:  # if it is ours and was taken away, it needs another
                self._wake(key)
            for follower in self._behind.pop(key, ()):
                self._wake(follower)

    def _wake_once_watched(self, key: str) -> None:
        if self._tickets[key].number <= self._objects.watched_up_to(key):
            self._wake(key)
        else:
            self._timers.set(
                (self, key), self._timers.now() + WATCH_SECONDS, lambda: self._wake_once_watched(key)
            )

    def _wait(self, key: str, until: float) -> Wait:
        self._timers.set((self, key, Wait), until, lambda: self._wake(key))
        return Wait()


def _scheduler_of(binding: Binding | None) -> str:
    return binding.scheduler_name if binding and binding.is_schedulable else ""


def _giving_back(plan: Plan) -> Plan:
    first, *others = plan.changes
    if not first.binding.ticket or TICKET in first.annotations:
        return plan
    return replace(plan, changes=[replace(first, annotations={**first.annotations, TICKET: None}), *others])


def _added(change: Change) -> dict[str, int]:
    """By cluster, the replicas that it adds on the strength of there being room."""
    if change.targets is None or not (change.decision.went_by_room or change.annotations.get(MOVE)):
        return {}
    before, after = change.binding.units(change.binding.targets), change.binding.units(change.targets)
    return {name: more for name, count in after.items() if (more := count - before.get(name, 0)) > 0}


def _slack(change: Change, added: dict[str, int]) -> int:
    """The least room that it is known to leave where it adds replicas."""
    after = change.binding.units(change.targets or ())
    reach = {each.name: each.reach for trial in change.decision.trials for each in trial.candidates}
    return min(max(0, reach.get(name, 0) - after[name]) for name in added)


def _is_tight(binding: Binding, earlier: list[_Held], slack: int) -> bool:
    """Unless all of `earlier` together would fit in `slack`."""
    if len(earlier) > MOST_COMPARED:
        return True
    own = footprint_of(declared(binding))
    return sum([each.replicas * displaces(each.footprint, own) for each in earlier if each.footprint]) > slack
