# Measures the pair of specinference.yaml. Put your own prompts in the ConfigMap first:
#   kubectl create configmap my-prompts --from-file=reports.jsonl
apiVersion: specinference.io/v1alpha1
kind: SpeculativeBenchmark
metadata: {name: my-prompts}
spec:
  inferenceRef: {name: qwen3}
  workloads:
    - name: reports
      prompts: configmap://my-prompts/reports.jsonl
      maxTokens: 600
      weight: 3
      extraBody: {chat_template_kwargs: {enable_thinking: false}}
    - name: open
      prompts: builtin://open
      extraBody: {chat_template_kwargs: {enable_thinking: false}}
  concurrency: [1, 4]
  maxDuration: 20m
  nodeHourlyPrice: 35.76
