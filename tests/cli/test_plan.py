"""`berth plan` and `berth capacity` on files."""

import re
import shlex

import pytest

from tests.support.commands import EXAMPLES, berth, running, saved
from tests.support.objects import (
    DUPLICATED,
    DYNAMIC,
    cluster,
    job,
    node,
    only,
    pod,
    policy,
    quota,
    template,
    thing,
    workload,
)

DEPLOYMENTS = {"apiVersion": "apps/v1", "kind": "Deployment"}
BY_NAME, BY_LABEL = (
    [DEPLOYMENTS | {"name": "web"}],
    [DEPLOYMENTS | {"labelSelector": {"matchLabels": {"tier": "1"}}}],
)


def plan(folder, *flags, **files):
    return berth("plan", "-ojson", saved(folder, **files), *flags)


def test_the_docs_show_real_output(monkeypatch):
    monkeypatch.chdir(EXAMPLES.parent)
    text = "".join(
        page.read_text() for page in [EXAMPLES.parent / "README.md", *EXAMPLES.parent.glob("docs/*.md")]
    )
    shown = re.findall(r"```console\n\$ berth (.*)\n([^`]*)```", text)
    assert len(shown) >= 5
    for command, output in shown:
        assert berth(*shlex.split(command)).out == output


def test_workloads_are_planned_in_order_and_spend_room_once(tmp_path):
    apps = [workload("first", 3), workload("second", 3), workload("third", 1)]
    result = plan(tmp_path, m1=[node("n0", 4)], app=[cluster("m1"), policy("p", DYNAMIC), *apps])
    assert (result.status, result.planned) == (1, {"first": {"m1": 3}, "second": {}, "third": {"m1": 1}})


def test_one_that_must_wait_for_a_burst_to_land_still_fits(tmp_path):
    apps = [workload("large", 4, template(cpu=2)), workload("small", 24, template(cpu=1))]
    result = plan(
        tmp_path, m1=[node("n0", 16), node("n1", 16)], app=[cluster("m1"), policy("p", DYNAMIC), *apps]
    )
    assert (result.status, result.planned) == (0, {"large": {"m1": 4}, "small": {"m1": 24}})


@pytest.mark.parametrize(
    ("winner", "loser"),
    [
        pytest.param({}, {"namespace": None, "priority": 9, "selectors": BY_NAME}, id="namespaced first"),
        pytest.param({"priority": 1}, {"selectors": BY_NAME}, id="then priority"),
        pytest.param({"selectors": BY_NAME}, {"selectors": BY_LABEL}, id="then name"),
        pytest.param({"selectors": BY_LABEL}, {}, id="then labels"),
        pytest.param({"name": "a"}, {"name": "b"}, id="then alphabetical"),
        pytest.param({"namespace": None}, {"namespace": "other"}, id="not another namespace's"),
        pytest.param(
            {"namespace": None},
            {"selectors": [DEPLOYMENTS | {"kind": "StatefulSet"}]},
            id="not another kind's",
        ),
    ],
)
def test_which_policy_wins(tmp_path, winner, loser):
    web = workload("web")
    web["metadata"]["labels"] = {"tier": "1"}
    policies = (
        policy(**{"name": "a", "placement": only("lost")} | loser),
        policy(**{"name": "z", "placement": only("won")} | winner),
    )
    assert plan(tmp_path, app=[cluster("won"), cluster("lost"), web, *policies]).planned == {
        "web": {"won": 1}
    }


@pytest.mark.parametrize(("preemption", "planned"), [("Never", {"a": 2}), ("Always", {"b": 2})])
def test_a_claimed_workload_keeps_its_policy_unless_preempted(tmp_path, preemption, planned):
    policies = (
        policy("p", DYNAMIC),
        policy("new", DYNAMIC | only("b"), priority=1, preemption=preemption, selectors=BY_NAME),
    )
    objects = [cluster("a"), cluster("b"), running("web", {"a": 2}), workload("web", 2), *policies]
    assert plan(tmp_path, app=objects).planned == {"web": planned}


