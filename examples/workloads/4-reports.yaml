# Prefers dublin, but only if it has room. It has not, so the second choice gets its turn.
apiVersion: apps/v1
kind: Deployment
metadata: {name: reports, namespace: shop}
spec:
  replicas: 1
  selector:
    matchLabels: {app: reports}
  template:
    metadata:
      labels: {app: reports}
    spec:
      containers:
        - name: reports
          image: example.com/reports
          resources:
            requests: {cpu: 4, memory: 4Gi}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  name: reports
  namespace: shop
  annotations:
    berth.scheduling/require-room: "true"
spec:
  resourceSelectors:
    - {apiVersion: apps/v1, kind: Deployment, name: reports}
  placement:
    clusterAffinities:
      - {affinityName: preferred, clusterNames: [dublin]}
      - {affinityName: fallback, clusterNames: [frankfurt]}
    replicaScheduling: {replicaSchedulingType: Duplicated}
