image:
  # Required: where you pushed the image built from deploy/Dockerfile.
  repository: ""
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

scheduler:
  # False installs only estimators.
  enabled: true
  replicas: 2
  # A Secret with a kubeconfig for the Karmada API server. Default: the one that Karmada's installer made for its
  # scheduler in this namespace. If none is found, karmada-scheduler-config with the key karmada.config.
  kubeconfig:
    secret: ""
    key: ""
  descheduler: false
  # For estimators that dial in: see docs/pull-clusters.md.
  listen:
    # Turns it on. A Secret with tls.crt and tls.key for the host that members dial, and their CA in ca.crt.
    secret: ""
    # Of the Service <release>-scheduler-listen. It must pass TLS through.
    serviceType: LoadBalancer
    port: 10353
    annotations: {}
  extraArgs: []
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 2Gi}
  nodeSelector: {}
  tolerations: []
  priorityClassName: ""
  affinity: {}
  # Default: over nodes, where possible. A constraint with no labelSelector selects this Deployment's pods.
  topologySpreadConstraints: []
  podAnnotations: {}
  env: []
  extraVolumes: []
  extraVolumeMounts: []

# An estimator for each. Its kubeconfig defaults to the Secret and key <name>-kubeconfig, as in Karmada's manifests.
#   - name: member1
#     kubeconfig: {secret: member1-reader, key: config}
# Inside a member, one can dial out instead, with a Secret that has ca.crt, tls.crt and tls.key. Unless it is given a
# kubeconfig, it runs as the ServiceAccount of deploy/rbac/estimator.yaml.
#   - name: edge1
#     dial: {address: "berth.example.com:10353", secret: berth-dial, serviceAccount: berth-estimator}
# A member may also set any key of `estimator` below.
members: []

estimator:
  # Services are <servicePrefix>-<member>. The default leaves Karmada's own estimators undisturbed.
  servicePrefix: berth-estimator
  replicas: 2
  extraArgs: []
  resources:
    requests: {cpu: 100m, memory: 192Mi}
    limits: {memory: 1Gi}
  nodeSelector: {}
  tolerations: []
  priorityClassName: ""
  affinity: {}
  topologySpreadConstraints: []
  podAnnotations: {}
  env: []
  extraVolumes: []
  extraVolumeMounts: []

# Mutual TLS between the scheduler and the estimators.
tls:
  enabled: true
  # Secrets with ca.crt, tls.crt and tls.key, such as cert-manager writes. Without them, the chart makes
  # a CA and both certificates at install, and keeps them on upgrade.
  serverSecret: ""
  clientSecret: ""

monitoring:
  # These two need the Prometheus Operator.
  serviceMonitor: false
  alerts: false
  # A ConfigMap that Grafana's sidecar picks up.
  dashboard: false
  # Added to all three, for Prometheus to select them by.
  labels: {}
