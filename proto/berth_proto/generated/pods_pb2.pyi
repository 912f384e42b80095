from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class PodList(_message.Message):
    __slots__ = ("metadata", "items")
    METADATA_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    metadata: ListMeta
    items: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, metadata: _Optional[_Union[ListMeta, _Mapping]] = ..., items: _Optional[_Iterable[bytes]] = ...) -> None: ...

class ListMeta(_message.Message):
    __slots__ = ("resourceVersion",)
    RESOURCEVERSION_FIELD_NUMBER: _ClassVar[int]
    CONTINUE_FIELD_NUMBER: _ClassVar[int]
    resourceVersion: str
    def __init__(self, resourceVersion: _Optional[str] = ..., **kwargs) -> None: ...

class PodColumns(_message.Message):
    __slots__ = ("items",)
    class Created(_message.Message):
        __slots__ = ("seconds",)
        SECONDS_FIELD_NUMBER: _ClassVar[int]
        seconds: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, seconds: _Optional[_Iterable[int]] = ...) -> None: ...
    class Metadata(_message.Message):
        __slots__ = ("name", "namespace", "resourceVersion", "creationTimestamp")
        NAME_FIELD_NUMBER: _ClassVar[int]
        NAMESPACE_FIELD_NUMBER: _ClassVar[int]
        RESOURCEVERSION_FIELD_NUMBER: _ClassVar[int]
        CREATIONTIMESTAMP_FIELD_NUMBER: _ClassVar[int]
        name: _containers.RepeatedScalarFieldContainer[str]
        namespace: _containers.RepeatedScalarFieldContainer[str]
        resourceVersion: _containers.RepeatedScalarFieldContainer[str]
        creationTimestamp: PodColumns.Created
        def __init__(self, name: _Optional[_Iterable[str]] = ..., namespace: _Optional[_Iterable[str]] = ..., resourceVersion: _Optional[_Iterable[str]] = ..., creationTimestamp: _Optional[_Union[PodColumns.Created, _Mapping]] = ...) -> None: ...
    class Spec(_message.Message):
        __slots__ = ("nodeName",)
        NODENAME_FIELD_NUMBER: _ClassVar[int]
        nodeName: _containers.RepeatedScalarFieldContainer[str]
        def __init__(self, nodeName: _Optional[_Iterable[str]] = ...) -> None: ...
    class Items(_message.Message):
        __slots__ = ("metadata", "spec")
        METADATA_FIELD_NUMBER: _ClassVar[int]
        SPEC_FIELD_NUMBER: _ClassVar[int]
        metadata: PodColumns.Metadata
        spec: PodColumns.Spec
        def __init__(self, metadata: _Optional[_Union[PodColumns.Metadata, _Mapping]] = ..., spec: _Optional[_Union[PodColumns.Spec, _Mapping]] = ...) -> None: ...
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    items: PodColumns.Items
    def __init__(self, items: _Optional[_Union[PodColumns.Items, _Mapping]] = ...) -> None: ...

class BoundPodList(_message.Message):
    __slots__ = ("items",)
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[BoundPod]
    def __init__(self, items: _Optional[_Iterable[_Union[BoundPod, _Mapping]]] = ...) -> None: ...

