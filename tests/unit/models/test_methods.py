"""Preflight tells the checkpoints of each method apart, and knows the forms that models come in."""

import json

import pytest

from specinference.api.references import HubRef
from specinference.api.releases import Release
from specinference.models.stored import open_model
from tests.harness.tiny_models import TOKENS, write_draft, write_model, write_safetensors
from tests.unit.models.test_preflight import edit_json
from tests.unit.models.test_preflight import findings as any_findings

WIDTH = 64
SPECULATORS = {"verifier": {"name_or_path": "acme/Target-8B"}}
HEADS = {
    "Eagle by its first layer": ("Eagle", {"fc.weight": [WIDTH, 2 * WIDTH]}, {}),
    "Eagle by its class": ("Eagle", {}, {"architectures": ["EagleLlamaForCausalLM"]}),
    "Eagle3 by its first layer": ("Eagle3", {"model.fc.weight": [WIDTH, 3 * WIDTH]}, {}),
    "Eagle3 of two hidden states": ("Eagle3", {"fc.weight": [WIDTH, 2 * WIDTH], "d2t": [8]}, {}),
    "Eagle3 by its class": ("Eagle3", {}, {"architectures": ["LlamaForCausalLMEagle3"]}),
    "Eagle3 of speculators": (
        "Eagle3",
        {},
        {"speculators_model_type": "eagle3", "speculators_config": SPECULATORS},
    ),
    "DFlash by its class": (
        "DFlash",
        {"fc.weight": [WIDTH, 5 * WIDTH]},
        {"architectures": ["DFlashDraftModel"]},
    ),
    "DFlash by another class": (
        "DFlash",
        {"fc.weight": [WIDTH, 5 * WIDTH]},
        {"architectures": ["MuseGlimmerAssistantModel"]},
    ),
    "DFlash by its settings": ("DFlash", {"fc.weight": [WIDTH, 2 * WIDTH]}, {"dflash_config": {}}),
}


def findings(**changes):
    return any_findings(**{"profile": "Upstream"} | changes)


def reasons(**changes):
    return [finding.partition(":")[0] for finding in findings(**changes)]


def alone(**changes):
    return findings(**{"method": "Ngram", "draft_model": None} | changes)


@pytest.fixture
def target(claim):
    return write_model(claim / "target")


@pytest.fixture
def head(claim, target):
    return lambda tensors, **config: write_draft(
        claim / "draft", tokens=None, extra_tensors=tensors, **config
    )


@pytest.mark.parametrize("declared", ["DraftModel", "Eagle", "Eagle3", "DFlash", "Mtp"])
@pytest.mark.parametrize("kind", HEADS)
def test_a_head_passes_under_its_own_method_and_any_other_is_told_the_right_one(head, kind, declared):
    method, tensors, config = HEADS[kind]
    head(tensors, **config)

    found = findings(method=declared)

    assert len(found) == (declared != method)
    assert all(each.startswith("Error MethodMismatch") and each.endswith(f" to {method}") for each in found)


def test_a_model_for_images_that_is_called_eagle_is_no_head(claim, target):
    write_draft(claim / "draft", architectures=["Eagle2_5_VLForConditionalGeneration"])
    assert findings() == []


def test_nothing_is_said_of_the_draft_of_a_method_that_we_do_not_know(head):
    head({"fc.weight": [WIDTH, 3 * WIDTH]})
    assert findings(method_is_unknown=True) == []


@pytest.mark.parametrize(
    ("method", "tensors", "config"),
    [
        ("Eagle", {"fc.weight": [WIDTH, 2 * WIDTH]}, {"vocab_size": 60}),
        ("Eagle3", {}, {"vocab_size": 70, "draft_vocab_size": 16}),
        ("Eagle3", {"t2d": [70]}, {}),
        ("DFlash", {}, {"dflash_config": {}, "num_target_layers": 36}),
    ],
)
def test_a_head_of_the_right_width_may_still_be_another_targets(head, method, tensors, config):
    head(tensors, **config)
    assert reasons(method=method) == ["Error DraftForAnotherTarget"]


def test_a_head_may_have_a_small_vocabulary_and_a_class_of_its_own(head, target):
    edit_json(target / "config.json", architectures=["Qwen3ForCausalLM"])
    head({"t2d": [len(TOKENS)]}, vocab_size=16, draft_vocab_size=16)
    assert findings(method="Eagle3") == []


@pytest.mark.parametrize(
    ("repo", "warnings"), [("acme/Target-8B", 0), ("other/target-8b-FP8", 0), ("acme/Coder", 1)]
)
def test_a_head_that_names_another_target_is_a_warning(hub, head, target, repo, warnings):
    hub.publish(repo, target)
    head({}, speculators_model_type="eagle3", speculators_config=SPECULATORS)
    assert reasons(method="Eagle3", model=str(HubRef(repo))) == ["Warning DraftForAnotherTarget"] * warnings


@pytest.mark.parametrize(
    ("tensor", "config"),
    [
        ("model.layers.2.eh_proj.weight", {"num_nextn_predict_layers": 1}),
        ("mtp.fc.weight", {"text_config": {"mtp_num_hidden_layers": 1}}),
        ("mtp.fc.weight", {}),
    ],
)
def test_a_target_with_an_mtp_head_needs_no_draft(claim, tensor, config):
    write_model(claim / "target", extra_tensors={tensor: [WIDTH]}, **config)
    assert alone(method="Mtp", mtp_window=3) == []


