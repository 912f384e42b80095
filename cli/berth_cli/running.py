"""What has become of the replicas that a binding has in one cluster."""

from collections import Counter
from typing import NamedTuple

from berth_cli.inputs.member import Trouble
from berth_cli.inputs.snapshot import Snapshot
from berth_scheduler.api.binding import Binding, Target


class Running(NamedTuple):
    #: None if the member has not said.
    ready: int | None = None
    #: Pods that are Pending, or that could not be created.
    pending: int = 0
    cause: str = ""
    since: float = 0.0


def running_in(target: Target, binding: Binding, snapshot: Snapshot) -> Running:
    """By the member's own pods where they can be traced, and otherwise by what Karmada reports."""
    identity, progress = binding.resource.identity, binding.progress.get(target.name)
    ready = progress.ready if progress and progress.existing is not None else None
    member, unready = snapshot.members.get(target.name), binding.unready_in(target)
    if progress and progress.failure:
        return Running(
            ready, max(1, unready), f"cannot be applied: {progress.failure}", binding.last_scheduled
        )
    if member is None or not member.knows(identity):
        cause = "not Ready" if member else f"not Ready; the pods of {target.name} were not read"
        return Running(ready, unready, cause * bool(unready), binding.last_scheduled)

    troubles = Counter(member.pending(identity))
    if (refusal := member.refusal(identity)) or unready:
        missing = target.replicas - len(member.pods_of(identity))
        if refusal:
            troubles[refusal] += max(1, missing)
        elif min(missing, unready) > 0:
            troubles[Trouble("its pods have not been created", binding.last_scheduled)] += min(
                missing, unready
            )
    if not troubles:
        return Running(ready)
    [(cause, _)] = Counter(each.cause for each in troubles.elements()).most_common(1)
    return Running(ready, troubles.total(), cause, min(each.since for each in troubles))
