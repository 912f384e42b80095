"""Karmada's feature gates."""

#: Those that act here, each with the class that sets it. All are on by default.
GATES = {
    "CustomizedClusterResourceModeling": "AllBeta",
    "MultiplePodTemplatesScheduling": "AllAlpha",
    "PriorityBasedScheduling": "AllAlpha",
    "ResourceQuotaEstimate": "AllAlpha",
    "SchedulingOvercommitProtection": "AllAlpha",
    "WorkloadAffinity": "AllAlpha",
}
IGNORED_GATES = {
    "ContextualLogging",
    "ControllerPriorityQueue",
    "Failover",
    "FederatedQuotaEnforcement",
    "GracefulEviction",
    "LoggingAlphaOptions",
    "LoggingBetaOptions",
    "MultiClusterService",
    "PropagateDeps",
    "PropagationPolicyPreemption",
    "StatefulFailoverInjection",
}
