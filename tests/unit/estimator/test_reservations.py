"""When a reservation holds room, for whom, and how it ends."""

import pytest

from berth_contract.pools import NodePool
from berth_estimator.counting import assumed
from berth_estimator.counting.pending import DISPROVED_AFTER_SECONDS
from berth_estimator.counting.refused import GRACE_SECONDS, UNWATCHED_SECONDS
from berth_estimator.counting.reservations import Asker
from berth_kube.model import rfc3339
from tests.support.member_objects import (
    LONG_AGO,
    STUCK,
    deployed,
    failed_create,
    name_of,
    pods_of,
    priority_class,
    replica_set,
    with_meta,
)
from tests.support.members import FedMember, question
from tests.support.objects import avoiding, job, node, pod, pod_term, quota, template, thing, workload

WEB = "apps/Deployment/default/web"
PROBE = question(template("probe"))
POOLS = (NodePool({"cpu": "4", "memory": "1Gi"}, 2, {"pool": "a"}),)
CUSTOM = thing("example.com/v1", "Fleet", "web", "default", spec={"template": template()})
EVENT_WRITERS = [workload("web", 4, kind="StatefulSet"), job("web", 4)]


@pytest.fixture
def member():
    return FedMember(node("n0", 10))


@pytest.fixture
def asker():
    return Asker(verified=True)


def reserve(member, asker, count, name=WEB, pod_template=None):
    member.reserve(question(pod_template or template(), name), count, asker)


def test_pods_take_the_place_of_their_reservation_and_each_step_is_reported(member, asker):
    deployment, owner, *pods = deployed("web", "n0", "n0")
    reserve(member, asker, 2)
    member.put(deployment, owner, pods[0])
    assert (member.fits(template()), asker.advanced, asker.ended) == (8, {WEB}, set())
    member.put(pods[1])
    assert (member.fits(template()), asker.advanced, asker.ended, asker.refused) == (8, set(), {WEB}, set())


@pytest.mark.parametrize(("owner", "fits"), [(workload("web", 4, kind="ReplicaSet"), 6), (job("web", 4), 10)])
def test_finished_pods_count_only_where_they_are_not_replaced(member, asker, owner, fits):
    member.put(*(each | {"status": {"phase": "Failed"}} for each in pods_of(owner, *["n0"] * 4)))
    reserve(member, asker, 4, name_of(owner))
    assert member.fits(template()) == fits


def test_a_finished_bare_pod_meets_its_reservation(member, asker):
    member.put(pod("once", "n0", status={"phase": "Succeeded"}))
    reserve(member, asker, 1, "/Pod/default/once")
    assert asker.ended == {"/Pod/default/once"}


def test_several_reservations_for_one_workload_hold_the_largest_and_each_withdraws_only_its_own(member):
    old, new = Asker(verified=True), Asker(verified=True)
    reserve(member, new, 4)
    reserve(member, old, 6)
    assert member.fits(template()) == 4
    reserve(member, old, 0)
    assert member.fits(template()) == 6
    reserve(member, old, 2)
    member.forget(old)
    assert member.fits(template()) == 6


def test_what_an_unverified_asker_says_counts_only_for_itself(member, asker):
    stranger, other = Asker(verified=False), Asker(verified=False)
    member.put(quota("q", {"pods": "12"}))
    reserve(member, asker, 1, "apps/Deployment/default/known")
    reserve(member, stranger, 5, pod_template=template(affinity=avoiding(pod_term("shy", "(none)"))))
    member.set_pools(POOLS, stranger)
    reserve(member, asker, 2, "apps/Deployment/default/later")
    rooms = [member.estimate(PROBE, each).room() for each in (stranger, other, asker, None)]
    assert [(room.free, room.elastic) for room in rooms] == [(2, 2), (7, 0), (7, 0), (7, 0)]


def test_a_strangers_pods_repel_nobody_elses(member):
    stranger = Asker(verified=False)
    reserve(member, stranger, 1, pod_template=template(affinity=avoiding(pod_term("probe"))))
    assert [member.estimate(PROBE, each).free for each in (stranger, None)] == [0, 10]


def test_verified_elastic_nodes_count_for_all_until_their_asker_goes(member, asker):
    member.set_pools(POOLS, asker)
    member.set_pools((), Asker(verified=True))
    member.put(pod("waiting", None, 3), pod("hog", "n0", 10))
    assert member.estimate(PROBE, Asker(verified=False)).elastic == 5
    member.forget(asker)
    assert member.estimate(PROBE).elastic == 0


def test_a_count_seats_no_reservation_that_it_leaves_out(member, asker, monkeypatch):
    stranger = Asker(verified=False)
    member.put(pod("about-to-bind", None, 1), quota("q", {"pods": "9"}))
    for number in range(50):
        reserve(member, stranger, 1, f"{WEB}-{number}")
    assert member.estimate(PROBE, stranger).free == 0
    without = PROBE._replace(without_reservations=True)
    assert member.estimate(without, stranger).free == member.estimate(PROBE, asker).free == 9

    monkeypatch.setattr("berth_estimator.counting.assumed.Fit", None)  # seating anything would now fail
    member.put(pod("bound", "n0", 1))
    reserve(member, stranger, 1, f"{WEB}-late")
    member.tick(1)
    assert member.estimate(without, stranger).free == member.estimate(PROBE, asker).free == 8


def test_a_replica_sets_refusal_ends_the_reservation_and_then_a_remade_one_at_once(member, asker):
    deployment = workload("web", 4)
    reserve(member, asker, 4)
    member.put(deployment, replica_set(deployment, refused="denied"))
    member.tick(GRACE_SECONDS / 2)
    assert member.fits(template()) == 6
    member.tick(GRACE_SECONDS)
    assert (member.fits(template()), asker.ended, asker.refused) == (10, {WEB}, {WEB})
    reserve(member, asker, 5)
    assert (member.fits(template()), asker.ended, asker.refused) == (10, {WEB}, {WEB})


