"""Proposes to move replicas that cannot start where they are."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import structlog

from berth_scheduler.api.binding import Binding
from berth_scheduler.engine.engine import Engine
from berth_scheduler.engine.outcomes import Change, Fetch, Move
from berth_scheduler.placement import wording
from berth_scheduler.placement.model import Decision, Request, Trigger
from berth_scheduler.placement.triggers import applied_placement

SOURCE = "karmada-descheduler"
#: Replicas do not go back to a cluster where they were stuck for this long. It doubles each time.
BACKOFF_SECONDS = 1800.0
MAX_BACKOFF_SECONDS = 86_400.0

_KINDS = (("apps/v1", "Deployment"), ("apps/v1", "StatefulSet"))

log = structlog.get_logger()


class Suspect(NamedTuple):
    """A binding with replicas that are not Ready in a cluster."""

    binding: Binding
    cluster: str
    may_have_claims: bool


@dataclass
class _History:
    """Kept for as long as a binding has replicas that are not Ready, and the same template."""

    template: bytes
    #: By cluster: stuck pods that have been moved, but that the member has not removed yet.
    going: dict[str, int] = field(default_factory=dict)
    #: By cluster: when replicas last left it, and for how long they stay away.
    left: dict[str, tuple[float, float]] = field(default_factory=dict)
    last_failure: str = ""


class StuckReplicas:
    """Each round is `suspects`, `learn` for each, and `propose`."""

    def __init__(self, engine: Engine, moved: Callable[[int], None] = lambda _: None) -> None:
        self._engine = engine
        self._moved = moved
        self._histories: dict[str, _History] = {}
        self._found: dict[str, tuple[Binding, dict[str, int]]] = {}
        #: By binding, the clusters in which a rollout has a stuck pod.
        self._rolling: dict[str, list[str]] = {}

    def suspects(self) -> list[Suspect]:
        suspects, histories = [], {}
        for binding in self._engine.lagging.values():
            lagging = [each.name for each in binding.targets if binding.lags_in(each)]
            if not self._may_move(binding):
                continue
            workload, known = self._engine.workloads.of(binding), self._histories.get(binding.key)
            template = workload.demand if workload else b""
            histories[binding.key] = known if known and known.template == template else _History(template)
            if binding.observed_generation == binding.generation:
                suspects += [Suspect(binding, name, not workload or workload.has_claims) for name in lagging]
        self._histories, self._found, self._rolling = histories, {}, {}
        return suspects

    def learn(self, suspect: Suspect, stuck: int | None) -> None:
        """`stuck` is the estimator's count, or None if it gave none."""
        if stuck is None:
            return
        binding, cluster, _ = suspect
        if stuck and cluster in binding.progress and binding.progress[cluster].is_rolling:
            self._rolling.setdefault(binding.key, []).append(cluster)
            self._found.setdefault(binding.key, (binding, {}))
        assigned, going = binding.placed[cluster], self._histories[binding.key].going
        # Pods that a scale-down has yet to remove are the stuck ones, and have been replaced already.
        existing = binding.progress[cluster].existing if cluster in binding.progress else None
        if stuck < going.get(cluster, 0) or (existing is not None and existing <= assigned):
            going.pop(cluster, None)
        stuck -= max(going.get(cluster, 0), (existing or 0) - assigned)
        if (stuck := min(stuck, assigned - binding.ready_in(cluster))) > 0:
            self._found.setdefault(binding.key, (binding, {}))[1][cluster] = stuck

    def propose(self) -> Iterator[Move]:
        now = self._engine.timers.now()
        for key, (binding, stuck) in self._found.items():
            lately = [name for name, (at, away) in self._histories[key].left.items() if now < at + away]
            avoid = dict.fromkeys(lately, "its replicas were stuck lately")
            yield Move(self, key, binding.generation, dict(sorted(stuck.items())), avoid)

    def decide(self, move: Move, request: Request) -> Decision | Fetch | None:
        """Behind one stuck pod of a rollout wait all the old ones that the new template cannot replace."""
        decider, clusters = self._engine.decider, self._engine.world.clusters
        rolling = [clusters[name] for name in self._rolling.get(move.key, ()) if name in clusters]
        if isinstance(rooms := decider.rooms(request.binding, rolling), Fetch):
            return rooms
        for cluster, room in zip(rolling, rooms, strict=True):
            if room.unfit > move.leave.get(cluster.name, 0):
                move.leave[cluster.name] = room.unfit
        if not move.leave:
            return None
        avoid = {**move.avoid, **dict.fromkeys(move.leave, "its replicas are stuck")}
        return decider.decide(replace(request, leave=move.leave, avoid=avoid), Trigger.MOVE)

    def carried_out(self, move: Move, change: Change) -> None:
        history = self._histories.setdefault(move.key, _History(b""))
        for cluster, count in move.leave.items():
            history.going[cluster] = history.going.get(cluster, 0) + count
            away = 2 * history.left[cluster][1] if cluster in history.left else BACKOFF_SECONDS
            history.left[cluster] = self._engine.timers.now(), min(away, MAX_BACKOFF_SECONDS)
        self._moved(total := sum(move.leave.values()))
        log.info("moved stuck replicas", binding=move.key, out_of=_listed(move))
        result = wording.placement(change.targets or ())
        message = f"Moved {total} stuck replicas ({_listed(move)}). Result: {{{result}}}"
        self._engine.outputs.announce(change.binding, "DescheduleBindingSucceed", message, SOURCE)

    def refused(self, move: Move, binding: Binding, why: str) -> None:
        history = self._histories.setdefault(move.key, _History(b""))
        message = f"Cannot move stuck replicas ({_listed(move)}): {why}"
        if history.last_failure != message:
            history.last_failure = message
            self._engine.outputs.announce(binding, "DescheduleBindingFailed", message, SOURCE)

    def _may_move(self, binding: Binding) -> bool:
        if (
            (binding.resource.api_version, binding.resource.kind) not in _KINDS
            or not binding.belongs_to(self._engine.settings.scheduler_name)
            or binding.deleting
            or (binding.move and not binding.move.failure)
        ):
            return False
        with suppress(ValueError):
            applied = applied_placement(binding.applied_placement)
            return applied is not None and applied.strategy.follows_room
        return False


def _listed(move: Move) -> str:
    return wording.listing([f"{count} from {cluster}" for cluster, count in move.leave.items()])
