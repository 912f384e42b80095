"""A reservation is for pods that are coming, and for no others."""

import pytest
from msgspec.structs import replace

from berth_scheduler.api.binding import Suspension
from tests.support.objects import DUPLICATED
from tests.support.simulated import NEVER, Plane

both_sources = pytest.mark.parametrize("estimators", [True, False], ids=["estimator", "summary"])
OTHER_TEMPLATE = b'{"namespace":"default","parts":[{"requirements":{"resourceRequest":{"cpu":"1"}}}] }'


def frozen(estimators=True, **habits):
    """A workload that takes the whole fleet, and a neighbour that then asks for some of it."""
    plane = Plane(m1=10, estimators=estimators)
    plane.submit("hog", 10, DUPLICATED, **habits)
    plane.run(1).submit("neighbour", 2)
    return plane


@both_sources
@pytest.mark.parametrize(
    ("habits", "seconds"),
    [
        pytest.param({"failure": "the webhook denied it"}, 4, id="the Work fails to apply"),
        pytest.param({"created_after": NEVER}, 30, id="applied, and no pod comes"),
        pytest.param({"applied_after": 100, "created_after": NEVER}, 130, id="applied late"),
        pytest.param({"applied_after": NEVER}, 300, id="never applied"),
        pytest.param({"created_after": NEVER, "workload": {"is_ordered": True}}, 300, id="ordered"),
    ],
)
def test_it_ends_when_its_rule_says_and_a_rescale_does_not_revive_it(estimators, habits, seconds):
    plane = frozen(estimators, **habits)
    assert plane.run(seconds - 2).placed("neighbour") == {}
    assert plane.run(4).placed("neighbour") == {"m1": 2}
    plane.edit("hog", replicas=11)
    plane.run(1).submit("second", 8)
    assert plane.run().placed("second") == {"m1": 8}


def test_rescaling_again_and_again_does_not_keep_it_alive():
    plane = frozen(created_after=NEVER)
    for replicas in range(11, 15):
        plane.edit("hog", replicas=replicas)
        plane.run(8)
    assert plane.placed("neighbour") == {"m1": 2}


def test_the_members_refusal_ends_it_at_once_and_a_new_template_revives_it():
    plane = frozen(created_after=NEVER)
    observer = plane.leaders["default-scheduler"].observer
    plane.leaders["default-scheduler"].estimators["m1"].unreserve("apps/Deployment/default/hog")
    observer.reservation_ended("m1", "apps/Deployment/default/hog", refused=True)
    assert plane.run().placed("neighbour") == {"m1": 2}
    plane.edit_workload("hog", demand=OTHER_TEMPLATE)
    assert plane.reserved("m1") == 10


def test_a_work_that_fails_only_at_first_keeps_its_room():
    plane = frozen(failure="namespace not found", created_after=10)
    plane.run(2).habits["default/hog"].failure = ""
    assert plane.run(60).placed("neighbour") == {}


def test_a_work_that_is_applied_after_all_holds_again():
    plane = Plane(m1=10)
    plane.submit("web", 6, failure="denied", created_after=10)
    assert plane.run(60).reserved("m1") == 0
    plane.habits["default/web"].failure = ""
    assert plane.run(1).reserved("m1") == 6


def test_a_report_from_before_a_scale_up_does_not_start_the_clock():
    plane = Plane(m1=10)
    plane.submit("web", 2)
    plane.run(10).habits["default/web"].applied_after = 200
    plane.edit("web", replicas=8)
    assert plane.run(190).reserved("m1") == 6


def test_pods_that_keep_coming_keep_it_alive():
    plane = frozen(created_after=NEVER)
    for _ in range(5):
        plane.run(20).leaders["default-scheduler"].observer.reservation_advanced(
            "m1", "apps/Deployment/default/hog"
        )
    assert plane.placed("neighbour") == {}


@both_sources
def test_a_suspended_job_holds_nothing_until_each_time_that_it_resumes(estimators):
    plane = frozen(estimators, kind="Job", workload={"suspended": True})
    assert plane.run().placed("neighbour") == {"m1": 2}
    for _ in range(2):
        assert plane.run(900).reserved("m1") == 0
        plane.edit_workload("hog", suspended=False)
        assert plane.reserved("m1") == 10
        plane.run(10).edit_workload("hog", suspended=True)


@both_sources
def test_a_held_release_holds_nothing_until_it_lifts_even_under_a_new_leader(estimators):
    plane = frozen(estimators, suspension=Suspension(dispatching=True))
    assert plane.run().placed("neighbour") == {"m1": 2}
    plane.run(900).new_leader()
    plane.edit("hog", suspension=Suspension())
    assert plane.reserved("m1") == 10


def test_a_release_that_is_held_in_one_cluster_reserves_in_the_others():
    plane, held = Plane(m1=10, m2=10), Suspension()
    held = replace(held, dispatching_on_clusters=replace(held.dispatching_on_clusters, cluster_names=("m2",)))
    plane.submit("web", 4, DUPLICATED, suspension=held, created_after=10)
    assert (plane.run().reserved("m1"), plane.reserved("m2")) == (4, 0)


@pytest.mark.parametrize(("age", "reserved"), [(10, 6), (400, 0)])
def test_a_new_leader_reserves_again_for_what_is_recent(age, reserved):
    plane = Plane(m1=10, estimators=False)
    plane.submit("web", 6, applied_after=NEVER)
    plane.run(age).new_leader()
    assert plane.reserved("m1") == reserved


def test_only_the_increase_is_reserved_and_ready_replicas_end_it():
    plane = Plane(m1=10, estimators=False)
    plane.submit("web", 2, ready_after=5)
    plane.run(10).edit("web", replicas=6)
    assert plane.run(2).reserved("m1") == 4
    assert plane.run(5).reserved("m1") == 0


@pytest.mark.parametrize(("fate", "reserved"), [("refused", 0), ("lost unanswered", 6)])
def test_a_write_gives_its_room_back_only_when_it_is_known_not_to_have_landed(fate, reserved):
    plane = Plane(m1=10)
    plane.fates = [fate]
    plane.submit("web", 6)
    leader = plane.leaders["default-scheduler"]
    leader.decide()
    leader.write()
    assert plane.reserved("m1") == reserved
    assert plane.run().placed("web") == {"m1": 6}


def test_a_scale_down_gives_nothing_back_before_it_lands():
    plane = Plane(m1=10)
    plane.submit("web", 8, applied_after=NEVER)
    plane.run().edit("web", replicas=2)
    plane.leaders["default-scheduler"].decide()
    assert plane.reserved("m1") == 8
    assert plane.run().reserved("m1") == 2


@both_sources
def test_a_refusal_names_the_largest_holder_of_its_namespace_for_as_long_as_that_is_true(estimators):
    plane = Plane(m1=10, estimators=estimators)
    for name, replicas, namespace in ("small", 1, "default"), ("large", 3, "default"), ("secret", 6, "other"):
        plane.submit(name, replicas, namespace=namespace, created_after=10)
    plane.run().submit("late", 5)
    plane.submit("hopeless", 11)
    plane.submit("stranger", 5, namespace="third")
    blame = "; it would fit but for room that is reserved for pods on their way, "
    assert plane.run().message("late").endswith(blame + "most of all for 3 of Deployment large")
    assert plane.message("third/stranger").endswith(blame + "in other namespaces")
    assert "reserved" not in plane.message("hopeless")
    assert "reserved" not in plane.run(40).message("late")
