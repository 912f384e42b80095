# Two general nodes, and two tainted ones with GPUs.
# Saved as by `kubectl get nodes,pods -A -o yaml`, and cut down.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: ohio-1
      labels:
        kubernetes.io/os: linux
        kubernetes.io/hostname: ohio-1
        topology.kubernetes.io/zone: ohio-b
    status:
      allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: ohio-2
      labels:
        kubernetes.io/os: linux
        kubernetes.io/hostname: ohio-2
        topology.kubernetes.io/zone: ohio-a
    status:
      allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: ohio-3
      labels:
        kubernetes.io/os: linux
        kubernetes.io/hostname: ohio-3
        topology.kubernetes.io/zone: ohio-b
        pool: gpu
    spec:
      taints: [{key: nvidia.com/gpu, effect: NoSchedule}]
    status:
      allocatable: {cpu: "8", memory: 32Gi, pods: "110", nvidia.com/gpu: "2"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: ohio-4
      labels:
        kubernetes.io/os: linux
        kubernetes.io/hostname: ohio-4
        topology.kubernetes.io/zone: ohio-a
        pool: gpu
    spec:
      taints: [{key: nvidia.com/gpu, effect: NoSchedule}]
    status:
      allocatable: {cpu: "8", memory: 32Gi, pods: "110", nvidia.com/gpu: "2"}
  - apiVersion: v1
    kind: Pod
    metadata: {name: gateway, namespace: default}
    spec:
      nodeName: ohio-1
      containers: [{name: app, image: app, resources: {requests: {cpu: "2", memory: 4Gi}}}]
