"""Why a count is no higher, in words. Kept apart from counting, which does not always need it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from berth_estimator.fitting.fit import Fit, Rule
from berth_kube.quantity import show


class Limit(NamedTuple):
    cause: str
    remedy: str


class Loss(NamedTuple):
    nodes: int
    cause: str
    remedy: str


def losses(fit: Fit) -> list[Loss]:
    """The nodes that cannot take even one copy, each counted under the first thing that rules it out."""
    left, found = fit.nodes.copy(), []
    before = np.count_nonzero(left)
    for cause, remedy, barred in (*_placement_rules(fit), *_resource_rules(fit)):
        left[barred] = False
        after = np.count_nonzero(left)
        if after < before:
            found.append(Loss(int(before - after), cause, remedy))
        before = after
    return found


def limit(fit: Fit) -> Limit:
    """The one thing that most needs to change for more to fit."""
    found = _tightest(fit)
    return found._replace(cause=f"{found.cause}, until promised pods land") if fit.is_held_back else found


def _tightest(fit: Fit) -> Limit:
    if not fit.room.any():
        found = losses(fit)
        if not found:
            return _by_other_copies(fit) or Limit("no nodes", "add nodes")
        return _behind_rules(fit) or Limit(found[-1].cause, found[-1].remedy)
    return _by_other_copies(fit) or _by_resource(fit)


def _behind_rules(fit: Fit) -> Limit | None:
    """A rule that bars nodes with room says more than a shortage on the nodes that are left."""
    roomy = fit.nodes & fit.selected
    for room in fit.by_resource.values():
        roomy &= room > 0
    barring = [(np.count_nonzero(roomy[rule.barred]), rule) for rule in _placement_rules(fit)]
    count, rule = max(barring, key=lambda each: each[0])
    if not count:
        return None
    return Limit(f"{rule.cause} on the nodes with room" if fit.eligible.any() else rule.cause, rule.remedy)


def _placement_rules(fit: Fit) -> Iterator[Rule]:
    yield Rule("node selector or affinity", "label nodes to match or relax the selector", ~fit.selected)
    if fit.access.minds_cordons:
        yield Rule("cordoned", "uncordon nodes", fit.table.cordoned)
    for taint, rows in fit.access.taints:
        yield Rule(f"taint {taint}", f"tolerate the taint {taint}", rows)
    yield from fit.pod_rules


def _resource_rules(fit: Fit) -> Iterator[Rule]:
    for resource in fit.by_resource:
        yield Rule(f"no {resource}", f"add nodes with {resource}", ~fit.table.offering(resource))
    for resource, room in fit.by_resource.items():
        yield Rule(*_shortage(fit, resource), room < 1)


def _by_other_copies(fit: Fit) -> Limit | None:
    if fit.caps and fit.count < fit.room.sum():
        tightest = fit.caps[0] if len(fit.caps) == 1 else min(fit.caps, key=lambda cap: cap.admits(fit.room))
        return Limit(tightest.cause, tightest.remedy)
    if fit.gathers:
        return Limit("pod affinity: all in one domain", "add room in the smallest domain")
    if fit.shape.ports and fit.count:
        return Limit(
            f"host port {fit.shape.ports[0].number}: one per node", "add nodes or drop the host port"
        )
    return None


def _by_resource(fit: Fit) -> Limit:
    usable = fit.room > 0
    scarcest = max(
        fit.by_resource, key=lambda name: np.count_nonzero((fit.by_resource[name] == fit.room) & usable)
    )
    name = "pod slots" if scarcest == "pods" else scarcest
    eligible, nodes = np.count_nonzero(fit.eligible), np.count_nonzero(fit.nodes)
    where = f" on {eligible} eligible of {nodes} nodes" if eligible < nodes else ""
    return Limit(name + where, _shortage(fit, scarcest).remedy)


def _shortage(fit: Fit, resource: str) -> Limit:
    if resource == "pods":
        return Limit("no pod slot free", "add nodes")
    amount = show(resource, fit.shape.requests[resource])
    return Limit(f"under {amount} {resource} free", f"add nodes or request less than {amount} {resource}")