class BoundPod(_message.Message):
    __slots__ = ("metadata", "spec", "status")
    class Metadata(_message.Message):
        __slots__ = ("namespace", "deletionTimestamp", "labels", "ownerReferences")
        NAMESPACE_FIELD_NUMBER: _ClassVar[int]
        DELETIONTIMESTAMP_FIELD_NUMBER: _ClassVar[int]
        LABELS_FIELD_NUMBER: _ClassVar[int]
        OWNERREFERENCES_FIELD_NUMBER: _ClassVar[int]
        namespace: str
        deletionTimestamp: bytes
        labels: _containers.RepeatedScalarFieldContainer[bytes]
        ownerReferences: _containers.RepeatedCompositeFieldContainer[OwnerReference]
        def __init__(self, namespace: _Optional[str] = ..., deletionTimestamp: _Optional[bytes] = ..., labels: _Optional[_Iterable[bytes]] = ..., ownerReferences: _Optional[_Iterable[_Union[OwnerReference, _Mapping]]] = ...) -> None: ...
    class Affinity(_message.Message):
        __slots__ = ("podAntiAffinity",)
        PODANTIAFFINITY_FIELD_NUMBER: _ClassVar[int]
        podAntiAffinity: bytes
        def __init__(self, podAntiAffinity: _Optional[bytes] = ...) -> None: ...
    class Volume(_message.Message):
        __slots__ = ("volumeSource",)
        VOLUMESOURCE_FIELD_NUMBER: _ClassVar[int]
        volumeSource: VolumeSource
        def __init__(self, volumeSource: _Optional[_Union[VolumeSource, _Mapping]] = ...) -> None: ...
    class Container(_message.Message):
        __slots__ = ("name", "ports", "resources", "restartPolicy")
        NAME_FIELD_NUMBER: _ClassVar[int]
        PORTS_FIELD_NUMBER: _ClassVar[int]
        RESOURCES_FIELD_NUMBER: _ClassVar[int]
        RESTARTPOLICY_FIELD_NUMBER: _ClassVar[int]
        name: str
        ports: _containers.RepeatedScalarFieldContainer[bytes]
        resources: bytes
        restartPolicy: str
        def __init__(self, name: _Optional[str] = ..., ports: _Optional[_Iterable[bytes]] = ..., resources: _Optional[bytes] = ..., restartPolicy: _Optional[str] = ...) -> None: ...
    class Spec(_message.Message):
        __slots__ = ("volumes", "containers", "hostNetwork", "affinity", "initContainers", "overhead", "resources")
        VOLUMES_FIELD_NUMBER: _ClassVar[int]
        CONTAINERS_FIELD_NUMBER: _ClassVar[int]
        HOSTNETWORK_FIELD_NUMBER: _ClassVar[int]
        AFFINITY_FIELD_NUMBER: _ClassVar[int]
        INITCONTAINERS_FIELD_NUMBER: _ClassVar[int]
        OVERHEAD_FIELD_NUMBER: _ClassVar[int]
        RESOURCES_FIELD_NUMBER: _ClassVar[int]
        volumes: _containers.RepeatedCompositeFieldContainer[BoundPod.Volume]
        containers: _containers.RepeatedCompositeFieldContainer[BoundPod.Container]
        hostNetwork: bool
        affinity: BoundPod.Affinity
        initContainers: _containers.RepeatedCompositeFieldContainer[BoundPod.Container]
        overhead: _containers.RepeatedScalarFieldContainer[bytes]
        resources: bytes
        def __init__(self, volumes: _Optional[_Iterable[_Union[BoundPod.Volume, _Mapping]]] = ..., containers: _Optional[_Iterable[_Union[BoundPod.Container, _Mapping]]] = ..., hostNetwork: _Optional[bool] = ..., affinity: _Optional[_Union[BoundPod.Affinity, _Mapping]] = ..., initContainers: _Optional[_Iterable[_Union[BoundPod.Container, _Mapping]]] = ..., overhead: _Optional[_Iterable[bytes]] = ..., resources: _Optional[bytes] = ...) -> None: ...
    class Condition(_message.Message):
        __slots__ = ("type", "reason")
        TYPE_FIELD_NUMBER: _ClassVar[int]
        REASON_FIELD_NUMBER: _ClassVar[int]
        type: str
        reason: str
        def __init__(self, type: _Optional[str] = ..., reason: _Optional[str] = ...) -> None: ...
    class ContainerStatus(_message.Message):
        __slots__ = ("name", "allocatedResources", "resources")
        NAME_FIELD_NUMBER: _ClassVar[int]
        ALLOCATEDRESOURCES_FIELD_NUMBER: _ClassVar[int]
        RESOURCES_FIELD_NUMBER: _ClassVar[int]
        name: str
        allocatedResources: _containers.RepeatedScalarFieldContainer[bytes]
        resources: bytes
        def __init__(self, name: _Optional[str] = ..., allocatedResources: _Optional[_Iterable[bytes]] = ..., resources: _Optional[bytes] = ...) -> None: ...
    class Status(_message.Message):
        __slots__ = ("phase", "conditions", "containerStatuses", "initContainerStatuses", "allocatedResources", "resources")
        PHASE_FIELD_NUMBER: _ClassVar[int]
        CONDITIONS_FIELD_NUMBER: _ClassVar[int]
        CONTAINERSTATUSES_FIELD_NUMBER: _ClassVar[int]
        INITCONTAINERSTATUSES_FIELD_NUMBER: _ClassVar[int]
        ALLOCATEDRESOURCES_FIELD_NUMBER: _ClassVar[int]
        RESOURCES_FIELD_NUMBER: _ClassVar[int]
        phase: str
        conditions: _containers.RepeatedCompositeFieldContainer[BoundPod.Condition]
        containerStatuses: _containers.RepeatedCompositeFieldContainer[BoundPod.ContainerStatus]
        initContainerStatuses: _containers.RepeatedCompositeFieldContainer[BoundPod.ContainerStatus]
        allocatedResources: _containers.RepeatedScalarFieldContainer[bytes]
        resources: bytes
        def __init__(self, phase: _Optional[str] = ..., conditions: _Optional[_Iterable[_Union[BoundPod.Condition, _Mapping]]] = ..., containerStatuses: _Optional[_Iterable[_Union[BoundPod.ContainerStatus, _Mapping]]] = ..., initContainerStatuses: _Optional[_Iterable[_Union[BoundPod.ContainerStatus, _Mapping]]] = ..., allocatedResources: _Optional[_Iterable[bytes]] = ..., resources: _Optional[bytes] = ...) -> None: ...
    METADATA_FIELD_NUMBER: _ClassVar[int]
    SPEC_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    metadata: BoundPod.Metadata
    spec: BoundPod.Spec
    status: BoundPod.Status
    def __init__(self, metadata: _Optional[_Union[BoundPod.Metadata, _Mapping]] = ..., spec: _Optional[_Union[BoundPod.Spec, _Mapping]] = ..., status: _Optional[_Union[BoundPod.Status, _Mapping]] = ...) -> None: ...

