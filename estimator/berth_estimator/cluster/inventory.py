"""Things that pods use up and that only some nodes can reach, held as columns. Each has a slot."""

from collections.abc import Callable

import numpy as np

from berth_estimator.cluster.labels import Counts, LabelTable, widened
from berth_estimator.cluster.nodes import CEILING
from berth_estimator.cluster.sites import Layout, Reach, Sites
from berth_kube.model import Labels

#: Hears the name of a stock, and the index in it that may no longer be what assumed pods took it for.
#: None stands for every index.
OnSpent = Callable[[str, int | None], None]


class Inventory:
    """A slot that is not in use has no labels."""

    def __init__(self, stock: str, sites: Sites, on_spent: OnSpent, *numbers: str) -> None:
        #: The name under which assumed pods hold its slots.
        self.stock = stock
        self.sites = sites
        self.labels = LabelTable()
        self.slot_of: dict[str, int] = {}
        self.numbers: dict[str, Counts] = {name: np.zeros(0, np.int64) for name in ("site", *numbers)}
        self.version = 0
        self._on_spent = on_spent
        self._reaches: dict[int, Reach] = {}
        self._places: tuple[Layout, Counts] | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def add(self, key: str, labels: Labels, reach: Reach, **numbers: int) -> None:
        site = self.sites.enter(reach)  # first, so that an update does not close its site and open it again
        self.discard(key)
        self.slot_of[key] = slot = self.labels.add(labels)
        self._reaches[slot] = reach
        if len(self.labels) > len(self.numbers["site"]):
            self.numbers = {name: widened(column, len(self.labels)) for name, column in self.numbers.items()}
        for name, number in (*numbers.items(), ("site", site)):
            self.numbers[name][slot] = min(number, CEILING)
        self.version += 1
        self._places = None

    def discard(self, key: str) -> None:
        if (slot := self.slot_of.pop(key, None)) is not None:
            self.labels.remove(slot)
            self.sites.leave(self._reaches.pop(slot))
            self.version += 1
            self._on_spent(self.stock, slot)

    def places(self) -> Counts:
        """Of each slot."""
        layout = self.sites.layout()
        if self._places is None or self._places[0] is not layout:
            self._places = layout, layout.place_of.take(self.numbers["site"])
        return self._places[1]
