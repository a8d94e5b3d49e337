"""What preflight passes, refuses and warns of."""

import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from specinference.api.errors import InputError
from specinference.api.jobs import PreflightPlan
from specinference.models.config import read_config
from specinference.models.fit import GIB, footprint
from specinference.models.preflight import preflight
from specinference.models.stored import download_model, open_model
from specinference.models.vocabulary import Vocabulary, compare_vocabularies
from specinference.models.weights import parameter_count, read_weights
from tests.harness.tiny_models import (
    QWEN3_1_7B,
    QWEN3_32B,
    TOKENS,
    write_draft,
    write_eagle_head,
    write_model,
    write_safetensors,
)


def plan(**changes):
    settings = {
        "model": "pvc://models/target",
        "draft_model": "pvc://models/draft",
        "method": "DraftModel",
        "profile": "NeuronFork",
        "tensor_parallel_size": 1,
        "max_model_len": 1024,
        "max_num_seqs": 4,
    }
    return PreflightPlan(**settings | changes)


def findings(**changes):
    result = preflight(plan(**changes))
    assert result.passed == all(finding.severity == "Warning" for finding in result.findings)
    return [f"{each.severity} {each.reason}: {each.message}" for each in result.findings]


def only_finding(**changes):
    (finding,) = findings(**changes)
    return finding


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.fixture
def pair(claim):
    return write_model(claim / "target", shards=3), write_draft(claim / "draft")


def test_a_matching_pair_passes_without_a_word(pair):
    assert findings() == []


def test_ngram_needs_no_draft(pair):
    assert findings(method="Ngram", draft_model=None, profile="Upstream") == []


def test_padding_counts_towards_the_vocabulary(pair):
    write_draft(pair[1], vocab_size=128)
    assert "Error TokenizerMismatch: pvc://models/target has a vocabulary of 64 tokens" in only_finding()
    assert not preflight(plan()).curable


@given(st.permutations(TOKENS))
def test_any_other_order_of_tokens_is_refused_by_naming_the_first_that_moved(order):
    target, draft = (
        Vocabulary("m", 64, {token: n for n, token in enumerate(each)}) for each in (TOKENS, order)
    )
    finding = compare_vocabularies(target, draft)
    moved = [token for token, other in zip(TOKENS, order, strict=True) if token != other]
    assert (finding.severity == "Error" and repr(moved[0]) in finding.message) if moved else finding is None


@pytest.mark.parametrize(
    ("in_draft", "expected"),
    [
        (["<think>"], "Warning AddedTokensDiffer"),
        (["<|reserved_special_token_0|>", "<|reserved_special_token_1|>"], "Warning AddedTokensDiffer"),
        (["<|reserved_special_token_0|>", "<think>"], "Error TokenizerMismatch"),
    ],
)
def test_an_added_token_may_be_missing_but_may_not_move(pair, in_draft, expected):
    for folder, added in zip(pair, (["<think>", "<|reserved_special_token_0|>"], in_draft), strict=True):
        tokens = [{"id": 64 + index, "content": token} for index, token in enumerate(added)]
        edit_json(folder / "tokenizer.json", added_tokens=tokens)
    assert only_finding().startswith(expected)


def test_the_same_tokens_in_another_file_format_pass(pair):
    edit_json(
        pair[0] / "tokenizer.json", model={"type": "Unigram", "vocab": [[each, -1.0] for each in TOKENS]}
    )
    (pair[1] / "tokenizer.json").unlink()
    text = json.dumps({token: index for index, token in enumerate(TOKENS)}, indent=2).replace("\n", "\r\n")
    (pair[1] / "vocab.json").write_text(text, encoding="utf-8-sig")
    assert findings() == []


def test_sentencepiece_models_pass_when_equal_and_are_in_doubt_otherwise(pair):
    for folder in pair:
        (folder / "tokenizer.json").unlink()
        (folder / "tokenizer.model").write_bytes(b"pieces")
    assert findings() == []
    (pair[1] / "tokenizer.model").write_bytes(b"others")
    assert only_finding().startswith("Warning TokenizerUnverified")


def test_only_nxd_needs_a_draft_of_the_same_architecture(pair):
    write_draft(pair[1], architectures=["MistralForCausalLM"])
    assert only_finding().startswith("Error ArchitectureMismatch")
    assert findings(profile="Upstream") == []


def test_a_swapped_pair_is_noticed(pair):
    finding = only_finding(model="pvc://models/draft", draft_model="pvc://models/target")
    assert finding.startswith("Warning DraftNotSmaller")


