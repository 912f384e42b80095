"""Limits on the rules of one demand, far above real use, so that no count holds up the others."""

from berth_contract.demand import Shapes
from berth_contract.shape import Shape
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
        if shape.spec.volumes or shape.storage.templates or shape.spec.resource_claims:
            _check_claims(shape)
    if rules > MAX_POD_RULES:
        raise ValueError(f"more than {MAX_POD_RULES} pod affinity terms and spread constraints")


def _check_claims(shape: Shape) -> None:
    if len(shape.spec.volumes) + len(shape.storage.templates) + len(shape.spec.resource_claims) > MAX_CLAIMS:
        raise ValueError(f"more than {MAX_CLAIMS} claims for volumes and devices")
    for claim in (*shape.storage.coming, *(each for _, each in shape.claims_of_each_copy)):
        _ = claim.spec.size  # a bad quantity must fail here, and not in the quota that others share
