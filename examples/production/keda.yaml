# Sizes the pair on the requests that it has, running or queued. Use this or hpa.yaml, not both.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: llama}
spec:
  # The pair, never one of its Deployments.
  scaleTargetRef: {apiVersion: specinference.io/v1alpha1, kind: SpeculativeInference, name: llama}
  # With no pod there is no sidecar, and so no metric that could bring one back.
  minReplicaCount: 1
  maxReplicaCount: 6
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown: {stabilizationWindowSeconds: 900}
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus-operated.monitoring.svc:9090
        query: >-
          sum(specinference_requests_running{namespace="models", inference="llama"})
          + sum(specinference_requests_waiting{namespace="models", inference="llama"})
        # For each pod. Aim at about three quarters of the concurrency that the benchmark found.
        threshold: "1.5"
        # A Prometheus that has lost the pods must not read as an idle model.
        ignoreNullValues: "false"
