"""What `berth explain` prints for each cause of refusal."""

import json

import pytest

from berth_scheduler.api.cluster import ELASTIC_NODES
from berth_scheduler.api.policy import MIN_REPLICAS, REQUIRE_ROOM
from tests.support.commands import berth, pods_of, running, saved, serving
from tests.support.objects import (
    DUPLICATED,
    DYNAMIC,
    ZONE,
    avoiding,
    beside,
    binding,
    cluster,
    container,
    node,
    only,
    ordered,
    pod,
    pod_term,
    policy,
    quota,
    spread,
    spread_over,
    template,
    workload,
)

TAINTS = [{"key": "gpu", "effect": "NoSchedule"}]
TWO_NODES = [node("n0"), node("n1")]
ON_PORT_80 = {"containers": [container(1, ports=[{"containerPort": 80, "hostPort": 80}])]}


def explain(folder, *flags, **files):
    result = berth("explain", "web", saved(folder, **files), *flags)
    assert (result.status, result.err) == (0, "")
    return result.out


@pytest.mark.parametrize(
    ("member", "spec", "limit", "advice"),
    [
        (
            TWO_NODES,
            {"cpu": 3},
            "2  cpu",
            "lower replicas to 2, or in m1 add nodes or request less than 3 cpu",
        ),
        (TWO_NODES, {"cpu": 5}, "2 nodes (under 5 cpu free)", "in m1 add nodes or request less than 5 cpu"),
        (
            TWO_NODES,
            {"containers": [container(extra={"memory": "65Gi"})]},
            "under 65Gi memory free",
            "less than 65Gi memory",
        ),
        (
            TWO_NODES,
            {"containers": [container(limits={"a.b/gpu": 1})]},
            "2 nodes (no a.b/gpu)",
            "add nodes with a.b/gpu",
        ),
        (
            TWO_NODES,
            {"nodeSelector": {"disk": "ssd"}},
            "2 nodes (node selector or affinity)",
            "relax the selector",
        ),
        (
            TWO_NODES,
            {"affinity": avoiding(pod_term("web"))},
            "anti-affinity: one per node",
            "relax the pod anti-affinity or add nodes",
        ),
        (
            TWO_NODES,
            {"affinity": beside(pod_term("db"))},
            "2 nodes (pod affinity)",
            "the pods that it must sit beside",
        ),
        (TWO_NODES, ON_PORT_80, "host port 80: one per node", "add nodes or drop the host port"),
        ([node("n0", pods=2)], {}, "pod slots", "in m1 add nodes"),
        (
            [node("n0", taints=TAINTS)],
            {},
            "1 node (taint gpu:NoSchedule)",
            "tolerate the taint gpu:NoSchedule",
        ),
        ([node("n0", unschedulable=True)], {}, "1 node (cordoned)", "uncordon nodes"),
        (
            [*TWO_NODES, quota("team", {"cpu": "2"})],
            {},
            "quota team: requests.cpu",
            "raise requests.cpu in quota team",
        ),
        (
            [node("n0"), pod("p", "n0", affinity=avoiding(pod_term("web")))],
            {},
            "anti-affinity of running pods",
            "change the pod's labels",
        ),
        (
            [node("n0", 9, labels={ZONE: "a"}), node("n1", 0, labels={ZONE: "b"})],
            {"topologySpreadConstraints": [spread_over("web")]},
            "topology spread by zone",
            "relax the topology spread",
        ),
    ],
)
def test_what_limits_room(tmp_path, member, spec, limit, advice):
    out = explain(
        tmp_path, m1=member, app=[cluster("m1"), workload("web", 3, template(**spec)), policy("p", DYNAMIC)]
    )
    assert limit in out
    assert "Unschedulable: needs 3, room for" in out
    assert "status summary" not in out
    assert out.endswith(f"{advice}.\n")