class Pod(_message.Message):
    __slots__ = ("metadata", "spec", "status")
    METADATA_FIELD_NUMBER: _ClassVar[int]
    SPEC_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    metadata: ObjectMeta
    spec: PodSpec
    status: PodStatus
    def __init__(self, metadata: _Optional[_Union[ObjectMeta, _Mapping]] = ..., spec: _Optional[_Union[PodSpec, _Mapping]] = ..., status: _Optional[_Union[PodStatus, _Mapping]] = ...) -> None: ...

class ObjectMeta(_message.Message):
    __slots__ = ("name", "namespace", "creationTimestamp", "deletionTimestamp", "labels", "ownerReferences")
    NAME_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    CREATIONTIMESTAMP_FIELD_NUMBER: _ClassVar[int]
    DELETIONTIMESTAMP_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    OWNERREFERENCES_FIELD_NUMBER: _ClassVar[int]
    name: str
    namespace: str
    creationTimestamp: Time
    deletionTimestamp: Time
    labels: _containers.RepeatedCompositeFieldContainer[Label]
    ownerReferences: _containers.RepeatedCompositeFieldContainer[OwnerReference]
    def __init__(self, name: _Optional[str] = ..., namespace: _Optional[str] = ..., creationTimestamp: _Optional[_Union[Time, _Mapping]] = ..., deletionTimestamp: _Optional[_Union[Time, _Mapping]] = ..., labels: _Optional[_Iterable[_Union[Label, _Mapping]]] = ..., ownerReferences: _Optional[_Iterable[_Union[OwnerReference, _Mapping]]] = ...) -> None: ...

class OwnerReference(_message.Message):
    __slots__ = ("kind", "name", "apiVersion", "controller")
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    APIVERSION_FIELD_NUMBER: _ClassVar[int]
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    kind: str
    name: str
    apiVersion: str
    controller: bool
    def __init__(self, kind: _Optional[str] = ..., name: _Optional[str] = ..., apiVersion: _Optional[str] = ..., controller: _Optional[bool] = ...) -> None: ...

class Time(_message.Message):
    __slots__ = ("seconds",)
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    seconds: int
    def __init__(self, seconds: _Optional[int] = ...) -> None: ...

class Label(_message.Message):
    __slots__ = ("key", "value")
    KEY_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    key: str
    value: str
    def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...

class Amount(_message.Message):
    __slots__ = ("key", "value")
    class Quantity(_message.Message):
        __slots__ = ("string",)
        STRING_FIELD_NUMBER: _ClassVar[int]
        string: str
        def __init__(self, string: _Optional[str] = ...) -> None: ...
    KEY_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    key: str
    value: Amount.Quantity
    def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Amount.Quantity, _Mapping]] = ...) -> None: ...

