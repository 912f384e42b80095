"""Real etcd, Kubernetes and Karmada servers on loopback, for the tests, the benchmarks and the demo."""
