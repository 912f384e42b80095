"""Filters and scores the clusters, and finds how much room each has."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from berth_contract.demand import MAX_COUNT
from berth_contract.room import Room
from berth_scheduler.api.binding import Binding
from berth_scheduler.api.cluster import Cluster
from berth_scheduler.api.placement import Strategy
from berth_scheduler.placement import wording
from berth_scheduler.placement.model import (
    Barred,
    Candidate,
    Reason,
    Refusal,
    Request,
    Rooms,
    Trial,
    Unknown,
    World,
)
from berth_scheduler.plugins import Attempt, IfPlaced


class PluginError(Exception):
    pass


def filter_clusters(attempt: Attempt, request: Request, world: World, trial: Trial) -> list[Candidate]:
    placed, frozen = attempt.placed, dict(request.avoid)
    passed: list[Cluster] = []
    unreadable: list[Cluster] = []
    for cluster in world.clusters.values():
        if cluster.deleting:
            trial.rejected[cluster.name] = "", "is being deleted"
        elif not cluster.fault:
            passed.append(cluster)
        elif cluster.name in placed and _may_stay_unread(attempt, cluster):
            unreadable.append(cluster)
            frozen[cluster.name] = "its Cluster object is unreadable"
        else:
            trial.rejected[cluster.name] = "", "has an unreadable Cluster object"
    for name, (cluster, is_recent) in world.absent.items():
        if is_recent and name in placed and _may_stay_unread(attempt, cluster):
            unreadable.append(cluster)
            frozen[name] = cluster.fault

    for name, plugin in world.plugins.filters.items():
        with _running(name, "Filter", world, trial):
            if not plugin.applies(attempt):
                continue
            reject, remaining = plugin.reject, []
            for cluster in passed:
                if why := reject(attempt, cluster):
                    if cluster.name not in placed or plugin.if_placed is IfPlaced.LEAVE:
                        trial.rejected[cluster.name] = name, str(why)
                        continue
                    if plugin.if_placed is IfPlaced.STOP_GROWING:
                        frozen[cluster.name] = str(why)
                remaining.append(cluster)
            passed = remaining

    if not passed and not unreadable:
        tally = Counter(why for _, why in trial.rejected.values())
        raise Refusal(Reason.NO_CLUSTER_FIT, wording.no_cluster_fit(tally))
    held = attempt.binding.units(attempt.binding.targets)
    trial.candidates = [
        Candidate(
            c,
            c.name,
            c.name in placed and request.leave.get(c.name) != held[c.name],
            held.get(c.name, 0) - request.leave.get(c.name, 0),
            frozen.get(c.name, ""),
            unknown=c.name not in world.clusters,
        )
        for c in passed + unreadable
    ]
    if attempt.affinity.overflow_affinities:
        for candidate in trial.candidates:
            candidate.tier = attempt.affinity.tier(candidate.cluster) or 0
    return trial.candidates


def score_clusters(attempt: Attempt, world: World, trial: Trial) -> None:
    for name, plugin in world.plugins.scores.items():
        with _running(name, "Score", world, trial):
            for candidate in trial.candidates:
                candidate.score += int(plugin.score(attempt, candidate.cluster))


def measure_room(
    request: Request, candidates: list[Candidate], world: World, rooms: Rooms, *, closely: bool
) -> bool:
    """False if an estimator has to be asked first. Unless `closely`, room only breaks ties, and none is."""
    found: list[Room] | None
    binding, clusters = request.binding, [candidate.cluster for candidate in candidates]
    measure = rooms.estimate if closely else rooms.from_summaries
    if not binding.is_workload and request.size:
        found = _room_for_a_first_copy(binding, clusters, measure)
    elif not binding.replicas and not binding.components:
        found = [Room(MAX_COUNT)] * len(clusters)
    elif binding.moves_whole and not counts_sets(request, world):
        found = rooms.pod_slots(clusters)
    else:
        found = measure(binding, clusters)
    if found is None:
        return False
    divides = binding.is_workload and request.placement.strategy is not Strategy.DUPLICATED
    # Replicas that the present template could not replace are no room, unless nothing may move or be added.
    shrinks = request.size < (sum if divides else max)([each.placed for each in candidates])
    for candidate, room in zip(candidates, found, strict=True):
        candidate.not_judged = room.not_judged
        if room.unfit and not (request.sticky or shrinks):
            candidate.placed = max(0, candidate.placed - room.unfit)
        if isinstance(room, Barred):
            candidate.limit = candidate.frozen = room.limit
        elif candidate.frozen and divides:
            candidate.limit = candidate.frozen
        else:
            candidate.free = binding.replicas if room.free >= MAX_COUNT and binding.replicas else room.free
            candidate.elastic, candidate.limit = room.elastic, candidate.cluster.pools_fault or room.limit
            candidate.unknown |= isinstance(room, Unknown)
    candidates.sort(key=lambda each: (each.tier, -each.score, -each.placed - each.free, each.name))
    return True


def lost_to_friends(binding: Binding, world: World) -> frozenset[str]:
    """The clusters of its affinity group that all of the group must leave."""
    if not binding.groups.affinity_group:
        return frozenset()

    def is_lost(name: str) -> bool:
        cluster = world.staying(name)
        return not cluster or (
            name in binding.evicted_from and any(taint.effect == "NoExecute" for taint in cluster.taints)
        )

    return frozenset(filter(is_lost, frozenset().union(*world.peers.friends(binding))))


def counts_sets(request: Request, world: World) -> bool:
    """Components are counted in whole sets when they must go to exactly one cluster, or room is required."""
    one_cluster = any(
        (each.spread_by_field, each.min_groups, each.max_groups) == ("cluster", 1, 1)
        for each in request.placement.spread_constraints
    )
    return "MultiplePodTemplatesScheduling" in world.gates and (one_cluster or request.options.require_room)


def _room_for_a_first_copy(
    binding: Binding, clusters: list[Cluster], measure: Callable[[Binding, list[Cluster]], list[Room] | None]
) -> list[Room] | None:
    """For a kind with no replica count, such as a CronJob. A cluster that has it already keeps it."""
    placed = binding.placed
    if (found := measure(binding, [each for each in clusters if each.name not in placed])) is None:
        return None
    measured = iter(found)
    return [Room(MAX_COUNT) if each.name in placed else next(measured) for each in clusters]


def _may_stay_unread(attempt: Attempt, cluster: Cluster) -> bool:
    """Only what can be told from its name takes replicas off a cluster that we cannot read."""
    return attempt.affinity.could_be_named(cluster.name) and cluster.name not in attempt.binding.evicted_from


@contextmanager
def _running(plugin: str, step: str, world: World, trial: Trial) -> Iterator[None]:
    began = time.perf_counter()
    try:
        yield
    except Exception as error:
        world.timed(step, plugin, "Error", time.perf_counter() - began)
        raise PluginError(f"plugin {plugin} failed: {error!r}") from error
    trial.timings.append((step, plugin, "Success", time.perf_counter() - began))
