"""Requests to reschedule, whatever the clock that stamped them."""

from tests.support.objects import DYNAMIC, ordered
from tests.support.simulated import Plane


def on_the_second_affinity():
    plane = Plane(m1=0, m2=10)
    plane.submit("web", 2, DYNAMIC | ordered(first=["m1"], second=["m2"]))
    assert plane.run(10).placed("web") == {"m2": 2}
    return plane


def test_a_request_from_an_hour_ahead_is_served_once_and_disables_no_other():
    plane = on_the_second_affinity()
    plane.edit("web", reschedule_at=plane.now + 3600)
    plane.run(10).cpus["m1"] = 10
    plane.run(10).new_leader()
    assert plane.run(10).placed("web") == {"m2": 2}
    plane.edit("web", reschedule_at=plane.now)
    assert plane.run().placed("web") == {"m1": 2}
    assert plane["web"].rescheduled == 0


def test_a_time_that_the_first_release_stored_ahead_is_put_right_and_moves_nothing():
    plane = on_the_second_affinity()
    plane.cpus["m1"] = 10
    plane.edit("web", reschedule_at=plane.now + 3600, last_scheduled=plane.now + 3600)
    plane.run(10).new_leader()
    assert plane.run(10).placed("web") == {"m2": 2}
    plane.edit("web", reschedule_at=plane.now)
    assert plane.run().placed("web") == {"m1": 2}
