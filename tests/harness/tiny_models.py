"""Writes model folders that are valid to everything that reads configs, tokenizers and headers.

The weights are zeros in sparse files, so a model of 32 billion parameters takes no disk and no time.
"""

import json
import math

CHAT_TEMPLATE = (
    "{% for message in messages %}<s> {{ message.content }} </s> {% endfor %}"
    "{% if add_generation_prompt %}<s>{% endif %}"
)
TOKENS = ["<unk>", "<s>", "</s>", *(f"w{number}" for number in range(61))]

_TINY = {
    "architectures": ["LlamaForCausalLM"],
    "model_type": "llama",
    "vocab_size": len(TOKENS),
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 4096,
    "tie_word_embeddings": False,
    "torch_dtype": "bfloat16",
}
_QWEN3 = {
    "architectures": ["Qwen3ForCausalLM"],
    "model_type": "qwen3",
    "vocab_size": 151936,
    "head_dim": 128,
    "num_key_value_heads": 8,
    "max_position_embeddings": 40960,
}
QWEN3_32B = _QWEN3 | {
    "hidden_size": 5120,
    "intermediate_size": 25600,
    "num_hidden_layers": 64,
    "num_attention_heads": 64,
}
QWEN3_1_7B = _QWEN3 | {
    "hidden_size": 2048,
    "intermediate_size": 6144,
    "num_hidden_layers": 28,
    "num_attention_heads": 16,
    "tie_word_embeddings": True,
}


def write_model(folder, *, tokens=TOKENS, shards=1, extra_tensors=None, **config):
    """A Llama of some 160 KiB. Other keywords go into config.json; `tokens=None` leaves out the tokenizer."""
    folder.mkdir(parents=True, exist_ok=True)
    config = _TINY | config
    _write_json(folder / "config.json", config)
    if tokens is not None:
        _write_tokenizer(folder, tokens)
    tensors = _tensors(config) | (extra_tensors or {})
    if shards == 1:
        write_safetensors(folder / "model.safetensors", tensors)
        return folder
    names = [f"model-{number + 1:05}-of-{shards:05}.safetensors" for number in range(shards)]
    shard_of = {tensor: names[index % shards] for index, tensor in enumerate(tensors)}
    for name in names:
        write_safetensors(folder / name, {key: tensors[key] for key in tensors if shard_of[key] == name})
    _write_json(folder / "model.safetensors.index.json", {"metadata": {}, "weight_map": shard_of})
    return folder


def write_draft(folder, **options):
    """Smaller than `write_model`'s, with the same tokenizer."""
    return write_model(folder, **{"num_hidden_layers": 1} | options)


def write_eagle_head(folder, hidden_size=_TINY["hidden_size"]):
    return write_draft(
        folder,
        tokens=None,
        architectures=["LlamaForCausalLMEagle3"],
        draft_vocab_size=32,
        hidden_size=hidden_size,
        extra_tensors={"fc.weight": [hidden_size, 3 * hidden_size]},
    )


def write_safetensors(path, shapes):
    header, end = {"__metadata__": {"format": "pt"}}, 0
    for name, shape in shapes.items():
        start, end = end, end + 2 * math.prod(shape)
        header[name] = {"dtype": "BF16", "shape": shape, "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        file.truncate(8 + len(text) + end)


def _tensors(config):
    width, inner, heads = config["hidden_size"], config["intermediate_size"], config["num_attention_heads"]
    head_dim = config.get("head_dim") or width // heads
    queries, keys = heads * head_dim, config["num_key_value_heads"] * head_dim
    layer = {
        "self_attn.q_proj": [queries, width],
        "self_attn.k_proj": [keys, width],
        "self_attn.v_proj": [keys, width],
        "self_attn.o_proj": [width, queries],
        "mlp.gate_proj": [inner, width],
        "mlp.up_proj": [inner, width],
        "mlp.down_proj": [width, inner],
        "input_layernorm": [width],
        "post_attention_layernorm": [width],
    }
    if config["model_type"] == "qwen3":
        layer |= {"self_attn.q_norm": [head_dim], "self_attn.k_norm": [head_dim]}
    tensors = {"model.embed_tokens.weight": [config["vocab_size"], width], "model.norm.weight": [width]}
    for number in range(config["num_hidden_layers"]):
        tensors |= {f"model.layers.{number}.{name}.weight": shape for name, shape in layer.items()}
    if not config["tie_word_embeddings"]:
        tensors["lm_head.weight"] = [config["vocab_size"], width]
    return tensors


def _write_tokenizer(folder, tokens):
    """Each word between spaces is one token."""
    ids = {token: index for index, token in enumerate(tokens)}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "model": {"type": "WordLevel", "vocab": ids, "unk_token": tokens[0]},
    }
    _write_json(folder / "tokenizer.json", tokenizer)
    settings = {"tokenizer_class": "PreTrainedTokenizerFast", "chat_template": CHAT_TEMPLATE}
    _write_json(folder / "tokenizer_config.json", settings | {"bos_token": "<s>", "eos_token": "</s>"})


def _write_json(path, value):
    path.write_text(json.dumps(value))
