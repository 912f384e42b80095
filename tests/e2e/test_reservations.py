"""Room is spent once. The member is its own API server, so its objects have their own UIDs."""

import signal

import pytest

from berth_sandbox.process import wait_for
from tests.support import wire
from tests.support.objects import (
    DUPLICATED,
    avoiding,
    binding,
    binding_of_workload,
    cluster,
    job,
    node,
    placed,
    pod,
    pod_term,
    template,
    workload,
)
from tests.support.pki import Pki
from tests.support.proxy import failure
from tests.support.stage import metric

ESTIMATORS = "--enable-scheduler-estimator"


def total(found):
    return sum(sum(placed(each).values()) for each in found.values())


def deployment_in(member, name, revision="1"):
    """Returns the ReplicaSet that its pods belong to."""
    deployment = member.create(workload(name)) if revision == "1" else member.get(workload(name))
    return member.create(workload(f"{name}-{revision}", kind="ReplicaSet", owner=deployment))


def start_pods(member, owner, numbers, **fields):
    return member.create_all(
        pod(f"{owner['metadata']['name']}-{n}", "n0", owner=owner, **fields) for n in numbers
    )


def verified(stage, folder, cpu):
    """One member whose estimator checks its clients, so that reservations count for them all.

    Returns the scheduler's flags, and a function that gives the room as another client sees it.
    """
    pki = Pki(folder)
    stage.member().create(node("n0", cpu))
    port = stage.estimator("m1", *pki.estimator_flags()).port
    stage.plane.create(cluster("m1", 10_000, port=port))
    return [ESTIMATORS, *pki.scheduler_flags()], lambda: pki.call(port, pki.ca)


def reserved(scheduler):
    return metric(scheduler, "berth_reserved_replicas", cluster="m1")


@pytest.mark.parametrize("source", ["berth", "stock", "summary"])
def test_a_burst_spends_room_once_even_across_a_crash(stage, source):
    sixty = [node(f"n{number}", 10) for number in range(6)]
    if source == "berth":
        stage.fleet(m1=sixty)
    elif source == "stock":
        stage.member().create_all(sixty)
        port, _ = stage.enter_context(wire.karmada_calls_only(stage.estimator().port))
        stage.plane.create(cluster("m1", 10_000, port=port))
    else:
        stage.plane.create(cluster("m1", 60))
    flags = [] if source == "summary" else [ESTIMATORS]
    scheduler = stage.scheduler(*flags)
    stage.plane.create_all(binding(f"w{n}", namespace="default" if n % 4 else None) for n in range(200))
    assert total(stage.drained(scheduler)) == 60
    scheduler.process.stop()
    assert total(stage.drained(stage.scheduler(*flags))) == 60


def test_a_reservation_gives_way_to_its_pods_through_a_scale_up_and_a_rolling_update(stage, tmp_path):
    member, (flags, room) = stage.member(), verified(stage, tmp_path, 20)
    scheduler = stage.scheduler(*flags)
    web = binding_of_workload(stage.plane.create(workload("web")), 6)
    assert stage.place(web) == {"m1": 6}
    wait_for(lambda: room() == 14)

    first = deployment_in(member, "web")
    old = start_pods(member, first, range(4))
    assert "room for 14" in stage.refuse(binding("probe", 99))
    assert reserved(scheduler) == 6
    old += start_pods(member, first, range(4, 6))
    wait_for(lambda: reserved(scheduler) == 0)
    assert room() == 14

    stage.becomes(stage.scale(web, 10), {"m1": 10})
    wait_for(lambda: room() == 10)
    stage.becomes(stage.scale(web, 20), {"m1": 20})  # its own reservation does not count against it
    stage.becomes(stage.scale(web, 10), {"m1": 10})
    start_pods(member, deployment_in(member, "web", "2"), range(4))
    wait_for(lambda: reserved(scheduler) == 0)
    for each in old[:3]:  # the reservation has ended for good, so it does not wait for these again
        member.delete(each)
    wait_for(lambda: room() == 13)
    assert stage.place(binding("all-the-rest", 13)) == {"m1": 13}


