# A benchmark of this folder's pair, on prompts of your own.
apiVersion: specinference.io/v1alpha1
kind: SpeculativeBenchmark
metadata: {name: my-prompts}
spec:
  inferenceRef: {name: llama}
  workloads:
    - {name: reports, prompts: "configmap://my-prompts/reports.jsonl"}
  nodeHourlyPrice: 35.76
