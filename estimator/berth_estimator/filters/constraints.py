"""What the filters find for one pod."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from berth_contract.room import ANY_POD, label_tag
from berth_estimator.admission.generated_labels import GENERATED_KEYS
from berth_estimator.cluster.labels import Counts, Mask
from berth_estimator.filters.cap import Cap
from berth_estimator.filters.holds import Taker
from berth_estimator.filters.spare import Copies
from berth_estimator.limit import Limit
from berth_kube.quantity import Resources
from berth_kube.selectors import Selector

_POD_AFFINITY = Limit("pod affinity: all in one domain", "add room in the smallest domain")


class Bar(NamedTuple):
    """Something that keeps the pod off some nodes."""

    cause: str
    remedy: str
    barred: Mask | Counts


class Column:
    """How many copies each node could take, if one thing were all that mattered."""

    __slots__ = ("_limit", "copies")
    #: Whether it is one of the node's allocatable resources, which any pod that goes gives back.
    is_resource = False

    def __init__(self, copies: Counts, limit: Limit) -> None:
        self.copies: Copies = np.maximum(copies, 0)
        self._limit = limit

    def limit(self, where: str) -> Limit:
        """For when it runs out first. `where` says which nodes are eligible, if not all."""
        return self._limit

    def lacking(self) -> Iterable[Bar]:
        """The nodes that never had any."""
        return ()

    def exhausted(self) -> Bar:
        return Bar(*self._limit, self.copies < 1)


class Constraints:
    __slots__ = (
        "bars",
        "caps",
        "columns",
        "draws",
        "eligible",
        "minds",
        "not_judged",
        "selected",
        "takers",
        "together",
        "why_together",
    )

    def __init__(self, nodes: Mask) -> None:
        #: The nodes that the pod's own selectors choose, and those that nothing at all bars.
        #: Either may be a table's own array, so neither is changed in place.
        self.selected = self.eligible = nodes
        #: Why the others are not eligible.
        self.bars: list[Bar | Callable[[], list[Bar]]] = []
        self.columns: list[Column] = []
        self.caps: list[Cap] = []
        #: Each node's domain, if all copies must follow the first into its own.
        self.together: Counts | None = None
        self.why_together = _POD_AFFINITY
        #: What each copy takes from its node. For assumed pods it adds up in `View.taken`.
        self.draws: Resources = {}
        #: What else copies take. For assumed pods it adds up in `View.held`.
        self.takers: list[Taker] = []
        #: See `Room` for these two.
        self.minds: list[str] = []
        self.not_judged: list[str] = []

    def bar(self, cause: str, remedy: str, barred: Mask) -> None:
        self.bars.append(Bar(cause, remedy, barred))
        self.eligible = self.eligible & ~barred

    def keep(self, allowed: Mask, bars: Callable[[], list[Bar]]) -> None:
        """The same, for a filter that most pods meet: its words wait until someone asks."""
        self.bars.append(bars)
        self.eligible = self.eligible & allowed

    def room(self) -> Copies:
        """What each node could take, by the bars and columns so far. Every pod takes a slot."""
        room: Copies = self.columns[0].copies * self.eligible
        for column in self.columns[1:]:
            room = np.minimum(room, column.copies)
        return room

    def mind(self, selector: Selector) -> None:
        """Notes tags of which any pod that matches `selector` bears one, as its template is written."""
        for each in selector:
            if each.operator == "In" and each.key not in GENERATED_KEYS:
                self.minds += [label_tag(each.key, value) for value in each.values]
                return
        self.minds.append(ANY_POD)


def domain_name(topology_key: str) -> str:
    usual = {"kubernetes.io/hostname": "node", "topology.kubernetes.io/zone": "zone"}
    return usual.get(topology_key, topology_key)
