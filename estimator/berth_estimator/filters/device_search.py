"""Allocates the devices of one node to one pod after another: the first that fit, going back if need be."""

from typing import NamedTuple

from berth_estimator.cluster.cel import NotJudged

#: Of one claim, as the API has it.
MAX_DEVICES = 32
#: For all the nodes of one count together.
MAX_STEPS = 300_000


class Constraint(NamedTuple):
    """Tells apart two that name one attribute."""

    claim: int
    number: int
    attribute: str


class Want(NamedTuple):
    """One way to meet a request."""

    device_class: str
    selectors: tuple[str, ...]
    #: None for all that match.
    devices: int | None
    constraints: tuple[Constraint, ...]
    tolerates: bool


class Request(NamedTuple):
    wants: tuple[Want, ...]
    #: Its claim is shared, so only the first copy allocates.
    is_shared: bool


class Kind(NamedTuple):
    """All that the search knows of a device."""

    #: A bit for each want that it meets, counting through all the requests.
    meets: int
    #: A code for its value of each constrained attribute, or 0 if it has none.
    values: dict[str, int]


Picks = list[tuple[int, ...]]
_Agreed = dict[Constraint, int]


class Search:
    def __init__(self, requests: tuple[Request, ...]) -> None:
        bits = iter(range(sum(len(request.wants) for request in requests)))
        self._first = [[(1 << next(bits), want) for want in request.wants] for request in requests]
        self._later = [wants for wants, each in zip(self._first, requests, strict=True) if not each.is_shared]
        self._steps = 0
        self._requests = self._first
        self._kinds: list[Kind] = []
        self._free: list[int] = []

    def copies(self, kinds: list[Kind], free: list[int]) -> Picks:
        """The devices of each copy that gets any, as indexes of `kinds`. Raises NotJudged."""
        self._requests, self._kinds, self._free = self._first, kinds, free
        picks: Picks = []
        while taken := self._meet(0, (), {}):
            picks.append(taken)
            self._requests, self._free = self._later, [each for each in self._free if each not in taken]
        return picks

    def _meet(self, request: int, taken: tuple[int, ...], agreed: _Agreed) -> tuple[int, ...] | None:
        if request == len(self._requests):
            return taken
        for bit, want in self._requests[request]:
            self._spend(1 + len(self._kinds) // 8)
            candidates = [each for each in self._free if self._kinds[each].meets & bit and each not in taken]
            needed = want.devices or sum(1 for kind in self._kinds if kind.meets & bit)
            if 0 < needed <= MAX_DEVICES and (
                found := self._choose(request, want, candidates, needed, taken, agreed)
            ):
                return found
        return None

    def _choose(
        self,
        request: int,
        want: Want,
        candidates: list[int],
        needed: int,
        taken: tuple[int, ...],
        agreed: _Agreed,
    ) -> tuple[int, ...] | None:
        if not needed:
            return self._meet(request + 1, taken, agreed)
        tried = []  # where one device has failed, so will its like
        for at in range(len(candidates) - needed + 1):
            self._spend(1)
            if (kind := self._kinds[candidates[at]]) in tried:
                continue
            tried.append(kind)
            values = {each: kind.values[each.attribute] for each in want.constraints}
            if all(value and agreed.get(each, value) == value for each, value in values.items()):
                rest, with_it = candidates[at + 1 :], (*taken, candidates[at])
                if found := self._choose(request, want, rest, needed - 1, with_it, agreed | values):
                    return found
        return None

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise NotJudged("device requests with too many combinations")
