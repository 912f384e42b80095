"""berth-estimator as a process, through Karmada's calls."""

import signal
import time

from berth_estimator.member import Member
from berth_kube import kinds
from berth_kube.model import rfc3339
from berth_sandbox.process import wait_for
from tests.support import wire
from tests.support.member_objects import claim, name_of, pods_of, with_meta
from tests.support.objects import (
    avoiding,
    cases,
    container,
    job,
    node,
    pod,
    pod_term,
    quota,
    template,
    thing,
    workload,
)
from tests.support.pki import Pki
from tests.support.proxy import failure
from tests.support.stage import clear, metric

SETS, UNSCHEDULABLE = wire.METHODS[1:]
POD_SECURITY = "pod-security.kubernetes.io/enforce"


def spec(cpu, **fields):
    return template(cpu=cpu, **fields)["spec"]


def test_recorded_capacity_in_every_generation_of_fields(stage):
    recorded = cases("capacity")
    stage.member().create_all(recorded["nodes"] + recorded["pods"])
    estimator = stage.estimator()
    expressible = [case for case in recorded["cases"] if case["needs"] == "request"]
    expected = {case["name"]: case["fits"] for case in expressible}
    for sends in wire.GENERATIONS.values():
        requests = {
            case["name"]: wire.replicas_request("m1", case["template"]["spec"], sends) for case in expressible
        }
        assert {name: estimator.call(request) for name, request in requests.items()} == expected
    served = metric(estimator, "karmada_scheduler_estimator_estimating_request_total", result="success")
    assert served == 3 * len(expected)


def test_follows_its_cluster_and_stops_gracefully(stage):
    member, estimator = stage.member(), stage.estimator()
    assert estimator.fits() == 0
    early = member.create(pod("early", "n1", 1))
    n1 = member.create(node("n1", 8))
    wait_for(lambda: estimator.fits() == 7)
    member.create(pod("about-to-bind", None, 2))
    member.create(pod("too-big", None, 9))
    member.create(pod("gated", None, 2, schedulingGates=[{"name": "example.com/wait"}]))
    wait_for(lambda: estimator.fits() == 5)
    member.patch_status(early, {"phase": "Succeeded"})
    wait_for(lambda: estimator.fits() == 6)
    member.patch(n1, {"spec": {"unschedulable": True}})
    wait_for(lambda: estimator.fits() == 0)

    assert estimator.call(wire.replicas_request("m2", spec(1))) == "INVALID_ARGUMENT"
    assert "serves cluster 'm1'" in estimator.call.details
    assert estimator.process.stop(signal.SIGTERM) == 0


def test_answers_nothing_until_synced_and_does_without_optional_kinds(stage):
    stage.member().create_all([node("n1", 4), quota("tight", {"cpu": "1"})])
    proxy = stage.proxy(stage.member())
    pods_withheld = True

    async def meddle(request):
        if not request.path.endswith(("/nodes", "/pods")):
            return failure(403, "Forbidden")
        return failure(500) if pods_withheld and request.path.endswith("/pods") else None

    proxy.before = meddle
    estimator = stage.start_estimator(kubeconfig=proxy.kubeconfig)
    wait_for(lambda: proxy.requests.count(("GET", "/api/v1/pods")) > 1)
    assert estimator.fetch("/healthz") == "ok"
    assert estimator.fetch("/readyz") is None
    assert estimator.fits() == "UNAVAILABLE"

    pods_withheld = False
    wait_for(lambda: estimator.call(wire.replicas_request("m1", spec(1), namespace="default")) == 4)
    said = [line for line in estimator.process.output().splitlines() if "may not read" in line]
    assert len(said) == sum(source.optional for source in Member().sources)
    assert sum("ResourceQuota" in line for line in said) == 1


def test_quota_sets_and_assumed_workloads(stage):
    stage.member().create_all(
        [node("n1", 8), node("n2", 8), quota("team", {"requests.cpu": "10"}, {"requests.cpu": "3"})]
    )
    call = stage.estimator().call
    pair = wire.component(spec(1), 1), wire.component(spec(2), 2)
    coming = [wire.assumed("default", wire.component(spec(1), 3))]

    assert call(wire.replicas_request("m1", spec(1))) == 16
    assert call(wire.replicas_request("m1", spec(1), namespace="default")) == 7
    assert call(wire.replicas_request("m1", spec(1), assuming=coming)) == 13
    assert call(wire.replicas_request("m1", spec(1), namespace="default", assuming=coming)) == 4
    assert call(wire.sets_request("m1", *pair), SETS) == 3
    assert call(wire.sets_request("m1", *pair, assuming=coming), SETS) == 2
    assert call(wire.sets_request("m1", *pair, namespace="default"), SETS) == 1
    assert call(wire.replicas_request("m1", spec(1))) == 16


