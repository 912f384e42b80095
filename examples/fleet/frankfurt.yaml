# Three large nodes, partly full.
# Saved as by `kubectl get nodes,pods -A -o yaml`, and cut down.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: frankfurt-1
      labels:
        kubernetes.io/os: linux
        kubernetes.io/hostname: frankfurt-1
        topology.kubernetes.io/zone: frankfurt-a
    status:
      allocatable: {cpu: "16", memory: 64Gi, pods: "110"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: frankfurt-2
      labels:
        kubernetes.io/os: linux
        kubernetes.io/hostname: frankfurt-2
        topology.kubernetes.io/zone: frankfurt-b
    status:
      allocatable: {cpu: "16", memory: 64Gi, pods: "110"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: frankfurt-3
      labels:
        kubernetes.io/os: linux
        kubernetes.io/hostname: frankfurt-3
        topology.kubernetes.io/zone: frankfurt-c
    status:
      allocatable: {cpu: "16", memory: 64Gi, pods: "110"}
  - apiVersion: v1
    kind: Pod
    metadata: {name: database, namespace: default}
    spec:
      nodeName: frankfurt-1
      containers: [{name: app, image: app, resources: {requests: {cpu: "14", memory: 24Gi}}}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: search-1, namespace: default}
    spec:
      nodeName: frankfurt-2
      containers: [{name: app, image: app, resources: {requests: {cpu: "4", memory: 8Gi}}}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: search-2, namespace: default}
    spec:
      nodeName: frankfurt-3
      containers: [{name: app, image: app, resources: {requests: {cpu: "4", memory: 8Gi}}}]