@pytest.mark.parametrize(
    ("found", "asked", "shown", "advice"),
    [
        (
            cluster("m1"),
            binding("web", 1, only("x")),
            "ClusterAffinity: does not match",
            "affinity to include m1",
        ),
        (
            cluster("m1", taints=TAINTS),
            binding("web"),
            "TaintToleration: has the untolerated taint gpu",
            "or remove it",
        ),
        (
            cluster("m1") | {"status": {}},
            binding("web"),
            "APIEnablement: does not serve apps/v1",
            "API in m1",
        ),
        (
            cluster("m1"),
            binding("web", 1, spread(region=(1, 1))),
            "SpreadConstraint: has no region",
            "the policy spreads by",
        ),
        (
            cluster("m1"),
            binding("web", gracefulEvictionTasks=[{"fromCluster": "m1"}]),
            "ClusterEviction: is evicting",
            "the eviction from m1 to end",
        ),
        (
            cluster("m1"),
            binding("web", workloadAffinityGroups={"antiAffinityGroup": "g"}),
            "WorkloadAntiAffinity: runs",
            "out of m1",
        ),
        (
            cluster("m1"),
            binding("web", workloadAffinityGroups={"affinityGroup": "g"}),
            "WorkloadAffinity: does not",
            "group in m1",
        ),
        (
            cluster("m1"),
            binding("web", 1, spread(cluster=(2, 2))),
            "spreading needs 2 clusters",
            "more clusters eligible",
        ),
        (
            cluster("m1", 2),
            binding("web", 3),
            "only from a status summary",
            "add nodes or lower the requests",
        ),
        (
            cluster("m1", 2),
            binding("web", 3, DUPLICATED),
            "1 replica would stay Pending",
            "add nodes or lower the requests",
        ),
        (cluster("m1"), binding("web", 1, cpu="lots"), "SchedulerError: cpu: 'lots'", "is not a quantity"),
        (cluster("m1"), workload("web"), "No policy selects it", "add a PropagationPolicy that does"),
    ],
)
def test_what_rejects_a_cluster(tmp_path, found, asked, shown, advice):
    rival = binding("rival", cpu=0, placed={"m1": 1}, workloadAffinityGroups={"antiAffinityGroup": "g"})
    friend = binding("friend", placed={"elsewhere": 1}, workloadAffinityGroups={"affinityGroup": "g"})
    out = explain(tmp_path, app=[found, asked, rival, friend])
    assert shown in out
    assert out.endswith(f"{advice}.\n")


def test_the_annotations_are_shown(tmp_path):
    pool = json.dumps([{"maxNodes": 3, "allocatable": {"cpu": 1, "memory": "1Gi"}}])
    clusters = [cluster("a", 1), cluster("b", 0, annotations={ELASTIC_NODES: pool})]
    roomy = policy("p", DUPLICATED | ordered(first=["a"], second=["b"]), annotations={REQUIRE_ROOM: "true"})
    out = explain(tmp_path, app=[*clusters, workload("web", 3), roomy])
    assert "Duplicated where there is room, policy default/p, affinity second" in out
    assert "Affinity first will not do: needs 3 in each cluster, room: a 1" in out
    assert "0 +3 elastic" in out
    out = explain(
        tmp_path, app=[*clusters, workload("web", 3), policy("p", DYNAMIC, annotations={MIN_REPLICAS: "2"})]
    )
    assert out.endswith(f"To fit, raise replicas to 4 or lower {MIN_REPLICAS}.\n")


def test_a_settled_binding_shows_what_it_has_and_what_a_scale_up_would_get(tmp_path):
    objects = [cluster("a", 1), cluster("b", 9), running("web", {"a": 3})]

    def rows(*flags):
        found = json.loads(explain(tmp_path, "-ojson", *flags, app=objects))["clusters"]
        return [[each.get(key) for key in ("cluster", "has", "gets", "score", "room")] for each in found]

    assert rows() == [["a", 3, 3, 100, 1], ["b", None, None, 0, 9]]
    assert rows("--replicas=13") == [["a", 3, 4, 100, 1], ["b", None, 9, 0, 9]]