class PodSpec(_message.Message):
    __slots__ = ("volumes", "containers", "activeDeadlineSeconds", "nodeSelector", "nodeName", "hostNetwork", "affinity", "schedulerName", "initContainers", "tolerations", "priorityClassName", "runtimeClassName", "overhead", "topologySpreadConstraints", "schedulingGates", "resourceClaims", "resources")
    VOLUMES_FIELD_NUMBER: _ClassVar[int]
    CONTAINERS_FIELD_NUMBER: _ClassVar[int]
    ACTIVEDEADLINESECONDS_FIELD_NUMBER: _ClassVar[int]
    NODESELECTOR_FIELD_NUMBER: _ClassVar[int]
    NODENAME_FIELD_NUMBER: _ClassVar[int]
    HOSTNETWORK_FIELD_NUMBER: _ClassVar[int]
    AFFINITY_FIELD_NUMBER: _ClassVar[int]
    SCHEDULERNAME_FIELD_NUMBER: _ClassVar[int]
    INITCONTAINERS_FIELD_NUMBER: _ClassVar[int]
    TOLERATIONS_FIELD_NUMBER: _ClassVar[int]
    PRIORITYCLASSNAME_FIELD_NUMBER: _ClassVar[int]
    RUNTIMECLASSNAME_FIELD_NUMBER: _ClassVar[int]
    OVERHEAD_FIELD_NUMBER: _ClassVar[int]
    TOPOLOGYSPREADCONSTRAINTS_FIELD_NUMBER: _ClassVar[int]
    SCHEDULINGGATES_FIELD_NUMBER: _ClassVar[int]
    RESOURCECLAIMS_FIELD_NUMBER: _ClassVar[int]
    RESOURCES_FIELD_NUMBER: _ClassVar[int]
    volumes: _containers.RepeatedCompositeFieldContainer[Volume]
    containers: _containers.RepeatedCompositeFieldContainer[Container]
    activeDeadlineSeconds: int
    nodeSelector: _containers.RepeatedCompositeFieldContainer[Label]
    nodeName: str
    hostNetwork: bool
    affinity: Affinity
    schedulerName: str
    initContainers: _containers.RepeatedCompositeFieldContainer[Container]
    tolerations: _containers.RepeatedCompositeFieldContainer[Toleration]
    priorityClassName: str
    runtimeClassName: str
    overhead: _containers.RepeatedCompositeFieldContainer[Amount]
    topologySpreadConstraints: _containers.RepeatedCompositeFieldContainer[TopologySpreadConstraint]
    schedulingGates: _containers.RepeatedCompositeFieldContainer[SchedulingGate]
    resourceClaims: _containers.RepeatedCompositeFieldContainer[PodResourceClaim]
    resources: ResourceRequirements
    def __init__(self, volumes: _Optional[_Iterable[_Union[Volume, _Mapping]]] = ..., containers: _Optional[_Iterable[_Union[Container, _Mapping]]] = ..., activeDeadlineSeconds: _Optional[int] = ..., nodeSelector: _Optional[_Iterable[_Union[Label, _Mapping]]] = ..., nodeName: _Optional[str] = ..., hostNetwork: _Optional[bool] = ..., affinity: _Optional[_Union[Affinity, _Mapping]] = ..., schedulerName: _Optional[str] = ..., initContainers: _Optional[_Iterable[_Union[Container, _Mapping]]] = ..., tolerations: _Optional[_Iterable[_Union[Toleration, _Mapping]]] = ..., priorityClassName: _Optional[str] = ..., runtimeClassName: _Optional[str] = ..., overhead: _Optional[_Iterable[_Union[Amount, _Mapping]]] = ..., topologySpreadConstraints: _Optional[_Iterable[_Union[TopologySpreadConstraint, _Mapping]]] = ..., schedulingGates: _Optional[_Iterable[_Union[SchedulingGate, _Mapping]]] = ..., resourceClaims: _Optional[_Iterable[_Union[PodResourceClaim, _Mapping]]] = ..., resources: _Optional[_Union[ResourceRequirements, _Mapping]] = ...) -> None: ...

class Container(_message.Message):
    __slots__ = ("name", "ports", "resources", "restartPolicy")
    NAME_FIELD_NUMBER: _ClassVar[int]
    PORTS_FIELD_NUMBER: _ClassVar[int]
    RESOURCES_FIELD_NUMBER: _ClassVar[int]
    RESTARTPOLICY_FIELD_NUMBER: _ClassVar[int]
    name: str
    ports: _containers.RepeatedCompositeFieldContainer[ContainerPort]
    resources: ResourceRequirements
    restartPolicy: str
    def __init__(self, name: _Optional[str] = ..., ports: _Optional[_Iterable[_Union[ContainerPort, _Mapping]]] = ..., resources: _Optional[_Union[ResourceRequirements, _Mapping]] = ..., restartPolicy: _Optional[str] = ...) -> None: ...

