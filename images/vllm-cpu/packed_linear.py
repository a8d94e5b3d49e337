"""A vLLM plugin that lays float32 weights out for oneDNN once, as they are loaded.

PyTorch's own multiplication repacks the weights at every call with more than one token. On a CPU without
bfloat16, checking five tokens then costs about four times as much as one, and speculation cannot gain.
Weights of any other type are left alone.
"""

import torch

_TYPICAL_TOKENS = 4


def register():
    from vllm.model_executor.layers.linear import UnquantizedLinearMethod

    plain_apply = UnquantizedLinearMethod.apply
    if plain_apply.__module__ == __name__:  # vLLM may load its plugins more than once
        return

    def pack(self, layer):
        if layer.weight.dtype == torch.float32:
            layer.packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.data, _TYPICAL_TOKENS)
            layer.weight.data = torch.empty(0)

    def apply(self, layer, x, bias=None):
        if not hasattr(layer, "packed"):
            return plain_apply(self, layer, x, bias)
        return torch.ops.mkldnn._linear_pointwise(x, layer.packed, bias, "none", [], "")

    UnquantizedLinearMethod.process_weights_after_loading = pack
    UnquantizedLinearMethod.apply = apply
