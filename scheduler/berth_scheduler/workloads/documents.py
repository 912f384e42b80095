"""Objects as overrides will find them, packed small, since any of them may be given an override later."""

import zlib
from typing import Any

import msgspec

from berth_kube.decoding import decoder
from berth_kube.model import Labels, Object

Document = dict[str, Any]

#: A longer annotation is kept without its value. Some hold a copy of the whole object.
_LONGEST_ANNOTATION = 128
#: What most objects contain, so that none has to hold it.
_COMMON = (
    b'"accessModes":["ReadWriteOnce"],"storageClassName":"volumeMode":"Filesystem","volumeClaimTemplates":'
    b'"affinity":{"podAntiAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":[{"labelSelector":'
    b'"topologyKey":"kubernetes.io/hostname","nodeSelector":{"tolerations":[{"effect":"NoSchedule","key":'
    b'"operator":"Exists"}],"serviceAccountName":"volumes":[{"configMap":{"defaultMode":420,"secret":'
    b'"volumeMounts":[{"mountPath":"/","env":[{"name":"","value":""},{"name":"","valueFrom":{"secretKeyRef":'
    b'"livenessProbe":"readinessProbe":{"failureThreshold":3,"httpGet":{"path":"/","port":"scheme":"HTTP"},'
    b'"periodSeconds":10,"successThreshold":1,"timeoutSeconds":1},"ports":[{"containerPort":"protocol":"TCP"}],'
    b'{"metadata":{"name":"","uid":"","labels":{"app.kubernetes.io/name":"","app":"",'
    b'"propagationpolicy.karmada.io/permanent-id":""},"annotations":{"propagationpolicy.karmada.io/name":"",'
    b'"propagationpolicy.karmada.io/namespace":"","kubectl.kubernetes.io/last-applied-configuration":""}},'
    b'"spec":{"replicas":1,"selector":{"matchLabels":{"app":""}},"template":{"metadata":{"labels":{"app":""}},'
    b'"spec":{"containers":[{"name":"","image":"","resources":{"limits":{"cpu":"","memory":""},"requests":'
    b'{"cpu":"","memory":"Mi"}},"terminationMessagePath":"/dev/termination-log","terminationMessagePolicy":'
    b'"File","imagePullPolicy":"IfNotPresent"}],"restartPolicy":"Always","terminationGracePeriodSeconds":30,'
    b'"dnsPolicy":"ClusterFirst","securityContext":{},"schedulerName":"default-scheduler"}},"strategy":{"type":'
    b'"RollingUpdate","rollingUpdate":{"maxUnavailable":"25%","maxSurge":"25%"}},"revisionHistoryLimit":10,'
    b'"progressDeadlineSeconds":600}}'
)
#: No header, and tables that are quick to set up.
_WINDOW_BITS, _MEMORY_LEVEL = -12, 4

_decode = decoder(Document)


class WholeObject(Object, frozen=True):
    """Of any kind, without its status."""

    spec: Any = None


def document_of(found: WholeObject) -> Document:
    """It always has labels and annotations, as it will once Karmada has claimed it."""
    meta = found.metadata
    annotations = {key: text * (len(text) <= _LONGEST_ANNOTATION) for key, text in meta.annotations.items()}
    kept = {"name": meta.name, "uid": meta.uid, "labels": meta.labels, "annotations": annotations}
    return {"metadata": kept, "spec": found.spec}


def pack(document: Document) -> bytes:
    packer = zlib.compressobj(1, zlib.DEFLATED, _WINDOW_BITS, _MEMORY_LEVEL, zdict=_COMMON)
    return packer.compress(msgspec.json.encode(document)) + packer.flush()


def unpack(packed: bytes) -> Document:
    return _decode(zlib.decompressobj(_WINDOW_BITS, _COMMON).decompress(packed))


def labels_of(document: Document) -> Labels:
    """A patch may have left anything there."""
    found = at(document, "metadata.labels")
    pairs = found.items() if isinstance(found, dict) else ()
    return {key: value for key, value in pairs if isinstance(value, str)}


def at(value: Any, path: str) -> Any:
    """What a dotted path leads to, or None."""
    for field in path.split("."):
        value = value.get(field) if isinstance(value, dict) else None
    return value