class ContainerPort(_message.Message):
    __slots__ = ("hostPort", "containerPort", "protocol", "hostIP")
    HOSTPORT_FIELD_NUMBER: _ClassVar[int]
    CONTAINERPORT_FIELD_NUMBER: _ClassVar[int]
    PROTOCOL_FIELD_NUMBER: _ClassVar[int]
    HOSTIP_FIELD_NUMBER: _ClassVar[int]
    hostPort: int
    containerPort: int
    protocol: str
    hostIP: str
    def __init__(self, hostPort: _Optional[int] = ..., containerPort: _Optional[int] = ..., protocol: _Optional[str] = ..., hostIP: _Optional[str] = ...) -> None: ...

class ResourceRequirements(_message.Message):
    __slots__ = ("limits", "requests")
    LIMITS_FIELD_NUMBER: _ClassVar[int]
    REQUESTS_FIELD_NUMBER: _ClassVar[int]
    limits: _containers.RepeatedCompositeFieldContainer[Amount]
    requests: _containers.RepeatedCompositeFieldContainer[Amount]
    def __init__(self, limits: _Optional[_Iterable[_Union[Amount, _Mapping]]] = ..., requests: _Optional[_Iterable[_Union[Amount, _Mapping]]] = ...) -> None: ...

class Affinity(_message.Message):
    __slots__ = ("nodeAffinity", "podAffinity", "podAntiAffinity")
    NODEAFFINITY_FIELD_NUMBER: _ClassVar[int]
    PODAFFINITY_FIELD_NUMBER: _ClassVar[int]
    PODANTIAFFINITY_FIELD_NUMBER: _ClassVar[int]
    nodeAffinity: NodeAffinity
    podAffinity: PodAffinity
    podAntiAffinity: PodAffinity
    def __init__(self, nodeAffinity: _Optional[_Union[NodeAffinity, _Mapping]] = ..., podAffinity: _Optional[_Union[PodAffinity, _Mapping]] = ..., podAntiAffinity: _Optional[_Union[PodAffinity, _Mapping]] = ...) -> None: ...

class NodeAffinity(_message.Message):
    __slots__ = ("requiredDuringSchedulingIgnoredDuringExecution",)
    REQUIREDDURINGSCHEDULINGIGNOREDDURINGEXECUTION_FIELD_NUMBER: _ClassVar[int]
    requiredDuringSchedulingIgnoredDuringExecution: NodeSelector
    def __init__(self, requiredDuringSchedulingIgnoredDuringExecution: _Optional[_Union[NodeSelector, _Mapping]] = ...) -> None: ...

class NodeSelector(_message.Message):
    __slots__ = ("nodeSelectorTerms",)
    NODESELECTORTERMS_FIELD_NUMBER: _ClassVar[int]
    nodeSelectorTerms: _containers.RepeatedCompositeFieldContainer[NodeSelectorTerm]
    def __init__(self, nodeSelectorTerms: _Optional[_Iterable[_Union[NodeSelectorTerm, _Mapping]]] = ...) -> None: ...

class NodeSelectorTerm(_message.Message):
    __slots__ = ("matchExpressions", "matchFields")
    MATCHEXPRESSIONS_FIELD_NUMBER: _ClassVar[int]
    MATCHFIELDS_FIELD_NUMBER: _ClassVar[int]
    matchExpressions: _containers.RepeatedCompositeFieldContainer[Requirement]
    matchFields: _containers.RepeatedCompositeFieldContainer[Requirement]
    def __init__(self, matchExpressions: _Optional[_Iterable[_Union[Requirement, _Mapping]]] = ..., matchFields: _Optional[_Iterable[_Union[Requirement, _Mapping]]] = ...) -> None: ...

class Requirement(_message.Message):
    __slots__ = ("key", "operator", "values")
    KEY_FIELD_NUMBER: _ClassVar[int]
    OPERATOR_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    key: str
    operator: str
    values: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, key: _Optional[str] = ..., operator: _Optional[str] = ..., values: _Optional[_Iterable[str]] = ...) -> None: ...