def test_a_job_whose_pods_have_finished_holds_nothing(stage, tmp_path):
    member, (flags, room) = stage.member(), verified(stage, tmp_path, 10)
    scheduler = stage.scheduler(*flags)
    stage.place(binding_of_workload(stage.plane.create(job("batch", 8)), 8, DUPLICATED))
    stage.refuse(binding("next", 10))
    start_pods(member, member.create(job("batch", 8)), range(8), status={"phase": "Succeeded"})
    stage.becomes(binding("next"), {"m1": 10})

    wait_for(lambda: room() == 0)
    scheduler.process.stop()
    wait_for(lambda: room() == 10)  # reservations go with their stream
    scheduler = stage.scheduler(*flags)
    wait_for(lambda: reserved(scheduler) == 10)


def test_a_leader_that_thaws_withdraws_only_its_own_reservations(stage, tmp_path):
    flags, room = verified(stage, tmp_path, 40)
    flags += ["--leader-elect", "--leader-elect-lease-duration=2s", "--leader-elect-renew-deadline=1500ms"]
    flags += ["--leader-elect-retry-period=200ms"]
    first = stage.scheduler(*flags)
    stage.place(binding("web", 20))
    wait_for(lambda: room() == 20)
    first.process.send_signal(signal.SIGSTOP)
    stage.scheduler(*flags)
    stage.place(binding("api", 10))
    wait_for(lambda: room() == 10)

    first.process.send_signal(signal.SIGCONT)
    wait_for(lambda: "lost the lease" in first.process.output())
    # It has withdrawn what it held by the time that it has asked for the lease again a few times.
    asked = metric(first, "berth_api_requests_total", method="GET", code="200")
    wait_for(lambda: metric(first, "berth_api_requests_total", method="GET", code="200") >= asked + 3)
    assert room() == 10
    first.process.stop(signal.SIGTERM)
    assert "room for 10" in stage.refuse(binding("late", 30))


def test_reserved_pods_repel_as_running_ones_do(stage):
    stage.fleet(m1=[node(f"n{number}", 50) for number in range(5)])
    lonely = template("db", affinity=avoiding(pod_term("db")))
    for made in stage.plane.create_all(workload(f"db{n}", 2, lonely) for n in range(4)):
        stage.plane.create(binding_of_workload(made, 2))
    assert total(stage.drained(stage.scheduler(ESTIMATORS))) == 4


def test_with_a_stock_estimator_a_refused_binding_waits_for_a_reservation_to_end(stage):
    member = stage.member()
    member.create(node("n0", 10))
    estimator = stage.estimator()
    port, requests = stage.enter_context(wire.karmada_calls_only(estimator.port))
    stage.plane.create(cluster("m1", 10_000, port=port))
    stage.scheduler(ESTIMATORS)

    def report(**status):
        stage.plane.patch_status(binding("web"), {"aggregatedStatus": [{"clusterName": "m1", **status}]})

    assert stage.place(binding("web", 4)) == {"m1": 4}
    quantity = wire.field(1, "cpu") + wire.field(2, wire.field(1, "1"))
    assert wire.field(2, quantity) in requests[-1]
    assert wire.field(5, quantity) in requests[-1]
    start_pods(member, deployment_in(member, "web"), range(4))
    wait_for(lambda: estimator.fits() == 6)
    report(health="Healthy")
    assert "room for 2" in stage.refuse(binding("rest", 5))
    report(health="Healthy", status={"readyReplicas": 4})
    stage.becomes(binding("rest"), {"m1": 5})
    stage.becomes(stage.scale(binding("web"), 5), {"m1": 5})  # only the increase is reserved
    assert "room for 0" in stage.refuse(binding("nothing-left", 1))


def test_only_a_definite_refusal_gives_a_reservation_back(stage):
    stage.plane.create(cluster("m1", 10))
    proxy = stage.proxy(stage.plane)
    scheduler = stage.scheduler(
        "--rate-limiter-base-delay=1h", "--rate-limiter-max-delay=1h", kubeconfig=proxy.kubeconfig
    )

    async def refuse(request):
        if request.method == "PATCH" and request.path.endswith("/refused"):
            return failure(403, "QuotaExceeded", "over the federated quota")
        return None

    async def lose_the_answer(request):
        return failure(504) if request.method == "PATCH" and request.path.endswith("/landed") else None

    proxy.before, proxy.after = refuse, lose_the_answer
    assert stage.refuse(binding("refused", 8), "QuotaExceeded") == "over the federated quota"
    assert reserved(scheduler) == 0
    stage.plane.create(binding("landed", 8))
    wait_for(lambda: placed(stage.plane.get(binding("landed"))))
    assert "room for 2" in stage.refuse(binding("late", 3))
