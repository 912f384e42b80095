"""NodeResourcesFit: every resource, and pod slots."""

from collections.abc import Iterable

from berth_contract.shape import Shape
from berth_estimator.cluster.nodes import NodeTable, is_counted
from berth_estimator.filters.constraints import Bar, Column, Constraints
from berth_estimator.filters.spare import Copies
from berth_estimator.filters.view import View
from berth_estimator.limit import Limit
from berth_kube.quantity import show


def constrain(shape: Shape, view: View, found: Constraints) -> None:
    for resource, amount in shape.requests.items():
        if is_counted(resource):
            copies = view.spare(resource).copies(amount)
            found.columns.append(_Resource(copies, view.table, resource, amount))
            found.draws[resource] = amount


class _Resource(Column):
    """Every estimate makes these, so their words are left until they are asked for."""

    __slots__ = ("_amount", "_name", "_table")
    is_resource = True

    def __init__(self, copies: Copies, table: NodeTable, name: str, amount: int) -> None:
        self.copies = copies
        self._table = table
        self._name = name
        self._amount = amount

    def limit(self, where: str) -> Limit:
        if self._name == "pods":
            return Limit("pod slots" + where, "add nodes")
        return Limit(self._name + where, f"add nodes or request less than {self._request()}")

    def lacking(self) -> Iterable[Bar]:
        yield Bar(f"no {self._name}", f"add nodes with {self._name}", ~self._table.offering(self._name))

    def exhausted(self) -> Bar:
        cause = "no pod slot free" if self._name == "pods" else f"under {self._request()} free"
        return Bar(cause, self.limit("").remedy, self.copies < 1)

    def _request(self) -> str:
        return f"{show(self._name, self._amount)} {self._name}"
