"""Where the engine's news goes in the service: the queue, events and metrics."""

from collections import Counter

from berth_kube.events import EventRecorder
from berth_kube.workqueue import WorkQueue
from berth_scheduler import metrics
from berth_scheduler.api.binding import Binding
from berth_scheduler.engine.engine import Engine
from berth_scheduler.engine.ports import Cause, Outputs


class ServiceOutputs(Outputs):
    def __init__(self, queue: WorkQueue, events: EventRecorder) -> None:
        self.queue = queue
        self.events = events

    def enqueue(self, key: str, priority: int, cause: Cause) -> None:
        self.queue.add(key, priority)
        metrics.record_queued(cause)

    def announce(self, binding: Binding, reason: str, message: str, source: str = "") -> None:
        metrics.record_event(reason)
        for about in (binding.reference, binding.resource):
            warning = reason.endswith("Failed") or reason == "Preempted"
            self.events.record(about, source or binding.scheduler_name, reason, message, warning=warning)

    def timed(self, step: str, plugin: str, result: str, seconds: float) -> None:
        metrics.record_step(step, plugin, result, seconds)


def gauges(engine: Engine, queue: WorkQueue) -> metrics.Gauges:
    reasons = Counter(engine.unschedulable.reasons())
    reserved = {name: sum(engine.ledger.account(name).demands.values()) for name in engine.world.clusters}
    unready = dict.fromkeys(engine.world.clusters, 0)
    for binding in engine.lagging.values():
        for target in binding.targets if binding.progress else ():
            if (count := binding.unready_in(target)) and target.name in unready:
                unready[target.name] += count
    return metrics.Gauges(
        queue.depths() | {"parked": reasons.total()},
        reasons,
        reserved,
        len(engine.breaches),
        len(engine.budget.moving),
        unready,
    )
