"""What engines serve at /metrics: captures of vLLM 0.9.1, and the same counts under the V1 engine's names."""

from pathlib import Path


def capture(variant):
    """Seven requests and 296 tokens on CPU. The speculative server had a window of 3."""
    return (Path(__file__).parent / "captures" / f"vllm-0.9.1-{variant}.metrics").read_text()


def as_v1(text, *, draft_tokens=None, accepted_tokens=None, old_name_too=False):
    lines = [line for line in text.splitlines() if "spec_decode" not in line]
    steps = [line for line in lines if "vllm:time_per_output_token_seconds" in line]
    lines = [line for line in lines if old_name_too or line not in steps]
    lines += [line.replace("time_per_output_token", "inter_token_latency") for line in steps]
    for name, value in (("draft", draft_tokens), ("accepted", accepted_tokens)):
        if value is not None:
            lines.append(f'vllm:spec_decode_num_{name}_tokens_total{{model_name="m"}} {value}')
    return "\n".join(lines).replace("model_name=", 'engine="0",model_name=') + "\n"
