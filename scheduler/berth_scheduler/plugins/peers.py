"""Where the other members of a binding's affinity and anti-affinity groups are."""

from collections import Counter
from collections.abc import Iterable, Iterator

from berth_scheduler.api.binding import Binding

#: Whether it is an affinity group, its namespace and its name.
Group = tuple[bool, str, str]


def groups_of(binding: Binding) -> list[Group]:
    named = (True, binding.groups.affinity_group), (False, binding.groups.anti_affinity_group)
    return [(together, binding.namespace, name) for together, name in named if name and binding.namespace]


class Peers:
    def __init__(self) -> None:
        self._entries: dict[str, tuple[list[Group], frozenset[str]]] = {}
        #: For each group, how many of its members are on each set of clusters.
        self._members: dict[Group, Counter[frozenset[str]]] = {}

    def record(self, key: str, groups: list[Group], clusters: Iterable[str]) -> list[Group]:
        """Returns the groups for which something changed."""
        entry = groups, frozenset(clusters if groups else ())
        old = self._entries.pop(key, ([], frozenset()))
        if entry[1]:
            self._entries[key] = entry
        if old == entry or not (old[1] or entry[1]):
            return []
        for (its_groups, its_clusters), change in ((old, -1), (entry, 1)):
            for group in its_groups if its_clusters else ():
                members = self._members.setdefault(group, Counter())
                members[its_clusters] += change
                if not members[its_clusters]:
                    del members[its_clusters]
                if not members:
                    del self._members[group]
        return old[0] + groups

    def friends(self, binding: Binding) -> Iterator[frozenset[str]]:
        return self._others(binding, (True, binding.namespace, binding.groups.affinity_group))

    def all_friends_in(self, binding: Binding, cluster: str, lost: frozenset[str]) -> bool:
        """A friend that is only on `lost` clusters is nowhere, and will follow whoever moves first."""
        return all(cluster in clusters or clusters <= lost for clusters in self.friends(binding))

    def any_rival_in(self, binding: Binding, cluster: str) -> bool:
        group = False, binding.namespace, binding.groups.anti_affinity_group
        return any(cluster in clusters for clusters in self._others(binding, group))

    def _others(self, binding: Binding, group: Group) -> Iterator[frozenset[str]]:
        groups, own = self._entries.get(binding.key, ([], frozenset()))
        for clusters, members in self._members.get(group, Counter()).items():
            if members > (group in groups and clusters == own):
                yield clusters
