# Six small nodes: 18 CPUs are free, but no more than 3 on any one.
# Saved as by `kubectl get nodes,pods -A -o yaml`, and cut down.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: dublin-1
      labels:
        kubernetes.io/os: linux
        kubernetes.io/hostname: dublin-1
        topology.kubernetes.io/zone: dublin-b
    status:
      allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: dublin-2
      labels:
        kubernetes.io/os: linux
        kubernetes.io/hostname: dublin-2
        topology.kubernetes.io/zone: dublin-a
    status:
      allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: dublin-3
      labels:
        kubernetes.io/os: linux
        kubernetes.io/hostname: dublin-3
        topology.kubernetes.io/zone: dublin-b
    status:
      allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: dublin-4
      labels:
        kubernetes.io/os: linux
        kubernetes.io/hostname: dublin-4
        topology.kubernetes.io/zone: dublin-a
    status:
      allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: dublin-5
      labels:
        kubernetes.io/os: linux
        kubernetes.io/hostname: dublin-5
        topology.kubernetes.io/zone: dublin-b
    status:
      allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: dublin-6
      labels:
        kubernetes.io/os: linux
        kubernetes.io/hostname: dublin-6
        topology.kubernetes.io/zone: dublin-a
    status:
      allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  - apiVersion: v1
    kind: Pod
    metadata: {name: agent-1, namespace: default}
    spec:
      nodeName: dublin-1
      containers: [{name: app, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: agent-2, namespace: default}
    spec:
      nodeName: dublin-2
      containers: [{name: app, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: agent-3, namespace: default}
    spec:
      nodeName: dublin-3
      containers: [{name: app, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: agent-4, namespace: default}
    spec:
      nodeName: dublin-4
      containers: [{name: app, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: agent-5, namespace: default}
    spec:
      nodeName: dublin-5
      containers: [{name: app, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: agent-6, namespace: default}
    spec:
      nodeName: dublin-6
      containers: [{name: app, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}]
