"""The events that tell a binding's owners, and its workload's, what was decided."""

from berth_kube.events import EventRecorder
from berth_scheduler.api.binding import Binding


def announce(events: EventRecorder, binding: Binding, reason: str, message: str, source: str = "") -> None:
    for about in (binding.reference, binding.resource):
        events.record(
            about, source or binding.scheduler_name, reason, message, warning=reason.endswith("Failed")
        )
