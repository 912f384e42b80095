"""Limits on the rules of one demand, far above real use, so that no count holds up the others."""

from berth_contract.demand import Shapes
from berth_estimator.cluster.pods import MAX_RESOURCES

MAX_POD_RULES = 100
MAX_LIST = 1000
MAX_CLAIMS = 256


def check_size(shapes: Shapes) -> None:
    """Raises ValueError."""
    rules = 0
    for shape, _ in shapes:
        rules += len(shape.affinity) + len(shape.anti_affinity) + len(shape.spread)
        if len(shape.requests) > MAX_RESOURCES:
            raise ValueError(f"more than {MAX_RESOURCES} resources")
        if len(shape.ports) > MAX_LIST or len(shape.spec.tolerations) > MAX_LIST:
            raise ValueError(f"more than {MAX_LIST} host ports or tolerations")
        if (
            len(shape.spec.volumes) + len(shape.storage.templates) + len(shape.spec.resource_claims)
            > MAX_CLAIMS
        ):
            raise ValueError(f"more than {MAX_CLAIMS} claims for volumes and devices")
    if rules > MAX_POD_RULES:
        raise ValueError(f"more than {MAX_POD_RULES} pod affinity terms and spread constraints")
