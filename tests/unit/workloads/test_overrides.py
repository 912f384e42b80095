"""Which overrides apply, in what order, and what they make of a pod."""

from functools import reduce

import pytest

from berth_kube import kinds
from berth_scheduler.api.override import OVERRIDES, unreadable_override
from berth_scheduler.workloads.pods import Workloads
from tests.support.deciding import as_binding
from tests.support.member_objects import claim, with_meta
from tests.support.objects import binding_of_workload, container, pod, template, workload
from tests.support.overridden import pods_in
from tests.support.workload_objects import CPU, POD, as_workload, op, override, rule, selecting

WEB = with_meta(workload("web"), labels={"tier": "front"})
BY_NAME, BY_LABEL, BY_KIND = selecting(name="web"), selecting(labels={"tier": "front"}), selecting()
MOUNTING = workload(
    "web", 1, template(volumes=[{"name": "d", "persistentVolumeClaim": {"claimName": "data"}}])
)


def sizing(name, cpus, *selectors, namespace="default", only=None):
    change = rule(op("replace", CPU, str(cpus)), only=only)
    return override(name, change, namespace=namespace, selectors=list(selectors))


def cpus(pods):
    assert not pods.fault
    assert pods.demand.total["cpu"] == pods.declared.total["cpu"]
    return pods.demand.total["cpu"] // 1000


def patched(*operations, found=WEB, **options):
    return pods_in("m1", found, override("o", rule(*operations)), **options)


@pytest.mark.parametrize(
    ("loser", "winner"),
    [
        (sizing("a", 2), sizing("b", 3)),
        (sizing("a", 2, BY_KIND), sizing("b", 3)),
        (sizing("b", 2, BY_KIND), sizing("a", 3, BY_LABEL)),
        (sizing("b", 2, BY_KIND), sizing("a", 3, selecting(labels={}))),
        (sizing("b", 2, BY_LABEL), sizing("a", 3, BY_NAME)),
        (sizing("b", 2, BY_LABEL), sizing("a", 3, BY_NAME, BY_LABEL, BY_KIND)),
        (sizing("b", 2, BY_NAME, namespace=None), sizing("a", 3)),
    ],
)
def test_the_last_applied_wins(loser, winner):
    assert cpus(pods_in("m1", WEB, loser)) == 2
    assert cpus(pods_in("m1", WEB, loser, winner)) == cpus(pods_in("m1", WEB, winner, loser)) == 3


@pytest.mark.parametrize(
    "other",
    [
        sizing("o", 3, namespace="elsewhere"),
        sizing("o", 3, selecting(namespace="elsewhere"), namespace=None),
        sizing("o", 3, selecting(name="web", namespace="elsewhere"), namespace=None),
        sizing("o", 3, selecting(name="db", labels={"tier": "front"})),
        sizing("o", 3, selecting(labels={"tier": "front", "team": "a"})),
        sizing("o", 3, selecting("StatefulSet")),
        sizing("o", 3, selecting(api_version="apps/v1beta1")),
        sizing("o", 3, only="m2"),
    ],
)
def test_an_override_of_something_else_changes_nothing(other):
    assert pods_in("m1", WEB, other) == pods_in("m1", WEB)


@pytest.mark.parametrize(
    ("operator", "values", "expected"),
    [("In", ["back", "front"], 3), ("NotIn", ["back"], 3), ("NotIn", ["front"], 1), ("Exists", [], 3)],
)
def test_selecting_by_expression(operator, values, expected):
    expression = {"key": "tier", "operator": operator, "values": values}
    selector = selecting(labelSelector={"matchExpressions": [expression]})
    assert cpus(pods_in("m1", WEB, sizing("o", 3, selector))) == expected


def test_a_name_disables_the_label_selector():
    assert cpus(pods_in("m1", WEB, sizing("o", 3, selecting(name="web", labels={"tier": "back"})))) == 3


@pytest.mark.parametrize(("operator", "key", "expected"), [("add", "size", 3), ("replace", "size", 1)])
def test_namespaced_policies_select_by_the_labels_that_cluster_wide_ones_leave(operator, key, expected):
    relabel = rule(labelsOverrider=[{"operator": operator, "value": {key: "big"}}], only="m1")
    policies = override("first", relabel, namespace=None), sizing("o", 3, selecting(labels={"size": "big"}))
    assert cpus(pods_in("m1", WEB, *policies)) == expected
    assert cpus(pods_in("m2", WEB, *policies)) == 1


def test_the_old_form_counts_only_without_rules():
    old = override("o")
    old["spec"] |= rule(op("replace", CPU, "3"))
    assert cpus(pods_in("m1", WEB, old)) == 3
    old["spec"]["overrideRules"] = [rule(op("replace", CPU, "2"))]
    assert cpus(pods_in("m1", WEB, old)) == 2


def test_a_bare_pods_labels_are_its_own():
    relabel = override("o", rule(labelsOverrider=[{"operator": "remove", "value": {"app": ""}}]))
    assert pods_in("m1", pod("p"), relabel).demand.shapes[0][0].labels == {}


