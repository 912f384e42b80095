"""A member cluster, as its Cluster object describes it."""

from functools import lru_cache

from msgspec.structs import replace

from berth_contract.pools import NodePool, decode_pools
from berth_kube.model import Labels, Model, Object, Resource
from berth_kube.quantity import Quantities, Quantity, Resources, add, parse, parse_all
from berth_kube.selectors import Taint

CLUSTERS = Resource("cluster.karmada.io/v1alpha1", "Cluster", "clusters")
ESTIMATOR_ADDRESS = "berth.scheduling/estimator-address"
ELASTIC_NODES = "berth.scheduling/elastic-nodes"
ADMISSION_PLUGINS = "berth.scheduling/admission-plugins"
MAX_ADMISSION_PLUGINS = 64


class _Range(Model, frozen=True):
    name: str = ""
    min: Quantity = 0


class _ResourceModel(Model, frozen=True):
    grade: int = 0
    ranges: tuple[_Range, ...] = ()


class _Spec(Model, frozen=True):
    provider: str = ""
    region: str = ""
    zone: str = ""
    zones: tuple[str, ...] = ()
    taints: tuple[Taint, ...] = ()
    sync_mode: str = "Push"
    resource_models: tuple[_ResourceModel, ...] = ()


class _ApiResource(Model, frozen=True):
    kind: str = ""


class _ApiEnablement(Model, frozen=True):
    group_version: str = ""
    resources: tuple[_ApiResource, ...] = ()


class _Modeling(Model, frozen=True):
    grade: int = 0
    count: int = 0


class _ResourceSummary(Model, frozen=True):
    allocatable: Quantities = {}
    allocated: Quantities = {}
    allocating: Quantities = {}
    allocatable_modelings: tuple[_Modeling, ...] = ()


class _NodeSummary(Model, frozen=True):
    total_num: int | None = None


class _Status(Model, frozen=True):
    api_enablements: tuple[_ApiEnablement, ...] = ()
    resource_summary: _ResourceSummary | None = None
    node_summary: _NodeSummary = _NodeSummary()


class ClusterObject(Object, frozen=True):
    spec: _Spec = _Spec()
    status: _Status = _Status()


class Summary(Model, frozen=True):
    allocatable: Resources
    #: Negative where pods are waiting for more than there is.
    free: Resources
    nodes: int | None
    #: For each grade of the resource model, roomiest first: its nodes, and the least that each has free.
    grades: tuple[tuple[int, Resources], ...]
    #: The resources that the model speaks of. Empty without a model.
    modelled: frozenset[str]


class Cluster(Model, frozen=True):
    name: str
    labels: Labels = {}
    provider: str = ""
    region: str = ""
    zones: tuple[str, ...] = ()
    taints: tuple[Taint, ...] = ()
    #: The API versions and kinds that it serves.
    apis: frozenset[tuple[str, str]] = frozenset()
    pulls: bool = False
    deleting: bool = False
    summary: Summary | None = None
    estimator_address: str = ""
    pools: tuple[NodePool, ...] = ()
    pools_fault: str = ""
    #: Those that its API server runs beyond the default ones.
    admission_plugins: tuple[str, ...] = ()
    #: Why the object cannot be read. The other fields are then the last that could.
    fault: str = ""

    def traits(self) -> "Cluster":
        """All that can change where workloads belong: everything but its present load."""
        return replace(self, summary=None, estimator_address="")


def cluster_of(found: ClusterObject) -> Cluster:
    meta, spec = found.metadata, found.spec
    try:
        pools, pools_fault = decode_pools(meta.annotations.get(ELASTIC_NODES, "[]")), ""
    except ValueError as error:
        pools, pools_fault = (), f"invalid {ELASTIC_NODES}: {error}"
    return Cluster(
        name=meta.name,
        labels=meta.labels,
        provider=spec.provider,
        region=spec.region,
        zones=spec.zones or ((spec.zone,) if spec.zone else ()),
        taints=spec.taints,
        apis=_apis(found.status.api_enablements),
        pulls=spec.sync_mode == "Pull",
        deleting=meta.deletion_timestamp is not None,
        summary=_summary(found),
        estimator_address=meta.annotations.get(ESTIMATOR_ADDRESS, "").strip(),
        pools=pools,
        pools_fault=pools_fault,
        admission_plugins=admission_plugins_in(meta.annotations.get(ADMISSION_PLUGINS, "")),
    )


def admission_plugins_in(text: str) -> tuple[str, ...]:
    """Written as for kube-apiserver's `--enable-admission-plugins`."""
    return tuple(sorted({name[:64] for name in text.replace(",", " ").split()[:MAX_ADMISSION_PLUGINS]}))


def unreadable_cluster(name: str, last_good: Cluster | None, fault: str) -> Cluster:
    return replace(last_good or Cluster(name), fault=fault)


@lru_cache(maxsize=64)
def _apis(enablements: tuple[_ApiEnablement, ...]) -> frozenset[tuple[str, str]]:
    return frozenset(
        (each.group_version, resource.kind) for each in enablements for resource in each.resources
    )


def _summary(found: ClusterObject) -> Summary | None:
    given = found.status.resource_summary
    if given is None:
        return None
    allocatable = parse_all(given.allocatable)
    free = add(add(dict(allocatable), parse_all(given.allocated), -1), parse_all(given.allocating), -1)
    models = found.spec.resource_models if given.allocatable_modelings else ()
    least = {
        model.grade: {each.name: parse(each.name, each.min) for each in model.ranges} for model in models
    }
    counts = {each.grade: each.count for each in given.allocatable_modelings if each.count > 0}
    return Summary(
        allocatable,
        free,
        found.status.node_summary.total_num,
        tuple(
            (counts[grade], least[grade] | {"pods": 110})
            for grade in sorted(counts.keys() & least.keys(), reverse=True)
        ),
        frozenset(name for resources in least.values() for name in resources),
    )
