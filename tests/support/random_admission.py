"""Seeded admission rules for a random cluster, and a way to know that an API server enforces them."""

import itertools

from berth_kube import kinds
from berth_sandbox.api import Rejected
from berth_sandbox.process import wait_for
from tests.support.member_objects import limit_range, priority_class, runtime_class, with_meta
from tests.support.objects import REQUIRED, pod, quota

GPU = "example.com/gpu"
INDEX = "apps.kubernetes.io/pod-index"


def _limit_range(rng):
    items = {
        "Container": [
            {"default": {"cpu": rng.choice(["100m", "600m", "2"])}},
            {"default": {"cpu": "2", "memory": "2Gi"}, "defaultRequest": {"cpu": "350m"}},
            {"defaultRequest": {"cpu": "200m", "memory": "700Mi"}},
            {"min": {"cpu": rng.choice(["100m", "600m"])}},
            {"max": {"cpu": rng.choice(["1", "2"])}},
            {"default": {"cpu": "1500m"}, "maxLimitRequestRatio": {"cpu": rng.choice(["1.5", "3", "5"])}},
        ],
        "Pod": [
            {"min": {"cpu": "700m"}},
            {"max": {"cpu": rng.choice(["1", "3"])}},
            {"maxLimitRequestRatio": {"cpu": "2"}},
        ],
    }
    chosen = rng.choice([["Container"], ["Container"], ["Pod"], ["Container", "Pod"]])
    return limit_range() | {
        "spec": {"limits": [{"type": each, **rng.choice(items[each])} for each in chosen]}
    }


def _quota(rng, classes):
    hard, used = rng.choice([("pods", "1"), ("requests.cpu", "700m"), ("limits.cpu", "1")])
    scope = {"scopeName": "PriorityClass", "operator": "In", "values": [rng.choice(classes)]}
    scoped = {"scopeSelector": {"matchExpressions": [scope]}} if rng.random() < 0.6 else {}
    return quota("drawn", {hard: str(rng.randint(3, 8))}, {hard: used}, **scoped)


def random_rules(rng, nodes, template, suffix):
    """Returns objects for the cluster, and changes its nodes and the template to go with them."""
    spec, rules = template["spec"], []
    if rng.random() < 0.4:
        rules.append(_limit_range(rng))
    if rng.random() < 0.2:
        spec["containers"].append({"name": "silent", "image": "app"})
    if rng.random() < 0.3:
        scheduling = [{}, {"nodeSelector": {"disk": rng.choice(["ssd", "hdd"])}}]
        scheduling.append({"tolerations": [{"key": "dedicated", "operator": "Exists"}]})
        overhead = rng.choice([None, {"cpu": "250m"}, {"cpu": "400m", "memory": "1Gi"}])
        rules.append(runtime_class(f"vm-{suffix}", overhead, **rng.choice(scheduling)))
        spec["runtimeClassName"] = f"vm-{suffix}" if rng.random() < 0.9 else "absent"
    if rng.random() < 0.3:
        classes = [f"usual-{suffix}", f"high-{suffix}"]
        rules += [priority_class(classes[0], globalDefault=rng.random() < 0.8), priority_class(classes[1], 9)]
        rules.append(_quota(rng, classes))
        spec["priorityClassName"] = rng.choice(["", "", "", "", *classes, "absent"])
    if rng.random() < 0.2:
        for each in nodes:
            if GPU in each["status"]["allocatable"]:
                each["spec"]["taints"] = [
                    {"key": GPU, "effect": rng.choice(["NoSchedule"] * 3 + ["NoExecute"])}
                ]
        spec["containers"][0]["resources"]["limits"][GPU] = "1"
    return rules


def maybe_by_ordinal(rng, template):
    """Whether the template is now a StatefulSet's, whose anti-affinity goes by each pod's own label."""
    terms = template["spec"]["affinity"].get("podAntiAffinity", {}).get(REQUIRED)
    if not terms or rng.random() < 0.7:
        return False
    terms[0].setdefault(rng.choice(["matchLabelKeys", "mismatchLabelKeys"]), []).append(INDEX)
    return True


class Admission:
    """Admission plugins read from caches. Each has seen all earlier changes once it enforces a later one."""

    def __init__(self, server):
        self._server, self._numbers, self._present = server, itertools.count(1), []
        for namespace in ("default", "by-limit", "by-quota"):
            server.ensure_namespace(namespace)
            # Where its cache has none, a plugin asks the server and remembers the answer for a while.
            empty = with_meta(limit_range(), name="empty", namespace=namespace)
            server.create_all([empty, quota("empty", {"secrets": "9"}, namespace=namespace)])

    def enforce(self, rules):
        """In place of the last ones. A quota starts afresh."""
        for each in self._present:
            self._server.delete(each)
        number = next(self._numbers)
        rules = [
            with_meta(each, name=f"drawn-{number}") if each["kind"] == "ResourceQuota" else each
            for each in rules
        ]
        markers = [
            priority_class(f"marker-{number}"),
            with_meta(limit_range(min={"cpu": f"{2 * number + 1}m"}), namespace="by-limit"),
            quota(f"marker-{number}", {"pods": "0"}, namespace="by-quota"),
        ]
        self._present = self._server.create_all(rules) + self._server.create_all(markers)
        wait_for(lambda: not self._objection("karmada-system", priorityClassName=f"marker-{number}"))
        wait_for(lambda: f"per Container is {2 * number + 1}m," in self._objection("by-limit", cpu="1m"))
        wait_for(lambda: f"quota: marker-{number}," in self._objection("by-quota"))

    def _objection(self, namespace, **spec):
        try:
            self._server.call(
                "POST", kinds.PODS.path(namespace), pod("probe", namespace=namespace, **spec), dryRun="All"
            )
        except Rejected as error:
            return str(error)
        return ""
