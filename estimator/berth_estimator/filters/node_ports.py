"""NodePorts: host ports."""

from berth_contract.shape import Shape
from berth_estimator.filters.constraints import Column, Constraints
from berth_estimator.filters.view import View
from berth_estimator.limit import Limit


def constrain(shape: Shape, view: View, found: Constraints) -> None:
    if not shape.ports:
        return
    name = f"host port {shape.ports[0].number}"
    users = view.pods(lambda index, nodes: index.using_ports(shape.ports, nodes))
    found.bar(f"{name} in use", "free or drop the host port", users > 0)
    one_each = Limit(f"{name}: one per node", "add nodes or drop the host port")
    found.columns.append(Column(view.table.zeros + 1, one_each))
    found.minds += [f"port:{port.number}" for port in shape.ports]
