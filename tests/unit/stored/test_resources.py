"""What release 0.1.0 left in a cluster after a verdict and a tuning on real vLLM, read by today's code.

The sample is never rewritten: a new format gets a sample of its own.
"""

import json
from pathlib import Path

import pytest
import yaml

from specinference.api.resources import SpeculativeBenchmark, SpeculativeInference, SpeculativeTuning
from specinference.api.results import BenchmarkResult
from specinference.bench.report import render_report, render_tuning_report

SAMPLE = Path(__file__).parent / "v0.1.0"


def stored_objects():
    return list(yaml.safe_load_all((SAMPLE / "objects.yaml").read_text()))


def stored(kind):
    [found] = (each for each in stored_objects() if each["kind"] == kind)
    return found


def known_part(read, sample):
    """What was read, less the fields that later releases have added."""
    if isinstance(read, dict) and isinstance(sample, dict):
        return {name: known_part(value, sample[name]) for name, value in read.items() if name in sample}
    if isinstance(read, list) and isinstance(sample, list) and len(read) == len(sample):
        return [known_part(*pair) for pair in zip(read, sample, strict=True)]
    return read


@pytest.mark.parametrize("model", [SpeculativeInference, SpeculativeBenchmark, SpeculativeTuning])
@pytest.mark.parametrize("part", ["spec", "status"])
def test_a_resource_opens_whole(model, part):
    sample = stored(model.KIND.kind)

    assert known_part(model.parse(sample).dump()[part], sample[part]) == sample[part]


def test_a_result_opens_whole_and_draws_its_report():
    sample = json.loads((SAMPLE / "result.json").read_text())

    result = BenchmarkResult.model_validate(sample)

    assert known_part(result.model_dump(mode="json"), sample) == sample
    assert f"{sample['speedup']['value']:.2f}" in render_report(result, {})


def test_a_tuning_draws_its_report():
    sample = stored("SpeculativeTuning")

    page = render_tuning_report("sample", SpeculativeTuning.status_of(sample))

    assert sample["status"]["recommendation"]["message"] in page
