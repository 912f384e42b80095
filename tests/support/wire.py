"""Karmada's requests, encoded by hand from the field numbers, so that our .proto files are checked too."""

import json
import queue
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc

from berth_proto.server import berth
from berth_sandbox.process import free_port
from tests.support.objects import REQUIRED

SERVICE = "github.com.karmada_io.karmada.pkg.estimator.service.Estimator"
METHODS = ("MaxAvailableReplicas", "MaxAvailableComponentSets", "GetUnschedulableReplicas")
#: Which of each pair of fields, legacy or bytes, a release sends.
GENERATIONS = {"v1.4": "L", "v1.18": "LB", "v1.19": "B"}


def varint(number):
    number &= 2**64 - 1
    return bytes([number & 127 | 128]) + varint(number >> 7) if number > 127 else bytes([number])


def field(number, *values):
    encoded = b""
    for value in values:
        if isinstance(value, int):
            encoded += varint(number << 3) + varint(value)
        else:
            payload = value.encode() if isinstance(value, str) else value
            encoded += varint(number << 3 | 2) + varint(len(payload)) + payload
    return encoded


def _twice(sends, legacy, new, values):
    return b"".join(field(number, *values) for number, kind in ((legacy, "L"), (new, "B")) if kind in sends)


def _requirements(expressions):
    return [
        field(1, each["key"]) + field(2, each["operator"]) + field(3, *each.get("values", ()))
        for each in expressions
    ]


def _node_claim(spec, sends):
    affinity = spec.get("affinity", {}).get("nodeAffinity", {}).get(REQUIRED)
    terms = [
        field(1, *_requirements(term.get("matchExpressions", ())))
        + field(2, *_requirements(term.get("matchFields", ())))
        for term in (affinity or {}).get("nodeSelectorTerms", ())
    ]
    tolerations = [
        b"".join(
            field(number, each.get(name, ""))
            for number, name in enumerate(("key", "operator", "value", "effect"), 1)
        )
        for each in spec.get("tolerations", ())
    ]
    selector = [field(1, key) + field(2, value) for key, value in spec.get("nodeSelector", {}).items()]
    return (
        _twice(sends, 1, 4, [field(1, *terms)] if affinity else [])
        + field(2, *selector)
        + _twice(sends, 3, 5, tolerations)
    )


def _requests(spec):
    requests = spec["containers"][0]["resources"]["requests"]
    return [field(1, name) + field(2, field(1, amount)) for name, amount in requests.items()]


def component(spec, replicas, sends="LB"):
    requirements = field(1, _node_claim(spec, sends)) + _twice(sends, 2, 4, _requests(spec))
    return (
        field(1, "part")
        + field(2, requirements + field(3, spec.get("priorityClassName", "")))
        + field(3, replicas)
    )


def assumed(namespace, *components):
    return field(1, namespace) + field(2, *components)


def replicas_request(cluster, spec, sends="LB", namespace="", assuming=()):
    requirements = field(1, _node_claim(spec, sends)) + _twice(sends, 2, 5, _requests(spec))
    requirements += field(3, namespace) + field(4, spec.get("priorityClassName", ""))
    return field(1, cluster) + field(2, requirements) + field(3, *assuming)


def sets_request(cluster, *components, namespace="", assuming=()):
    return field(1, cluster) + field(2, *components) + field(3, namespace) + field(4, *assuming)


def unschedulable_request(cluster, kind, name, seconds):
    workload = field(1, "apps/v1") + field(2, kind) + field(3, "default") + field(4, name)
    return field(1, cluster) + field(2, workload) + field(3, int(seconds * 1e9))


def count_in(response):
    return sum((byte & 127) << 7 * position for position, byte in enumerate(response[1:]))


class Caller:
    def __init__(self, port, credentials=None):
        target, options = (
            f"127.0.0.1:{port}",
            [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)],
        )
        options.append(("grpc.max_reconnect_backoff_ms", 100))
        self.channel = (
            grpc.secure_channel(target, credentials, options)
            if credentials
            else grpc.insecure_channel(target, options)
        )
        self.methods = {name: self.channel.unary_unary(f"/{SERVICE}/{name}") for name in METHODS}

    def __call__(self, request, method=METHODS[0], timeout=30):
        """The count, or the name of the status."""
        try:
            return count_in(self.methods[method](request, timeout=timeout))
        except grpc.RpcError as error:
            self.details = error.details()
            return error.code().name


class _Session:
    def __init__(self, channel):
        self.news, self.updates = berth.Report(), queue.SimpleQueue()
        method = channel.stream_stream(
            "/berth.v1.Capacity/Session", berth.Update.SerializeToString, berth.Report.FromString
        )
        self.reports = method(iter(self.updates.get, None), timeout=60)

    def reserve(self, workload, pod_template, count, namespace="default"):
        """Returns how many more of that template another workload is then offered."""
        demand = json.dumps({"namespace": namespace, "parts": [{"template": pod_template}]}).encode()
        reservation = {"workload": workload, "count": count}
        self.updates.put(
            berth.Update(serial=1, cluster="m1", demands=[demand], reservations=[reservation], questions=[{}])
        )
        while True:
            self.news.MergeFrom(report := next(self.reports))
            if report.serial:
                return report.answers[0].free


@contextmanager
def session(caller):
    """A stream of Berth's own service, on that caller's channel."""
    stream = _Session(caller.channel)
    try:
        yield stream
    finally:
        stream.updates.put(None)
        stream.reports.cancel()


@contextmanager
def karmada_calls_only(port):
    """An estimator with only Karmada's calls, like the stock one. Yields its port and the requests it got."""
    caller, seen, front = Caller(port), [], free_port()

    def forward(name):
        def handle(request, context):
            seen.append(request)
            try:
                return caller.methods[name](request)
            except grpc.RpcError as error:
                context.abort(grpc.StatusCode.UNKNOWN, error.details())

        return grpc.unary_unary_rpc_method_handler(handle)

    handler = grpc.method_handlers_generic_handler(SERVICE, {name: forward(name) for name in METHODS})
    server = grpc.server(ThreadPoolExecutor(4), [handler])
    server.add_insecure_port(f"127.0.0.1:{front}")
    server.start()
    try:
        yield front, seen
    finally:
        server.stop(0).wait()
        caller.channel.close()
