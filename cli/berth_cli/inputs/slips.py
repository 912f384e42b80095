"""Finds the fields that were meant to change the answer, and would be passed over.

An unknown field is a slip if it is nearly the name of one that matters, or is the name of one that belongs at
another depth. Any other is taken to be newer than Berth.
"""

import difflib
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple


class Level(NamedTuple):
    #: The fields that matter, each with the level of what it holds if that is checked too.
    matter: dict[str, str]
    others: frozenset[str]


def _level(matter: str = "", others: str = "", **nested: str) -> Level:
    return Level(dict.fromkeys(matter.split(), "") | nested, frozenset(others.split()))


def _object(spec: str) -> Level:
    return _level(others="apiVersion kind status", metadata="metadata", spec=spec)


_ROLLOUT = "selector minReadySeconds revisionHistoryLimit"
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"

#: Those with a capital are kinds.
LEVELS = {
    "metadata": _level(
        "name namespace labels annotations",
        """generateName uid resourceVersion generation creationTimestamp deletionTimestamp selfLink
        deletionGracePeriodSeconds ownerReferences finalizers managedFields""",
    ),
    "Deployment": _object("deployment"),
    "deployment": _level("replicas", f"{_ROLLOUT} strategy paused progressDeadlineSeconds", template="Pod"),
    "ReplicaSet": _object("deployment"),
    "ReplicationController": _object("deployment"),
    "StatefulSet": _object("statefulSet"),
    "statefulSet": _level(
        "replicas volumeClaimTemplates",
        f"""{_ROLLOUT} serviceName podManagementPolicy updateStrategy ordinals
        persistentVolumeClaimRetentionPolicy""",
        template="Pod",
    ),
    "DaemonSet": _object("daemonSet"),
    "daemonSet": _level("", f"{_ROLLOUT} updateStrategy", template="Pod"),
    "Job": _object("job"),
    "job": _level(
        "parallelism completions suspend",
        """activeDeadlineSeconds podFailurePolicy successPolicy backoffLimit backoffLimitPerIndex selector
        maxFailedIndexes manualSelector ttlSecondsAfterFinished completionMode podReplacementPolicy
        managedBy""",
        template="Pod",
    ),
    "CronJob": _object("cronJob"),
    "cronJob": _level(
        "suspend",
        """schedule timeZone startingDeadlineSeconds concurrencyPolicy successfulJobsHistoryLimit
        failedJobsHistoryLimit""",
        jobTemplate="Job",
    ),
    "Pod": _object("pod"),
    "pod": _level(
        """nodeSelector nodeName hostNetwork priorityClassName runtimeClassName schedulerName schedulingGates
        overhead resourceClaims""",
        """ephemeralContainers restartPolicy terminationGracePeriodSeconds activeDeadlineSeconds dnsPolicy
        serviceAccountName serviceAccount automountServiceAccountToken hostPID hostIPC shareProcessNamespace
        securityContext imagePullSecrets hostname subdomain hostAliases priority dnsConfig readinessGates
        enableServiceLinks preemptionPolicy setHostnameAsFQDN os hostUsers hostnameOverride""",
        containers="container",
        initContainers="container",
        resources="resources",
        affinity="affinity",
        tolerations="toleration",
        topologySpreadConstraints="topologySpread",
        volumes="volume",
    ),
    "container": _level(
        "restartPolicy",
        """name image command args workingDir envFrom env resizePolicy restartPolicyRules volumeMounts
        volumeDevices livenessProbe readinessProbe startupProbe lifecycle terminationMessagePath
        terminationMessagePolicy imagePullPolicy securityContext stdin stdinOnce tty""",
        resources="resources",
        ports="port",
    ),
    "resources": _level("claims", requests="amounts", limits="amounts"),
    "amounts": _level("cpu memory ephemeral-storage"),
    "port": _level("hostPort hostIP containerPort protocol", "name"),
    "volume": _level("persistentVolumeClaim ephemeral", "name"),
    "toleration": _level("key operator value effect", "tolerationSeconds"),
    "affinity": _level(nodeAffinity="nodeAffinity", podAffinity="podAffinity", podAntiAffinity="podAffinity"),
    "nodeAffinity": _level("", _PREFERRED, **{_REQUIRED: "nodeSelector"}),
    "nodeSelector": _level(nodeSelectorTerms="nodeSelectorTerm"),
    "nodeSelectorTerm": _level(matchExpressions="expression", matchFields="expression"),
    "podAffinity": _level("", _PREFERRED, **{_REQUIRED: "podAffinityTerm"}),
    "podAffinityTerm": _level(
        "topologyKey namespaces matchLabelKeys mismatchLabelKeys",
        labelSelector="labelSelector",
        namespaceSelector="labelSelector",
    ),
    "topologySpread": _level(
        "maxSkew topologyKey whenUnsatisfiable minDomains nodeAffinityPolicy nodeTaintsPolicy matchLabelKeys",
        labelSelector="labelSelector",
    ),
    "labelSelector": _level("matchLabels", matchExpressions="expression"),
    "expression": _level("key operator values"),
    "ResourceQuota": _object("quota"),
    "quota": _level("hard scopes scopeSelector"),
    "LimitRange": _object("limitRange"),
    "limitRange": _level(limits="limit"),
    "limit": _level("type max min default defaultRequest maxLimitRequestRatio"),
    "HorizontalPodAutoscaler": _object("autoscaler"),
    "FederatedHPA": _object("autoscaler"),
    "autoscaler": _level("scaleTargetRef minReplicas", "maxReplicas metrics behavior"),
    "FederatedResourceQuota": _object("federatedQuota"),
    "federatedQuota": _level("overall", staticAssignments="assignment"),
    "assignment": _level("clusterName hard"),
    "PropagationPolicy": _object("policy"),
    "ClusterPropagationPolicy": _object("policy"),
    "policy": _level(
        "priority preemption schedulerName activationPreference propagateDeps suspension schedulePriority",
        "association conflictResolution dependentOverrides failover preserveResourcesOnDeletion",
        resourceSelectors="resourceSelector",
        placement="placement",
    ),
    "resourceSelector": _level("apiVersion kind namespace name", labelSelector="labelSelector"),
    "placement": _level(
        clusterAffinity="clusters",
        clusterAffinities="clusters",
        clusterTolerations="toleration",
        spreadConstraints="spread",
        replicaScheduling="replicaScheduling",
        workloadAffinity="workloadAffinity",
    ),
    "clusters": _level(
        "affinityName clusterNames exclude",
        labelSelector="labelSelector",
        fieldSelector="fieldSelector",
        overflowAffinities="clusters",
    ),
    "fieldSelector": _level(matchExpressions="expression"),
    "spread": _level("spreadByField spreadByLabel minGroups maxGroups"),
    "replicaScheduling": _level(
        "replicaSchedulingType replicaDivisionPreference", weightPreference="weights"
    ),
    "weights": _level("dynamicWeight", staticWeightList="weight"),
    "weight": _level("weight", targetCluster="clusters"),
    "workloadAffinity": _level(affinity="group", antiAffinity="group"),
    "group": _level("groupByLabelKey"),
    "OverridePolicy": _object("override"),
    "ClusterOverridePolicy": _object("override"),
    "override": _level(
        resourceSelectors="resourceSelector",
        overrideRules="overrideRule",
        targetCluster="clusters",
        overriders="overriders",
    ),
    "overrideRule": _level(targetCluster="clusters", overriders="overriders"),
    "overriders": _level(
        "labelsOverrider",
        "imageOverrider commandOverrider argsOverrider annotationsOverrider fieldOverrider",
        plaintext="patch",
    ),
    "patch": _level("path operator value"),
}


