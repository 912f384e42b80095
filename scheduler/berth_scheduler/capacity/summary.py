"""Room by a cluster's status summary, less what has been promised since."""

from berth_contract.demand import MAX_COUNT, Demand
from berth_contract.pools import NodePool
from berth_contract.room import Room
from berth_kube.quantity import Resources, scarcest
from berth_kube.selectors import untolerated
from berth_scheduler.api.cluster import Cluster, Summary
from berth_scheduler.capacity.ledger import Account
from berth_scheduler.capacity.load import displaces

_NO_SUMMARY = Summary({}, {}, 0, (), frozenset())


def summary_room(cluster: Cluster, load: Demand, account: Account, *, models: bool) -> Room:
    summary = cluster.summary
    if summary is None:
        return _with_elastic(cluster, load, 0, "no status summary")
    if not load.shapes:
        return Room(MAX_COUNT)
    if not (models and summary.modelled and len(load.total) > 1):
        count, resource = _by_totals(summary, load.total, account)
        return _with_elastic(cluster, load, count, _limit(resource))
    count, resource = _by_totals(
        summary, {r: n for r, n in load.total.items() if r not in summary.modelled}, account
    )
    limit = _limit(resource)
    if (modelled := account.model_nodes(summary).count(load)) < count:
        count, limit = modelled, "resource models, by status summary"
    overdrawn = min(0, _by_totals(summary, load.total, account)[0]) if cluster.pools else 0
    return _with_elastic(cluster, load, overdrawn or count, limit)


def stock_room(cluster: Cluster, load: Demand, account: Account, answer: int) -> Room:
    """A stock estimator knows nothing of promises, so the most that they could take is subtracted."""
    count, resource = _by_totals(cluster.summary or _NO_SUMMARY, load.total, account)
    answer -= sum([displaces(other, load) * promised for other, promised in account.loads.items()])
    if answer <= count:
        return _with_elastic(cluster, load, answer, "by a stock estimator")
    return _with_elastic(cluster, load, count, _limit(resource))


def _by_totals(summary: Summary, requests: Resources, account: Account) -> tuple[int, str]:
    free, promised = summary.free, account.resources
    if promised:
        free = {name: free.get(name, 0) - promised.get(name, 0) for name in requests}
    return scarcest(free, requests)


def _limit(resource: str) -> str:
    return "pod slots, by status summary" if resource == "pods" else f"{resource}, by status summary"


def _with_elastic(cluster: Cluster, load: Demand, count: int, limit: str) -> Room:
    """A negative `count` is demand that is already waiting for new nodes."""
    free = max(0, min(count, MAX_COUNT))
    if not cluster.pools:
        return Room(free, limit)
    summary = cluster.summary or _NO_SUMMARY
    elastic = sum(_addable(pool, summary) * _per_node(pool, load) for pool in cluster.pools)
    return Room(free, limit, max(0, elastic + min(0, count)))


def _addable(pool: NodePool, summary: Summary) -> int:
    """A summary does not say which nodes are the pool's, so all that could be are taken to be."""
    existing = min(
        -(-summary.allocatable.get(name, 0) // amount) for name, amount in pool.size.items() if amount
    )
    return max(0, pool.max_nodes - min(existing, existing if summary.nodes is None else summary.nodes))


def _per_node(pool: NodePool, load: Demand) -> int:
    for shape, _ in load.shapes:
        if not shape.accepts_node(pool.labels) or untolerated(pool.taints, shape.spec.tolerations):
            return 0
    return scarcest(pool.size, load.total)[0]
