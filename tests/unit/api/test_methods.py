"""The table of methods, and the release of vLLM that an image holds."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from specinference.api.methods import METHODS, DraftKind, Method, method_named
from specinference.api.profiles import Profile, Variant
from specinference.api.releases import Release, release_of, since
from specinference.api.resources import SpeculativeInference
from specinference.api.speculation import WindowRow, window_at
from specinference.engines.launch import launch
from tests.harness.bad_resources import NEURON
from tests.harness.specs import inference, with_method


def config_of(resource):
    args = launch(SpeculativeInference.parse(resource).spec, Variant.SPECULATIVE).args
    return json.loads(args[args.index("--speculative-config") + 1])


@pytest.mark.parametrize(
    ("image", "release"),
    [
        ("vllm/vllm-openai:v0.32.0", "0.32"),
        ("docker.io/vllm/vllm-openai:v0.10.1.1", "0.10.1"),
        ("mirror.example.com:5000/hub/vllm/vllm-openai-rocm:v0.20.2-x86_64@sha256:00", "0.20.2"),
        ("vllm/vllm:v0.33.0-cpu", "0.33"),
        (f"{NEURON}:0.16.0-neuronx-py312-sdk2.31.1-ubuntu24.04", "0.16"),
        (f"{NEURON}:0.29.0.1.2.0-neuronx-py314-sdk2.33.0-ubuntu26.04", "0.29"),
        ("vllm/vllm-openai:latest", None),
        ("vllm/vllm-openai:nightly", None),
        ("vllm/vllm-openai@sha256:00", None),
        ("acme/inference:v0.12.0", None),
        ("nvcr.io/nvidia/vllm:25.09-py3", None),
    ],
)
def test_the_release_is_read_only_from_tags_that_are_known_to_name_it(image, release):
    assert release_of(image) == (release and Release.parse(release))


@given(st.text())
def test_any_image_has_a_release_or_none(image):
    assert release_of(image) is None or ":" in image


@given(st.builds(Release, *[st.integers(0, 999)] * 3))
def test_a_release_reads_back_as_it_prints_and_begins_its_own_range(release):
    assert Release.parse(str(release)) == release
    assert since(str(release)).hold(release)
    assert not since("0.0", before=str(release)).hold(release)


@pytest.mark.parametrize("method", Method)
def test_every_method_has_a_row_from_which_it_launches(method):
    traits = METHODS[method]

    config = config_of(with_method(method, engine={"version": "0.32.0"}))

    assert method_named(config["method"]) is method
    assert ("model" in config) is traits.draft.is_required
    assert set(traits.neuron_profiles) <= {profile for profile in Profile if profile.is_neuron}
    assert bool(traits.nxd_switches) is any(Profile(name).traits.uses_nxd for name in traits.neuron_profiles)


def test_an_mtp_head_may_also_come_as_a_draft():
    assert Method.MTP.traits.draft is DraftKind.BUILT_IN
    assert config_of(inference(speculation={"method": "Mtp"}))["model"] == "/models/draft"


@pytest.mark.parametrize(("version", "name"), [(None, None), ("0.9.1", None), ("0.15", "draft_model")])
def test_a_plain_draft_is_named_only_to_a_release_that_takes_the_name(version, name):
    assert config_of(inference(engine={"version": version})).get("method") == name


def test_suffix_decoding_forgets_other_requests_unless_it_is_told_not_to():
    key = "suffix_decoding_max_cached_requests"
    assert config_of(with_method("Suffix"))[key] == 0
    assert config_of(with_method("Suffix", speculation={"extraConfig": {key: 99}}))[key] == 99


@given(
    st.dictionaries(st.integers(1, 4096), st.integers(0, 32), min_size=1, max_size=16).filter(
        lambda rows: any(rows.values())
    )
)
def test_vllms_table_gives_each_batch_the_window_of_ours_and_caps_none(rows):
    table = [WindowRow(up_to=size, num_speculative_tokens=rows[size]) for size in sorted(rows)]

    config = config_of(inference(speculation={"windowByBatchSize": [row.dump() for row in table]}))

    theirs = config["num_speculative_tokens_per_batch_size"]
    assert [first for first, _, _ in theirs] == [1, *(last + 1 for _, last, _ in theirs[:-1])]
    assert all(window_at(table, first) == window_at(table, last) == window for first, last, window in theirs)
    assert config["num_speculative_tokens"] == max(rows.values())
    assert window_at(table, 5000) == theirs[-1][2]