def test_an_edited_policy_moves_its_running_workloads(tmp_path):
    objects = [cluster("a"), cluster("b"), running("web", {"a": 2}), running("other", {"a": 2}, by="q")]
    assert plan(tmp_path, app=[*objects, policy("p", DYNAMIC | only("b"))]).planned == {"web": {"b": 2}}


def test_omitted_replicas_and_policy_defaults_change_nothing(tmp_path):
    autoscaled = workload("web")
    del autoscaled["spec"]["replicas"]
    terse = {"replicaScheduling": {"weightPreference": {"dynamicWeight": "AvailableReplicas"}}}
    objects = [cluster("a"), cluster("b"), running("web", {"a": 7}), autoscaled, policy("p", terse)]
    assert plan(tmp_path, app=objects).planned == {"web": {"a": 7}}


@pytest.mark.parametrize(("room", "status", "planned"), [(3, 0, {"b": 4}), (2, 1, {"b": 3})])
def test_do_we_survive_losing_a_cluster(tmp_path, room, status, planned):
    objects = [cluster("a"), cluster("b", room), running("web", {"a": 3, "b": 1}), running("safe", {"b": 1})]
    for each in objects[2:]:
        each["status"] = {"lastScheduledTime": "2020-01-01T00:00:00Z"}
    result = plan(tmp_path, "--without-cluster=a", app=objects)
    assert (result.status, result.planned) == (status, {"web": planned})


def test_replicas_that_would_stay_pending_do_not_fit(tmp_path):
    result = plan(
        tmp_path, m1=[node("n0", 2)], app=[cluster("m1"), policy("p", DUPLICATED), workload("web", 3)]
    )
    assert (result.status, result.json["workloads"][0]["pending"]) == (1, {"m1": 1})


def test_each_built_in_kind(tmp_path):
    daemons = thing("apps/v1", "DaemonSet", "daemons", "default", spec={"template": template()})
    apps = [workload("db", 2, kind="StatefulSet"), job("batch", 3), pod("solo"), daemons]
    selectors = [{key: each[key] for key in ("apiVersion", "kind")} for each in apps]
    found = cluster("m1")
    found["status"]["apiEnablements"][0]["resources"].append({"kind": "DaemonSet"})
    result = plan(tmp_path, app=[found, policy("p", DYNAMIC, selectors=selectors), *apps])
    assert result.planned == {"db": {"m1": 2}, "batch": {"m1": 3}, "solo": {"m1": 1}, "daemons": {"m1": 0}}


def test_a_dump_belongs_to_the_cluster_in_its_name(tmp_path):
    saved_deployment = workload("theirs", 99)
    saved_deployment["metadata"]["uid"] = "from-a-server"
    files = {
        "nodes-eu": [node("n0", 2)],
        "eu-2.nodes": [node("n0", 6), saved_deployment],
        "eu-2.pods": [pod("p", "n0", 2)],
    }
    app = [cluster("eu"), cluster("eu-2"), policy("p", DYNAMIC), workload("web", 6)]
    result = plan(tmp_path, **files, **{"web-eu": app})
    assert result.planned == {"web": {"eu": 2, "eu-2": 4}}
    assert result.json["notes"] == ["The files have no pods of eu, so its nodes count as empty."]
    assert "stray.json: Node n9: cannot tell whose it is" in plan(tmp_path, stray=[node("n9")]).err


def test_capacity_needs_no_karmada(tmp_path):
    web = workload("web", 4)
    member = [
        node("n0", 4),
        pod("web-0", "n0", 1, owner=web),
        pod("other", "n0", 1),
        quota("q", {"pods": "9"}),
    ]
    result = berth(
        "capacity",
        "-ojson",
        saved(tmp_path, dump=member, app=[web, workload("small", 1, template(cpu="100m"))]),
    )
    counts = [
        [each[key] for key in ("fits", "running", "room", "limit")] for each in result.json["workloads"]
    ]
    assert (result.status, counts) == (1, [[False, 1, 2, "cpu"], [True, 0, 9, "quota q: pods"]])
