"""Karmada's scheduler metrics under their own names and buckets, and Berth's additions."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from prometheus_client import Counter, Gauge, Histogram
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from berth_kube.probes import buckets
from berth_scheduler.placement.model import Decision, Reason, Trigger

_ATTEMPTS = Counter(
    "karmada_scheduler_schedule_attempts_total", "Decisions made.", ["result", "schedule_type"]
)
_END_TO_END = Histogram(
    "karmada_scheduler_e2e_scheduling_duration_seconds",
    "From taking a binding off the queue until its writes are done.",
    ["result", "schedule_type"],
    buckets=buckets(0.001, 2, 15),
)
_STEPS = Histogram(
    "karmada_scheduler_scheduling_algorithm_duration_seconds",
    "Time taken by each step of a decision.",
    ["schedule_step"],
    buckets=buckets(0.001, 2, 15),
)
_EXTENSION_POINTS = Histogram(
    "karmada_scheduler_framework_extension_point_duration_seconds",
    "Time taken by all filters, or all scores.",
    ["extension_point", "result"],
    buckets=buckets(0.0001, 2, 12),
)
_PLUGINS = Histogram(
    "karmada_scheduler_plugin_execution_duration_seconds",
    "Time taken by one plugin over all clusters.",
    ["plugin", "extension_point", "result"],
    buckets=buckets(0.00001, 1.5, 20),
)
_INCOMING = Counter(
    "karmada_scheduler_queue_incoming_bindings_total", "Bindings queued, by cause.", ["event"]
)

ESTIMATOR_UP = Gauge("berth_estimator_up", "1 while the cluster's estimator answers.", ["cluster"])
ESTIMATOR_LATENCY = Histogram(
    "berth_estimator_request_duration_seconds",
    "Round trips to a cluster's estimator, each with any number of questions.",
    ["cluster"],
    buckets=buckets(0.001, 4, 7),
)
DESCHEDULED = Counter("berth_descheduled_replicas_total", "Stuck replicas moved to another cluster.")
_MOVES = Counter("berth_moves_total", "Moves in steps, by what became of them.", ["result"])
#: The events that are counted too.
_BY_EVENT = {
    "MoveStarted": _MOVES.labels("started"),
    "MoveSucceed": _MOVES.labels("finished"),
    "MoveFailed": _MOVES.labels("undone"),
    "PreemptionInitiated": Counter("berth_preemptions_total", "Claims for which victims were chosen."),
    "Preempted": Counter("berth_preemption_victims_total", "Bindings lowered for one of higher priority."),
}


class Gauges(NamedTuple):
    queue: Mapping[str, int] = {}
    pending: Mapping[Reason, int] = {}
    reserved: Mapping[str, int] = {}
    breaches: int = 0
    moving: int = 0
    unready: Mapping[str, int] = {}


class StateCollector(Collector):
    """Counts when scraped, so that the engine need not keep count."""

    def __init__(self, read: Callable[[], Gauges]) -> None:
        self._read = read

    def collect(self) -> Iterator[GaugeMetricFamily]:
        now = self._read()
        queue = {state: now.queue.get(state, 0) for state in ("ready", "active", "backoff", "parked")}
        pending = {each.value: now.pending.get(each, 0) for each in Reason if each is not Reason.SUCCESS}
        yield _family("berth_queue_depth", "Bindings in the queue.", "state", queue)
        yield _family("berth_pending_bindings", "Bindings that could not be placed.", "reason", pending)
        yield _family(
            "berth_reserved_replicas", "Replicas placed whose pods are awaited.", "cluster", now.reserved
        )
        yield _family("berth_unready_replicas", "Replicas placed that are not Ready.", "cluster", now.unready)
        yield GaugeMetricFamily(
            "berth_bindings_breaking_spread",
            "Settled bindings left to break a spread constraint.",
            now.breaches,
        )
        yield GaugeMetricFamily("berth_moves_in_progress", "Bindings that are moving in steps.", now.moving)


def _family(name: str, meaning: str, label: str, values: Mapping[str, int]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(name, meaning, labels=[label])
    for each, value in values.items():
        family.add_metric([each], value)
    return family


def record_event(reason: str) -> None:
    if reason in _BY_EVENT:
        _BY_EVENT[reason].inc()


def record_queued(cause: str) -> None:
    _incoming_series(cause).inc()


def record_attempt(decision: Decision, was_written: bool, seconds: float) -> None:
    if decision.trigger:
        succeeded = was_written and decision.reason is Reason.SUCCESS
        attempts, durations = _attempt_series(decision.trigger is Trigger.SCALED, succeeded)
        attempts.inc()
        durations.observe(seconds)


def record_step(step: str, plugin: str, result: str, seconds: float) -> None:
    for histogram in _step_series(step, plugin, result):
        histogram.observe(seconds)


@cache
def _incoming_series(cause: str) -> Counter:
    return _INCOMING.labels(cause)


@cache
def _attempt_series(scaled: bool, succeeded: bool) -> tuple[Counter, Histogram]:
    labels = "scheduled" if succeeded else "error", "ScaleSchedule" if scaled else "ReconcileSchedule"
    return _ATTEMPTS.labels(*labels), _END_TO_END.labels(*labels)


@cache
def _step_series(step: str, plugin: str, result: str) -> list[Histogram]:
    if plugin:
        return [_PLUGINS.labels(plugin, step, result)]
    return [
        _STEPS.labels(step),
        *([_EXTENSION_POINTS.labels(step, result)] if step in ("Filter", "Score") else []),
    ]
