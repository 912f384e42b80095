"""Exact Kubernetes quantities: CPU in millicores, everything else in whole units, rounded up."""

import re
from collections.abc import Mapping
from functools import lru_cache

Quantity = str | int | float
Quantities = dict[str, Quantity]
Resources = dict[str, int]

#: Larger amounts are read as this, so that `1e999999999` costs nothing and still fits nowhere.
HUGE = 2**63 - 1
MAX_LENGTH = 128

_SYNTAX = re.compile(
    r"([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d+)|([KMGTPE]i|[numkMGTPE]))?", re.ASCII
)
_TENS = {"n": -9, "u": -6, "m": -3, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_TWOS = {"Ki": 10, "Mi": 20, "Gi": 30, "Ti": 40, "Pi": 50, "Ei": 60}
_BINARY_SUFFIXES = {shift: suffix for suffix, shift in _TWOS.items()}


class BadQuantity(ValueError):
    def __init__(self, resource: str, quantity: Quantity, problem: str) -> None:
        super().__init__(f"{resource[:64]}: {str(quantity)[:32]!r} is {problem}")
        self.quantity = quantity


@lru_cache(maxsize=16384)
def parse(resource: str, quantity: Quantity) -> int:
    text = str(quantity).strip()
    match = _SYNTAX.fullmatch(text) if len(text) <= MAX_LENGTH else None
    if not match:
        raise BadQuantity(resource, quantity, "not a quantity")
    sign, whole, fraction, exponent, suffix = match.groups("")
    digits = int(whole + fraction) << _TWOS.get(suffix, 0)
    if digits and sign == "-":
        raise BadQuantity(resource, quantity, "negative")
    tens = int(exponent or _TENS.get(suffix, 0)) - len(fraction) + (3 if resource == "cpu" else 0)
    if tens:
        digits = digits * 10 ** min(tens, 20) if tens > 0 else -(-digits // 10 ** min(-tens, 2 * MAX_LENGTH))
    return digits if digits < HUGE else HUGE


def parse_all(quantities: Mapping[str, Quantity]) -> Resources:
    amounts = {}
    for name, quantity in quantities.items():  # quicker than a comprehension, for so few
        amounts[name] = parse(name, quantity)
    return amounts


def show(resource: str, amount: int) -> str:
    """The shortest usual spelling of `amount`."""
    if resource == "cpu":
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    lowest_bit = (amount & -amount).bit_length() - 1
    shift = min(lowest_bit // 10 * 10, 60)
    return f"{amount >> shift}{_BINARY_SUFFIXES[shift]}" if shift > 0 else str(amount)


def add(total: Resources, more: Mapping[str, int], times: int = 1) -> Resources:
    """Adds to `total` in place."""
    for name, amount in more.items():
        total[name] = total.get(name, 0) + amount * times
    return total


def raise_to(total: Resources, floor: Mapping[str, int]) -> Resources:
    """Raises `total` in place."""
    for name, amount in floor.items():
        total[name] = max(total.get(name, 0), amount)
    return total


def scarcest(free: Mapping[str, int], requests: Mapping[str, int]) -> tuple[int, str]:
    """How often `requests` goes into `free`, and what runs out first. Negative if overdrawn."""
    times, limit = HUGE, ""
    for name, amount in requests.items():
        if amount and (fits := free.get(name, 0) // amount) < times:
            times, limit = fits, name
    return times, limit
