# The tuning that `make demo-tune` runs: two drafts by eleven windows, in two trials on two CPU cores.
apiVersion: specinference.io/v1alpha1
kind: SpeculativeTuning
metadata: {name: find-best}
spec:
  inferenceRef: {name: smollm2}
  draftModels:
    - pvc://models/SmolLM2-135M-Instruct
    - pvc://models/SmolLM2-360M-Instruct
  numSpeculativeTokens: {min: 2, max: 12}
  workloads:
    - {name: predictable, prompts: "builtin://predictable", maxPrompts: 8, maxTokens: 32}
  replayPrompts: 5
  concurrency: 1
  maxTrials: 2
  maxDuration: 5m
  # The node has room for two engines, so each trial takes the place of the speculative variant.
  borrowDevices: true
  resources:
    requests: {cpu: 500m, memory: 2Gi}
