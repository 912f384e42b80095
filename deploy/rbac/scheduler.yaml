# Apply to the Karmada API server. It is all that berth-scheduler needs.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: berth-scheduler
  namespace: karmada-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-scheduler
rules:
  - apiGroups: [work.karmada.io]
    resources: [resourcebindings, clusterresourcebindings]
    verbs: [get, list, watch, patch]
  - apiGroups: [work.karmada.io]
    resources: [resourcebindings/status, clusterresourcebindings/status]
    verbs: [patch]
  - apiGroups: [cluster.karmada.io]
    resources: [clusters]
    verbs: [list, watch]
  - apiGroups: [policy.karmada.io]
    resources: [propagationpolicies, clusterpropagationpolicies]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # Without this, every namespace is written one binding at a time, in case it has such a quota.
  - apiGroups: [policy.karmada.io]
    resources: [federatedresourcequotas]
    verbs: [list, watch]
  # Without this, every move goes in the small steps that an autoscaled workload needs.
  - apiGroups: [autoscaling.karmada.io]
    resources: [federatedhpas]
    verbs: [list, watch]
  # Without this, a policy that names a PriorityClass preempts nothing.
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  # Pod templates. Without these, estimates go by the binding's replicaRequirements.
  - apiGroups: [apps]
    resources: [deployments, statefulsets, replicasets, daemonsets]
    verbs: [get, list, watch]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [pods, replicationcontrollers]
    verbs: [get, list, watch]
  # Add a rule like these for any custom kind of yours that has a pod template at spec.template.
  - apiGroups: [ray.io]
    resources: [rayclusters, rayjobs]
    verbs: [get, list, watch]
  - apiGroups: [batch.volcano.sh]
    resources: [jobs]
    verbs: [get, list, watch]
  - apiGroups: [kubeflow.org]
    resources: [pytorchjobs, tfjobs, mpijobs, notebooks]
    verbs: [get, list, watch]
  - apiGroups: [apps.kruise.io]
    resources: [clonesets, statefulsets, broadcastjobs]
    verbs: [get, list, watch]
  # Without this, pods are counted as they are before overrides.
  - apiGroups: [policy.karmada.io]
    resources: [overridepolicies, clusteroverridepolicies]
    verbs: [list, watch]
  # Without this, a claim that a member does not have yet is not judged.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: berth-scheduler
  namespace: karmada-system
rules:
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch]
  # Kubernetes cannot limit create by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [karmada-scheduler, karmada-descheduler]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-scheduler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-scheduler}
subjects:
  - {kind: ServiceAccount, name: berth-scheduler, namespace: karmada-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: berth-scheduler
  namespace: karmada-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth-scheduler}
subjects:
  - {kind: ServiceAccount, name: berth-scheduler, namespace: karmada-system}