def test_an_eagle_head_is_not_held_to_the_rules_of_a_plain_draft(pair, claim):
    write_eagle_head(claim / "head")
    write_eagle_head(claim / "wide", hidden_size=128)
    assert findings(method="Eagle3", draft_model="pvc://models/head") == []
    assert only_finding(draft_model="pvc://models/head").startswith("Error MethodMismatch")
    assert "of size 128" in only_finding(method="Eagle3", draft_model="pvc://models/wide")
    assert only_finding(method="Eagle").startswith("Warning MethodMismatch")


@pytest.mark.parametrize(
    ("rope", "limit"),
    [
        (None, 4096),
        ({"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 2048}, 8192),
        ({"type": "linear", "factor": 2}, 8192),
        ({"rope_type": "llama3", "factor": 32.0, "original_max_position_embeddings": 1024}, 4096),
    ],
)
def test_the_context_may_reach_the_limit_of_the_model_and_not_pass_it(claim, rope, limit):
    write_model(claim / "target", rope_scaling=rope)
    assert findings(draft_model=None, max_model_len=limit) == []
    assert f"context of {limit} tokens" in only_finding(draft_model=None, max_model_len=limit + 1)


def test_a_short_draft_stops_only_nxd(pair):
    write_draft(pair[1], max_position_embeddings=512)
    assert only_finding().startswith("Error ContextTooLong")
    assert only_finding(profile="Upstream").startswith("Warning DraftContextShorter")


def test_only_nxd_pads_attention_heads(pair):
    write_draft(pair[1], num_attention_heads=8)
    assert findings(tensor_parallel_size=8) == []
    assert only_finding(tensor_parallel_size=8, profile="Upstream").startswith("Error HeadsNotDivisible")
    assert only_finding(tensor_parallel_size=8, profile="NeuronNative").startswith(
        "Warning HeadsNotDivisible"
    )


@pytest.fixture
def qwen3(claim):
    return write_model(claim / "target", shards=17, **QWEN3_32B), write_model(claim / "draft", **QWEN3_1_7B)


def test_parameters_are_counted_from_headers_and_a_tied_head_once(qwen3):
    assert [parameter_count(open_model(folder)) for folder in qwen3] == [32_762_123_264, 1_720_574_976]
    write_model(qwen3[1], extra_tensors={"lm_head.weight": [151936, 2048]}, **QWEN3_1_7B)
    assert parameter_count(open_model(qwen3[1])) == 1_720_574_976


@pytest.mark.parametrize(
    ("instance", "ranks", "length", "weights", "kv_cache", "verdict"),
    [
        ("trn2.48xlarge", 32, 1024, [2.02, 0.15], [0.125, 0.055], None),
        ("trn2.48xlarge", 4, 1024, [15.26, 0.95], [0.25, 0.11], None),
        ("trn2.48xlarge", 4, 32768, [15.26, 0.95], [8.0, 3.5], "needs 27.7 GiB of its 24 GiB"),
        ("inf2.xlarge", 2, 16, [30.51, 1.89], [0.01, 0.0], "needs 32.4 GiB of its 16 GiB"),
    ],
)
def test_the_qwen3_pair_fits_or_not(qwen3, instance, ranks, length, weights, kv_cache, verdict):
    shape = {"hardware": {"instanceType": instance}, "tensor_parallel_size": ranks, "max_model_len": length}
    models = [(model, read_config(model)) for model in map(open_model, qwen3)]
    found = [footprint(plan(**shape), config, read_weights(model, config)) for model, config in models]
    assert [each.weights / GIB for each in found] == pytest.approx(weights, abs=0.005)
    assert [each.kv_cache / GIB for each in found] == pytest.approx(kv_cache, abs=0.005)
    if verdict:
        assert only_finding(**shape).startswith("Error DoesNotFit")
        assert verdict in only_finding(**shape)
    else:
        assert findings(**shape) == []


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"max_model_len": 16384}, "Warning TightFit"),
        ({"dtype": "float32"}, "Error DoesNotFit"),
        ({"hardware": {"instanceType": "trn2.48xlarge", "logicalNeuronCore": 1}}, "Error DoesNotFit"),
    ],
)
def test_length_precision_and_split_cores_use_up_the_room(qwen3, changes, expected):
    shape = {"hardware": {"instanceType": "trn2.48xlarge"}, "tensor_parallel_size": 4}
    assert only_finding(**shape | changes).startswith(expected)


SHARD = "model-00002-of-00003.safetensors"


