"""NodeResourcesFit: every resource, and pod slots."""

from collections.abc import Iterable

from berth_contract.shape import Shape
from berth_estimator.cluster.labels import Counts
from berth_estimator.cluster.nodes import NodeTable, is_counted
from berth_estimator.filters.constraints import Bar, Column, Constraints
from berth_estimator.filters.view import View
from berth_estimator.limit import Limit
from berth_kube.quantity import show


def constrain(shape: Shape, view: View, found: Constraints) -> None:
    for resource, amount in shape.requests.items():
        if is_counted(resource):
            free = view.free(resource)
            if resource in view.kept_back:
                free = free - view.kept_back[resource]
            found.columns.append(
                _Resource(free if amount == 1 else free // amount, view.table, resource, amount)
            )
            found.draws[resource] = amount


class _Resource(Column):
    """Every estimate makes these, so their words are left until they are asked for."""

    __slots__ = ("_amount", "_name", "_table")
    is_resource = True

    def __init__(self, copies: Counts, table: NodeTable, name: str, amount: int) -> None:
        self.copies = copies
        self._table = table
        self._name = name
        self._amount = amount

    def limit(self, where: str) -> Limit:
        return Limit(("pod slots" if self._name == "pods" else self._name) + where, self._shortage().remedy)

    def lacking(self) -> Iterable[Bar]:
        yield Bar(f"no {self._name}", f"add nodes with {self._name}", ~self._table.offering(self._name))

    def exhausted(self) -> Bar:
        return Bar(*self._shortage(), self.copies < 1)

    def _shortage(self) -> Limit:
        if self._name == "pods":
            return Limit("no pod slot free", "add nodes")
        amount = f"{show(self._name, self._amount)} {self._name}"
        return Limit(f"under {amount} free", f"add nodes or request less than {amount}")
