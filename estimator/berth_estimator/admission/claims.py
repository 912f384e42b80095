"""The claims that come with a pod: whether they would be created, and what they take from a quota."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from berth_contract.shape import Shape, Storage
from berth_estimator.admission.review import Review
from berth_estimator.cluster.tables import Tables
from berth_estimator.limit import Limit
from berth_kube.quantity import Resources, add, show
from berth_kube.volumes import Claim


def with_claims(shape: Shape, storage: Storage, review: Review) -> Shape:
    """`storage` is that of the shape as written."""
    if not (shape.spec.volumes or storage.templates or shape.spec.resource_claims):
        return shape
    if shape.spec.resource_claims:
        quotas = review.tables.quotas.within(shape.namespace).values()
        if any("resource.k8s.io" in name for quota in quotas for name in quota.left):
            review.not_judged.append("quotas on devices and ResourceClaims")
    if len(review.demand.parts) > 1:
        review.not_judged.append("whether components compete for volumes or devices")
    volumes = review.tables.volumes
    # A claim template takes the place of a volume of its name.
    replaced = {each.metadata.name for each in storage.templates}
    spec = replace(
        shape.spec, volumes=tuple(each for each in shape.spec.volumes if each.name not in replaced)
    )
    if storage.templates and volumes.claims.readable is False:  # so we cannot tell which exist
        review.not_judged.append("claim templates, since PersistentVolumeClaims were not read")
        storage = storage._replace(templates=())
    storage = storage._replace(workload=review.workload, default_class=volumes.default_class())
    return replace(shape, spec=spec, storage=storage)


def out_of_range(tables: Tables, shape: Shape) -> Limit | None:
    """Why a LimitRange would refuse a claim that has yet to be created."""
    for name, limit_range in tables.limit_ranges.within(shape.namespace).items():
        for bounds in limit_range.bounds:
            if bounds.type != "PersistentVolumeClaim":
                continue
            for claim in (*(each for _, each in shape.claims_of_each_copy), *_to_come(tables, shape)):
                size = claim.spec.size
                least, most = bounds.least.get("storage", size), bounds.most.get("storage", size)
                if not least <= size <= most:
                    side, bound = ("least", least) if size < least else ("most", most)
                    rule, remedy = f"at {side} {show('storage', bound)}", f"or change LimitRange {name}"
                    return Limit(f"LimitRange {name}: {rule} per claim", f"claim {rule}, {remedy}")
    return None


def usage_of_each_copy(shape: Shape) -> Resources:
    total: Resources = {}
    for _, claim in shape.claims_of_each_copy:
        add(total, _usage(claim, shape))
    return total


class SharedClaims:
    """The claims that the pods of reservations share. Each is charged once, until it exists."""

    def __init__(self) -> None:
        self._pods: dict[str, Counter[Shape]] = {}

    def add(self, shape: Shape, pods: int) -> None:
        shapes = self._pods.setdefault(shape.namespace, Counter())
        shapes[shape] += pods
        if not shapes[shape]:
            del shapes[shape]
        if not shapes:
            del self._pods[shape.namespace]

    def usage(self, tables: Tables, namespace: str, own: list[Shape]) -> tuple[Resources, list[str]]:
        """Of these claims together with those of `own`, and the names of what the latter use."""
        total: Resources = {}
        if namespace not in self._pods and not any(shape.storage.coming for shape in own):
            return total, []
        reserved, asked = (
            {each.metadata.name: _usage(each, shape) for shape in shapes for each in _to_come(tables, shape)}
            for shapes in (self._pods.get(namespace, ()), own)
        )
        for usage in (reserved | asked).values():
            add(total, usage)
        return total, [name for usage in asked.values() for name in usage]


def _to_come(tables: Tables, shape: Shape) -> Iterator[Claim]:
    claims = tables.volumes.claims
    if shape.storage.coming and claims.readable is not False:
        missing = {name for name in shape.spec.claim_names if not claims.get(name, shape.namespace)}
        yield from (each for each in shape.storage.coming if each.metadata.name in missing)


def _usage(claim: Claim, shape: Shape) -> Resources:
    usage = {"requests.storage": claim.spec.size, "persistentvolumeclaims": 1}
    name = shape.storage.default_class if claim.storage_class is None else claim.storage_class
    of_class = {f"{name}.storageclass.storage.k8s.io/{key}": amount for key, amount in usage.items() if name}
    return usage | of_class | {"count/persistentvolumeclaims": 1}
