"""The validators agree with the API server's rules, and refuse what those cannot see."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from specinference.api import references
from specinference.api.names import child_name
from specinference.api.problems import problems
from specinference.api.profiles import Profile, profile_of
from specinference.api.resources import SpeculativeBenchmark, SpeculativeInference, SpeculativeTuning
from tests.harness.bad_resources import ACCEPTED, REFUSED, arguments, workloads
from tests.harness.specs import benchmark, greedy_inference, inference, trainium_inference

MODELS = {model.KIND.kind: model for model in (SpeculativeInference, SpeculativeBenchmark, SpeculativeTuning)}


ONLY_HERE = {
    "an abbreviated flag": (arguments("--max-num-s", "9"), "spec.engine.extraArgs[0]"),
    "speculation in Neuron's settings": (
        greedy_inference(engine={"neuronConfig": {"speculation_length": 3}}),
        "spec.engine.neuronConfig.speculation_length",
    ),
    "a part of inf2's ring by DRA": (
        trainium_inference(
            engine={"tensorParallelSize": 8}, hardware={"instanceType": "inf2.48xlarge", "allocation": "DRA"}
        ),
        "spec.hardware.allocation",
    ),
    "a second window": (
        inference(speculation={"extraConfig": {"num_speculative_tokens": 3}}),
        "spec.speculation.extraConfig.num_speculative_tokens",
    ),
    "a body that ends no reply": (
        benchmark(workloads=workloads(1, extraBody={"ignore_eos": True})),
        "spec.workloads[0].extraBody",
    ),
}


@pytest.mark.parametrize("case", REFUSED | ONLY_HERE)
def test_bad_input_is_refused_with_the_field_named(case):
    resource, field = (REFUSED | ONLY_HERE)[case]
    model = MODELS[resource["kind"]]
    with pytest.raises(ValidationError) as refusal:
        model.parse(resource)
    assert str(problems(model, refusal.value)[0]).startswith(field)


@pytest.mark.parametrize("resource", ACCEPTED.values(), ids=ACCEPTED)
def test_input_just_within_a_limit_is_accepted(resource):
    assert MODELS[resource["kind"]].parse(resource).name == resource["metadata"]["name"]


@pytest.mark.parametrize(
    ("tag", "profile"),
    [
        ("0.9.1-neuronx-py310-sdk2.25.0-ubuntu22.04", Profile.NEURON_FORK),
        ("0.9.1-neuronx-py311-sdk2.26.1-ubuntu22.04@sha256:abc", Profile.NEURON_FORK),
        ("0.11.0-neuronx-py312-sdk2.27.1-ubuntu24.04", Profile.NEURON_PLUGIN),
        ("0.20.3-neuronx-py312-sdk2.31.1-ubuntu24.04", Profile.NEURON_PLUGIN),
        ("0.21.0.1.0.0-neuronx-py313-sdk2.31.1-ubuntu24.04", Profile.NEURON_NATIVE),
        ("0.100.0.1.2.0-neuronx-py314-sdk2.40.0-ubuntu26.04", Profile.NEURON_NATIVE),
        ("1.0.0.2.0.0-neuronx-py314-sdk3.0.0-ubuntu26.04", Profile.NEURON_NATIVE),
        ("0.9.1", None),
        ("latest", None),
    ],
)
def test_the_tag_tells_the_profile(tag, profile):
    assert profile_of(f"mirror.example:5000/vllm:{tag}") is profile


pieces = st.sampled_from(
    ["s3://", "pvc://", "configmap://", "builtin://", "open", "acme", "/", "@", ".", "..", "\n", " "]
)


@given(st.lists(pieces | st.text(max_size=3), max_size=7).map("".join))
def test_a_reference_is_refused_or_reads_back_as_itself(text):
    try:
        parsed = references.parse(text)
    except ValueError as error:
        assert str(error).startswith(("must be", "may not"))  # noqa: PT017
    else:
        assert ".." not in text
        assert not getattr(parsed, "path", "").startswith("/")
        assert references.parse(str(parsed)) == parsed


@given(
    st.lists(
        st.from_regex(r"[a-z]([a-z.-]{0,90}[a-z])?", fullmatch=True), min_size=2, max_size=2, unique=True
    )
)
def test_names_of_children_fit_and_stay_apart(parents):
    first, second = (child_name(f"{'x' * 40}{parent}", "run-1-abcdef-1") for parent in parents)
    assert first != second
    assert len(first) <= 63
