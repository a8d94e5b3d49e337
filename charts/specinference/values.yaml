# One image runs the operator, the sidecars and the Jobs. None is published: build it with `make images`,
# push it to a registry that your nodes can reach, and name it here.
image:
  repository: localhost/specinference
  # By default the chart's appVersion. A tuning also needs this tag with -replay added: push both.
  tag: ""
  # sha256:..., which wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent

# The whole name of the image for a tuning's replay, to pin it by digest or to keep it elsewhere.
replayImage: ""

# For the operator's pod, as [{name: ...}]. Model pods and Jobs take theirs from spec.pod.imagePullSecrets.
imagePullSecrets: []

# The namespaces to serve, which must exist. The operator gets a Role in each, and outside them only its Lease.
# Empty means the whole cluster.
watchNamespaces: []

# One replica leads, and the others wait to take over. 0 stops the operator, and leaves the models serving.
replicas: 2

# debug, info, warning or error.
logLevel: info

crds:
  # Install and upgrade the CRDs with this release. An uninstall leaves them, and so every model, in place.
  install: true

rbac:
  # Add our kinds to the built-in roles view, edit and admin. This takes two ClusterRoles.
  aggregate: true

resources:
  requests:
    cpu: 100m
    memory: 256Mi
  limits:
    memory: 512Mi

podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
# The replicas prefer different nodes, unless this has a podAntiAffinity of its own, which may be {}.
affinity: {}
priorityClassName: ""

# Confines the operator's pod. It does not touch model pods.
networkPolicy:
  enabled: false
  # Who may read the operator's metrics, as NetworkPolicy peers. Empty means anyone.
  metricsFrom: []
  # The ports of the API server itself, not of its Service. The operator may reach these, DNS and our sidecars.
  apiServerPorts: [443, 6443]

monitoring:
  # Labels for the PodMonitors and the PrometheusRule, such as the `release` that your Prometheus selects.
  labels: {}
  # This and the alerts need the Prometheus Operator's CRDs.
  podMonitor:
    enabled: false
    interval: 30s
  alerts:
    enabled: false
    # A serving speculative variant that emits fewer tokens per step than this has stopped paying.
    minTokensPerStep: 1.5
  grafanaDashboard:
    enabled: false
    # What Grafana's dashboard sidecar looks for on a ConfigMap.
    labels:
      grafana_dashboard: "1"
    annotations: {}
  # A ConfigMap with the body for `aws cloudwatch put-dashboard`.
  cloudWatchDashboard:
    enabled: false
