"""kube-scheduler's filters, each as a few vector operations on the node table.

A filter is a function of a pod, a `View` of the cluster, and the `Constraints` that it adds to: a mask of
nodes, a column of copies for each node, or a cap on each domain. It also names the other pods that it minds,
and what it could not judge. A new filter is a new file, and a line here.
"""

from berth_estimator.filters import (
    dynamic_resources,
    inter_pod_affinity,
    node_affinity,
    node_ports,
    node_resources,
    node_unschedulable,
    taint_toleration,
    topology_spread,
    volumes,
)

#: A node that several of them rule out is counted under the first.
FILTERS = (
    node_affinity.constrain,
    node_unschedulable.constrain,
    taint_toleration.constrain,
    node_ports.constrain,
    inter_pod_affinity.constrain,
    topology_spread.constrain,
    node_resources.constrain,
    volumes.constrain,
    dynamic_resources.constrain,
)
