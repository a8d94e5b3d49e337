# AWS's published pair for the native plugin: Llama 3.1 8B, with and without an EAGLE-3 head. Llama is gated.
apiVersion: specinference.io/v1alpha1
kind: SpeculativeInference
metadata: {name: llama}
spec:
  model: meta-llama/Llama-3.1-8B-Instruct
  speculation:
    method: Eagle3
    draftModel: RedHatAI/Llama-3.1-8B-Instruct-speculator.eagle3
    numSpeculativeTokens: 3
  engine:
    image: public.ecr.aws/neuron/pytorch-inference-vllm-neuronx:0.29.0.1.2.0-neuronx-py314-sdk2.33.0-ubuntu26.04
    tensorParallelSize: 8
    maxModelLen: 2048
    maxNumSeqs: 2
  hardware:
    instanceType: trn2.48xlarge
  hub:
    tokenSecretRef: {name: hugging-face, key: token}