class LabelSelector(_message.Message):
    __slots__ = ("matchLabels", "matchExpressions")
    MATCHLABELS_FIELD_NUMBER: _ClassVar[int]
    MATCHEXPRESSIONS_FIELD_NUMBER: _ClassVar[int]
    matchLabels: _containers.RepeatedCompositeFieldContainer[Label]
    matchExpressions: _containers.RepeatedCompositeFieldContainer[Requirement]
    def __init__(self, matchLabels: _Optional[_Iterable[_Union[Label, _Mapping]]] = ..., matchExpressions: _Optional[_Iterable[_Union[Requirement, _Mapping]]] = ...) -> None: ...

class PodAffinity(_message.Message):
    __slots__ = ("requiredDuringSchedulingIgnoredDuringExecution", "preferredDuringSchedulingIgnoredDuringExecution")
    REQUIREDDURINGSCHEDULINGIGNOREDDURINGEXECUTION_FIELD_NUMBER: _ClassVar[int]
    PREFERREDDURINGSCHEDULINGIGNOREDDURINGEXECUTION_FIELD_NUMBER: _ClassVar[int]
    requiredDuringSchedulingIgnoredDuringExecution: _containers.RepeatedCompositeFieldContainer[PodAffinityTerm]
    preferredDuringSchedulingIgnoredDuringExecution: _containers.RepeatedCompositeFieldContainer[WeightedPodAffinityTerm]
    def __init__(self, requiredDuringSchedulingIgnoredDuringExecution: _Optional[_Iterable[_Union[PodAffinityTerm, _Mapping]]] = ..., preferredDuringSchedulingIgnoredDuringExecution: _Optional[_Iterable[_Union[WeightedPodAffinityTerm, _Mapping]]] = ...) -> None: ...

class WeightedPodAffinityTerm(_message.Message):
    __slots__ = ("podAffinityTerm",)
    PODAFFINITYTERM_FIELD_NUMBER: _ClassVar[int]
    podAffinityTerm: PodAffinityTerm
    def __init__(self, podAffinityTerm: _Optional[_Union[PodAffinityTerm, _Mapping]] = ...) -> None: ...

class PodAffinityTerm(_message.Message):
    __slots__ = ("labelSelector", "namespaces", "topologyKey", "namespaceSelector", "matchLabelKeys", "mismatchLabelKeys")
    LABELSELECTOR_FIELD_NUMBER: _ClassVar[int]
    NAMESPACES_FIELD_NUMBER: _ClassVar[int]
    TOPOLOGYKEY_FIELD_NUMBER: _ClassVar[int]
    NAMESPACESELECTOR_FIELD_NUMBER: _ClassVar[int]
    MATCHLABELKEYS_FIELD_NUMBER: _ClassVar[int]
    MISMATCHLABELKEYS_FIELD_NUMBER: _ClassVar[int]
    labelSelector: LabelSelector
    namespaces: _containers.RepeatedScalarFieldContainer[str]
    topologyKey: str
    namespaceSelector: LabelSelector
    matchLabelKeys: _containers.RepeatedScalarFieldContainer[str]
    mismatchLabelKeys: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, labelSelector: _Optional[_Union[LabelSelector, _Mapping]] = ..., namespaces: _Optional[_Iterable[str]] = ..., topologyKey: _Optional[str] = ..., namespaceSelector: _Optional[_Union[LabelSelector, _Mapping]] = ..., matchLabelKeys: _Optional[_Iterable[str]] = ..., mismatchLabelKeys: _Optional[_Iterable[str]] = ...) -> None: ...

class Toleration(_message.Message):
    __slots__ = ("key", "operator", "value", "effect", "tolerationSeconds")
    KEY_FIELD_NUMBER: _ClassVar[int]
    OPERATOR_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    EFFECT_FIELD_NUMBER: _ClassVar[int]
    TOLERATIONSECONDS_FIELD_NUMBER: _ClassVar[int]
    key: str
    operator: str
    value: str
    effect: str
    tolerationSeconds: int
    def __init__(self, key: _Optional[str] = ..., operator: _Optional[str] = ..., value: _Optional[str] = ..., effect: _Optional[str] = ..., tolerationSeconds: _Optional[int] = ...) -> None: ...

