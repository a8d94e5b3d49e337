"""What a spec shows by itself, before any model is read."""

import pytest

from specinference.api.resources import SpeculativeInference
from specinference.engines.checks import ngram_match
from specinference.models.checks import check_spec
from tests.harness.bad_resources import NATIVE
from tests.harness.specs import TABLE, greedy_inference, inference, with_method


def findings(resource):
    found = check_spec(SpeculativeInference.parse(resource).spec)
    return [f"{each.severity} {each.reason}: {each.message}" for each in found]


def on(version, *arguments, **engine):
    return {"image": f"vllm/vllm-openai:v{version}", "extraArgs": list(arguments), **engine}


def with_gpus(count, name="nvidia.com/gpu", kind="limits", **engine):
    return {"resources": {kind: {name: count}}, "maxNumSeqs": 64, **engine}


@pytest.mark.parametrize("version", ["0.10.0", "0.10.2", "0.12.0", "0.14.1"])
def test_a_plain_draft_is_refused_where_vllm_had_none_with_the_releases_that_have(version):
    [finding] = findings(inference(engine=on(version)))
    assert finding.startswith("Error MethodNotSupported")
    assert "0.9 or 0.15 and later" in finding


@pytest.mark.parametrize(
    ("method", "last_without", "first_with"),
    [
        ("DraftModel", "0.14.1", "0.15.0"),
        ("Mtp", "0.10.2", "0.11.0"),
        ("Suffix", "0.11.0", "0.11.1"),
        ("DFlash", "0.19.1", "0.20.0"),
    ],
)
def test_a_method_is_refused_only_where_the_release_is_known_to_lack_it(method, last_without, first_with):
    assert findings(with_method(method, engine=on(last_without)))
    assert findings(with_method(method, engine={"version": last_without}))
    assert not findings(with_method(method, engine=on(first_with)))
    assert not findings(with_method(method, engine=on(last_without) | {"version": first_with}))
    assert not findings(with_method(method))


@pytest.mark.parametrize(
    ("name", "version", "is_refused"),
    [
        ("mtp", "0.12.0", False),
        ("deepseek_mtp", "0.10.0", False),
        ("dflash", "0.19.0", True),
        ("medusa", "0.32.0", False),
        ("medusa", "0.33.0", True),
        (["not", "a", "name"], "0.12.0", False),
    ],
)
def test_the_method_of_extra_config_is_the_one_that_is_checked(name, version, is_refused):
    resource = inference(speculation={"extraConfig": {"method": name}}, engine=on(version))
    assert bool(findings(resource)) is is_refused


def test_the_name_in_aws_recipes_changes_no_method_on_nxd_inference():
    spec = SpeculativeInference.parse(greedy_inference(speculation={"extraConfig": {"method": "eagle"}})).spec
    assert spec.method == "DraftModel"


def test_extra_config_cannot_bring_a_method_to_a_profile_that_lacks_it():
    resource = with_method("Eagle3", engine=NATIVE, speculation={"extraConfig": {"method": "ngram"}})
    assert "NeuronNative cannot run Ngram" in findings(resource)[0]


@pytest.mark.parametrize(
    ("engine", "words"),
    [
        (with_gpus(1, tensorParallelSize=4), "4 ranks"),
        (with_gpus("2", "amd.com/gpu", "requests", tensorParallelSize=4), "asks for 2"),
        (with_gpus(4, tensorParallelSize=4, extraArgs=["-pp", "2"]), "8 ranks"),
        (with_gpus(2, extraArgs=["--data_parallel_size=4"]), "4 ranks"),
        (with_gpus(4, tensorParallelSize=4), None),
        (with_gpus(1, tensorParallelSize=4, extraArgs=["--distributed-executor-backend", "ray"]), None),
        ({"tensorParallelSize": 4}, None),
    ],
)
def test_each_rank_needs_a_gpu(engine, words):
    found = findings(inference(engine=engine))
    assert [each.startswith("Error TooFewDevices") and words in each for each in found] == [True] * bool(
        words
    )


@pytest.mark.parametrize(
    ("method", "version", "allowed"),
    [("Eagle", "0.20.0", [1, 4]), ("DraftModel", "0.9.1", [1, 4]), ("DraftModel", "0.20.0", [4])],
)
def test_the_drafts_ranks_are_one_or_the_targets(method, version, allowed):
    def passes(size):
        speculation = {"extraConfig": {"draft_tensor_parallel_size": size}}
        return not findings(
            with_method(method, speculation=speculation, engine=on(version, tensorParallelSize=4))
        )

    assert list(filter(passes, range(9))) == allowed


@pytest.mark.parametrize(
    ("engine", "words"),
    [
        (on("0.17.0", "--disable-log-requests"), "no longer has --disable-log-requests"),
        (on("0.18.0", "--swap_space", "0"), "no longer has --swap-space"),
        (on("0.17.0", "--swap-space=0"), None),
        ({"extraArgs": ["--swap-space=0"]}, None),
        (on("0.32.0", "--per-request-spec-decode-metrics=summary"), "the baseline"),
        (on("0.32.0", "--per-request-spec-decode-metrics", "none"), None),
    ],
)
def test_a_flag_that_would_stop_a_variant_is_an_error(engine, words):
    assert [words in each for each in findings(inference(engine=engine))] == [True] * bool(words)


def test_a_window_table_needs_its_release_and_one_engine_core():
    def with_table(engine):
        return findings(inference(speculation={"windowByBatchSize": TABLE}, engine=engine))

    assert "0.24 and later" in with_table(on("0.23.0"))[0]
    assert with_table(on("0.24.0")) == with_table({}) == []
    assert with_table(on("0.24.0", "-dp=2"))[0].startswith("Warning")


@pytest.mark.parametrize(
    ("config", "is_lossy"),
    [
        ({"rejection_sample_method": "synthetic"}, True),
        ({"rejection_sample_method": "fly"}, True),
        ({"acceptance_method": "typical_acceptance_sampler"}, True),
        ({"acceptance_method": "rejection_sampler", "rejection_sample_method": "standard"}, False),
        ({"rejection_sample_method": {}}, False),
    ],
)
def test_lossy_verification_is_a_warning_that_names_the_consent(config, is_lossy):
    found = findings(inference(speculation={"extraConfig": config}))
    assert [each.startswith("Warning LossyVerification") and "allowLossy" in each for each in found] == [
        True
    ] * is_lossy


def test_the_default_batch_is_remarked_on_only_on_a_gpu():
    assert findings(inference(engine=with_gpus(1, maxNumSeqs=None)))[0].startswith("Warning SmallBatch")
    assert findings(inference(engine=with_gpus(1))) == findings(inference()) == []


@pytest.mark.parametrize(
    ("engine", "match"),
    [({}, "first"), (on("0.32.0"), "first"), (on("0.32.0", **with_gpus(1)), "last"), (on("0.34.0"), "last")],
)
def test_the_ngram_match_follows_release_and_device(engine, match):
    assert ngram_match(SpeculativeInference.parse(inference(engine=engine)).spec.engine) == match
