import pytest

from specinference.api.profiles import Variant
from specinference.api.resources import SpeculativeInference
from specinference.controller.common.revision import Build, Revision
from tests.harness import specs

COMMITS = {"acme/target": "a" * 40, "acme/draft": "b" * 40, "acme/earlier": "c" * 40}


def built(**changes):
    inference = SpeculativeInference.parse(specs.inference(**changes))
    revision = Revision.of_each(inference, COMMITS)[Variant.SPECULATIVE]
    return Build.new(inference, Variant.SPECULATIVE, revision, "ours:1")


def deployment(annotations):
    return {"metadata": {"annotations": annotations | {"deployment.kubernetes.io/revision": "1"}}}


def test_each_variant_holds_the_commits_of_its_own_models():
    baseline, speculative = Revision.of_each(SpeculativeInference.parse(specs.inference()), COMMITS).values()

    assert (list(baseline.commits), baseline.speculation_hash) == (["acme/target"], None)
    assert list(speculative.commits) == ["acme/target", "acme/draft"]


def test_a_build_is_read_back_whole_and_unpacked_only_when_it_is_new():
    old, new = built(), built(speculation={"numSpeculativeTokens": 2})

    assert Build.of(deployment(old.annotations), old) is old
    assert Build.of(deployment(new.annotations), old) == new


@pytest.mark.parametrize("name", ["specinference.io/revision", "specinference.io/template"])
def test_a_damaged_annotation_gives_no_build(name):
    build = built()

    assert Build.of(deployment(build.annotations | {name: build.annotations[name][:40]}), build) is None
