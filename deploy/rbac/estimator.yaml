# Apply to each member cluster. berth-estimator only reads.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: berth-estimator
  namespace: karmada-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-estimator
rules:
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [list, watch]
  # The rest is optional. For admission, and for namespace selectors in pod affinity:
  - apiGroups: [""]
    resources: [resourcequotas, limitranges, namespaces]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  # To tell whose a pod is, which ends reservations early and finds stuck replicas:
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  # To hear that pods are refused. Only FailedCreate events are read:
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch]
  # To count volumes, and to leave a stuck replica where its data is:
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csidrivers, csinodes, csistoragecapacities, volumeattachments]
    verbs: [list, watch]
  # To count devices:
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceclaims, resourceclaimtemplates, resourceslices]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-estimator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-estimator}
subjects:
  - {kind: ServiceAccount, name: berth-estimator, namespace: karmada-system}
