"""Webster (Sainte-Laguë) apportionment, at a cost that does not depend on the number of seats."""

import heapq
import zlib
from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Ties:
    """Settles a seat to which several clusters have exactly the same claim."""

    uid: str
    placed: Mapping[str, int]

    def in_order(self, names: list[str]) -> list[str]:
        seed = _fnv1a(self.uid) if self.uid else 0
        if len(names) == 2:  # as Karmada, so that the two agree on a first placement
            return sorted(sorted(names, reverse=seed % 2 == 1), key=lambda name: not self.placed.get(name))
        return sorted(names, key=lambda name: (-self.placed.get(name, 0), _lot(seed, name), name))


def apportion(seats: int, weights: Mapping[str, int], ties: Ties) -> dict[str, int]:
    """As if each seat in turn went to the highest `weight / (2·seats + 1)`. Weights must not all be 0."""
    weights = {name: weight for name, weight in weights.items() if weight > 0}
    if not seats:
        return {}
    # No cluster ends below its share of all but one seat each, which leaves few to hand out singly.
    total, sure = sum(weights.values()), max(0, seats - len(weights))
    won = {name: weight * sure // total for name, weight in weights.items()}
    claims = [(-weight / (2 * won[name] + 1), won[name], name) for name, weight in weights.items()]
    heapq.heapify(claims)
    left = seats - sum(won.values())
    while left:
        quotient, held, name = heapq.heappop(claims)
        equals = [name]
        while claims and claims[0][0] == quotient and claims[0][1] == held:
            equals.append(heapq.heappop(claims)[2])
        for name in equals if len(equals) <= left else ties.in_order(equals)[:left]:
            won[name] = held + 1
            heapq.heappush(claims, (-weights[name] / (2 * held + 3), held + 1, name))
            left -= 1
    return won


def apportion_within(
    seats: int, weights: Mapping[str, int], caps: Mapping[str, int], ties: Ties
) -> dict[str, int]:
    """A share above its cap spills to the others. The caps of the weighted clusters must cover the seats."""
    full: dict[str, int] = {}
    while True:
        won = apportion(seats, weights, ties)
        over = {name: caps[name] for name, count in won.items() if count > caps[name]}
        if not over:
            return won | full
        full |= over
        seats -= sum(over.values())
        weights = {name: weight for name, weight in weights.items() if name not in over}


def _fnv1a(text: str) -> int:
    digest = 0x811C9DC5
    for byte in text.encode():
        digest = (digest ^ byte) * 0x01000193 & 0xFFFFFFFF
    return digest


def _lot(seed: int, name: str) -> int:
    """A number that looks random for each pair of workload and cluster."""
    mixed = (seed << 32 | zlib.crc32(name.encode())) * 0x9E3779B97F4A7C15 % 2**64
    return (mixed ^ mixed >> 32) * 0xD6E8FEB86659FD93 % 2**64 >> 32
