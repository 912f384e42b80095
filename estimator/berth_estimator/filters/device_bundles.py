"""How many copies each place has devices for.

A bundle is those requests of a pod that compete for devices or constrain one another. Places whose free
devices are alike share one search.
"""

import time
from collections.abc import Iterator, Mapping

import numpy as np

from berth_estimator.cluster.cel import NotJudged, too_costly
from berth_estimator.cluster.devices import Devices
from berth_estimator.cluster.labels import Counts, Mask, distinct
from berth_estimator.cluster.slices import DRIVER, PARTITION, SHAREABLE, TAINTED
from berth_estimator.filters.device_search import MAX_DEVICES, Kind, Picks, Request, Search, Want
from berth_estimator.filters.holds import Hold
from berth_estimator.filters.supply import PLENTY, Supply

#: Each takes a bit.
MAX_WANTS = 32
#: For all the selectors of one pod.
MAX_CPU_SECONDS = 1.0


class Match:
    """The devices that meet a want, and those on which its selectors fail. Raises NotJudged."""

    def __init__(self, devices: Devices, want: Want, deadline: float) -> None:
        self.accepted: Mask = devices.inventory.labels.column(DRIVER).codes > 0
        self.failing: Mask = np.zeros_like(self.accepted)
        self.missing = ""
        for expression in want.selectors:
            if time.thread_time() > deadline:
                raise too_costly(expression)
            verdicts = devices.selectors.verdicts(expression)
            if (failing := self.accepted & verdicts.failing).any():
                self.failing, self.missing = self.failing | failing, verdicts.missing
            self.accepted &= verdicts.accepted


