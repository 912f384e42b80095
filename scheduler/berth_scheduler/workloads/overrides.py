"""Finds the override rules for an object in a cluster, in Karmada's order, without going through them all."""

from collections.abc import Callable, Iterator, Mapping
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from berth_kube.model import Labels, ObjectReference
from berth_kube.selectors import Selector, matches
from berth_scheduler.api.cluster import Cluster
from berth_scheduler.api.override import Override, Rule
from berth_scheduler.api.policy import ResourceSelector
from berth_scheduler.workloads.documents import labels_of, unpack
from berth_scheduler.workloads.patching import Patched, patched

Rules = tuple[Rule, ...]


class _Match(IntEnum):
    """A closer match is applied later, and so wins."""

    ALL = 0
    BY_LABEL = 1
    BY_NAME = 2


class _Filed(NamedTuple):
    policy: str
    #: The selector's own, which narrows a cluster-wide policy.
    namespace: str
    labels: Selector = ()


class _Selectors:
    """Those of one scope for one kind."""

    def __init__(self) -> None:
        self.of_all: list[_Filed] = []
        self._by_name: dict[str, list[_Filed]] = {}
        #: Each under a label that it needs, or None if it needs no particular one.
        self._by_label: dict[tuple[str, str] | None, list[_Filed]] = {}

    def add(self, policy: str, selector: ResourceSelector) -> None:
        filed = _Filed(policy, selector.namespace)
        if selector.name:
            self._by_name.setdefault(selector.name, []).append(filed)
        elif selector.label_selector:
            filed = filed._replace(labels=selector.label_selector.compile())
            needed = [(each.key, value) for each in filed.labels[:1] for value in each.values]
            for label in needed if needed and filed.labels[0].operator == "In" else [None]:
                self._by_label.setdefault(label, []).append(filed)
        else:
            self.of_all.append(filed)

    def closely(
        self, named: ObjectReference, get_labels: Callable[[], Labels]
    ) -> Iterator[tuple[str, _Match]]:
        if self._by_label:
            labels = get_labels()
            for label in (None, *labels.items()):
                for each in self._by_label.get(label, ()):
                    if each.namespace in ("", named.namespace) and matches(each.labels, labels):
                        yield each.policy, _Match.BY_LABEL
        for each in self._by_name.get(named.name, ()):
            if each.namespace in ("", named.namespace):
                yield each.policy, _Match.BY_NAME


class Selection:
    """The rules of some policies, in order. Objects that the same policies select share one."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self._by_cluster: dict[str, tuple[Cluster, Rules]] = {}

    def in_cluster(self, cluster: Cluster) -> Rules:
        known = self._by_cluster.get(cluster.name)
        if known is None or known[0] is not cluster:
            rules = [each for each in self.rules if each.clusters is None or each.clusters.matches(cluster)]
            known = self._by_cluster[cluster.name] = cluster, tuple(rules)
        return known[1]


_NO_RULES = Selection(())


class Overrides:
    """An index of the policies as they are at one moment. A scope is a namespace, or "" for the cluster."""

    def __init__(self, by_key: Mapping[str, Override]) -> None:
        self._rules = {key: each.rules for key, each in by_key.items() if each.rules}
        self._of_everything: dict[str, list[str]] = {}
        self._selectors: dict[tuple[str, str, str], _Selectors] = {}
        self._selection = lru_cache(maxsize=4096)(self._ordered)
        for key in self._rules:
            scope = key.rpartition("/")[0]
            if not by_key[key].selectors:
                self._of_everything.setdefault(scope, []).append(key)
            for each in by_key[key].selectors:
                self._selectors.setdefault((scope, each.api_version, each.kind), _Selectors()).add(key, each)

    def __bool__(self) -> bool:
        return bool(self._rules)

    def select(self, scope: str, named: ObjectReference, get_labels: Callable[[], Labels]) -> Selection:
        selectors = self._selectors.get((scope, named.api_version, named.kind))
        if selectors is None and scope not in self._of_everything:
            return _NO_RULES
        close = tuple(selectors.closely(named, get_labels)) if selectors else ()
        return self._selection(scope, selectors, named.namespace, close)

    def _ordered(
        self, scope: str, selectors: _Selectors | None, namespace: str, close: tuple[tuple[str, _Match], ...]
    ) -> Selection:
        of_kind = (
            [each.policy for each in selectors.of_all if each.namespace in ("", namespace)]
            if selectors
            else []
        )
        found = dict.fromkeys([*self._of_everything.get(scope, ()), *of_kind], _Match.ALL) | dict(close)
        keys = sorted(found, key=lambda key: (found[key], key))
        return Selection(tuple([rule for key in keys for rule in self._rules[key]]))


class Overridden:
    """One object under the overrides. Cluster-wide policies go first, and then those of its namespace."""

    def __init__(self, overrides: Overrides, named: ObjectReference, packed: bytes) -> None:
        self._overrides, self._named, self._packed = overrides, named, packed
        #: By the rules before them, which may have changed the labels by which they select.
        self._namespaced: dict[Rules, Selection] = {}
        self._patched: dict[Rules, Patched] = {}
        self._cluster_wide = overrides.select("", named, lambda: self._labels(()))
        self.has_rules = bool(self._cluster_wide.rules or self._after(()).rules)

    def rules(self, cluster: Cluster) -> Rules:
        first = self._cluster_wide.in_cluster(cluster) if self._cluster_wide.rules else ()
        then = self._after(first)
        return first + then.in_cluster(cluster) if then.rules else first

    def under(self, rules: Rules) -> Patched:
        if rules not in self._patched:
            self._patched[rules] = patched(unpack(self._packed), rules)
        return self._patched[rules]

    def _after(self, first: Rules) -> Selection:
        if first not in self._namespaced:
            named = self._named
            self._namespaced[first] = (
                self._overrides.select(named.namespace, named, lambda: self._labels(first))
                if named.namespace
                else _NO_RULES
            )
        return self._namespaced[first]

    def _labels(self, rules: Rules) -> Labels:
        return labels_of(self.under(rules).document)
