"""`berth plan` and `berth capacity` judge the change, and say what they could not judge."""

import pytest

from berth_scheduler.api.policy import MAX_SURGE, PREEMPT
from tests.support.commands import berth, pods_of, running, saved, selecting, serving
from tests.support.objects import (
    DUPLICATED,
    DYNAMIC,
    cluster,
    container,
    job,
    node,
    only,
    pod,
    policy,
    quota,
    spread,
    static,
    template,
    thing,
    workload,
)

KARMADA = "policy.karmada.io/v1alpha1"
RECREATE = {"type": "Recreate"}
WEB = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}


def plan(folder, *flags, **files):
    return berth("plan", "-ojson", saved(folder, **files), *flags)


def capacity(folder, *flags, **files):
    return berth("capacity", "-ojson", saved(folder, **files), *flags)


def in_one_cluster(*objects, placement=DYNAMIC):
    return [serving("m1", *objects), policy("p", placement, selectors=selecting(*objects)), *objects]


def daemons(cpu=1, **spec):
    return thing(
        "apps/v1", "DaemonSet", "agent", "default", spec={"template": template("agent", cpu, **spec)}
    )


def cron_job(cpu, parallelism=1, **spec):
    spec["jobTemplate"] = {"spec": job("nightly", parallelism, cpu)["spec"]}
    return thing("batch/v1", "CronJob", "nightly", "default", spec=spec)


def autoscaler(least, api_version="autoscaling/v2", kind="HorizontalPodAutoscaler", field="minReplicas"):
    return thing(api_version, kind, "web", "default", spec={"scaleTargetRef": WEB, field: least})


def override(cluster_name, path, value):
    patch = {"path": path, "operator": "replace", "value": value}
    rule = {"targetCluster": {"clusterNames": [cluster_name]}, "overriders": {"plaintext": [patch]}}
    return thing(KARMADA, "OverridePolicy", "o", "default", spec={"overrideRules": [rule]})


def from_a_server(*objects):
    for each in objects:
        each["metadata"]["uid"] = "saved"
    return list(objects)


@pytest.mark.parametrize(("cpu", "pending"), [(2, None), (3, {"a": 2, "b": 2})])
@pytest.mark.parametrize("has_nodes", [True, False])
def test_a_rollout_is_judged_by_its_new_pods(tmp_path, cpu, pending, has_nodes):
    clusters = [cluster(name, 12) for name in "ab"]
    for each in clusters:
        each["status"]["resourceSummary"]["allocated"] = {"cpu": "6"}
    members = {name: [node("n0", 12), *pods_of("web", ["n0"] * 6)] for name in "ab" if has_nodes}
    app = [running("web", {"a": 6, "b": 6}), workload("web", 12, template(cpu=cpu)), policy("p", DYNAMIC)]
    result = plan(tmp_path, app=clusters + app, **members)
    assert (result.status, result.json["workloads"][0].get("pending")) == (int(bool(pending)), pending)


@pytest.mark.parametrize(
    ("strategy", "status"), [({}, 1), (RECREATE, 0), ({"rollingUpdate": {"maxUnavailable": 1}}, 0)]
)
def test_a_rollout_that_must_surge_needs_room_for_one_more(tmp_path, strategy, status):
    edited = workload("web", 2, template(cpu=2), strategy=strategy)
    member = [node("n0", 4), *pods_of("web", ["n0", "n0"], "1500m")]
    assert capacity(tmp_path, m1=member, app=[edited]).status == status
    assert (
        plan(tmp_path, app=[running("web", {"m1": 2}, cpu="1500m"), *in_one_cluster(edited)]).status == status
    )


@pytest.mark.parametrize(("image", "status"), [("app", 0), ("app:2", 1)])
def test_a_new_image_is_a_rollout_too(tmp_path, image, status):
    fleet = from_a_server(cluster("m1"), running("web", {"m1": 2}), workload("web", 2), policy("p", DYNAMIC))
    app = [workload("web", 2, template(containers=[container(1, image=image)]))]
    assert (
        plan(tmp_path, karmada=fleet, m1=[node("n0", 2), *pods_of("web", ["n0", "n0"])], app=app).status
        == status
    )


def test_a_daemon_set_with_a_pending_pod_is_not_said_to_fit(tmp_path):
    member = [node("n0"), pod("agent-0", "n0", owner=daemons(), status={"phase": "Pending"})]
    assert capacity(tmp_path, m1=member, app=[daemons()]).status == 3
    assert "1 Pending now" in plan(tmp_path, app=in_one_cluster(daemons())).not_judged[0]


