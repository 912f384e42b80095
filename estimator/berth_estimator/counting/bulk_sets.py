"""Packs sets onto many nodes at once, where first-fit's loop over the nodes would take too long.

A number of sets is tried by giving all of each component's pods a node in turn, so the count is that of
a real packing. Spreading each component evenly leaves every node a mix, as first-fit does.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from berth_estimator.cluster.labels import Counts, narrowed
from berth_kube.quantity import Resources, add

#: The search ends once the count is known to within this share.
PRECISION = 1 / 512


class Pods(NamedTuple):
    """One component."""

    replicas: int
    requests: Resources
    #: What each node could take of these alone.
    room: Counts


def pack_in_bulk(free: dict[str, Counts], components: list[Pods], most: int) -> int:
    fitting, most = 0, min(most, _by_totals(free, components))
    for in_order, tiers in _ways(components):
        # The first way usually comes near the totals, and the others no nearer.
        too_many, sets = most + 1, fitting + _margin(fitting) if fitting else most - most // 16
        while too_many - fitting > _margin(fitting):
            if _all_fit(sets, dict(free), in_order, tiers):
                fitting = sets
            else:
                too_many = sets
            sets = (fitting + too_many) // 2
    return fitting


def _by_totals(free: dict[str, Counts], components: list[Pods]) -> int:
    one_set: Resources = {}
    for each in components:
        add(one_set, each.requests, each.replicas)
    return min(int(free[name].sum(dtype=float)) // amount for name, amount in one_set.items())


def _margin(sets: int) -> int:
    return max(1, int(sets * PRECISION))


def _ways(components: list[Pods]) -> Iterator[tuple[list[Pods], list[Counts]]]:
    largest_first = sorted(components, key=lambda each: each.room.sum() / np.count_nonzero(each.room))
    yield largest_first, (tiers := _tiers(largest_first))
    scarcest_first = sorted(components, key=lambda each: each.room.sum() / each.replicas)
    yield scarcest_first, _tiers(scarcest_first)
    # Small nodes hold no mix, and may be better filled one by one.
    yield largest_first, [_one_node_each(tier_of) for tier_of in tiers]


def _one_node_each(tier_of: Counts) -> Counts:
    place = np.empty_like(tier_of)
    place[np.argsort(narrowed(tier_of), kind="stable")] = np.arange(len(tier_of))
    return place


def _tiers(components: list[Pods]) -> list[Counts]:
    """For each component, the nodes ranked by how badly those after it need them."""
    need, tiers = np.zeros(len(components[0].room)), list[Counts]()
    for each in reversed(components[1:]):
        need += (each.room > 0) * (each.replicas / each.room.sum())
        tiers.insert(0, np.unique(need).searchsorted(need))
    return tiers


def _all_fit(sets: int, free: dict[str, Counts], components: list[Pods], tiers: list[Counts]) -> bool:
    room = components[0].room
    for (each, following), tier_of in zip(pairwise(components), tiers, strict=True):
        placed = _evenly(sets * each.replicas, room, tier_of)
        if placed.sum() < sets * each.replicas:
            return False
        for name, amount in each.requests.items():
            free[name] = free[name] - placed * amount
        room = _room(following, free)
    return bool(room.sum() >= sets * components[-1].replicas)


def _room(pods: Pods, free: dict[str, Counts]) -> Counts:
    room = pods.room
    for name, amount in pods.requests.items():
        room = np.minimum(room, free[name] // amount)
    return room


def _evenly(pods: int, room: Counts, tier_of: Counts) -> Counts:
    """Fills tier after tier. In the last that is needed, every node gives the same share of its room."""
    in_tier = np.bincount(tier_of, room)
    up_to = in_tier.cumsum()
    if (last := int(up_to.searchsorted(pods))) == len(up_to):
        return room
    share = 1 - (up_to[last] - pods) / in_tier[last]
    so_far = ((room * (tier_of == last)).cumsum() * share + 0.5).astype(np.int64)
    placed: Counts = room * (tier_of < last) + so_far
    placed[1:] -= so_far[:-1]
    return np.minimum(placed, room)
