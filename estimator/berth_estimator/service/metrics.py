"""Karmada's estimator metrics under their own names and buckets, and Berth's additions."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

from prometheus_client import Counter, Gauge, Histogram
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from berth_kube.probes import buckets
from berth_kube.quantity import Resources

_PREFIX = "karmada_scheduler_estimator_estimating_"
_POINT = "estimating_plugin_extension_point"

_REQUESTS = Counter(_PREFIX + "request_total", "Requests, by outcome and method.", ["result", "type"])
_STEPS = Histogram(
    _PREFIX + "algorithm_duration_seconds",
    "Time taken by a request and its steps.",
    ["result", "type", "step"],
    buckets=buckets(0.001, 2, 10),
)
_POINTS = Histogram(
    _PREFIX + "plugin_extension_point_duration_seconds",
    "Time taken to count replicas or sets.",
    [_POINT],
    buckets=buckets(0.0001, 2, 12),
)
_PLUGINS = Histogram(
    _PREFIX + "plugin_execution_duration_seconds",
    "The same in finer buckets. Nodes and quota are counted in one step.",
    ["estimating_plugin", _POINT],
    buckets=buckets(0.00001, 1.5, 20),
)

NODES = Gauge("berth_estimator_nodes", "Nodes in the table.")
RESERVATIONS = Gauge("berth_estimator_promises", "Workloads whose pods are reserved for but not yet seen.")
SESSIONS = Gauge("berth_estimator_sessions", "Berth schedulers connected.")


class FreeRoom(Collector):
    def __init__(self, read: Callable[[], Resources]) -> None:
        self._read = read

    def collect(self) -> Iterator[GaugeMetricFamily]:
        meaning = "What nodes have left after pods and reservations, in cores, bytes or devices."
        family = GaugeMetricFamily("berth_estimator_free", meaning, labels=["resource"])
        for name, amount in self._read().items():
            family.add_metric([name], amount / 1000 if name == "cpu" else amount)
        yield family


@cache
def step(method: str, result: str, name: str) -> Histogram:
    return _STEPS.labels(result, method, name)


@cache
def requests(method: str, result: str) -> Counter:
    return _REQUESTS.labels(result, method)


@cache
def counting(extension_point: str) -> tuple[Histogram, Histogram]:
    return _POINTS.labels(extension_point), _PLUGINS.labels("NodeResourceEstimator", extension_point)


def record_requests(method: str, result: str, durations: Sequence[float]) -> None:
    requests(method, result).inc(len(durations))
    observe = step(method, result, "Total").observe
    for seconds in durations:
        observe(seconds)
