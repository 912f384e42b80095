# Three member clusters, as `kubectl get clusters -o yaml` lists them, cut down to the fields that matter.
# The nodes and pods of each are in the file that is named after it.
apiVersion: v1
kind: List
items:
  - apiVersion: cluster.karmada.io/v1alpha1
    kind: Cluster
    metadata:
      name: dublin
      labels: {example.com/cost: "10"}
    spec: {syncMode: Push, provider: aws, region: eu}
    status:
      apiEnablements: &apis
        - groupVersion: apps/v1
          resources:
            - {kind: DaemonSet, name: daemonsets}
            - {kind: Deployment, name: deployments}
            - {kind: ReplicaSet, name: replicasets}
            - {kind: StatefulSet, name: statefulsets}
        - groupVersion: batch/v1
          resources: [{kind: CronJob, name: cronjobs}, {kind: Job, name: jobs}]
        - groupVersion: v1
          resources: [{kind: Pod, name: pods}, {kind: ReplicationController, name: replicationcontrollers}]
      conditions: [{type: Ready, status: "True"}]
      nodeSummary: {totalNum: 6}
      resourceSummary:
        allocatable: {cpu: "24", memory: 96Gi, pods: "660"}
        allocated: {cpu: "6", memory: 12Gi, pods: "6"}

  - apiVersion: cluster.karmada.io/v1alpha1
    kind: Cluster
    metadata:
      name: frankfurt
      labels: {example.com/cost: "20"}
    spec: {syncMode: Push, provider: gcp, region: eu}
    status:
      apiEnablements: *apis
      conditions: [{type: Ready, status: "True"}]
      nodeSummary: {totalNum: 3}
      resourceSummary:
        allocatable: {cpu: "48", memory: 192Gi, pods: "330"}
        allocated: {cpu: "22", memory: 40Gi, pods: "3"}

  - apiVersion: cluster.karmada.io/v1alpha1
    kind: Cluster
    metadata:
      name: ohio
      labels: {example.com/cost: "15"}
      annotations:
        # An autoscaler can grow the GPU pool to four nodes.
        berth.scheduling/elastic-nodes: |
          [{"maxNodes": 4,
            "allocatable": {"cpu": "8", "memory": "32Gi", "nvidia.com/gpu": "2"},
            "labels": {"kubernetes.io/os": "linux", "pool": "gpu"},
            "taints": [{"key": "nvidia.com/gpu", "effect": "NoSchedule"}]}]
    spec: {syncMode: Push, provider: aws, region: us}
    status:
      apiEnablements: *apis
      conditions: [{type: Ready, status: "True"}]
      nodeSummary: {totalNum: 4}
      resourceSummary:
        allocatable: {cpu: "32", memory: 128Gi, pods: "440", nvidia.com/gpu: "4"}
        allocated: {cpu: "2", memory: 4Gi, pods: "1"}
