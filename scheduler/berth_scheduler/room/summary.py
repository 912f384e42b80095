"""Room by a cluster's status summary, less what has been reserved since."""

from functools import lru_cache

from berth_contract.demand import MAX_COUNT, Demand
from berth_contract.pools import NodePool
from berth_contract.room import Room
from berth_kube.quantity import Resources, scarcest
from berth_kube.selectors import untolerated
from berth_scheduler.api.cluster import Cluster, Summary
from berth_scheduler.room.account import Account
from berth_scheduler.room.displacement import displaces, footprint_of

_NO_SUMMARY = Summary({}, {}, 0, (), frozenset())


def summary_room(cluster: Cluster, demand: Demand, account: Account, *, models: bool) -> Room:
    summary = cluster.summary
    if summary is None:
        return _with_elastic(cluster, demand, 0, "no status summary")
    if not demand.shapes:
        return Room(MAX_COUNT)
    left, total = account.left(summary), demand.total
    if not (models and summary.modelled and len(total) > 1):
        count, resource = scarcest(left, total)
        return _with_elastic(cluster, demand, count, _limit(resource))
    count, resource = scarcest(left, {r: n for r, n in total.items() if r not in summary.modelled})
    limit = _limit(resource)
    if (modelled := account.model_nodes(summary).count(demand)) < count:
        count, limit = modelled, "resource models, by status summary"
    overdrawn = min(0, scarcest(left, total)[0]) if cluster.pools else 0
    return _with_elastic(cluster, demand, overdrawn or count, limit)


def summary_ceiling(cluster: Cluster, account: Account, *, models: bool) -> Resources:
    """No more of a demand fit by `summary_room` than go into this, elastic nodes aside."""
    summary = cluster.summary or _NO_SUMMARY
    ceiling = dict(account.left(summary))
    if models:
        modelled = {name: account.model_nodes(summary).total(name) for name in summary.modelled}
        ceiling |= modelled | {"pods": max(ceiling.get("pods", 0), modelled.get("pods", 0))}
    return {name: max(0, amount) for name, amount in ceiling.items()}


def stock_room(cluster: Cluster, demand: Demand, account: Account, answer: int) -> Room:
    """A stock estimator knows nothing of reservations, so the most that they could take is subtracted."""
    count, resource = scarcest(account.left(cluster.summary or _NO_SUMMARY), demand.total)
    own = footprint_of(demand)
    answer -= sum(
        [displaces(footprint_of(other), own) * reserved for other, reserved in account.demands.items()]
    )
    if answer <= count:
        return _with_elastic(cluster, demand, answer, "by a stock estimator")
    return _with_elastic(cluster, demand, count, _limit(resource))


@lru_cache(maxsize=256)
def _limit(resource: str) -> str:
    return "pod slots, by status summary" if resource == "pods" else f"{resource}, by status summary"


def _with_elastic(cluster: Cluster, demand: Demand, count: int, limit: str) -> Room:
    """A negative `count` is demand that is already waiting for new nodes."""
    free = count if 0 <= count <= MAX_COUNT else MAX_COUNT * (count > 0)
    if not cluster.pools:
        return Room(free, limit)
    summary = cluster.summary or _NO_SUMMARY
    elastic = sum(_addable(pool, summary) * _per_node(pool, demand) for pool in cluster.pools)
    return Room(free, limit, max(0, elastic + min(0, count)))


def _addable(pool: NodePool, summary: Summary) -> int:
    """A summary does not say which nodes are the pool's, so all that could be are taken to be."""
    existing = min(
        -(-summary.allocatable.get(name, 0) // amount) for name, amount in pool.size.items() if amount
    )
    return max(0, pool.max_nodes - min(existing, existing if summary.nodes is None else summary.nodes))


def _per_node(pool: NodePool, demand: Demand) -> int:
    for shape, _ in demand.shapes:
        if not shape.accepts_node(pool.labels) or untolerated(pool.taints, shape.spec.tolerations):
            return 0
    return scarcest(pool.size, demand.total)[0]