@pytest.mark.parametrize("output", [[], ["-ojson"], ["-oyaml"]])
def test_text_from_objects_cannot_inject_terminal_codes(tmp_path, output):
    evil = "\x1b]0;owned\x07\x9b2J\r\u202e"
    member = [node("n0", taints=[{"key": evil, "effect": "NoSchedule"}])]
    out = explain(tmp_path, *output, m1=member, app=[cluster("m1"), workload("web"), policy(evil, DYNAMIC)])
    assert "owned" in out
    assert out.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    "name", ["deployment/web", "deploy web", "deployments.apps/web", "web", "rb/web-deployment"]
)
def test_names_as_kubectl_takes_them(tmp_path, name):
    found = binding("web", namespace="shop")
    found["metadata"]["name"] = "web-deployment"
    files = saved(tmp_path, app=[cluster("m1"), found])
    assert berth("explain", *name.split(), "-n", "shop", files).out.startswith(
        "Deployment shop/web, 1 replica"
    )
    missing = berth("explain", *name.split(), files)
    assert (missing.status, missing.err.endswith("in namespace default; try -n shop\n")) == (2, True)


PULLING = {"phase": "Pending", "containerStatuses": [{"state": {"waiting": {"reason": "ImagePullBackOff"}}}]}


@pytest.mark.parametrize(
    ("member", "reason"),
    [
        (pods_of("web", ["n0", None]), "0/1 nodes are available: 1 Insufficient cpu."),
        (
            pods_of("web", ["n0"], wanted=2, refused='pods "x" is forbidden: exceeded quota: q'),
            "exceeded quota: q",
        ),
        (pods_of("web", ["n0"], wanted=2), "its pods have not been created"),
        (
            [*pods_of("web", ["n0", "n0"])[:2], pods_of("web", ["n0", "n0"])[2] | {"status": PULLING}],
            "ImagePullBackOff",
        ),
        (None, "not Ready; the pods of m1 were not read"),
    ],
)
def test_replicas_that_do_not_run_are_shown_with_the_members_own_reason(tmp_path, member, reason):
    files = {"app": [cluster("m1"), running("web", {"m1": 2}, ready={"m1": 1})]}
    found = json.loads(
        explain(tmp_path, "-ojson", **files, **({"m1": [node("n0", 9), *member]} if member else {}))
    )
    [row] = found["clusters"]
    assert (found["fits"], row["ready"], row["pending"], row["pendingReason"]) == (False, 1, 1, reason)
    out = explain(tmp_path)
    assert f"Pending in m1: {reason}" in out
    assert "1 replica is placed but not running" in out


def test_a_work_that_cannot_be_applied(tmp_path):
    found = running("web", {"m1": 2})
    found["status"]["aggregatedStatus"] = [{"clusterName": "m1", "appliedMessage": "it exists already"}]
    assert "Pending in m1: cannot be applied: it exists already" in explain(
        tmp_path, app=[cluster("m1"), found]
    )


def test_a_cluster_that_is_not_ready(tmp_path):
    out = explain(tmp_path, app=[serving("m1", ready=False), running("web", {"m1": 2}, ready={"m1": 2})])
    assert "m1 is not Ready: no heartbeat" in out
    assert out.endswith("Whether it fits is not known.\n")


def test_a_write_that_a_federated_quota_refused(tmp_path):
    refused = {"type": "Scheduled", "status": "False", "reason": "QuotaExceeded", "message": "over team"}
    out = explain(tmp_path, app=[cluster("m1"), binding("web") | {"status": {"conditions": [refused]}}])
    assert "QuotaExceeded: over team\nTo fit, raise that quota" in out


def test_who_holds_reserved_room(tmp_path):
    coming = binding("batch", 3, namespace="shop", placed={"m1": 3})
    coming["metadata"]["generation"] = 2
    out = explain(tmp_path, m1=[node("n0", 4)], app=[cluster("m1"), coming, binding("web", 2)])
    assert "Room in m1 is reserved for 3 of deployment/batch in shop" in out


def test_a_dependency_needs_no_policy(tmp_path):
    found = binding("web", None, None, requiredBy=[{"namespace": "default", "name": "app-deployment"}])
    assert "goes wherever these bindings go: app-deployment" in explain(tmp_path, app=[cluster("m1"), found])


def test_a_primary_that_was_left_is_not_blamed(tmp_path):
    found = running("web", {"b": 2}, DYNAMIC | ordered(primary=["a"], backup=["b"], last=["c"]))
    found["status"]["schedulerObservingAffinityName"] = "backup"
    out = explain(tmp_path, app=[cluster("a"), cluster("b"), cluster("c"), found])
    assert "does not match" not in out
    assert "in affinity primary, which it has left" in out
    assert "in affinity last, a fallback" in out
