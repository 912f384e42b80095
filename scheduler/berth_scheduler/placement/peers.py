"""Where the other members of a binding's affinity and anti-affinity groups are."""

from collections import Counter
from collections.abc import Iterable

from berth_scheduler.api.binding import Binding

#: Whether it is an affinity group, its namespace and its name.
Group = tuple[bool, str, str]


def groups_of(binding: Binding) -> list[Group]:
    named = (True, binding.groups.affinity_group), (False, binding.groups.anti_affinity_group)
    return [(together, binding.namespace, name) for together, name in named if name and binding.namespace]


class Peers:
    def __init__(self) -> None:
        self._entries: dict[str, tuple[list[Group], frozenset[str]]] = {}
        # Placed members of each group by cluster. The empty name counts them all.
        self._members: dict[Group, Counter[str]] = {}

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
                members.update(dict.fromkeys(("", *its_clusters), change))
                if not members[""]:
                    del self._members[group]
        return old[0] + groups

    def all_friends_in(self, binding: Binding, cluster: str) -> bool:
        group = True, binding.namespace, binding.groups.affinity_group
        return self._others(binding, group, cluster) == self._others(binding, group, "")

    def any_rival_in(self, binding: Binding, cluster: str) -> bool:
        return (
            self._others(binding, (False, binding.namespace, binding.groups.anti_affinity_group), cluster) > 0
        )

    def _others(self, binding: Binding, group: Group, cluster: str) -> int:
        if group not in self._members:
            return 0
        groups, clusters = self._entries.get(binding.key, ([], frozenset()))
        return self._members[group][cluster] - (group in groups and (not cluster or cluster in clusters))
