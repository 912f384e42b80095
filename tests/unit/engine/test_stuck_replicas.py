"""Only stuck replicas move, and not for ever."""

from berth_scheduler.moves.stuck import StuckReplicas
from tests.support.objects import DYNAMIC, only, spread
from tests.support.simulated import Plane


def deschedule(plane, source, rounds=1):
    """Every pod that is not Ready counts as stuck."""
    for _ in range(rounds):
        for suspect in source.suspects():
            progress = suspect.binding.progress[suspect.cluster]
            source.learn(suspect, progress.existing - progress.ready)
        plane.engine.consider(source)
        plane.run(120)


def moves(plane):
    return sum(reason == "DescheduleBindingSucceed" for _, reason, _ in plane.events)


def test_replicas_move_once_and_stay():
    plane = Plane(m1=10, m2=10)
    plane.submit("web", 6, unready_in=("m1",))
    deschedule(plane.run(10), StuckReplicas(plane.engine), rounds=5)
    assert plane.placed("web") == {"m2": 6}
    assert plane.events == [
        ("web", "DescheduleBindingSucceed", "Moved 3 stuck replicas (3 from m1). Result: {m2:6}")
    ]


def test_a_replica_that_can_start_nowhere_backs_off():
    plane = Plane(m1=10, m2=10)
    plane.submit("web", 1, unready_in=("m1", "m2"))
    source = StuckReplicas(plane.run(10).engine)
    deschedule(plane, source, rounds=14)
    assert moves(plane) == 1
    assert "its replicas were stuck lately" in plane.events[-1][2]
    deschedule(plane, source, rounds=720)
    assert 4 < moves(plane) <= 12  # in a day


def test_the_healthy_stay_when_the_stuck_have_nowhere_to_go():
    plane = Plane(m1=10, m2=10)
    plane.submit("web", 4, DYNAMIC | only("m1"), unready_in=("m1",))
    deschedule(plane.run(10), StuckReplicas(plane.engine), rounds=3)
    assert (plane.placed("web"), plane["web"].scheduled.status) == ({"m1": 4}, "True")
    assert [reason for _, reason, _ in plane.events] == ["DescheduleBindingFailed"]


def test_a_workload_that_is_all_stuck_in_its_one_cluster_moves_whole():
    plane = Plane(m1=20, m2=10)
    plane.submit("web", 4, DYNAMIC | spread(cluster=(1, 1)), unready_in=("m1",))
    deschedule(plane.run(10), StuckReplicas(plane.engine))
    assert plane.placed("web") == {"m2": 4}


def test_claims_are_suspected_unless_the_template_rules_them_out():
    plane = Plane(m1=10)
    for name, has_claims in ("plain", False), ("database", True), ("unknown", False):
        plane.submit(name, 1, unready_in=("m1",), workload={"has_claims": has_claims})
    plane.run(10).edit_workload("unknown", uid="of another workload by that name")
    suspects = StuckReplicas(plane.engine).suspects()
    assert [each.binding.name for each in suspects if each.may_have_claims] == ["database", "unknown"]
