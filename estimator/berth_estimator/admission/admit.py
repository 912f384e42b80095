"""The pods of a demand, as this cluster would create them."""

from typing import NamedTuple

from berth_contract.demand import Demand, Shapes
from berth_contract.shape import shape_of
from berth_estimator.admission.generated_labels import generated_labels
from berth_estimator.cluster.tables import Tables
from berth_estimator.limit import Limit
from berth_kube import footprint
from berth_kube.pods import ResourceRequirements


class Admitted(NamedTuple):
    shapes: Shapes
    #: Why they would not be created at all.
    refusal: Limit | None = None
    not_judged: tuple[str, ...] = ()


def admit(tables: Tables, demand: Demand, workload: str) -> Admitted:
    ranges = [each for _, each in sorted(tables.limit_ranges.within(demand.namespace).items(), reverse=True)]
    added = generated_labels(tables.owners, workload) if workload and not demand.is_plain else {}
    if not ranges and not added:
        return Admitted(demand.shapes)
    defaults = ResourceRequirements(
        {name: amount for each in ranges for name, amount in each.requests.items()},
        {name: amount for each in ranges for name, amount in each.limits.items()},
    )
    shapes = []
    for shape, replicas in demand.shapes:
        if shape.labels is not None:
            shape = shape_of(shape.namespace, added | shape.labels, footprint.admitted(shape.spec, defaults))
        shapes.append((shape, replicas))
    return Admitted(tuple(shapes))
