"""Karmada's three calls."""

import time
from collections.abc import Callable
from typing import Any

import grpc

from berth_contract.demand import MAX_COUNT, Question
from berth_estimator.member import Member
from berth_estimator.service import metrics
from berth_estimator.service.informers import Informers
from berth_estimator.service.requests import replicas_question, sets_question
from berth_estimator.service.status import StatusError
from berth_estimator.service.stuck import count_stuck
from berth_proto.server import karmada, parse


class KarmadaService:
    def __init__(self, informers: Informers, *, assumes: bool) -> None:
        self._informers = informers
        self._assumes = assumes

    def handlers(self) -> dict[str, "grpc.RpcMethodHandler[Any, Any]"]:
        methods = {
            "MaxAvailableReplicas": self._replicas,
            "MaxAvailableComponentSets": self._sets,
            "GetUnschedulableReplicas": self._unschedulable,
        }
        return {name: _unary(name, method, self._informers) for name, method in methods.items()}

    def _replicas(self, data: bytes) -> int:
        request = parse(karmada.ReplicasRequest, data)
        return self._count(
            self._informers.current(request.cluster), replicas_question(request), "estimate_replicas"
        )

    def _sets(self, data: bytes) -> int:
        request = parse(karmada.SetsRequest, data)
        return self._count(
            self._informers.current(request.cluster), sets_question(request), "estimate_components"
        )

    def _count(self, member: Member, question: Question, extension_point: str) -> int:
        began = time.perf_counter()
        if not question.demand.shapes:  # which raises for a bad quantity: that is the caller's fault
            return MAX_COUNT
        free = member.estimate(question if self._assumes else question._replace(assumed=())).free
        metrics.record_count(extension_point, time.perf_counter() - began)
        return free

    def _unschedulable(self, data: bytes) -> int:
        request = parse(karmada.UnschedulableRequest, data)
        member = self._informers.current(request.cluster)
        return count_stuck(member, request.workload, request.threshold_nanoseconds)


def _unary(
    name: str, method: Callable[[bytes], int], informers: Informers
) -> "grpc.RpcMethodHandler[bytes, bytes]":
    async def handle(data: bytes, context: "grpc.aio.ServicerContext[bytes, bytes]") -> bytes:
        began, result = time.perf_counter(), "error"
        try:
            await informers.settled()
            count = method(data)
            result = "success"
        except ValueError as error:
            await context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
        except StatusError as error:
            await context.abort(error.code, str(error))
        finally:
            metrics.record_request(name, result, time.perf_counter() - began)
        return karmada.Count(count=count).SerializeToString()

    return grpc.unary_unary_rpc_method_handler(handle)
