# Finds the best of two drafts and eleven windows for the pair in specinference.yaml, in at most three compiles.
apiVersion: specinference.io/v1alpha1
kind: SpeculativeTuning
metadata:
  name: find-best
spec:
  inferenceRef: {name: qwen3}
  draftModels: [Qwen/Qwen3-0.6B, Qwen/Qwen3-1.7B]
  numSpeculativeTokens: {min: 5, max: 15}
  # The answer depends on the prompts. Put your own here, such as configmap://my-prompts/chat.jsonl.
  workloads:
    - {name: predictable, prompts: "builtin://predictable"}
    - {name: open, prompts: "builtin://open"}
  concurrency: 4
  maxTrials: 3
  # The pair fills its node, so trials take the devices of the speculative variant while it is not serving.
  borrowDevices: true
  # For the replay Job, which runs the 1.7B draft on CPU.
  resources:
    requests: {cpu: 4, memory: 12Gi}
