"""Karmada's estimator metrics under their own names and buckets, and Berth's additions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial

from prometheus_client import REGISTRY, Counter, Gauge, Histogram
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from berth_kube.probes import buckets
from berth_kube.quantity import Resources

_PREFIX = "karmada_scheduler_estimator_estimating_"
_POINT = "estimating_plugin_extension_point"


class _Backlog(Collector):
    """Observations wait here until there are many, or a scrape. Made one by one, they slow every call."""

    MOST = 256

    def __init__(self) -> None:
        self._waiting: list[Callable[[], None]] = []

    def add(self, observe: Callable[[], None]) -> None:
        self._waiting.append(observe)
        if len(self._waiting) >= self.MOST:
            self.collect()

    def collect(self) -> Iterable[Metric]:
        waiting, self._waiting = self._waiting, []
        for observe in waiting:
            observe()
        return ()


_BACKLOG = _Backlog()
REGISTRY.register(_BACKLOG)  # before the metrics, so that it is collected first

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
def _counting(extension_point: str) -> tuple[Histogram, Histogram]:
    return _POINTS.labels(extension_point), _PLUGINS.labels("NodeResourceEstimator", extension_point)


def record_request(method: str, result: str, seconds: float) -> None:
    _BACKLOG.add(partial(record_requests, method, result, (seconds,)))


def record_requests(method: str, result: str, durations: Sequence[float]) -> None:
    requests(method, result).inc(len(durations))
    observe = step(method, result, "Total").observe
    for seconds in durations:
        observe(seconds)


def record_count(extension_point: str, seconds: float) -> None:
    _BACKLOG.add(partial(_observe_count, extension_point, seconds))


def _observe_count(extension_point: str, seconds: float) -> None:
    for histogram in _counting(extension_point):
        histogram.observe(seconds)