@pytest.mark.parametrize(
    ("name", "contents", "expected"),
    [
        ("config.json", None, "Error ModelNotFound: pvc://models/target has no config.json"),
        ("config.json", "{", "Error ModelDamaged: config.json"),
        ("config.json", '{"vocab_size": "many"}', "unusable value for vocab_size"),
        ("tokenizer.json", '{"model": 1}', "Error ModelDamaged: the tokenizer"),
        ("tokenizer.json", None, "has no tokenizer: add"),
        ("model.safetensors.index.json", "{}", "has no weight_map"),
        (SHARD, None, f"lacks 1 of its 3 weight files, such as {SHARD}"),
        (SHARD, "version 1\noid sha256:0\nsize 12345\n", "git lfs pull"),
        (SHARD, "", "is not a safetensors file"),
        (SHARD, 5000, "has 5,000 bytes where its header describes"),
        ("tokenizer.json", 64 * 2**20 + 1, "limit of 64 MiB"),
    ],
)
def test_a_broken_model_is_explained(pair, name, contents, expected):
    if contents is None:
        (pair[0] / name).unlink()
    elif isinstance(contents, int):
        os.truncate(pair[0] / name, contents)
    else:
        (pair[0] / name).write_text(contents)
    assert expected in findings()[0]


_KEYS = st.sampled_from(["shape", "data_offsets", "w", "vocab_size", "rope_scaling", "factor", "text_config"])
_JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=2),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_KEYS, inner, max_size=3),
    max_leaves=8,
)


def test_no_config_or_header_ends_in_a_traceback(tmp_path):
    @given(_JSON, _JSON)
    def read(config, header):
        text = json.dumps(header).encode()
        (tmp_path / "model.safetensors").write_bytes(len(text).to_bytes(8, "little") + text)
        (tmp_path / "config.json").write_text(json.dumps(config))
        try:
            outcome = type(parameter_count(open_model(tmp_path)))
        except InputError as error:
            outcome = error.reason
        assert outcome in (int, "ModelDamaged")

    read()


def test_hub_revisions_are_pinned_and_no_weight_is_read(pair, hub):
    first = hub.publish("org/target", pair[0], branch="refs/pr/1")
    second = hub.publish("org/draft", pair[1])
    result = preflight(plan(model="org/target@refs/pr/1", draft_model="org/draft"))
    assert result.passed
    assert result.commits == {"org/target@refs/pr/1": first, "org/draft": second}
    headers = [path.read_bytes()[:8] for folder in pair for path in folder.glob("*.safetensors")]
    sent = sum(request.bytes_sent for request in hub.requests if request.at_cdn)
    assert sent == sum(8 + int.from_bytes(header, "little") for header in headers)


def test_each_model_that_cannot_be_reached_is_a_curable_finding(pair, hub):
    hub.publish("org/target", pair[0], token="hf_other", gated=True)
    result = preflight(plan(model="org/target", draft_model="org/missing"))
    assert [finding.reason for finding in result.findings] == ["AccessDenied", "ModelNotFound"]
    assert (result.passed, result.curable) == (False, True)


def test_a_failure_is_not_curable_if_the_spec_is_wrong_as_well(pair):
    result = preflight(plan(draft_model="pvc://models/missing", max_model_len=5000))
    assert [finding.reason for finding in result.findings] == ["ModelNotFound", "ContextTooLong"]
    assert not result.curable


def test_a_model_in_s3_is_checked_like_any_other(pair, bucket):
    for path in pair[0].iterdir():
        bucket.upload_file(str(path), f"target/{path.name}")
    assert findings(model=f"s3://{bucket.name}/target/") == []
    assert only_finding(model=f"s3://{bucket.name}/tar").startswith("Error ModelNotFound")


def test_only_what_the_engine_needs_is_downloaded(pair, hub, tmp_path):
    needed = {path.name for path in pair[0].iterdir()}
    write_safetensors(pair[0] / "consolidated.safetensors", {"w": [4]})
    others = [
        "pytorch_model.bin",
        "pytorch_model.bin.index.json",
        "README.md",
        "onnx/config.json",
        "._a.json",
    ]
    hub.publish("org/target", pair[0], aliases=dict.fromkeys(others, "config.json"))
    for weights in (True, False):
        folder = download_model(open_model("org/target"), tmp_path / "out", print, weights=weights)
        expected = {name for name in needed if weights or not name.endswith(".safetensors")}
        assert {path.name for path in folder.iterdir()} == expected | {".download.json"}


def test_weights_in_pytorchs_format_are_taken_when_there_are_no_others(pair):
    count = parameter_count(open_model(pair[1]))
    (pair[1] / "model.safetensors").rename(pair[1] / "pytorch_model.bin")
    assert findings() == []
    assert parameter_count(open_model(pair[1])) == pytest.approx(count, rel=0.02)
