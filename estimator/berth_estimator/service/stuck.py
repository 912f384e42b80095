"""How many of a workload's replicas cannot start, whether Karmada's call or Berth's stream asks."""

import time

import grpc

from berth_estimator.member import Member
from berth_estimator.service import metrics
from berth_estimator.service.status import StatusError
from berth_kube.model import identity
from berth_proto.server import berth, karmada

METHOD = "GetUnschedulableReplicas"


def count_stuck(
    member: Member, named: karmada.WorkloadReference | berth.StuckQuestion, threshold_nanoseconds: int
) -> int:
    """Raises ValueError or StatusError."""
    if named.kind not in ("Deployment", "StatefulSet"):
        raise ValueError(f"only Deployments and StatefulSets are supported, not {named.kind[:64]!r}")
    with metrics.step(METHOD, "success", "GetObjectFromCache").time():
        workload = member.tables.owners.controllers.get(
            identity(named.api_version, named.kind, named.namespace, named.name)
        )
    if workload is None:
        raise StatusError(
            grpc.StatusCode.NOT_FOUND, f"no {named.kind} {named.namespace[:64]}/{named.name[:253]}"
        )
    with metrics.step(METHOD, "success", "GetWorkloadUnschedulablePods").time():
        return member.stuck_replicas(workload, time.time() - max(0, threshold_nanoseconds) / 1e9)


def answer_stuck(member: Member, asked: berth.StuckQuestion) -> berth.StuckAnswer:
    began, count = time.perf_counter(), None
    try:
        count, result = count_stuck(member, asked, asked.threshold_nanoseconds), "success"
    except (ValueError, StatusError):
        result = "error"
    metrics.record_request(METHOD, result, time.perf_counter() - began)
    return berth.StuckAnswer(count=count)
