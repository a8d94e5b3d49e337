# The small pair on vLLM 0.32, with a window that shrinks as the batch grows.
apiVersion: specinference.io/v1alpha1
kind: SpeculativeInference
metadata: {name: smollm2}
spec:
  model: pvc://models/SmolLM2-360M-Instruct
  speculation:
    draftModel: pvc://models/SmolLM2-135M-Instruct
    windowByBatchSize:
      - {upTo: 1, numSpeculativeTokens: 3}
      - {upTo: 4, numSpeculativeTokens: 1}
  engine:
    image: localhost/vllm-cpu:0.32.0
    profile: Upstream
    version: "0.32.0"
    maxModelLen: 512
    maxNumSeqs: 4
    extraArgs: [--enforce-eager, --kv-cache-memory-bytes=300M]
    resources:
      requests: {memory: 3Gi}
