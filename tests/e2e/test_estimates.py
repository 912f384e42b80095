"""The scheduler and estimators together: templates, finding estimators, losing them, and waking."""

import signal

from berth_sandbox.process import wait_for
from tests.support.objects import (
    DYNAMIC,
    avoiding,
    binding,
    binding_of_workload,
    cases,
    cluster,
    condition,
    job,
    node,
    only,
    placed,
    pod,
    pod_term,
    quota,
    template,
    thing,
    workload,
)
from tests.support.proxy import failure
from tests.support.relay import Relay
from tests.support.stage import metric

ESTIMATORS = "--enable-scheduler-estimator"


def nodes(count, cpu=4):
    return [node(f"n{number}", cpu) for number in range(count)]


def one_per_node(app):
    return template(app, affinity=avoiding(pod_term(app)))


def test_recorded_capacity_is_placed_and_one_more_is_not(stage):
    recorded = cases("capacity")
    stage.member().create_all(recorded["pods"])
    stage.fleet(m1=recorded["nodes"])
    for case in recorded["cases"]:
        for suffix, extra in ("fits", 0), ("over", 1):
            made = stage.plane.create(workload(f"{case['name']}-{suffix}", 1, case["template"]))
            stage.plane.create(binding_of_workload(made, case["fits"] + extra))
    found = stage.drained(stage.scheduler(ESTIMATORS, "--feature-gates=SchedulingOvercommitProtection=false"))
    for case in recorded["cases"]:
        assert sum(placed(found[f"{case['name']}-fits"]).values()) == case["fits"]
        refusal = condition(found[f"{case['name']}-over"])
        assert refusal["reason"] == "Unschedulable"
        assert refusal["message"].startswith(
            f"needs {case['fits'] + 1}, room for {case['fits']}: m1 {case['fits']} ("
        )


def test_refusals_explain_and_every_kind_of_template_is_read(stage):
    stage.fleet(m1=nodes(3), m2=nodes(3))
    plane = stage.plane
    stage.scheduler(ESTIMATORS)
    web = plane.create(workload("web", 10, one_per_node("web")))
    message = "needs 10, room for 6: m1 3 (anti-affinity: one per node), m2 3 (anti-affinity: one per node)"
    assert stage.refuse(binding_of_workload(web, 10)) == message
    assert stage.event(plane.get(binding("web")), "ScheduleBindingFailed")["message"] == message

    too_big = [
        workload(kind.lower(), 1, template(cpu=5), kind=kind) for kind in ("StatefulSet", "ReplicaSet")
    ]
    for made in plane.create_all([*too_big, job("job", 1, 5), pod("pod", cpu=5)]):
        assert "under 5 cpu free" in stage.refuse(binding_of_workload(made, 1))

    plane.patch(web, {"spec": {"template": {"spec": {"affinity": None}}}})
    stage.becomes(binding("web"), {"m1": 5, "m2": 5})


def test_a_lagging_cache_does_not_drop_a_constraint(stage):
    stage.fleet(m1=nodes(3))
    proxy = stage.proxy(stage.plane)

    async def break_deployment_watches(request):
        return failure(500) if request.path.endswith("/deployments") and "watch" in request.query else None

    proxy.before = break_deployment_watches
    web = stage.plane.create(workload("web"))
    stage.scheduler(ESTIMATORS, kubeconfig=proxy.kubeconfig)
    web = stage.plane.patch(web, {"spec": {"template": one_per_node("web")}})
    assert "one per node" in stage.refuse(binding_of_workload(web, 4))
    assert stage.place(binding("no-such-workload", 4)) == {"m1": 4}


def test_waiting_bindings_are_woken_by_room_and_cost_no_writes_meanwhile(stage):
    member = stage.member()
    hog = member.create(pod("hog", "n0", 4))
    stage.fleet(m1=nodes(2))
    stage.plane.create_all(binding(f"hopeless-{n}", 3, cpu=f"{20_000 + n}m") for n in range(200))
    proxy = stage.proxy(stage.plane)
    scheduler = stage.scheduler(ESTIMATORS, kubeconfig=proxy.kubeconfig)
    stage.refuse(binding("needs-a-node", 1, cpu=10))
    stage.refuse(binding("needs-the-hog-gone", 2, cpu=3))
    stage.drained(scheduler)

    proxy.requests.clear()
    attempts = metric(scheduler, "karmada_scheduler_schedule_attempts_total")
    for number in range(30):
        member.delete(member.create(pod(f"churn-{number}", "n1", "100m")))
    member.delete(hog)
    stage.becomes(binding("needs-the-hog-gone"), {"m1": 2})
    member.create(node("large", 19))
    stage.becomes(binding("needs-a-node"), {"m1": 1})
    assert metric(scheduler, "karmada_scheduler_schedule_attempts_total") == attempts + 2
    assert {path.split("/")[7] for _, path in proxy.writes() if not path.endswith("/events")} == {
        "needs-a-node",
        "needs-the-hog-gone",
    }


