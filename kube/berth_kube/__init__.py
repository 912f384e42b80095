"""What the scheduler and the estimator both need in order to live in Kubernetes."""
