"""DynamicResources: the devices of a pod's ResourceClaims and their templates."""

import numpy as np

from berth_contract.shape import Shape
from berth_estimator.cluster.cel import NotJudged
from berth_estimator.cluster.devices import device_claim_stock
from berth_estimator.cluster.labels import Mask
from berth_estimator.cluster.sites import reached
from berth_estimator.filters.constraints import Constraints
from berth_estimator.filters.device_bundles import Match, Plan
from berth_estimator.filters.device_search import Constraint, Request, Want
from berth_estimator.filters.holds import by_row
from berth_estimator.filters.supply import at_most, draw_on, follow, lacks, refuse, room_so_far
from berth_estimator.filters.view import View
from berth_estimator.limit import Limit
from berth_kube.devices import DeviceClaim, DeviceRequest, ExactRequest
from berth_kube.model import object_key

#: Of one ResourceClaim, as the API has it.
MAX_USERS = 256
MAX_PLANS = 64


def constrain(shape: Shape, view: View, found: Constraints) -> None:
    if not shape.spec.resource_claims:
        return
    devices, namespace = view.tables.devices, shape.namespace
    found.minds.append(devices.inventory.stock)
    if not devices.slices.is_known or devices.claims.readable is False:
        found.not_judged.append("device claims, since ResourceSlices or ResourceClaims were not read")
        return
    requests: list[Request] = []
    for name in dict.fromkeys(each.resource_claim_name for each in shape.spec.resource_claims):
        if name:
            requests += _share(name, namespace, len(requests), view, found)
    for each in shape.spec.resource_claims:
        if not (name := each.resource_claim_template_name):
            continue
        if (claim := devices.templates.get(name, namespace)) is None:
            lacks(view, found, devices.templates, name)
        else:
            requests += _requests(claim, len(requests), False, view, found)
    if requests:
        _allocate(_plan(view, tuple(requests)), view, found)


def _share(name: str, namespace: str, number: int, view: View, found: Constraints) -> list[Request]:
    """All copies use one claim. Gives its requests, if the first copy has yet to allocate them."""
    claims = view.tables.devices.claims
    claim, stock = claims.get(name, namespace), device_claim_stock(object_key(namespace, name))
    if claim is None or claim.is_going:
        lacks(view, found, claims, name)
        return []
    found.takers.append(by_row(stock))
    crowded = Limit(f"ResourceClaim {name}: {MAX_USERS} pods at most", "use a ResourceClaimTemplate")
    at_most(view, found, MAX_USERS - claim.users - view.held.total(stock), crowded)
    apart = Limit(f"the devices of ResourceClaim {name} are shared", "use a ResourceClaimTemplate")
    if claim.reach is not None:
        found.bar(*apart, ~reached(view.table.labels, claim.reach))
        return []
    requests, rows = _requests(claim.wants, number, True, view, found), view.held.indexes(stock)
    for bundle in _plan(view, tuple(requests)).bundles:
        follow(found, bundle.layout.domains(bundle.stocked, view.table.zeros), rows, apart)
    return [] if rows else requests


def _requests(
    claim: DeviceClaim, number: int, is_shared: bool, view: View, found: Constraints
) -> list[Request]:
    classes = view.tables.devices.classes

    def want(request: DeviceRequest, exact: ExactRequest) -> Want | None:
        if (device_class := classes.get(exact.device_class_name)) is None:
            lacks(view, found, classes, exact.device_class_name)
            return None
        if exact.admin_access or exact.allocation_mode not in ("ExactCount", "All"):
            found.not_judged.append(f"the device request {request.name}, for its access or allocation mode")
            return None
        if exact.capacity:
            found.not_judged.append("requests for part of a device's capacity")
        names = request.name, f"{request.name}/{exact.name}"
        return Want(
            exact.device_class_name,
            tuple([each.cel.expression for each in device_class.selectors + exact.selectors]),
            None if exact.allocation_mode == "All" else max(1, exact.count),
            tuple(
                Constraint(number, at, each.match_attribute)
                for at, each in enumerate(claim.constraints)
                if each.match_attribute and (not each.requests or any(n in each.requests for n in names))
            ),
            bool(exact.tolerations),
        )

    if not all(each.match_attribute for each in claim.constraints):
        found.not_judged.append("device constraints other than matchAttribute")
    requests = []
    for request in claim.requests:
        wants = tuple(filter(None, [want(request, exact) for exact in request.alternatives]))
        if not request.alternatives:
            found.not_judged.append(f"the device request {request.name}, which is of an unknown form")
        elif len(wants) == len(request.alternatives):
            requests.append(Request(wants, is_shared))
    return requests


def _plan(view: View, requests: tuple[Request, ...]) -> Plan:
    devices = view.tables.devices
    plans = devices.derived()
    plans[requests] = plan = plans.pop(requests, None) or Plan(devices, requests)
    if len(plans) > MAX_PLANS:
        del plans[next(iter(plans))]
    return plan


def _allocate(plan: Plan, view: View, found: Constraints) -> None:
    devices = view.tables.devices
    inventory = devices.inventory
    busy = inventory.numbers["claims"] > 0
    busy[devices.slots_of(view.tables.bound.absent)] = False
    busy |= view.held.column(inventory.stock, len(inventory)) != 0
    found.not_judged += plan.not_judged
    for match in plan.failures:
        _stumble(match, busy, view, found)
    for bundle in plan.bundles:
        try:
            supply = bundle.supply(busy)
        except NotJudged as error:
            found.not_judged.append(str(error))
            continue
        found.not_judged += bundle.not_judged
        what = f"devices of class {bundle.classes}"
        limit = Limit(what, f"add {what}, or ask for fewer or other ones")
        none = f"too few matching {what} are free" if bundle.stocked.any() else f"no matching {what}"
        draw_on([supply], view, found, limit, none)


def _stumble(match: Match, busy: Mask, view: View, found: Constraints) -> None:
    """To kube-scheduler, a selector's error on one node is the end of the attempt on all."""
    inventory = view.tables.devices.inventory
    layout, tried = inventory.sites.layout(), room_so_far(found) > 0
    failing = np.bincount(inventory.places()[match.failing & ~busy], minlength=layout.size) > 0
    if (layout.domains(failing, view.table.zeros) < layout.size)[tried].any():
        cause = f"a device selector reads {match.missing}, which some devices lack"
        refuse(view, found, cause, f"test for {match.missing} with has() first")
