"""The filters for volumes, which all start from the pod's claims."""

from berth_contract.shape import Shape
from berth_estimator.admission.claims import out_of_range
from berth_estimator.filters import node_volume_limits, volume_binding, volume_restrictions, volume_zone
from berth_estimator.filters.constraints import Constraints
from berth_estimator.filters.pod_claims import claims_of
from berth_estimator.filters.supply import refuse
from berth_estimator.filters.view import View


def constrain(shape: Shape, view: View, found: Constraints) -> None:
    if shape.spec.volumes or shape.storage.templates:
        if problem := out_of_range(view.tables, shape):
            refuse(view, found, *problem)
        claims = claims_of(shape, view, found)
        for each in (volume_restrictions, volume_zone, node_volume_limits, volume_binding):
            each.constrain(claims, view, found)