class TopologySpreadConstraint(_message.Message):
    __slots__ = ("maxSkew", "topologyKey", "whenUnsatisfiable", "labelSelector", "minDomains", "nodeAffinityPolicy", "nodeTaintsPolicy", "matchLabelKeys")
    MAXSKEW_FIELD_NUMBER: _ClassVar[int]
    TOPOLOGYKEY_FIELD_NUMBER: _ClassVar[int]
    WHENUNSATISFIABLE_FIELD_NUMBER: _ClassVar[int]
    LABELSELECTOR_FIELD_NUMBER: _ClassVar[int]
    MINDOMAINS_FIELD_NUMBER: _ClassVar[int]
    NODEAFFINITYPOLICY_FIELD_NUMBER: _ClassVar[int]
    NODETAINTSPOLICY_FIELD_NUMBER: _ClassVar[int]
    MATCHLABELKEYS_FIELD_NUMBER: _ClassVar[int]
    maxSkew: int
    topologyKey: str
    whenUnsatisfiable: str
    labelSelector: LabelSelector
    minDomains: int
    nodeAffinityPolicy: str
    nodeTaintsPolicy: str
    matchLabelKeys: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, maxSkew: _Optional[int] = ..., topologyKey: _Optional[str] = ..., whenUnsatisfiable: _Optional[str] = ..., labelSelector: _Optional[_Union[LabelSelector, _Mapping]] = ..., minDomains: _Optional[int] = ..., nodeAffinityPolicy: _Optional[str] = ..., nodeTaintsPolicy: _Optional[str] = ..., matchLabelKeys: _Optional[_Iterable[str]] = ...) -> None: ...

class SchedulingGate(_message.Message):
    __slots__ = ("name",)
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class PodResourceClaim(_message.Message):
    __slots__ = ("resourceClaimName", "resourceClaimTemplateName")
    RESOURCECLAIMNAME_FIELD_NUMBER: _ClassVar[int]
    RESOURCECLAIMTEMPLATENAME_FIELD_NUMBER: _ClassVar[int]
    resourceClaimName: str
    resourceClaimTemplateName: str
    def __init__(self, resourceClaimName: _Optional[str] = ..., resourceClaimTemplateName: _Optional[str] = ...) -> None: ...

class Volume(_message.Message):
    __slots__ = ("name", "volumeSource")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VOLUMESOURCE_FIELD_NUMBER: _ClassVar[int]
    name: str
    volumeSource: VolumeSource
    def __init__(self, name: _Optional[str] = ..., volumeSource: _Optional[_Union[VolumeSource, _Mapping]] = ...) -> None: ...

class VolumeSource(_message.Message):
    __slots__ = ("persistentVolumeClaim", "ephemeral")
    class Reference(_message.Message):
        __slots__ = ("claimName",)
        CLAIMNAME_FIELD_NUMBER: _ClassVar[int]
        claimName: str
        def __init__(self, claimName: _Optional[str] = ...) -> None: ...
    class Ephemeral(_message.Message):
        __slots__ = ("volumeClaimTemplate",)
        VOLUMECLAIMTEMPLATE_FIELD_NUMBER: _ClassVar[int]
        volumeClaimTemplate: Claim
        def __init__(self, volumeClaimTemplate: _Optional[_Union[Claim, _Mapping]] = ...) -> None: ...
    PERSISTENTVOLUMECLAIM_FIELD_NUMBER: _ClassVar[int]
    EPHEMERAL_FIELD_NUMBER: _ClassVar[int]
    persistentVolumeClaim: VolumeSource.Reference
    ephemeral: VolumeSource.Ephemeral
    def __init__(self, persistentVolumeClaim: _Optional[_Union[VolumeSource.Reference, _Mapping]] = ..., ephemeral: _Optional[_Union[VolumeSource.Ephemeral, _Mapping]] = ...) -> None: ...