@pytest.mark.parametrize("owner", [*EVENT_WRITERS, CUSTOM], ids=name_of)
def test_an_event_ends_the_reservation_and_then_a_remade_one_at_once(member, asker, owner):
    name = name_of(owner)
    reserve(member, asker, 4, name)
    member.put(*[owner] * (owner is not CUSTOM), failed_create(owner))
    member.tick(GRACE_SECONDS)
    assert asker.refused == {name}
    reserve(member, asker, 5, name)
    assert (member.fits(template()), asker.refused) == (10, {name})


def test_a_refusal_that_passes_at_once_ends_nothing(member, asker):
    deployment = workload("web", 4)
    reserve(member, asker, 4)
    member.put(deployment, replica_set(deployment, refused="serviceaccount not found"))
    member.tick(GRACE_SECONDS / 2)
    member.put(replica_set(deployment))
    member.tick(60)
    assert (member.fits(template()), asker.ended) == (6, set())


def _stale_refusals():
    typo, web = template(priorityClassName="typo"), workload("web", 4)
    yield "an old ReplicaSet", WEB, [web, replica_set(web, "1", 4, typo, "denied"), replica_set(web, "2")]
    broken = workload("web", 4, typo)
    yield "mended, but not yet in the member", WEB, [broken, replica_set(broken, refused="denied")]
    tight, raised = quota("q", {"pods": "0"}), quota("q", {"pods": "99"})
    yield "a quota since raised", WEB, [tight, web, replica_set(web, refused="exceeded quota: q"), raised]
    for owner in EVENT_WRITERS:
        name, kind, event = name_of(owner), owner["kind"], failed_create(with_meta(owner, uid="first"))
        yield f"an earlier {kind} of that name", name, [with_meta(owner, uid="second"), event]
        yield f"a deleted {kind}", name, [event]
    owner = EVENT_WRITERS[0]
    name, event = name_of(owner), failed_create(owner)
    root = workload("web", 4, template(securityContext={"runAsUser": 0}), kind="StatefulSet")
    yield "a template since mended", name, [root, event, owner]
    later = with_meta(pods_of(owner, "n0")[0], creationTimestamp=rfc3339(LONG_AGO + 1))
    yield "a pod since", name, [owner, event, later]
    yield "a pod since, heard of first", name, [owner, later, event]
    yield "an unwatched kind", name_of(CUSTOM), [failed_create(CUSTOM)]


@pytest.mark.parametrize(
    ("name", "history"), [pytest.param(*rest, id=why) for why, *rest in _stale_refusals()]
)
def test_a_stale_refusal_ends_nothing(member, asker, name, history):
    member.put(*history)
    member.tick(10)
    reserve(member, asker, 4, name)
    member.tick(20)
    assert (member.fits(template()), asker.ended) == (6, set())


def test_an_unwatched_kinds_refusal_lapses_unless_it_is_repeated(member, asker):
    reserve(member, asker, 4, name_of(CUSTOM))
    member.put(failed_create(CUSTOM))
    member.tick(UNWATCHED_SECONDS)
    reserve(member, asker, 4, name_of(CUSTOM))
    assert not asker.ended
    member.put(failed_create(CUSTOM, count=2))
    member.tick(UNWATCHED_SECONDS + 1)
    assert asker.refused


def test_pods_that_admission_would_refuse_hold_nothing_until_the_cause_goes(member, asker):
    reserve(member.listed(), asker, 4, pod_template=template(priorityClassName="high"))
    assert member.fits(template()) == 10
    member.put(priority_class("high"))
    assert member.fits(template()) == 6


@pytest.mark.parametrize("passed_over", [{"status": STUCK}, {"schedulerName": "absent"}])
def test_a_pod_that_seems_to_fit_but_is_not_bound_holds_nothing_after_30_seconds(member, passed_over):
    hog = pod("hog", "n0", 9)
    member.put(hog, pod("stuck", None, 4, **passed_over))
    member.tick(1)
    member.tick(1000)
    member.delete(hog)  # only now does it seem to fit
    member.tick(1001)
    member.tick(1000 + DISPROVED_AFTER_SECONDS)
    assert member.fits(template()) == 6
    member.tick(1001 + DISPROVED_AFTER_SECONDS)
    assert member.fits(template()) == 10


def test_pods_that_kube_scheduler_has_yet_to_try_hold_room_however_long_it_takes(member):
    member.put(pod("queued", None, 4))
    member.tick(1)
    member.tick(1000)
    assert member.fits(template()) == 6


def test_pods_that_fit_nowhere_are_tried_again_a_few_at_a_time(member, asker, monkeypatch):
    monkeypatch.setattr(assumed, "RETRY_BUDGET", 4 * assumed.COST_OF_A_COUNT)
    member.put(hog := pod("hog", "n0", 10))
    for number in range(6):
        reserve(member, asker, 1, f"{WEB}-{number}", template(nodeSelector={"no": "such"}))
    reserve(member, asker, 3)
    member.tick(1)
    member.delete(hog)
    assert [member.fits(template()) for _ in range(2)] == [10, 7]


def test_all_that_fit_take_new_room_at_once(member, asker, monkeypatch):
    monkeypatch.setattr(assumed, "RETRY_BUDGET", assumed.COST_OF_A_COUNT)
    member.put(hog := pod("hog", "n0", 10))
    for number in range(9):
        reserve(member, asker, 1, f"{WEB}-{number}")
    member.tick(1)
    member.delete(hog)
    assert member.fits(template()) == 1