def test_the_audit_doubts_no_custom_kind_that_stays_where_it_is(tmp_path):
    database = {"apiVersion": "example.com/v1", "kind": "Database", "namespace": "default", "name": "db"}
    found = running("db", {"a": 0}, DUPLICATED, resource=database, replicaRequirements=None)
    assert plan(tmp_path, "--all", karmada=[serving("a", database), found]).status == 0
    assert (
        plan(tmp_path, "--all", karmada=[serving("a", database), serving("b", database), found]).status == 3
    )


def test_the_room_that_an_edit_takes_is_not_offered_again(tmp_path):
    edited = workload("web", 2, template(cpu=3))
    app = [running("web", {"m1": 2}), *in_one_cluster(edited, workload("next", 3))]
    result = plan(tmp_path, m1=[node("n0", 8), *pods_of("web", ["n0", "n0"])], app=app)
    assert [each["verdict"] for each in result.json["workloads"]] == ["Fits", "DoesNotFit"]


def test_an_edit_whose_old_pods_cannot_be_traced_is_not_judged(tmp_path):
    app = [running("web", {"m1": 2}), *in_one_cluster(workload("web", 2, template(cpu=2)))]
    result = plan(tmp_path, m1=[node("n0", 4), pod("a", "n0"), pod("b", "n0")], app=app)
    assert (result.status, "could not be traced" in result.not_judged[0]) == (3, True)


@pytest.mark.parametrize("limited_by", ["nodes", "quota", "summary"])
@pytest.mark.parametrize(("replicas", "status"), [(3, 0), (4, 1)])
def test_a_scale_down_frees_room_even_for_what_is_given_before_it(tmp_path, limited_by, replicas, status):
    full = quota("q", {"requests.cpu": "4"}, {"requests.cpu": "4"})
    members = {
        "nodes": {"m1": [node("n0", 4), *pods_of("web", ["n0"] * 4)]},
        "quota": {"m1": [node("n0", 99), full, *pods_of("web", ["n0"] * 4)]},
        "summary": {},
    }
    app = [
        cluster("m1", 0),
        policy("p", DYNAMIC),
        running("web", {"m1": 4}),
        workload("new", replicas),
        workload("web", 1),
    ]
    assert plan(tmp_path, app=app, **members[limited_by]).status == status


def test_a_daemon_set_needs_room_on_each_node_that_it_wants(tmp_path):
    tainted = node("tainted", 0, taints=[{"key": "gpu", "effect": "NoSchedule"}])
    member = [
        node("n0", 4),
        node("cordoned", 1, unschedulable=True),
        node("full", 1),
        pod("p", "full"),
        tainted,
    ]
    [counted] = capacity(tmp_path, m1=member, app=[daemons()]).json["workloads"]
    assert (counted["replicas"], counted["short"]) == (3, 1)
    assert plan(tmp_path, app=in_one_cluster(daemons())).json["workloads"][0]["pending"] == {"m1": 1}


@pytest.mark.parametrize(("replicas", "status"), [(2, 0), (3, 1)])
def test_an_edited_daemon_set_replaces_its_pods_before_others_are_counted(tmp_path, replicas, status):
    member = [node("n0", 4), pod("agent-0", "n0", 1, owner=daemons())]
    app = [workload("web", replicas), daemons(2)]
    assert capacity(tmp_path, m1=member, app=app).status == status
    assert plan(tmp_path, app=in_one_cluster(*app)).status == status


@pytest.mark.parametrize(
    ("nightly", "status"), [(cron_job(1, 2), 0), (cron_job(1, 3), 1), (cron_job(9, suspend=True), 0)]
)
def test_a_cron_job_needs_the_room_that_the_others_leave(tmp_path, nightly, status):
    result = plan(tmp_path, m1=[node("n0", 4)], app=in_one_cluster(nightly, workload("web", 2)))
    assert (result.status, result.json["workloads"][1]["fits"]) == (status, True)


def test_a_suspended_job_needs_no_room(tmp_path):
    held = job("held", 9)
    held["spec"]["suspend"] = True
    assert capacity(tmp_path, m1=[node("n0", 4)], app=[held]).status == 0
    assert plan(tmp_path, app=in_one_cluster(held, workload("web", 4), placement=DUPLICATED)).status == 0


@pytest.mark.parametrize(("replicas", "status"), [(2, 0), (3, 1)])
def test_a_custom_kind_takes_room_as_a_whole_copy(tmp_path, replicas, status):
    rollout = workload("canary", 2) | {"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout"}
    result = plan(tmp_path, m1=[node("n0", 4)], app=in_one_cluster(rollout, workload("web", replicas)))
    assert (result.status, result.json["workloads"][0]["fits"]) == (status, True)


