"""Running totals of the replicas that are reserved in one cluster, and so missing from its summary."""

from dataclasses import dataclass, field

from berth_contract.demand import Demand
from berth_kube.quantity import Resources, add
from berth_scheduler.api.cluster import Summary
from berth_scheduler.room.models import ModelNodes


@dataclass(slots=True)
class Account:
    resources: Resources = field(default_factory=dict)
    demands: dict[Demand, int] = field(default_factory=dict)
    _model: ModelNodes | None = None
    _left: tuple[Summary, Resources] | None = None

    def left(self, summary: Summary) -> Resources:
        """What the reservations leave of the summary's totals. Negative where they are overdrawn."""
        if self._left is None or self._left[0] is not summary:
            self._left = summary, add(dict(summary.free), self.resources, -1)
        return self._left[1]

    def model_nodes(self, summary: Summary) -> ModelNodes:
        """What the reservations leave of the summary's resource model."""
        if self._model is None or self._model.summary is not summary:
            self._model = ModelNodes(summary)
            for demand, count in self.demands.items():
                self._model.occupy(demand, count)
        return self._model

    def book(self, demand: Demand, change: int) -> None:
        if not change:
            return
        self._left = None
        if self._model and change > 0:
            self._model.occupy(demand, change)
        else:
            self._model = None
        add(self.resources, demand.total, change)
        self.demands[demand] = self.demands.get(demand, 0) + change
        if not self.demands[demand]:
            del self.demands[demand]
            self.resources = {name: amount for name, amount in self.resources.items() if amount}
