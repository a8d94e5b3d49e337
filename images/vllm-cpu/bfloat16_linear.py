"""A vLLM plugin that multiplies a few tokens by bfloat16 weights in one pass over them, on any x86-64 CPU.

On a CPU without bfloat16, PyTorch reads the weights again for every token or two. Checking five guesses then
costs over three times as much as making one token, and speculation cannot gain. One token is quicker this way
too, so both variants use it. `VLLM_PLUGINS=` switches it off.
"""

import torch

_FEW_TOKENS = 56
_ROWS_IN_CACHE = 512
_plain_linear = torch.nn.functional.linear


def register():
    torch.nn.functional.linear = _linear


def _linear(x, weight, bias=None):
    # Not before the first call: vLLM 0.32 looks through all modules as it starts, and fails on numba's.
    from bfloat16_kernel import ROWS_AT_ONCE, multiply

    is_ours = weight.dtype == x.dtype == torch.bfloat16 and weight.ndim == 2 and weight.is_contiguous()
    if not is_ours or not x.numel():
        return _plain_linear(x, weight, bias)
    tokens = x.detach().reshape(-1, x.shape[-1])
    if len(tokens) <= _FEW_TOKENS and len(weight) % ROWS_AT_ONCE == 0:
        result = torch.empty(len(tokens), len(weight), dtype=torch.float32)
        multiply(
            tokens.float().contiguous().numpy(), weight.detach().view(torch.uint16).numpy(), result.numpy()
        )
    elif torch.cpu._is_avx512_bf16_supported():
        return _plain_linear(x, weight, bias)
    else:
        tokens = tokens.float()
        result = torch.cat(
            [_plain_linear(tokens, rows.float()) for rows in weight.split(_ROWS_IN_CACHE)], dim=1
        )
    return (result if bias is None else result + bias).to(x.dtype).reshape(*x.shape[:-1], -1)