@pytest.mark.parametrize(
    ("operations", "expected"),
    [
        ([op("replace", CPU, 4)], 4),
        ([op("add", f"{POD}/containers/-", container(2, "side"))], 3),
        ([op("add", f"{POD}/containers/-1", container(2, "side")), op("replace", CPU, "5")], 7),
        ([op("add", f"{POD}/containers/-2", container(2, "side")), op("replace", CPU, "5")], 6),
        ([op("replace", CPU.replace("/0/", "/-1/"), "2")], 2),
        ([op("add", f"{POD}/affinity", None), op("add", f"{POD}/nodeSelector")], 1),
        ([op("add", "/metadata/annotations/a~1b", "c"), op("remove", "/metadata/finalizers/0")], 1),
        ([op("replace", "/metadata/labels", "text")], 1),
        ([op("add", "/spec/deep", reduce(lambda inner, _: [inner], range(600), []))], 1),
        ([op("add", f"{POD}/containers/0/args/-", "--after-an-args-overrider")], 1),
    ],
)
def test_patches(operations, expected):
    assert cpus(patched(*operations)) == expected


@pytest.mark.parametrize(
    "operation",
    [
        op("add", f"{POD}/nodeSelector/disk", "ssd"),
        op("replace", f"{POD}/tolerations", []),
        op("remove", f"{POD}/affinity"),
        op("remove", f"{POD}/containers/1"),
        op("remove", f"{POD}/containers/-2"),
        op("add", f"{POD}/containers/first/name", "a"),
        op("add", f"{POD}/containers/0/image/0/a", "a"),
        op("remove", "/metadata/labels/absent"),
    ],
)
def test_a_patch_that_fails_names_its_policy_and_path(operation):
    failure = f"OverridePolicy o cannot {operation['operator']} {operation['path']}"
    assert patched(operation).fault == failure
    from_a_file = patched(operation, is_stored=False)
    assert (from_a_file.fault, from_a_file.not_judged) == (
        "",
        (f"{failure}, unless the server fills that in",),
    )


@pytest.mark.parametrize(
    "operation", [op("replace", CPU, "lots"), op("add", f"{POD}/nodeSelector", ["a"]), op("remove", "/spec")]
)
def test_a_patch_that_spoils_the_template_is_a_fault(operation):
    assert patched(operation).fault.startswith("after OverridePolicy o, the template is invalid: ")


def test_the_bindings_own_figures_stand_unless_an_override_changes_them():
    binding = binding_of_workload(WEB, cpu=7)
    assert patched(op("add", f"{POD}/hostNetwork", True), binding=binding).declared.total["cpu"] == 7000
    [part] = patched(op("add", f"{POD}/nodeSelector", {"disk": "ssd"})).declared.parts
    assert part.requirements.node_claim.node_selector == {"disk": "ssd"}


def test_what_cannot_be_followed_is_named():
    assert patched(op("replace", "/spec/replicas", 9)).not_judged == (
        "the replica count that OverridePolicy o sets",
    )
    assert pods_in("m1", WEB, withheld=[OVERRIDES]).not_judged == (
        "overridepolicies, which could not be read",
    )
    binding = as_binding(binding_of_workload(WEB))
    known = {binding.resource.identity: as_workload(WEB)}
    pods = Workloads(known, overrides={"o": unreadable_override("o", None, "")}).at(binding, "m1")
    assert (cpus(pods), pods.not_judged) == (1, ("ClusterOverridePolicy o, which is unreadable",))


def test_a_clusters_admission_plugins_go_with_the_question():
    named = {"berth.scheduling/admission-plugins": "NodeRestriction, ExtendedResourceToleration,"}
    plugins = pods_in("m1", WEB, annotations=named).demand.admission_plugins
    assert plugins == ("ExtendedResourceToleration", "NodeRestriction")


def test_a_claim_goes_with_the_question_after_its_own_overrides():
    to_fast = rule(op("add", "/spec/storageClassName", "fast"), only="m1")
    others = (
        claim("data"),
        claim("unused"),
        override("o", to_fast, selectors=[selecting(kinds.CLAIMS.kind, "v1")]),
    )
    for name, storage_class in ("m1", "fast"), ("m2", None):
        [coming] = pods_in(name, MOUNTING, *others).demand.claims
        assert (coming.metadata.name, coming.storage_class) == ("data", storage_class)


def test_no_claim_is_said_to_be_missing_unless_that_is_known():
    assert pods_in("m1", MOUNTING).demand.claims == ()
    broken = override("o", rule(op("remove", "/spec/absent")), selectors=[selecting(kinds.CLAIMS.kind, "v1")])
    for pods in (
        pods_in("m1", MOUNTING, withheld=[kinds.CLAIMS]),
        pods_in("m1", MOUNTING, claim("data"), broken),
    ):
        assert (pods.demand.claims, pods.fault, len(pods.not_judged)) == (None, "", 1)