class Claim(_message.Message):
    __slots__ = ("metadata", "spec")
    class Metadata(_message.Message):
        __slots__ = ("name", "annotations")
        NAME_FIELD_NUMBER: _ClassVar[int]
        ANNOTATIONS_FIELD_NUMBER: _ClassVar[int]
        name: str
        annotations: _containers.RepeatedCompositeFieldContainer[Label]
        def __init__(self, name: _Optional[str] = ..., annotations: _Optional[_Iterable[_Union[Label, _Mapping]]] = ...) -> None: ...
    class Spec(_message.Message):
        __slots__ = ("accessModes", "resources", "volumeName", "selector", "storageClassName", "volumeMode", "volumeAttributesClassName")
        ACCESSMODES_FIELD_NUMBER: _ClassVar[int]
        RESOURCES_FIELD_NUMBER: _ClassVar[int]
        VOLUMENAME_FIELD_NUMBER: _ClassVar[int]
        SELECTOR_FIELD_NUMBER: _ClassVar[int]
        STORAGECLASSNAME_FIELD_NUMBER: _ClassVar[int]
        VOLUMEMODE_FIELD_NUMBER: _ClassVar[int]
        VOLUMEATTRIBUTESCLASSNAME_FIELD_NUMBER: _ClassVar[int]
        accessModes: _containers.RepeatedScalarFieldContainer[str]
        resources: ResourceRequirements
        volumeName: str
        selector: LabelSelector
        storageClassName: str
        volumeMode: str
        volumeAttributesClassName: str
        def __init__(self, accessModes: _Optional[_Iterable[str]] = ..., resources: _Optional[_Union[ResourceRequirements, _Mapping]] = ..., volumeName: _Optional[str] = ..., selector: _Optional[_Union[LabelSelector, _Mapping]] = ..., storageClassName: _Optional[str] = ..., volumeMode: _Optional[str] = ..., volumeAttributesClassName: _Optional[str] = ...) -> None: ...
    METADATA_FIELD_NUMBER: _ClassVar[int]
    SPEC_FIELD_NUMBER: _ClassVar[int]
    metadata: Claim.Metadata
    spec: Claim.Spec
    def __init__(self, metadata: _Optional[_Union[Claim.Metadata, _Mapping]] = ..., spec: _Optional[_Union[Claim.Spec, _Mapping]] = ...) -> None: ...

class PodStatus(_message.Message):
    __slots__ = ("phase", "conditions", "containerStatuses", "initContainerStatuses", "allocatedResources", "resources")
    PHASE_FIELD_NUMBER: _ClassVar[int]
    CONDITIONS_FIELD_NUMBER: _ClassVar[int]
    CONTAINERSTATUSES_FIELD_NUMBER: _ClassVar[int]
    INITCONTAINERSTATUSES_FIELD_NUMBER: _ClassVar[int]
    ALLOCATEDRESOURCES_FIELD_NUMBER: _ClassVar[int]
    RESOURCES_FIELD_NUMBER: _ClassVar[int]
    phase: str
    conditions: _containers.RepeatedCompositeFieldContainer[PodCondition]
    containerStatuses: _containers.RepeatedCompositeFieldContainer[ContainerStatus]
    initContainerStatuses: _containers.RepeatedCompositeFieldContainer[ContainerStatus]
    allocatedResources: _containers.RepeatedCompositeFieldContainer[Amount]
    resources: ResourceRequirements
    def __init__(self, phase: _Optional[str] = ..., conditions: _Optional[_Iterable[_Union[PodCondition, _Mapping]]] = ..., containerStatuses: _Optional[_Iterable[_Union[ContainerStatus, _Mapping]]] = ..., initContainerStatuses: _Optional[_Iterable[_Union[ContainerStatus, _Mapping]]] = ..., allocatedResources: _Optional[_Iterable[_Union[Amount, _Mapping]]] = ..., resources: _Optional[_Union[ResourceRequirements, _Mapping]] = ...) -> None: ...

class PodCondition(_message.Message):
    __slots__ = ("type", "status", "lastTransitionTime", "reason")
    TYPE_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    LASTTRANSITIONTIME_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    type: str
    status: str
    lastTransitionTime: Time
    reason: str
    def __init__(self, type: _Optional[str] = ..., status: _Optional[str] = ..., lastTransitionTime: _Optional[_Union[Time, _Mapping]] = ..., reason: _Optional[str] = ...) -> None: ...

class ContainerStatus(_message.Message):
    __slots__ = ("name", "allocatedResources", "resources")
    NAME_FIELD_NUMBER: _ClassVar[int]
    ALLOCATEDRESOURCES_FIELD_NUMBER: _ClassVar[int]
    RESOURCES_FIELD_NUMBER: _ClassVar[int]
    name: str
    allocatedResources: _containers.RepeatedCompositeFieldContainer[Amount]
    resources: ResourceRequirements
    def __init__(self, name: _Optional[str] = ..., allocatedResources: _Optional[_Iterable[_Union[Amount, _Mapping]]] = ..., resources: _Optional[_Union[ResourceRequirements, _Mapping]] = ...) -> None: ...
