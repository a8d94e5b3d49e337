# Qwen3-32B with and without a Qwen3-1.7B draft, on one node. AWS no longer supports this image: see neuron-native.yaml.
apiVersion: specinference.io/v1alpha1
kind: SpeculativeInference
metadata: {name: qwen3}
spec:
  model: Qwen/Qwen3-32B
  speculation:
    draftModel: Qwen/Qwen3-1.7B
    numSpeculativeTokens: 7
  engine:
    image: public.ecr.aws/neuron/pytorch-inference-vllm-neuronx:0.9.1-neuronx-py311-sdk2.26.1-ubuntu22.04
    tensorParallelSize: 32
    maxModelLen: 1024
    maxNumSeqs: 4
  hardware:
    instanceType: trn2.48xlarge