def test_unschedulable_replicas(stage):
    member = stage.member()
    deployment = member.create(workload("web", 3))
    current = member.create(workload("web-new", 3, template("web"), kind="ReplicaSet", owner=deployment))
    old = member.create(workload("web-old", 1, template("web", 2), kind="ReplicaSet", owner=deployment))
    for name, owner, age in ("a", current, 600), ("b", current, 5), ("c", old, 600):
        since = rfc3339(time.time() - age)
        refused = {
            "type": "PodScheduled",
            "status": "False",
            "reason": "Unschedulable",
            "lastTransitionTime": since,
        }
        member.create(pod(name, owner=owner, status={"conditions": [refused]}))
    call = stage.estimator().call

    assert call(wire.unschedulable_request("m1", "Deployment", "web", 300), UNSCHEDULABLE) == 1
    assert call(wire.unschedulable_request("m1", "Deployment", "web", -1), UNSCHEDULABLE) == 2
    assert call(wire.unschedulable_request("m1", "Deployment", "absent", 0), UNSCHEDULABLE) == "NOT_FOUND"
    assert call(wire.unschedulable_request("m1", "Job", "web", 0), UNSCHEDULABLE) == "INVALID_ARGUMENT"


def test_bad_requests_are_refused_and_do_no_harm(stage):
    stage.member().create(node("n1", 4))
    estimator = stage.estimator()
    good = wire.replicas_request("m1", spec(1))
    refusals = {
        b"\xff" * 20: "not a ReplicasRequest",
        good[:-3]: "not a ReplicasRequest",
        wire.field(1, "m1") + wire.field(2, 7): "requirements has the wrong wire type",
        wire.field(1, "m1")
        + wire.field(2, wire.field(1, wire.field(4, 7))): "affinity has the wrong wire type",
        wire.replicas_request("m1", spec("-1")): "cpu: '-1' is negative",
        wire.replicas_request("m1", spec("lots")): "cpu: 'lots' is not a quantity",
        wire.replicas_request("m1", spec(1, tolerations=[{}] * 1001)): "more than 1000 rules",
    }
    for request, why in refusals.items():
        assert estimator.call(request) == "INVALID_ARGUMENT"
        assert why in estimator.call.details
    assert estimator.call(good + wire.field(99, b"x" * 2**22)) == "RESOURCE_EXHAUSTED"
    assert estimator.call(good + wire.field(99, "a field from a later release")) == 4
    assert [estimator.fits(cpu) for cpu in ("1e100", "1e999999999", "9" * 100)] == [0, 0, 0]
    assert estimator.fits() == 4


def test_a_stuck_replica_with_a_bound_claim_is_not_counted(stage):
    member = stage.member()
    templates = [{"metadata": {"name": "data"}, "spec": claim("data", volume="")["spec"]}]
    owner = member.create(workload("db", 2, kind="StatefulSet", volumeClaimTemplates=templates))
    member.create_all(pods_of(owner, None, None))
    member.create(claim("data-db-0"))
    stage.callback(clear, member, [kinds.CLAIMS])
    call = stage.estimator().call
    assert call(wire.unschedulable_request("m1", "StatefulSet", "db", 300), UNSCHEDULABLE) == 1


def test_one_odd_pod_stops_nothing(stage):
    vast = container(extra={"memory": "8Ei"})
    sidecar = vast | {"name": "sidecar", "restartPolicy": "Always"}
    terms = avoiding(*[pod_term("other")] * 1000)
    odd = pod("vast", containers=[vast], initContainers=[sidecar]), pod("shy", affinity=terms)
    stage.member().create_all([node("n1", 4), *odd])
    assert stage.estimator().fits() == 4


def test_only_a_verified_client_reserves_for_everyone(stage, tmp_path):
    stage.member().create(node("n1", 8))
    pki = Pki(tmp_path)
    plain, secure = stage.start_estimator(), stage.start_estimator("m1", *pki.estimator_flags())
    probe = wire.replicas_request("m1", spec(1))
    for estimator, credentials, others_get in (plain, None, 8), (secure, pki.credentials(pki.ca), 3):
        call = wire.Caller(estimator.wait_until_ready().port, credentials)
        with call.channel, wire.session(call) as old, wire.session(call) as new:
            assert old.reserve("apps/Deployment/default/web", template(), 5) == 3
            assert call(probe) == others_get
            assert new.reserve("apps/Deployment/default/web", template(), 5) == 3
            old.reserve("apps/Deployment/default/web", template(), 0)
            assert call(probe) == others_get
            assert new.reserve("apps/Deployment/default/other", template(), 0) == 3


def test_a_reservation_ends_when_real_controllers_are_refused_its_pods(stage):
    member = stage.member()
    member.create(node("n1", 20))
    member.ensure_namespace("restricted")
    member.patch(
        thing("v1", "Namespace", "restricted"), {"metadata": {"labels": {POD_SECURITY: "restricted"}}}
    )
    stage.sandbox.workload_controllers(member)
    made = [workload("web", 2), workload("db", 2, kind="StatefulSet"), job("batch", 2)]
    made = [with_meta(each, namespace="restricted") for each in made]
    with wire.session(stage.estimator().call) as stream:
        left = [stream.reserve(name_of(each), each["spec"]["template"], 2, "restricted") for each in made]
        assert left == [18, 16, 14]
        member.create_all(made)
        wait_for(lambda: stream.reserve("", template(), 0) == 20)
        assert sorted(stream.news.refused_reservations) == sorted(map(name_of, made))
