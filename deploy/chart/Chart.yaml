apiVersion: v2
name: berth
description: A scheduler and per-cluster capacity estimators for a Karmada control plane
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.21.0-0"
