# Measures every Sunday at 03:00 UTC, and before every edit of the pair, on two pods of its own.
# Each run reads the prompts afresh, so keep a recent sample of real requests there.
apiVersion: specinference.io/v1alpha1
kind: SpeculativeBenchmark
metadata: {name: weekly}
spec:
  inferenceRef: {name: llama}
  pods: Dedicated
  schedule: "0 3 * * 0"
  slo: {itl: 40ms}
  workloads:
    - {name: recent, prompts: "s3://my-bucket/prompts/recent.jsonl"}
  maxDuration: 40m
