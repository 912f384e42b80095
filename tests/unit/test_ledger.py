"""When a reservation begins and ends, as a status summary shows it."""

import pytest

from berth_scheduler.api.binding import Progress, Target
from berth_scheduler.capacity.ledger import PROMISE_SECONDS
from berth_scheduler.capacity.load import declared_load
from tests.support.deciding import Fleet, settled
from tests.support.objects import binding, cluster

WEB = settled(binding("web", 6, placed={"a": 6}), last_scheduled=1000.0)


def room(fleet):
    return fleet.decide(binding("probe", 1)).trials[0].candidates[0].free


@pytest.fixture
def scaled_from_2_to_6():
    fleet = Fleet(cluster("a", 10))
    fleet.ledger.reserve(WEB, (Target("a", 2),), WEB.targets, lambda: declared_load(WEB), 1000)
    return fleet


def test_only_the_increase_is_subtracted_and_only_for_five_minutes(scaled_from_2_to_6):
    scaled_from_2_to_6.ledger.expire(1000 + PROMISE_SECONDS - 1)
    assert room(scaled_from_2_to_6) == 6
    scaled_from_2_to_6.ledger.expire(1000 + PROMISE_SECONDS)
    assert room(scaled_from_2_to_6) == 10


@pytest.mark.parametrize(("ready", "left"), [(2, 6), (5, 9), (6, 10)])
def test_ready_replicas_end_it(scaled_from_2_to_6, ready, left):
    scaled_from_2_to_6.ledger.note_progress(settled(WEB, progress={"a": Progress(ready)}))
    assert room(scaled_from_2_to_6) == left


def test_leaving_the_cluster_ends_it(scaled_from_2_to_6):
    scaled_from_2_to_6.ledger.trim(WEB, ())
    assert room(scaled_from_2_to_6) == 10


@pytest.mark.parametrize(("age", "observed", "left"), [(10, 0, 4), (400, 0, 10), (400, -1, 4)])
def test_a_new_leader_promises_again_what_is_recent_or_unfinished(age, observed, left):
    fleet, found = Fleet(cluster("a", 10)), settled(WEB, last_scheduled=1000.0, observed_generation=observed)
    fleet.ledger.rebuild(found, lambda: declared_load(found), 1000 + age)
    assert room(fleet) == left