@pytest.mark.parametrize(("workers", "status"), [(3, 0), (4, 1)])
def test_a_kind_with_several_templates_needs_them_all(tmp_path, workers, status):
    spec = {
        "headGroupSpec": {"template": template()},
        "workerGroupSpecs": [{"replicas": workers, "template": template()}],
    }
    ray = thing("ray.io/v1", "RayCluster", "ray", "default", spec=spec)
    assert capacity(tmp_path, m1=[node("n0", 4)], app=[ray]).status == status
    assert plan(tmp_path, app=in_one_cluster(ray)).status == status


@pytest.mark.parametrize(
    "scaler",
    [
        autoscaler(5),
        autoscaler(5, "autoscaling.karmada.io/v1alpha1", "FederatedHPA"),
        autoscaler(5, "keda.sh/v1alpha1", "ScaledObject", "minReplicaCount"),
    ],
)
def test_an_autoscalers_minimum_counts(tmp_path, scaler):
    assert (
        capacity(tmp_path, m1=[node("n0", 4)], app=[workload("web"), scaler]).json["workloads"][0]["short"]
        == 1
    )
    app = [cluster("m1"), running("web", {"m1": 1}), scaler]
    assert plan(tmp_path, m1=[node("n0", 9)], app=app).planned == {"web": {"m1": 5}}


def test_an_autoscaler_that_is_propagated_holds_its_minimum_in_each_cluster(tmp_path):
    app = [workload("web", 2), autoscaler(3)]
    result = plan(
        tmp_path,
        app=[
            cluster("a", 3),
            cluster("b", 2),
            policy("p", static(a=1, b=1), selectors=selecting(*app)),
            *app,
        ],
    )
    assert result.json["workloads"][0]["pending"] == {"b": 1}


@pytest.mark.parametrize(
    ("path", "value", "pending"),
    [
        ("/spec/replicas", 4, None),
        ("/spec/replicas", 5, {"m1": 1}),
        ("/spec/template/spec/containers/0/resources/requests/cpu", "3", {"m1": 1}),
        ("/spec/template/spec/containers/7/resources", {}, {"m1": 2}),
    ],
)
def test_an_override_alone_is_judged_on_what_runs(tmp_path, path, value, pending):
    fleet = from_a_server(cluster("m1"), running("web", {"m1": 2}), workload("web", 2), policy("p", DYNAMIC))
    member = [node("n0", 4), *pods_of("web", ["n0", "n0"])]
    result = plan(tmp_path, karmada=fleet, m1=member, app=[override("m1", path, value)])
    assert (result.status, result.json["workloads"][0].get("pending")) == (int(bool(pending)), pending)


def test_a_quota_counts_where_its_policy_sends_it_less_what_runs_there(tmp_path):
    limit = thing("v1", "ResourceQuota", "q", "default", spec={"hard": {"cpu": "3"}})
    members = {name: [node("n0", 4), pod("p", "n0")] for name in "ab"}
    app = [cluster("a"), cluster("b"), policy("p", DYNAMIC), workload("web", 6), limit]
    assert (
        "No policy selects resourcequota/q in default" in plan(tmp_path, app=app, **members).json["notes"][0]
    )
    app.append(policy("for-quota", only("a"), selectors=selecting(limit)))
    assert (
        "room for 5: b 3 (cpu), a 2 (quota q: requests.cpu)"
        in plan(tmp_path, app=app).json["workloads"][0]["message"]
    )
    assert plan(tmp_path, "--feature-gates=ResourceQuotaEstimate=false").status == 0
    assert "resourcequota/q in default, since" in plan(tmp_path, "--summaries-only").not_judged[0]


def test_a_federated_quota_counts_in_all_and_in_each_cluster(tmp_path):
    spec = {"overall": {"cpu": "6"}, "staticAssignments": [{"clusterName": "a", "hard": {"cpu": "1"}}]}
    app = [cluster("a"), cluster("b"), policy("p", DYNAMIC), running("old", {"b": 1}, by="q")]
    app += (
        thing(KARMADA, "FederatedResourceQuota", "team", "default", spec=spec),
        workload("web", 5),
        workload("more"),
    )
    web, more = plan(tmp_path, a=[node("n0", 9)], b=[node("n0", 4)], app=app).json["workloads"]
    assert web["planned"] == {"a": 1, "b": 4}
    assert more["reason"] == "Unschedulable"
    more = plan(tmp_path, b=[node("n0", 9)]).json["workloads"][1]
    assert more["message"] == "its namespace would use 7 cpu, and FederatedResourceQuota team allows 6"


