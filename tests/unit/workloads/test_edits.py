"""What overrides do to placements and reservations, and what editing one sets off."""

import pytest

from tests.support.member_objects import claim
from tests.support.objects import AGGREGATED, DUPLICATED, DYNAMIC, static, template, workload
from tests.support.overridden import WholePlane
from tests.support.simulated import NEVER
from tests.support.workload_objects import CPU, POD, op, override, rule

WEB = workload("web")
TRIPLING = override("o", rule(op("replace", CPU, "3"), only="m1"))
FAILING = override("o", rule(op("remove", f"{POD}/affinity"), only="m1"))


def edits_seen(plane):
    [leader], seen = plane.leaders.values(), []
    passed_on = leader.observer.pods_changed
    leader.observer.pods_changed = lambda binding: (seen.append(binding.name), passed_on(binding))
    return seen


def test_summaries_count_and_reserve_the_overridden_pod():
    plane = WholePlane(m1=9, m2=9, estimators=False)
    plane.put_override(TRIPLING)
    plane.deploy(WEB, 12, applied_after=NEVER)
    plane.submit("other", 1, namespace="elsewhere")
    assert plane.run().placed("web") == {"m1": 3, "m2": 9}
    assert plane.placed("elsewhere/other") == {}

    plane.remove_override(TRIPLING)
    assert plane.run().placed("web") == {"m1": 3, "m2": 9}
    assert plane.placed("elsewhere/other") == {"m1": 1}


def test_an_edit_wakes_the_binding_that_it_helps():
    plane = WholePlane(m1=9, m2=9, estimators=False)
    plane.put_override(TRIPLING)
    plane.deploy(WEB, 18)
    assert plane.run().message("web").startswith("needs 18, room for 12")
    plane.put_override(override("o", rule(op("replace", CPU, "1"), only="m1")))
    assert plane.run().placed("web") == {"m1": 9, "m2": 9}


def test_an_estimator_is_told_of_the_pods_that_a_reservation_is_now_for():
    plane, told = WholePlane(m1=9), []
    plane.deploy(WEB, 2, applied_after=NEVER)
    plane.run().engine.estimators["m1"].reserve = lambda _, pods, count: told.append(
        (pods.total["cpu"], count)
    )
    plane.put_override(TRIPLING)
    plane.run()
    assert told == [(3000, 2)]


@pytest.mark.parametrize("estimators", [True, False])
@pytest.mark.parametrize("placement", [DYNAMIC, static(m1=1, m2=1)])
def test_a_failing_patch_bars_new_replicas_and_evicts_none(placement, estimators):
    plane = WholePlane(m1=9, m2=9, estimators=estimators)
    plane.deploy(WEB, 4, placement)
    plane.run(10).put_override(FAILING)
    assert plane.run().placed("web") == {"m1": 2, "m2": 2}
    plane.edit("web", replicas=8)
    assert plane.run().placed("web") == {"m1": 2, "m2": 6}


@pytest.mark.parametrize(
    ("placement", "options"), [(AGGREGATED, {}), (static(m1=1), {}), (DUPLICATED, {"require_room": True})]
)
def test_a_refusal_names_the_failing_patch_and_ends_with_it(placement, options):
    plane = WholePlane(m1=9)
    plane.put_override(FAILING)
    plane.deploy(WEB, 2, placement, options=options)
    assert f"m1 0 (OverridePolicy o cannot remove {POD}/affinity)" in plane.run().message("web")
    plane.remove_override(FAILING)
    assert plane.run().placed("web") == {"m1": 2}


@pytest.mark.parametrize(
    "holding_back", [FAILING, override("o", rule(op("add", "/spec/suspend", True), only="m1"))]
)
def test_nothing_is_reserved_for_pods_that_an_override_holds_back(holding_back):
    plane = WholePlane(m1=9, m2=9)
    plane.put_override(holding_back)
    plane.deploy(WEB, 2, DUPLICATED, applied_after=NEVER)
    assert plane.run().placed("web") == {"m1": 2, "m2": 2}
    assert (plane.reserved("m1"), plane.reserved("m2")) == (0, 2)
    plane.remove_override(holding_back)
    assert plane.run().reserved("m1") == 2


def test_only_edits_that_change_the_pods_are_passed_on():
    plane = WholePlane(m1=9)
    plane.deploy(WEB, 2)
    seen = edits_seen(plane.run(10))
    plane.put_override(override("image", rule(op("replace", f"{POD}/containers/0/image", "new"))))
    plane.put_override(override("far", rule(op("replace", CPU, "2"), only="m2")))
    plane.put_workload(workload("web", 7))
    plane.run()
    assert seen == []
    plane.put_override(TRIPLING)
    plane.run().put_workload(workload("web", 7, template("web", 2)))
    assert seen == ["web", "web"]


def test_a_template_edit_that_mends_a_patch_wakes_the_binding():
    plane = WholePlane(m1=9)
    plane.put_override(FAILING)
    plane.deploy(WEB, 2)
    assert plane.run().placed("web") == {}
    plane.put_workload(workload("web", 1, template("web", affinity={})))
    assert plane.run().placed("web") == {"m1": 2}


def test_a_claim_that_arrives_is_sent_for_the_binding_that_waits():
    plane = WholePlane(m1=1)
    volumes = [{"name": "d", "persistentVolumeClaim": {"claimName": "data"}}]
    plane.deploy(workload("web", 1, template(volumes=volumes)), 2)
    wakeups, seen = plane.run().engine.estimators["m1"].wakeups, edits_seen(plane)
    plane.put_claim(claim("unrelated"))
    plane.run()
    assert (seen, wakeups["default/web"].question.demand.claims) == ([], ())
    plane.put_claim(claim("data"))
    plane.run()
    assert [each.metadata.name for each in wakeups["default/web"].question.demand.claims] == ["data"]