class Bundle:
    """Holds for as long as the slices and the layout do. Raises NotJudged."""

    def __init__(self, devices: Devices, requests: tuple[Request, ...], matches: list[Match]) -> None:
        inventory, wants = devices.inventory, [want for request in requests for want in request.wants]
        if len(wants) > MAX_WANTS:
            raise NotJudged(f"over {MAX_WANTS} device requests")
        self.requests = requests
        self.layout = layout = inventory.sites.layout()
        self.classes = " and ".join(dict.fromkeys(want.device_class for want in wants))
        self._stock = inventory.stock

        # Its devices, by place. A run is those of one place.
        meets = np.sum([match.accepted << bit for bit, match in enumerate(matches)], axis=0, dtype=np.int64)
        slots = np.flatnonzero((meets > 0) & (inventory.places() < layout.size - 1))
        order = np.lexsort((inventory.numbers["order"].take(slots), inventory.places().take(slots)))
        self._slots = slots = slots.take(order)
        self._places, self._starts, run_of = np.unique(
            inventory.places().take(slots), return_index=True, return_inverse=True
        )
        self._ends = np.append(self._starts[1:], len(slots))
        self._meets = meets.take(slots)
        self.stocked: Mask = np.bincount(self._places, minlength=layout.size) > 0

        def marked(label: str) -> Mask:
            return inventory.labels.column(label).codes.take(slots) > 0

        if marked(SHAREABLE).any():
            raise NotJudged("devices that several claims can share")
        if not (len(requests) == 1 and all(want.devices == 1 for want in wants)) and self._overlaps():
            raise NotJudged("requests for several devices, where a node reaches pools of different extent")
        self.not_judged = ["devices that are partitions of others"] if marked(PARTITION).any() else []
        if len(wants) > 1 and not all(want.devices for want in wants):  # kube-scheduler 1.34 loses its way
            self.not_judged.append("a request for all devices, beside other requests for them")
        self._usable = ~marked(TAINTED)
        if any(want.tolerates for want in wants) and not self._usable.all():
            self._usable[:] = True
            self.not_judged.append("tolerations of device taints")

        # Values are numbered afresh in each place, so that one that is unique to a node sets none apart.
        self._values: dict[str, Counts] = {}
        for attribute in {each.attribute for want in wants for each in want.constraints}:
            codes = inventory.labels.column(f"attributes/{attribute}").codes.take(slots)
            first_alike, alike = distinct([run_of, codes])
            self._values[attribute] = (first_alike.take(alike) - self._starts.take(run_of) + 1) * (codes > 0)
        is_plain = len(wants) == 1 and not self._values and not requests[0].is_shared
        #: How many devices each copy takes, if any of them will do.
        self._each = wants[0].devices if is_plain and (wants[0].devices or 0) <= MAX_DEVICES else None
        if not self._each:
            position = np.arange(len(slots)) - self._starts.take(run_of)
            examples, kind_of = distinct([position, self._meets, *self._values.values()])
            noise = np.random.default_rng(0).integers(2**63, size=(2, len(examples)), dtype=np.uint64)
            # A run's fingerprint is the sum of these over its free devices and its busy ones.
            self._if_free, self._if_busy = noise.take(kind_of, axis=1)
        self._picks: dict[int, Picks] = {}
        self._problem = ""

    def supply(self, busy: Mask) -> Supply:
        """`busy` is by slot."""
        if self._problem:
            raise NotJudged(self._problem)
        free = self._usable & ~busy.take(self._slots)
        copies = np.zeros(self.layout.size, np.int64)
        picks: list[Picks] = []
        like: Counts = self._starts
        if len(free) and self._each:
            copies[self._places] = np.add.reduceat(free, self._starts, dtype=np.int64) // self._each
        elif len(free):
            picks, like = self._search(free)
            each_its_own = any(not request.is_shared for request in self.requests)
            counts = [len(each) if each_its_own else PLENTY * bool(each) for each in picks]
            copies[self._places] = np.array(counts).take(like)

        def taken(shares: Mapping[int, int]) -> Iterator[int]:
            runs = np.searchsorted(self._places, list(shares)).tolist()
            for run, count in zip(runs, shares.values(), strict=True):
                start, end = self._starts[run], self._ends[run]
                if self._each:
                    yield from self._slots[start:end][free[start:end]][: count * self._each].tolist()
                else:
                    chosen = [start + each for pick in picks[like[run]][:count] for each in pick]
                    yield from self._slots.take(chosen).tolist()

        return Supply(self.layout, copies, lambda shares: Hold(self._stock, dict.fromkeys(taken(shares), 1)))

    def _search(self, free: Mask) -> tuple[list[Picks], Counts]:
        """What each distinct run gives, and which of those each run is like."""
        sums = np.add.reduceat(np.where(free, self._if_free, self._if_busy), self._starts)
        fingerprints, like = np.unique(sums, return_inverse=True)
        examples = np.zeros(len(fingerprints), np.int64)
        examples[like] = np.arange(len(like))
        if len(self._picks) > 2 * len(sums) + 1000:
            self._picks.clear()
        search, found = Search(self.requests), []
        for fingerprint, run in zip(fingerprints.tolist(), examples.tolist(), strict=True):
            if fingerprint not in self._picks:
                devices = range(self._starts[run], self._ends[run])
                kinds = [
                    Kind(int(self._meets[at]), {name: int(codes[at]) for name, codes in self._values.items()})
                    for at in devices
                ]
                try:
                    self._picks[fingerprint] = search.copies(kinds, np.flatnonzero(free[devices]).tolist())
                except NotJudged as error:
                    self._problem = str(error)
                    raise
            found.append(self._picks[fingerprint])
        return found, like

    def _overlaps(self) -> bool:
        layout = self.layout
        places = self.stocked[: layout.rows].astype(np.int64)
        for index in np.flatnonzero(self.stocked[layout.rows : -1]):
            places[layout.wide[index]] += 1
        return bool(places.max(initial=0) > 1)


class Plan:
    """The bundles of some requests."""

    def __init__(self, devices: Devices, requests: tuple[Request, ...]) -> None:
        self.bundles: list[Bundle] = []
        self.not_judged: list[str] = []
        #: Of each want whose selectors fail on some devices.
        self.failures: list[Match] = []
        judged: list[tuple[Request, list[Match]]] = []
        deadline = time.thread_time() + MAX_CPU_SECONDS
        for request in requests:
            try:
                judged.append((request, [Match(devices, want, deadline) for want in request.wants]))
            except NotJudged as error:
                self.not_judged.append(str(error))
        self.failures = [match for _, matches in judged for match in matches if match.missing]
        for group in _entangled(judged):
            its_requests = tuple(judged[at][0] for at in group)
            try:
                self.bundles.append(Bundle(devices, its_requests, [m for at in group for m in judged[at][1]]))
            except NotJudged as error:
                self.not_judged.append(str(error))


def _entangled(requests: list[tuple[Request, list[Match]]]) -> list[list[int]]:
    groups: list[tuple[list[int], Mask, set[object]]] = []
    for at, (request, matches) in enumerate(requests):
        members, devices = [at], np.any([match.accepted for match in matches], axis=0)
        constraints: set[object] = {each for want in request.wants for each in want.constraints}
        apart = []
        for group in groups:
            if constraints & group[2] or (devices & group[1]).any():
                members, devices, constraints = members + group[0], devices | group[1], constraints | group[2]
            else:
                apart.append(group)
        groups = [*apart, (members, devices, constraints)]
    return [sorted(members) for members, _, _ in groups]