@pytest.mark.parametrize(
    ("other", "is_judged"),
    [
        (thing("monitoring.coreos.com/v1", "Prometheus", "x", spec={"replicas": 2}), False),
        (thing("helm.toolkit.fluxcd.io/v2", "HelmRelease", "x"), False),
        (thing("postgresql.cnpg.io/v1", "Cluster", "x", spec={"instances": 3}), False),
        (thing("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", "x"), False),
        (thing("apps/v1", "Fleet", "x"), False),
        (thing("monitoring.coreos.com/v1", "ServiceMonitor", "x"), True),
        (thing("rbac.authorization.k8s.io/v1", "Role", "x"), True),
        *[
            (
                thing(
                    "admissionregistration.k8s.io/v1",
                    "MutatingWebhookConfiguration",
                    "x",
                    webhooks=[{"rules": [{"apiGroups": ["*"], "resources": [each]}]}],
                ),
                each != "pods",
            )
            for each in ("pods", "ingresses")
        ],
    ],
)
def test_what_may_make_or_limit_pods_is_never_passed_over(tmp_path, other, is_judged):
    files = {"m1": [node("n0"), pod("p", "n0")], "app": [*in_one_cluster(workload("web")), other]}
    for command in plan, capacity:
        result = command(tmp_path, **files)
        assert (result.status, result.json["fits"]) == (0 if is_judged else 3, is_judged)
        assert [each.partition(" ")[0] for each in result.not_judged] == [f"{other['kind'].lower()}/x"] * (
            not is_judged
        )
        assert command(tmp_path, "--allow-not-judged").status == 0
    assert ("Not judged:" in berth("plan", f"-f{tmp_path}").out) != is_judged


def test_what_does_not_fit_outweighs_what_is_not_judged(tmp_path):
    app = [*in_one_cluster(workload("web", 999)), thing("example.com/v1", "Database", "x")]
    assert plan(tmp_path, "--allow-not-judged", app=app).status == 1


@pytest.mark.parametrize(
    ("found", "asked", "members", "doubt"),
    [
        (cluster("m1"), template(nodeSelector={"a": "b"}), {}, "which nodes its pods may use"),
        (serving("m1", ready=False), template(), {}, "the cluster is not Ready"),
        (cluster("m1"), template(runtimeClassName="vm"), {"m1": [node("n0")]}, "RuntimeClass vm"),
    ],
)
def test_a_placement_that_rests_on_the_unknown_is_not_judged(tmp_path, found, asked, members, doubt):
    result = plan(tmp_path, app=[found, policy("p", DYNAMIC), workload("web", 1, asked)], **members)
    assert (result.status, result.json["workloads"][0]["verdict"]) == (3, "NotJudged")
    assert doubt in result.not_judged[0]


@pytest.mark.parametrize(("cpu", "second", "status"), [(1, None, 1), (9, None, 1), (9, "n0", 3)])
def test_a_workload_with_pending_pods_is_never_said_to_fit(tmp_path, cpu, second, status):
    member = [node("n0", cpu), *pods_of("web", ["n0", second])]
    member[-1].setdefault("status", {"phase": "Pending"})
    assert capacity(tmp_path, m1=member, app=[workload("web", 2)]).status == status
    assert (
        plan(tmp_path, app=[running("web", {"m1": 2}), *in_one_cluster(workload("web", 2))]).status == status
    )
    assert plan(tmp_path, app=[running("web", {"m1": 2}), *in_one_cluster(workload("web", 1))]).status == 0


def test_admission_plugins_can_be_named(tmp_path):
    gpus = node("n0", extra={"a.b/gpu": "1"}, taints=[{"key": "a.b/gpu", "effect": "NoSchedule"}])
    app = [workload("web", 1, template(containers=[container(limits={"a.b/gpu": 1})]))]
    assert capacity(tmp_path, m1=[gpus], app=app).status == 1
    assert capacity(tmp_path, "--admission-plugins=ExtendedResourceToleration").status == 0


def test_a_lazy_policy_waits_for_its_workload_to_be_edited(tmp_path):
    lazy = policy("p", DYNAMIC | only("b"), activationPreference="Lazy")
    app = [cluster("a"), cluster("b"), running("web", {"a": 2}), lazy]
    result = plan(tmp_path, app=app)
    assert (result.planned, "default/p is Lazy" in result.json["notes"][0]) == ({"web": {"a": 2}}, True)
    assert plan(tmp_path, app=[*app, workload("web", 2)]).planned == {"web": {"b": 2}}


