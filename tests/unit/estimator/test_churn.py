"""What comes and goes in great numbers leaves nothing behind, and costs bounded work."""

from berth_estimator.counting import assumed
from tests.support.member_objects import STUCK
from tests.support.members import FedMember
from tests.support.objects import container, node, pod, template


def test_a_resource_name_goes_with_the_last_node_or_pod_that_has_it():
    member = FedMember(node("n"))
    usual = set(member.tables.nodes.free)
    for number in range(20):
        name = f"example.com/r{number}"
        asking = {"containers": [container(extra={name: "1"})]}
        passing = [node("m", extra={name: "3"}), pod("bound", "m", **asking), pod("pending", **asking)]
        member.put(*passing, overdrawn := pod("overdrawn", "n", **asking))
        assert member.fits(template(**asking)) == 1
        member.delete(*passing[:: 1 if number % 2 else -1], overdrawn)
    member.tick(1)
    view = member.ask(template()).fits[0].view
    assert (set(member.tables.nodes.free), view.taken) == (usual, {})


def test_a_deleted_pod_s_room_goes_to_one_of_many_pending_pods_without_a_count_for_each(monkeypatch):
    running = pod("running", "n")
    waiting = [pod(f"p{number}", labels={"own": str(number)}, status=STUCK) for number in range(300)]
    member = FedMember(node("n", 1), running, *waiting)
    member.tick(1)
    counts, fit = [], assumed.Fit
    monkeypatch.setattr(assumed, "Fit", lambda *given: counts.append(given) or fit(*given))
    member.delete(running)
    assert member.fits(template()) == 0
    assert len(counts) <= 2
