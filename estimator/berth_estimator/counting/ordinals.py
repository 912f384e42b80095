"""A StatefulSet's pods are not alike: one that has claims already must go where their volumes are."""

from bisect import bisect_left
from collections.abc import Iterable

from msgspec.structs import replace

from berth_contract.demand import Shapes
from berth_contract.shape import Shape
from berth_estimator.cluster.tables import Tables
from berth_kube.model import object_key
from berth_kube.volumes import ClaimReference, Volume

#: Each takes a count of its own. The claim templates of pods after this many are left out.
MAX_SINGLED_OUT = 100


def in_turn(tables: Tables, shape: Shape, pods: int, existing: Iterable[str]) -> Shapes:
    """So many pods besides those with the `existing` keys, in order of ordinal, as runs of like ones."""
    storage, name = shape.storage, shape.storage.workload.rpartition("/")[2]
    stems = [f"{each.metadata.name}-{name}" for each in storage.templates]
    claimed = {
        n for stem in stems for n in tables.volumes.ordinals.get(object_key(shape.namespace, stem), ())
    }
    if not claimed:
        return ((shape, pods),)
    taken = sorted({int(end) for key in existing if (end := key.rpartition("-")[2]).isdecimal()})
    start, runs = storage.first_ordinal, []
    for number, ordinal in enumerate(sorted(each for each in claimed.difference(taken) if each >= start)):
        fresh = ordinal - start - (bisect_left(taken, ordinal) - bisect_left(taken, start))
        if fresh >= pods:
            break
        runs += [(shape, fresh)] * bool(fresh)
        if number == MAX_SINGLED_OUT:
            return *runs, (replace(shape, storage=storage._replace(templates=())), pods - fresh)
        runs.append((_with_own_claims(shape, [f"{stem}-{ordinal}" for stem in stems]), 1))
        start, pods = ordinal + 1, pods - fresh - 1
    return *runs, *[(shape, pods)] * bool(pods)


def _with_own_claims(shape: Shape, names: list[str]) -> Shape:
    storage = shape.storage
    volumes = tuple(Volume(persistent_volume_claim=ClaimReference(name)) for name in names)
    claims = tuple(
        replace(each, metadata=replace(each.metadata, name=name))
        for each, name in zip(storage.templates, names, strict=True)
    )
    return replace(
        shape,
        spec=replace(shape.spec, volumes=shape.spec.volumes + volumes),
        storage=storage._replace(templates=(), coming=claims + storage.coming),
    )