def slips_in(content: Any, kind: str, path: str = "$") -> Iterator[str]:
    """Each as a complaint for `Manifest.mistake`."""
    return _slips(content, kind, kind, path) if kind in LEVELS else iter(())


def _slips(value: Any, name: str, kind: str, path: str) -> Iterator[str]:
    if isinstance(value, list):
        for index, each in enumerate(value):
            yield from _slips(each, name, kind, f"{path}[{index}]")
    elif isinstance(value, dict):
        level = LEVELS[name]
        for field, each in value.items():
            if nested := level.matter.get(field):
                yield from _slips(each, nested, kind, f"{path}.{field}")
            elif field not in level.matter and (hint := _hint(field, name, kind)):
                yield f"unknown field; {hint} - at `{path}.{field}`"


@cache
def _hint(field: str, name: str, kind: str) -> str:
    level = LEVELS[name]
    if field in level.others:
        return ""
    # A field that is longer by a word is a new one, as restartPolicyRules once was.
    similar = {each.lower(): each for each in (*level.matter, *level.others) if len(field) - len(each) < 3}
    if close := difflib.get_close_matches(field.lower(), similar, 1, 0.8):
        return f"did you mean {similar[close[0]]}?" if similar[close[0]] in level.matter else ""
    home = _homes(kind).get(field)
    return "" if home is None else f"it belongs {f'under {home}' if home else 'at the top'}"


@cache
def _homes(kind: str) -> dict[str, str]:
    """Where each field that matters is, at its shallowest."""
    homes, levels, seen = dict[str, str](), [(kind, "")], {kind}
    for name, path in levels:
        for field, nested in LEVELS[name].matter.items():
            homes.setdefault(field, path)
            if nested and nested not in seen:
                seen.add(nested)
                levels.append((nested, f"{path}.{field}".lstrip(".")))
    return homes
