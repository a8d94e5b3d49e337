import pytest

from specinference import __version__
from specinference.api.inference import InferenceSpec
from specinference.controller.tuning import scope
from specinference.manifests.tuning import replay_image
from tests.harness import specs
from tests.unit.tuning.test_spec import spec

NGRAM = {"method": "Ngram", "draftModel": None}


@pytest.mark.parametrize(
    ("speculation", "fields", "expected"),
    [
        ({}, {}, [("DraftModel", "acme/draft")]),
        ({}, {"ngram": True}, [("DraftModel", "acme/draft"), ("Ngram", None)]),
        (NGRAM, {"ngram": True}, [("Ngram", None)]),
        (NGRAM, {"draftModels": ["acme/a"]}, [("DraftModel", "acme/a")]),
        ({"method": "Eagle3"}, {"draftModels": ["acme/a"]}, [("Eagle3", "acme/a")]),
        ({}, {"draftModels": ["acme/a"], "method": "Eagle"}, [("Eagle", "acme/a")]),
        ({"method": "Mtp", "draftModel": None}, {}, [("Mtp", None)]),
        ({}, {"method": "Suffix", "ngram": True}, [("Suffix", None), ("Ngram", None)]),
    ],
)
def test_drafts_and_their_method_default_to_those_of_the_pair(speculation, fields, expected):
    pair = InferenceSpec.model_validate(specs.inference(speculation=speculation)["spec"])

    assert [(draft.method, draft.draft_model) for draft in scope.drafts(spec(**fields), pair)] == expected


@pytest.mark.parametrize(
    ("speculation", "fields", "words"),
    [
        ({}, {}, "spec.method: vLLM 0.12 cannot run DraftModel"),
        ({"extraConfig": {"method": "eagle3"}}, {}, None),
        (NGRAM, {"method": "Suffix", "draftModels": ["acme/a"]}, "spec.draftModels: is not used"),
    ],
)
def test_a_search_that_the_release_cannot_run_is_refused(speculation, fields, words):
    pair = specs.inference(speculation=speculation, engine={"version": "0.12"})

    refusal = scope.refusal(spec(**fields), InferenceSpec.model_validate(pair["spec"]))

    assert refusal.startswith(words) if words else refusal is None


def test_a_window_that_checks_no_guess_is_left_out():
    fork = InferenceSpec.model_validate(specs.greedy_inference()["spec"])

    assert scope.windows(spec(numSpeculativeTokens={"min": 1, "max": 3}), fork) == [2, 3]


@pytest.mark.parametrize(
    ("ours", "expected"),
    [
        ("registry:5000/specinference:1.2", "registry:5000/specinference:1.2-replay"),
        ("registry:5000/specinference", f"registry:5000/specinference:{__version__}-replay"),
        ("specinference:1.2@sha256:abc", "specinference:1.2-replay"),
        ("specinference:1.2-replay", "specinference:1.2-replay"),
    ],
)
def test_the_replay_image_is_ours_with_another_tag(ours, expected):
    assert replay_image(ours) == expected
