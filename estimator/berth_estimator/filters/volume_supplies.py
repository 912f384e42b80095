"""How many copies each place can serve with unbound claims of one class. Shared claims are served once."""

from collections.abc import Mapping

import numpy as np

from berth_estimator.cluster.labels import Counts, Mask
from berth_estimator.cluster.nodes import CEILING
from berth_estimator.cluster.storage_kinds import CLASS, wanted_of
from berth_estimator.filters.holds import Hold
from berth_estimator.filters.pod_claims import PodClaim
from berth_estimator.filters.supply import PLENTY, Supply
from berth_estimator.filters.view import View
from berth_kube.selectors import Selector, equalities


def available_volumes(claims: list[PodClaim], view: View, *, with_held: bool = False) -> Supply | None:
    """None if no volume suits any of them. The smallest claim goes first, and takes the smallest volume."""
    inventory = view.tables.volumes.available
    if claims[0].class_name not in inventory.labels.column(CLASS).code_of:
        return None
    claims = sorted(claims, key=lambda each: each.spec.size)
    sizes, places, layout = inventory.numbers["size"], inventory.places(), inventory.sites.layout()
    wanted = [wanted_of(each.spec, each.class_name) for each in claims]
    of_kind: dict[Selector, Mask] = {each: inventory.labels.select(each) for each in dict.fromkeys(wanted)}
    held = 0 if with_held else view.held.column(inventory.stock, len(inventory))
    suits = [
        of_kind[kind] & (sizes >= min(each.spec.size, CEILING)) & (held == 0)
        for each, kind in zip(claims, wanted, strict=True)
    ]
    if not any(each.any() for each in suits):
        return None

    def bind(shares: Mapping[int, int]) -> dict[int, list[list[int]]]:
        """The volumes of each copy in these places, one by one."""
        is_asked = np.zeros(layout.size, np.bool_)
        is_asked[list(shares)] = True
        slots = np.flatnonzero(np.any(suits, axis=0) & is_asked.take(places))
        queues: dict[int, list[list[int]]] = {place: [[] for _ in claims] for place in shares}
        slots = slots.take(np.argsort(-sizes.take(slots), kind="stable"))
        for at, suit in enumerate(suits):
            own = slots[suit.take(slots)]
            for slot, place in zip(own.tolist(), places.take(own).tolist(), strict=True):
                queues[place][at].append(slot)
        return {place: _serve(claims, queues[place], most) for place, most in shares.items()}

    copies = np.full(layout.size, PLENTY)
    if len(of_kind) > 1 and (np.sum(list(of_kind.values()), axis=0) > 1).any():
        # An early claim may take the only volume that suits a later one.
        stocked = np.unique(places[suits[0]]).tolist()
        copies[:] = 0
        for place, bound in bind(dict.fromkeys(stocked, PLENTY)).items():
            copies[place] = len(bound) if any(not each.key for each in claims) else PLENTY * len(bound)
    else:
        for at, suit in enumerate(suits):
            rivals = [each for each, kind in zip(claims[at:], wanted[at:], strict=True) if kind == wanted[at]]
            each_copy = sum(not each.key for each in rivals)
            stock = np.bincount(places, suit, layout.size).astype(np.int64)
            np.minimum(copies, _times(stock, len(rivals) - each_copy, each_copy), out=copies)

    def take(shares: Mapping[int, int]) -> Hold:
        slots = (slot for bound in bind(shares).values() for volumes in bound for slot in volumes)
        return Hold(inventory.stock, dict.fromkeys(slots, 1))

    return Supply(layout, copies, take)


def _serve(claims: list[PodClaim], queues: list[list[int]], most: int) -> list[list[int]]:
    """Each claim's queue has the volumes that suit it, largest first."""
    bound: list[list[int]] = []
    gone: set[int] = set()
    while len(bound) < most and queues:
        volumes = []
        for queue in queues:
            while queue and queue[-1] in gone:
                queue.pop()
            if not queue:
                return bound
            gone.add(queue[-1])
            volumes.append(queue[-1])
        if not bound:
            queues = [queue for queue, claim in zip(queues, claims, strict=True) if not claim.key]
        bound.append(volumes)
    return bound


def storage_capacity(claims: list[PodClaim], view: View) -> Supply:
    """kube-scheduler compares each claim with the capacity and subtracts nothing. Here they add up."""
    inventory, name = view.tables.volumes.capacity, claims[0].class_name
    places, layout = inventory.places(), inventory.sites.layout()
    once, each_copy = (
        min(sum(each.spec.size for each in claims if bool(each.key) == is_shared), CEILING)
        for is_shared in (True, False)
    )
    suits = inventory.labels.select(equalities({CLASS: name}))
    freed = _freed(name, suits, view)
    suits &= inventory.numbers["largest"] + freed >= min(max(each.spec.size for each in claims), CEILING)
    left = inventory.numbers["total"] + freed - view.held.column(inventory.stock, len(inventory))
    served = _times(left, once, each_copy) * suits

    def take(shares: Mapping[int, int]) -> Hold:
        unserved, amounts, extra = dict(shares), {}, once
        slots = np.flatnonzero((served > 0) & np.isin(places, list(shares)))
        for slot, place, most in zip(
            *(each.tolist() for each in (slots, places[slots], served[slots])), strict=True
        ):
            if count := min(most, unserved[place]):
                unserved[place] -= count
                amounts[slot], extra = count * each_copy + extra, 0
        return Hold(inventory.stock, amounts)

    return Supply(layout, np.bincount(places, served, layout.size).astype(np.int64), take)


def _freed(name: str, of_class: Mask, view: View) -> Counts:
    """What each capacity gets back from the ephemeral volumes of the pods that are supposed gone."""
    tables, freed = view.tables.volumes, np.zeros(len(of_class), np.int64)
    places, layout = tables.capacity.places(), tables.sites.layout()
    for pod in view.tables.bound.absent.values():
        claims = filter(None, [tables.claims.get(each, pod.traits.namespace) for each in pod.claims])
        size = sum(each.spec.size for each in claims if each.is_ephemeral and each.storage_class == name)
        if size and (row := view.table.row_of.get(pod.node)) is not None:
            wide = [layout.rows + index for index, rows in enumerate(layout.wide) if row in rows]
            freed[np.flatnonzero(of_class & np.isin(places, [row, *wide]))[:1]] += min(size, CEILING)
    return freed


def _times(stock: Counts, once: int, each_copy: int) -> Counts:
    if not each_copy:
        return (stock >= once) * PLENTY
    return np.clip((stock - once) // each_copy, 0, PLENTY)
