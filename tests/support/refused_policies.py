"""Policies that Karmada will not store, each with the field at fault, and some like them that it will."""

from tests.support.objects import DUPLICATED, DYNAMIC, only, ordered, policy, spread, static, weighted

_WEB = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
_FAILOVER = {"decisionConditions": {}}


def _overflowing(to="spare", **term):
    overflow = [{"affinityName": to, "clusterNames": ["m2"]}]
    return {"clusterAffinities": [{"affinityName": "main", "overflowAffinities": overflow, **term}]}


def _by_field(key, operator):
    expression = {"key": key, "operator": operator, "values": ["a"]}
    return {"clusterAffinity": {"fieldSelector": {"matchExpressions": [expression]}}}


def _grouped(together, apart):
    return {
        "workloadAffinity": {
            "affinity": {"groupByLabelKey": together},
            "antiAffinity": {"groupByLabelKey": apart},
        }
    }


_PLACEMENTS = [
    ("spreadConstraints[0]", spread(region=(1, 2))),
    ("spreadConstraints[0]", spread(cluster=(3, 2))),
    ("spreadConstraints[0]", spread(cluster=(-1, 2))),
    ("spreadConstraints[0]", {"spreadConstraints": [{"maxGroups": 1}, {"spreadByField": "cluster"}]}),
    ("spreadConstraints[0]", {"spreadConstraints": [{"spreadByField": "cluster", "spreadByLabel": "a"}]}),
    ("spreadConstraints[0]", {"spreadConstraints": [{"spreadByField": "rack"}, {}]}),
    ("clusterAffinities", only("m1") | ordered(a=["m1"])),
    ("clusterAffinities[0].affinityName", ordered(**{"not a key": ["m1"]})),
    ("clusterAffinities[0].affinityName", ordered(**{"a" * 33: ["m1"]})),
    ("clusterAffinities[1].affinityName", {"clusterAffinities": [{"affinityName": "a"}] * 2}),
    ("clusterAffinities[0].overflowAffinities", _overflowing(clusterNames=["m1"]) | DUPLICATED),
    ("clusterAffinities[0].overflowAffinities", _overflowing() | DYNAMIC),
    ("clusterAffinities[0].overflowAffinities[0]", _overflowing("main", clusterNames=["m1"]) | DYNAMIC),
    ("clusterAffinity.fieldSelector", _by_field("rack", "In")),
    ("clusterAffinity.fieldSelector", _by_field("zone", "Exists")),
    (
        "clusterTolerations[0].operator",
        {"clusterTolerations": [{"key": "a", "operator": "Gt", "value": "1"}]},
    ),
    ("replicaScheduling.weightPreference.staticWeightList[0]", static(m1=0)),
    ("replicaScheduling.weightPreference.dynamicWeight", weighted(dynamicWeight="Cheapest")),
    ("workloadAffinity", _grouped("team", "team")),
]
REFUSED = [(f"placement.{field}", policy("p", placement)) for field, placement in _PLACEMENTS] + [
    ("resourceSelectors[0].namespace", policy("p", {}, selectors=[_WEB | {"namespace": "other"}])),
    ("resourceSelectors[0].name", policy("p", {}, preemption="Always")),
    ("preemption", policy("p", {}, preemption="always")),
    ("activationPreference", policy("p", {}, activationPreference="Eager")),
    ("propagateDeps", policy("p", {}, failover={"application": _FAILOVER})),
    (
        "failover.application.gracePeriodSeconds",
        policy(
            "p",
            {},
            propagateDeps=True,
            failover={"application": _FAILOVER | {"purgeMode": "Never", "gracePeriodSeconds": 9}},
        ),
    ),
    (
        "suspension",
        policy("p", {}, suspension={"dispatching": True, "dispatchingOnClusters": {"clusterNames": ["m1"]}}),
    ),
]
ACCEPTED = [
    policy("p", spread(region=(1, 2), cluster=(1, 2))),
    policy("p", spread(rack=(1, 2))),
    policy("p", _overflowing(clusterNames=["m1"]) | DYNAMIC),
    policy("p", _grouped("team", "example.com/tier") | _by_field("zone", "NotIn")),
    policy("p", {}, preemption="Always", selectors=[_WEB | {"namespace": "default"}]),
    policy("p", {}, propagateDeps=True, failover={"application": _FAILOVER | {"gracePeriodSeconds": 9}}),
]