@pytest.mark.parametrize(
    ("layers", "start"),
    [(None, "Error MethodMismatch"), (0, "Error MethodMismatch"), (1, "Warning ModelIncomplete")],
)
def test_a_target_without_one_or_that_has_lost_it_is_found(claim, layers, start):
    write_model(claim / "target", num_nextn_predict_layers=layers)
    assert [each.partition(":")[0] for each in alone(method="Mtp")] == [start]


def test_a_window_longer_than_an_mtp_head_is_a_multiple_of_it(claim):
    write_model(claim / "target", extra_tensors={"mtp.fc.weight": [WIDTH]}, num_nextn_predict_layers=3)
    assert [window for window in range(1, 10) if not alone(method="Mtp", mtp_window=window)] == [
        1,
        2,
        3,
        6,
        9,
    ]


@pytest.mark.parametrize(
    ("release", "expected"),
    [("0.16", []), ("0.17", ["Error MethodMismatch"]), (None, ["Warning MethodMismatch"])],
)
def test_a_plain_draft_with_an_mtp_head_would_be_run_as_that_head(claim, target, release, expected):
    write_draft(claim / "draft", mtp_num_hidden_layers=1)
    assert reasons(release=release and Release.parse(release)) == expected


def test_the_drafts_heads_divide_among_the_ranks_too(claim, target):
    write_draft(claim / "draft", num_attention_heads=6, head_dim=8)
    [finding] = findings(tensor_parallel_size=4)
    assert finding.startswith("Error HeadsNotDivisible: the 6 attention heads of pvc://models/draft")
    assert finding.endswith("a divisor of 2")
    assert findings(tensor_parallel_size=4, draft_is_on_one_rank=True) == []


@pytest.mark.parametrize(("release", "severity"), [("0.33", "Warning"), ("0.34", "Error"), (None, "Warning")])
def test_a_draft_that_would_shorten_the_served_context_is_an_error(claim, target, release, severity):
    write_draft(claim / "draft", max_position_embeddings=512)
    assert reasons(release=release and Release.parse(release)) == [f"{severity} DraftContextShorter"]


@pytest.mark.parametrize(
    ("kind", "release", "passes"), [("yarn", "0.29", True), ("yarn", "0.30", False), ("linear", "0.30", True)]
)
def test_later_releases_take_yarns_positions_as_already_scaled(claim, kind, release, passes):
    write_model(claim / "target", rope_scaling={"rope_type": kind, "factor": 4})
    assert (alone(max_model_len=16384, release=Release.parse(release)) == []) is passes


def test_a_model_without_a_chat_template_is_a_warning_until_one_is_given(target):
    edit_json(target / "tokenizer_config.json", chat_template=None)
    assert alone()[0].startswith("Warning NoChatTemplate")
    assert alone(brings_chat_template=True) == []
    (target / "chat_template.jinja").write_text("{{ messages }}")
    assert alone() == []


def test_a_model_with_its_own_code_names_the_flag(target):
    edit_json(target / "config.json", auto_map={"AutoConfig": "own.Config"})
    [finding] = alone()
    assert finding.startswith("Warning RemoteCode")
    assert "--trust-remote-code" in finding
    assert alone(trusts_remote_code=True) == []


def test_a_model_in_mistrals_format_is_checked_and_fetched_whole(claim):
    (folder := claim / "target").mkdir()
    sizes = {"dim": WIDTH, "n_layers": 2, "n_heads": 6, "n_kv_heads": 2, "vocab_size": 64}
    (folder / "params.json").write_text(json.dumps(sizes))
    (folder / "tekken.json").write_text("{}")
    write_safetensors(folder / "consolidated.safetensors", {"tok_embeddings.weight": [64, WIDTH]})

    assert alone(load_format="mistral") == []
    assert "the 6 attention heads" in alone(tensor_parallel_size=4)[0]
    assert {file.name for file in open_model(folder).files} == {path.name for path in folder.iterdir()}


def test_of_two_formats_without_an_index_one_is_taken_and_it_must_be_whole(claim):
    folder = write_model(claim / "target", shards=3)
    (folder / "model.safetensors.index.json").unlink()
    write_safetensors(folder / "consolidated.safetensors", {"tok_embeddings.weight": [64, WIDTH]})

    assert [file.name[:11] for file in open_model(folder).weights] == [
        "model-00001",
        "model-00002",
        "model-00003",
    ]
    assert alone(load_format="mistral")[0].startswith("Error SettingNotSupported")
    (folder / "model-00002-of-00003.safetensors").unlink()
    assert "lacks 1 of its 3 weight files, such as model-00002" in alone()[0]


@pytest.mark.parametrize(
    ("instance", "expected"), [("trn2.48xlarge", ["Error DoesNotFit"]), ("trn3.48xlarge", [])]
)
def test_only_trn3_keeps_mxfp4_weights_packed(claim, instance, expected):
    experts = {"model.experts.down_proj_blocks": [7 * 2**30]}
    write_model(claim / "target", extra_tensors=experts, quantization_config={"quant_method": "mxfp4"})
    native = {"profile": "NeuronNative", "hardware": {"instanceType": instance}}
    assert [each.partition(":")[0] for each in alone(**native)] == expected


def test_the_native_engines_cap_on_its_kv_cache_is_named(claim):
    write_model(claim / "target", max_position_embeddings=2**24, num_hidden_layers=4)
    native = {"profile": "NeuronNative", "hardware": {"instanceType": "trn2.48xlarge"}}
    assert alone(**native, max_model_len=2**23) == []
    assert "VLLM_NEURON_KV_GMU_BUDGET_CAP_FRACTION" in alone(**native, max_model_len=2**24)[0]