def test_a_burst_shares_one_quota_and_a_raise_wakes_the_rest(stage):
    team = stage.member().create(quota("team", {"pods": "5"}))
    stage.fleet(m1=nodes(2, 100))
    stage.plane.create_all(binding(f"w{n}", 1, cpu=n + 1) for n in range(8))
    found = stage.drained(stage.scheduler(ESTIMATORS))
    assert sum(bool(placed(each)) for each in found.values()) == 5
    assert condition(found["w7"])["message"].startswith(
        "needs 1, room for 0: m1 0 (quota team: pods); it would fit"
    )
    stage.member().patch_status(team, {"hard": {"pods": "8"}})
    stage.becomes(found["w7"], {"m1": 1})


def test_a_hung_estimator_costs_one_timeout_and_only_its_own_answers(stage):
    estimators = stage.fleet(m1=nodes(1, 1), m2=nodes(1, 1))
    scheduler = stage.scheduler(ESTIMATORS, "--scheduler-estimator-timeout=1s")
    wait_for(lambda: metric(scheduler, "berth_estimator_up") == 2)
    estimators["m2"].process.send_signal(signal.SIGSTOP)

    stage.plane.create_all(binding(f"w{n}", 1, cpu=f"{100 + n}m") for n in range(5))
    found = stage.drained(scheduler)
    assert scheduler.process.output().count("estimator is down") == 1
    assert [placed(each) for each in found.values()] == [{"m1": 1}] * 5

    estimators["m2"].process.send_signal(signal.SIGCONT)
    wait_for(lambda: metric(scheduler, "berth_estimator_up", cluster="m2"))
    assert "m2 0 (under 2 cpu free)" in stage.refuse(binding("after", 1, cpu=2))


def test_unreachable_estimators_share_one_timeout_at_start(stage):
    black_hole = stage.enter_context(Relay(stage.plane.port))
    black_hole.go_silent()
    stage.plane.create_all([*(cluster(f"c{n}", port=black_hole.port) for n in range(15)), binding("web", 15)])
    stage.scheduler(ESTIMATORS)
    assert len(placed(stage.decided(binding("web")))) == 15  # a timeout each would be 45 s, past its patience


def external_name(name, port, target, labels=None):
    spec = {
        "type": "ExternalName",
        "externalName": "localhost",
        "ports": [{"port": port, "targetPort": target}],
    }
    return thing("v1", "Service", name, "karmada-system", labels=labels, spec=spec)


def test_one_connection_for_each_cluster_for_as_long_as_its_address_stands(stage):
    stage.member().create_all(nodes(1, 3))
    port, plane = stage.estimator().port, stage.plane
    first, second = stage.enter_context(Relay(port)), stage.enter_context(Relay(port))
    service = plane.create(external_name("capacity-m1", 7000, first.port))
    m1, _ = plane.create_all([cluster("m1"), cluster("pulled", syncMode="Pull", port=first.port)])
    scheduler = stage.scheduler(
        ESTIMATORS,
        "--scheduler-estimator-service-prefix=capacity",
        "--scheduler-estimator-port=7000",
        "--disable-scheduler-estimator-in-pull-mode",
    )
    assert "room for 3" in stage.refuse(binding("web", 4, DYNAMIC | only("m1")))
    assert stage.place(binding("by-summary", 50, DYNAMIC | only("pulled"))) == {"pulled": 50}
    for cpu in range(5):
        plane.patch_status(m1, {"resourceSummary": {"allocated": {"cpu": str(cpu)}}})
    assert stage.place(binding("small", 2, DYNAMIC | only("m1"))) == {"m1": 2}
    assert first.connections == 1

    plane.patch(service, external_name("capacity-m1", 7000, second.port))
    wait_for(lambda: second.open and not first.open)
    assert "room for 1" in stage.refuse(binding("promises-came-along", 2, DYNAMIC | only("m1")))
    plane.delete(m1)
    wait_for(lambda: not second.open)
    assert (first.connections, second.connections) == (1, 1)
    assert metric(scheduler, "berth_estimator_up") is None


def test_services_are_found_by_label_so_two_control_planes_can_share_a_namespace(stage):
    stage.member().create_all(nodes(1, 3))
    port = stage.estimator().port
    theirs = stage.enter_context(Relay(port))
    stage.plane.create_all(
        [
            cluster("m1"),
            external_name("a-theirs", 10352, theirs.port, {"plane": "blue", "cluster": "m1"}),
            external_name("b-ours", 10352, port, {"plane": "green", "cluster": "m1"}),
        ]
    )
    stage.scheduler(ESTIMATORS, "--scheduler-estimator-service-selector=plane=green")
    assert "room for 3" in stage.refuse(binding("web", 4))
    assert theirs.connections == 0
