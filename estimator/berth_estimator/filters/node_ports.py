"""NodePorts: host ports."""

import numpy as np

from berth_contract.shape import Shape
from berth_estimator.cluster.labels import Mask
from berth_estimator.filters.constraints import Column, Constraints
from berth_estimator.filters.view import View
from berth_estimator.limit import Limit
from berth_kube.selectors import NODE_NAME, equalities

_OWN_LABELS = ("kubernetes.io/hostname", NODE_NAME)


def constrain(shape: Shape, view: View, found: Constraints) -> None:
    if not shape.ports:
        return
    name = f"host port {shape.ports[0].number}"
    users = view.pods(lambda index, nodes: index.using_ports(shape.ports, nodes))
    found.bar(f"{name} in use", "free or drop the host port", users > 0)
    if users.any() and (elastic := view.nodes & ~view.table.real).any():
        taken = _taken_by_daemons(shape, view, elastic)
        found.bar(f"{name} in use by a DaemonSet", "drop the host port", taken)
    one_each = Limit(f"{name}: one per node", "add nodes or drop the host port")
    found.columns.append(Column(view.table.zeros + 1, one_each))
    found.minds += [f"port:{port.number}" for port in shape.ports]


def _taken_by_daemons(shape: Shape, view: View, elastic: Mask) -> Mask:
    """A new node gets the DaemonSets that run on the nodes which its pool has already."""
    table, held = view.table, np.zeros_like(elastic)
    for owner, pods in view.tables.owners.pods.items():
        for pod in pods.values() if owner.startswith("apps/DaemonSet/") else ():
            if not any(port.collides(each) for port in shape.ports for each in pod.traits.ports):
                break  # its other pods are alike
            if pod.node in table.row_of:
                held[table.row_of[pod.node]] = True
    taken, unseen = np.zeros_like(elastic), elastic.copy()
    for name, node in table.records.items() if held.any() else ():
        if node.elastic and unseen[table.row_of[name]]:
            labels = {key: value for key, value in node.labels.items() if key not in _OWN_LABELS}
            pool = table.labels.select(equalities(labels))
            unseen &= ~pool
            if (pool & held).any():
                taken |= pool & elastic
    return taken
