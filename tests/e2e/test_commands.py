"""The `berth` commands against live servers."""

from tests.support.commands import berth, saved
from tests.support.objects import (
    AGGREGATED,
    DUPLICATED,
    DYNAMIC,
    avoiding,
    binding_of_workload,
    cluster,
    node,
    only,
    placed,
    pod,
    pod_term,
    policy,
    static,
    template,
    workload,
)
from tests.support.proxy import failure

APPS = {
    "big": (3, template("big", 5), DYNAMIC),
    "apart": (4, template("apart", affinity=avoiding(pod_term("apart"))), DYNAMIC),
    "packed": (2, template("packed", 2), AGGREGATED),
    "weighted": (3, template("weighted"), static(m1=2, m2=1)),
    "too-many": (9, template("too-many", 2), DYNAMIC),
    "copied": (1, template("copied"), DUPLICATED | only("m2")),
}


def for_deployment(name, placement):
    return policy(name, placement, selectors=[{"apiVersion": "apps/v1", "kind": "Deployment", "name": name}])


def test_plan_and_explain_agree_with_the_scheduler_and_nothing_writes(stage, tmp_path):
    stage.member("m1").create(pod("other", "n0", 2))
    stage.fleet(m1=[node(f"n{n}", 4) for n in range(3)], m2=[node("n0", 16), node("n1", 8)])
    proxy = stage.proxy(stage.plane, {name: stage.member(name) for name in ("m1", "m2")})
    live = f"--kubeconfig={proxy.kubeconfig}"
    workloads = [workload(name, replicas, pods) for name, (replicas, pods, _) in APPS.items()]
    policies = [for_deployment(name, placement) for name, (*_, placement) in APPS.items()]

    result = berth("plan", live, "-ojson", saved(tmp_path, app=workloads + policies))
    assert (result.status, "notes" in result.json) == (1, False)

    stage.scheduler("--enable-scheduler-estimator")
    stage.plane.create_all(policies)
    for each, (name, (replicas, _, placement)), step in zip(
        workloads, APPS.items(), result.json["workloads"], strict=True
    ):
        made = stage.plane.create(
            binding_of_workload(stage.plane.create(each), replicas, placement, policy=name)
        )
        found = stage.decided(made, step["reason"])
        assert placed(found) == step["planned"]

    explained = berth("explain", "deploy/big", live, "-ojson").json
    assert [(row["cluster"], row.get("has"), row["source"]) for row in explained["clusters"]] == [
        ("m2", 3, "cluster proxy"),
        ("m1", None, "cluster proxy"),
    ]
    assert berth("plan", live, "-ojson", f"-f{tmp_path}").planned == result.planned
    assert "deployment/big in default does not fit" in berth("plan", live, "--without-cluster=m2").out

    fleet = berth("status", live, "-ojson")
    assert [(each["workload"], each["state"]) for each in fleet.json["workloads"]] == [
        ("deployment/too-many", "Waiting")
    ]
    assert fleet.json["clusters"][0]["resources"]["cpu"]["used"] == 2

    async def without_a_cache(request):
        return failure(410) if "resourceVersion" in request.query else None

    proxy.before = without_a_cache
    assert berth("status", live).out.endswith("6 bindings: 1 waiting, 0 Pending, 0 moving.\n")
    audit = berth("plan", "--all", live, "-ojson")
    assert (fleet.status, audit.status, audit.planned) == (1, 1, result.planned)
    assert "is a Karmada control plane" in berth("capacity", live, f"-f{tmp_path}").err

    member = stage.proxy(stage.member("m1"))
    counted = berth("capacity", f"--kubeconfig={member.kubeconfig}", "-ojson", f"-f{tmp_path}").json
    assert [each["room"] for each in counted["workloads"]] == [0, 3, 5, 10, 5, 10]
    assert {method for method, _ in proxy.requests + member.requests} == {"GET"}


def test_without_the_cluster_proxy_a_context_serves_or_else_the_summary(stage):
    stage.member().create(node("n0", 3))
    stage.plane.create_all([cluster("m1", 50), workload("web", 5), policy("p", DYNAMIC)])
    contexts = {"plane": stage.plane.url, "edge": stage.member().url}
    live = f"--kubeconfig={stage.sandbox.write_kubeconfig(contexts)}"

    by_summary = berth("explain", "web", live).out
    assert "Cannot read m1 through the cluster proxy" in by_summary
    assert "Room in m1 comes only from a status summary" in by_summary
    assert by_summary.endswith("Whether it fits is not known.\n")
    assert "needs 5, room for 3" in berth("explain", "web", live, "--member-context=m1=edge").out
    assert "is not a Karmada control plane" in berth("explain", "web", live, "--context=edge").err
