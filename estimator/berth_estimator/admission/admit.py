"""The pods of a demand, as this cluster would create them. Quota comes after counting: see `quota`."""

from dataclasses import dataclass

from berth_contract.demand import Demand, Shapes
from berth_contract.shape import shape_of
from berth_estimator.admission import limit_ranger, optional_plugins, priority, runtime_class, sidecars
from berth_estimator.admission.claims import with_claims
from berth_estimator.admission.generated_labels import with_generated_labels
from berth_estimator.admission.review import Forbidden, Review
from berth_estimator.admission.size import check_size
from berth_estimator.cluster.tables import Tables
from berth_estimator.limit import Limit

#: In the API server's order. Each returns the pod's spec, the same object if unchanged, or raises Forbidden.
STEPS = (limit_ranger.admit, priority.admit, optional_plugins.admit, runtime_class.admit, sidecars.admit)


@dataclass(slots=True)
class Admitted:
    shapes: Shapes
    #: Why they would not be created at all. There are no shapes then.
    refusal: Limit | None = None
    not_judged: tuple[str, ...] = ()


def admit(tables: Tables, demand: Demand, workload: str) -> Admitted:
    """Raises ValueError for a demand that cannot be counted."""
    check_size(demand.shapes)
    review, shapes, changed = Review(tables, demand, workload, []), [], False
    if tables.quotas.readable is False:
        review.not_judged.append("ResourceQuotas, which may not be read")
    for written, replicas in demand.shapes:
        spec, review.is_template = written.spec, written.labels is not None
        try:
            for step in STEPS:
                spec = step(spec, review)
        except Forbidden as error:
            return Admitted((), error.limit)
        if spec.scheduling_gates:
            review.not_judged.append("scheduling gates")
        shape = written if spec is written.spec else shape_of(written.namespace, written.labels, spec)
        shape = with_claims(with_generated_labels(shape, review), written.storage, review)
        shapes.append((shape, replicas))
        changed |= shape is not written
    return Admitted(tuple(shapes) if changed else demand.shapes, None, tuple(review.not_judged))
