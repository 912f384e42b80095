"""Warns when an edited template cannot run where its workload is. It moves nothing: others may."""

from collections.abc import Iterator

from berth_scheduler.api.binding import Binding
from berth_scheduler.engine.engine import Engine
from berth_scheduler.engine.outcomes import Change, Fetch, Move
from berth_scheduler.engine.ports import Mode
from berth_scheduler.placement import wording
from berth_scheduler.placement.model import Request


class Rollouts:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._edited: dict[str, None] = {}

    def pods_changed(self, binding: Binding) -> None:
        if self._engine.estimators and binding.targets:
            self._edited[binding.key] = None

    def propose(self) -> Iterator[Move]:
        edited, self._edited = self._edited, {}
        return (Move(self, key, is_optional=True) for key in edited)

    def decide(self, move: Move, request: Request) -> Fetch | None:
        binding, world, estimators = request.binding, self._engine.world, self._engine.estimators
        names = [
            name for name in binding.placed if name in estimators and estimators[name].mode is Mode.BERTH
        ]
        clusters = [world.clusters[name] for name in names if name in world.clusters]
        if isinstance(rooms := self._engine.decider.rooms(binding, clusters), Fetch):
            return rooms
        stuck = [
            f"{room.unfit} of {binding.placed[cluster.name]} in {cluster.name} ({room.limit})"
            for cluster, room in zip(clusters, rooms, strict=True)
            if room.unfit
        ]
        if stuck:
            message = wording.clipped(
                f"The rollout cannot finish. No room for the new pods: {wording.listing(stuck)}"
            )
            self._engine.outputs.announce(binding, "RolloutCheckFailed", message)
        return None

    def carried_out(self, move: Move, change: Change) -> None:
        """It decides on none."""

    def refused(self, move: Move, binding: Binding, why: str) -> None:
        """It decides on none."""
