"""Which nodes can reach a volume, some storage capacity or a device.

Things that the same nodes can reach share a site. For counting, each site falls in a place: its node's row if
it has only one, so that most counts are plain columns, and otherwise a number past the last row.
"""

from typing import NamedTuple

import numpy as np

from berth_estimator.cluster.labels import Counts, LabelTable, Mask, widened
from berth_estimator.cluster.nodes import NodeTable
from berth_kube.selectors import NODE_NAME, NodeSelector, Selector, equalities, matches

#: A node must match one of these.
Reach = tuple[Selector, ...]
EVERYWHERE: Reach = ((),)


def reach_of(selector: NodeSelector | None) -> Reach:
    return EVERYWHERE if selector is None else tuple(term.compile() for term in selector.node_selector_terms)


def only_node(name: str) -> Reach:
    return (equalities({NODE_NAME: name}),)


def reached(nodes: LabelTable, reach: Reach) -> Mask:
    found = np.zeros(len(nodes), np.bool_)
    for term in reach:
        found |= nodes.select(term)
    return found


class Layout(NamedTuple):
    rows: int
    #: By site. The last place is for sites that no node reaches.
    place_of: Counts
    #: The rows of each place that follows those of single nodes, narrowest first.
    wide: list[Counts]

    @property
    def size(self) -> int:
        return self.rows + len(self.wide) + 1

    def domains(self, stocked: Mask, elsewhere: Counts) -> Counts:
        """A code for each node's narrowest stocked place. Nodes that reach none go by `elsewhere`."""
        domain = elsewhere + self.size
        for index in np.flatnonzero(stocked[self.rows : -1])[::-1]:
            domain[self.wide[index]] = self.rows + index
        return np.where(stocked[: self.rows], np.arange(self.rows), domain)


class _Site:
    __slots__ = ("number", "reach", "rows", "users")

    def __init__(self, number: int, reach: Reach) -> None:
        self.number, self.reach, self.users = number, reach, 0
        self.rows: set[int] = set()


class Sites:
    def __init__(self, nodes: NodeTable) -> None:
        self._nodes = nodes
        self._sites: dict[Reach, _Site] = {}
        self._unused: list[int] = []
        # Under each label of which a node needs one in order to reach it (or None).
        self._by_label: dict[tuple[str, str] | None, set[_Site]] = {}
        self._of_row: dict[int, set[_Site]] = {}
        # The row of each site that has exactly one, else -1; and the rows of wider ones, once asked for.
        self._home: Counts = np.zeros(0, np.int64)
        self._wide: dict[_Site, Counts | None] = {}
        self._layout: Layout | None = None
        nodes.on_add.append(self._node_added)
        nodes.on_remove.append(self._node_removed)

    def enter(self, reach: Reach) -> int:
        site = self._sites.get(reach) or self._open(reach)
        site.users += 1
        return site.number

    def leave(self, reach: Reach) -> None:
        site = self._sites[reach]
        site.users -= 1
        if site.users:
            return
        del self._sites[reach]
        self._unused.append(site.number)
        for label in _needed_labels(reach):
            self._by_label[label].remove(site)
            if not self._by_label[label]:
                del self._by_label[label]
        for row in site.rows:
            self._of_row[row].remove(site)
        site.rows.clear()
        self._changed(site)

    def layout(self) -> Layout:
        """The same object for as long as nothing changes."""
        rows = len(self._nodes.real)
        if self._layout is None or self._layout.rows != rows:
            place_of = np.where(self._home < 0, rows + len(self._wide), self._home)
            wide: list[Counts] = []
            for site in sorted(self._wide, key=lambda each: len(each.rows)):
                if (its_rows := self._wide[site]) is None:
                    self._wide[site] = its_rows = np.fromiter(site.rows, np.int64, len(site.rows))
                place_of[site.number] = rows + len(wide)
                wide.append(its_rows)
            self._layout = Layout(rows, place_of, wide)
        return self._layout

    def _open(self, reach: Reach) -> _Site:
        number = self._unused.pop() if self._unused else len(self._sites)
        if number == len(self._home):
            self._home = widened(self._home, number + max(8, number // 8))
        self._sites[reach] = site = _Site(number, reach)
        for label in _needed_labels(reach):
            self._by_label.setdefault(label, set()).add(site)
        labels = self._nodes.labels
        site.rows = {row for row in np.flatnonzero(reached(labels, reach)).tolist() if labels.rows[row]}
        for row in site.rows:
            self._of_row.setdefault(row, set()).add(site)
        self._changed(site)
        return site

    def _node_added(self, row: int) -> None:
        if not self._sites:
            return
        labels = self._nodes.labels.rows[row]
        for site in {site for label in (None, *labels.items()) for site in self._by_label.get(label, ())}:
            if any(matches(term, labels) for term in site.reach):
                site.rows.add(row)
                self._of_row.setdefault(row, set()).add(site)
                self._changed(site)

    def _node_removed(self, row: int) -> None:
        for site in self._of_row.pop(row, ()):
            site.rows.remove(row)
            self._changed(site)

    def _changed(self, site: _Site) -> None:
        self._layout = None
        self._home[site.number] = next(iter(site.rows)) if len(site.rows) == 1 else -1
        if len(site.rows) > 1:
            self._wide[site] = None
        else:
            self._wide.pop(site, None)


def _needed_labels(reach: Reach) -> set[tuple[str, str] | None]:
    needed: set[tuple[str, str] | None] = set()
    for term in reach:
        listing = [each for each in term if each.operator == "In"]
        # Of a zone and a host name, the second says more.
        rule = min(listing, key=lambda each: "name" not in each.key, default=None)
        needed.update([(rule.key, value) for value in rule.values] if rule else [None])
    return needed
