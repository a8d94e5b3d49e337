# Sizes the pair on its sidecars' load and queue. Use this or keda.yaml, not both.
# It needs a custom metrics API, such as prometheus-adapter, that serves these two gauges for each pod.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: llama}
spec:
  # The pair, never one of its Deployments.
  scaleTargetRef: {apiVersion: specinference.io/v1alpha1, kind: SpeculativeInference, name: llama}
  minReplicas: 1
  maxReplicas: 6
  metrics:
    # Aim at about three quarters of the concurrency that the benchmark found within your latency target.
    - type: Pods
      pods:
        metric: {name: specinference_requests_running}
        target: {type: AverageValue, averageValue: 1500m}
    - type: Pods
      pods:
        metric: {name: specinference_requests_waiting}
        target: {type: AverageValue, averageValue: "1"}
  behavior:
    # A pod takes minutes to start, so give one up slowly.
    scaleDown: {stabilizationWindowSeconds: 900}
