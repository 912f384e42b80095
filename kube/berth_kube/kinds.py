"""The built-in kinds that Berth reads or writes."""

from berth_kube.model import Resource

CLAIMS = Resource("v1", "PersistentVolumeClaim", "persistentvolumeclaims")
EVENTS = Resource("v1", "Event", "events")
LIMIT_RANGES = Resource("v1", "LimitRange", "limitranges")
NAMESPACES = Resource("v1", "Namespace", "namespaces")
NODES = Resource("v1", "Node", "nodes")
PODS = Resource("v1", "Pod", "pods")
QUOTAS = Resource("v1", "ResourceQuota", "resourcequotas")
SERVICES = Resource("v1", "Service", "services")
VOLUMES = Resource("v1", "PersistentVolume", "persistentvolumes")
DEPLOYMENTS = Resource("apps/v1", "Deployment", "deployments")
REPLICA_SETS = Resource("apps/v1", "ReplicaSet", "replicasets")
STATEFUL_SETS = Resource("apps/v1", "StatefulSet", "statefulsets")
JOBS = Resource("batch/v1", "Job", "jobs")
PRIORITY_CLASSES = Resource("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses")
RUNTIME_CLASSES = Resource("node.k8s.io/v1", "RuntimeClass", "runtimeclasses")
CSI_CAPACITIES = Resource("storage.k8s.io/v1", "CSIStorageCapacity", "csistoragecapacities")
CSI_DRIVERS = Resource("storage.k8s.io/v1", "CSIDriver", "csidrivers")
CSI_NODES = Resource("storage.k8s.io/v1", "CSINode", "csinodes")
STORAGE_CLASSES = Resource("storage.k8s.io/v1", "StorageClass", "storageclasses")
VOLUME_ATTACHMENTS = Resource("storage.k8s.io/v1", "VolumeAttachment", "volumeattachments")
DEVICE_CLAIMS = Resource("resource.k8s.io/v1", "ResourceClaim", "resourceclaims")
DEVICE_CLAIM_TEMPLATES = Resource("resource.k8s.io/v1", "ResourceClaimTemplate", "resourceclaimtemplates")
DEVICE_CLASSES = Resource("resource.k8s.io/v1", "DeviceClass", "deviceclasses")
RESOURCE_SLICES = Resource("resource.k8s.io/v1", "ResourceSlice", "resourceslices")
LEASES = Resource("coordination.k8s.io/v1", "Lease", "leases")

#: Those that have no namespace.
CLUSTER_WIDE = {NAMESPACES, NODES, PRIORITY_CLASSES, RUNTIME_CLASSES}
CLUSTER_WIDE |= {VOLUMES, CSI_DRIVERS, CSI_NODES, STORAGE_CLASSES, VOLUME_ATTACHMENTS}
CLUSTER_WIDE |= {DEVICE_CLASSES, RESOURCE_SLICES}