def test_a_move_in_steps_is_shown_as_it_ends(tmp_path):
    stepwise = policy("p", DYNAMIC | only("b"), annotations={MAX_SURGE: "1"})
    app = [cluster("a", 0), cluster("b", 4), running("web", {"a": 4}, ready={"a": 4}), stepwise]
    app += policy("q", DYNAMIC | only("b"), selectors=[WEB | {"name": "next"}]), workload("next")
    assert plan(tmp_path, app=app).planned == {"web": {"b": 4}, "next": {}}


@pytest.mark.parametrize(
    ("flags", "given", "assumption"),
    [
        (["--without-cluster=a"], policy("p", DYNAMIC), "An outage alone moves nothing"),
        ([], policy("p", static(a=1) | spread(cluster=(2, 2))), "Static weights ignore the spread"),
        (
            [],
            policy("new", DYNAMIC, priority=1, preemption="Always", selectors=[WEB]),
            "PropagationPolicyPreemption",
        ),
    ],
)
def test_assumptions_are_stated(tmp_path, flags, given, assumption):
    fleet = from_a_server(
        cluster("a"), cluster("b"), running("web", {"a": 2}), workload("web", 2), policy("p", DYNAMIC)
    )
    assert assumption in " ".join(plan(tmp_path, *flags, karmada=fleet, app=[given]).json["notes"])


def test_a_preemption_is_shown_with_its_victims(tmp_path):
    batch = running("batch", {"m1": 4}, by="q", ready={"m1": 4}, schedulePriority={"priority": 1})
    fleet = from_a_server(cluster("m1"), batch, workload("batch", 4))
    urgent = policy(
        "p",
        DYNAMIC,
        selectors=[WEB],
        annotations={PREEMPT: "true"},
        schedulePriority={"priorityClassName": "high"},
    )
    app = [urgent, workload("web", 3), thing("scheduling.k8s.io/v1", "PriorityClass", "high", value=9)]
    assert (
        plan(tmp_path, karmada=fleet, m1=[node("n0", 4), *pods_of("batch", ["n0"] * 4)], app=app).status == 1
    )
    result = plan(tmp_path, "--enable-preemption")
    [victim] = result.json["workloads"][0]["displaces"]
    assert (result.status, result.planned, victim["planned"]) == (0, {"web": {"m1": 3}}, {"m1": 1})
    explained = berth("explain", "web", "--enable-preemption", f"-f{tmp_path}").out
    assert "once it has preempted replicas of Deployment default/batch" in explained


def test_the_schedulers_own_flags(tmp_path):
    theirs = policy("q", DYNAMIC, selectors=[WEB | {"name": "theirs"}], schedulerName="other")
    app = [
        cluster("a", 1),
        cluster("b", 0),
        policy("p", DYNAMIC),
        theirs,
        workload("web"),
        workload("theirs", 0),
    ]
    assert "also runs as scheduler other" in " ".join(plan(tmp_path, app=app).json["notes"])
    result = plan(tmp_path, "--scheduler-name=default-scheduler", "--enable-empty-workload-propagation")
    assert (result.status, result.planned["web"]) == (3, {"a": 1, "b": 0})
    assert result.json["workloads"][1]["reason"] == "OtherScheduler"
    assert (
        "left to the scheduler" in berth("explain", "theirs", "--scheduler-name=berth", f"-f{tmp_path}").out
    )

    app = [cluster("a", 1), cluster("b", 0), policy("p", DUPLICATED), workload("web")]
    assert plan(tmp_path, app=app).status == 1
    assert plan(tmp_path, "--policy-defaults=require-room=true").planned == {"web": {"a": 1}}


def test_the_audit_lists_only_what_berth_would_change_or_refuse(tmp_path):
    bindings = [
        running("calm", {"a": 1}),
        running("strayed", {"a": 2}, DYNAMIC | only("b")),
        running("stranded", {"a": 2}, DYNAMIC | only("c")),
        running("copied", {"a": 1}, DUPLICATED | only("a", "b")),
    ]
    result = plan(tmp_path, "--all", karmada=[cluster("a"), cluster("b"), cluster("c", 0), *bindings])
    calm, strayed, stranded, copied = result.json["workloads"]
    assert (result.status, "nextChange" in calm, copied["planned"]) == (1, False, {"a": 1, "b": 1})
    assert (strayed["planned"], strayed["nextChange"]["planned"]) == ({"a": 2}, {"b": 2})
    assert stranded["nextChange"]["reason"] == "Unschedulable"
    shown = berth("plan", "--all", f"-f{tmp_path}").out
    assert "calm" not in shown
    assert "deployment/stranded in default would be refused at its next change: needs 2" in shown
    assert plan(tmp_path, "--all", "-n", "other").json["workloads"] == []
