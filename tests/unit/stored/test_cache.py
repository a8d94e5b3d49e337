"""A cache that release 0.1.0 filled. If a test here fails, an upgrade downloads or compiles again.

The sample is never rewritten: a new format gets a sample of its own.
"""

import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from specinference.api.jobs import CompiledModel, FetchPlan
from specinference.cli.app import app
from specinference.engines.launch import DRAFT_FOLDER, TARGET_FOLDER
from specinference.models.cache import restore_compiled
from specinference.models.fetch import fetch
from specinference.models.stored import open_model
from specinference.storage.download import RECEIPT
from tests.unit.storage.conftest import bucket, hub, s3

__all__ = ["bucket", "hub", "s3"]

SAMPLE = Path(__file__).parent / "v0.1.0" / "cache"
COMMIT = "ccc0591dfbe40b4ffb4e0131b5946a0f8b68cc39"
TARGET = {"config.json": b'{"model_type": "llama"}\n', "model.safetensors": b"made-up target weights\n"}
DRAFT = {"config.json": b'{"model_type": "llama"}\n', "model.safetensors": b"made-up draft weights\n"}
COMPILED = {
    "model.pt": b"a made-up graph\n",
    "neuron_config.json": b'{"tp_degree": 1}\n',
    "weights/tp0_sharded_checkpoint.safetensors": b"a made-up shard\n",
}
SHAPE = {
    "image": "example.com/engine:1",
    "instanceFamily": "trn2",
    "args": '["--tensor-parallel-size", "1"]',
    "env": "0123456789",
}


@pytest.fixture
def cache(tmp_path):
    """A copy, because a hit leaves a mark."""
    return shutil.copytree(SAMPLE, tmp_path / "cache")


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != RECEIPT)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_the_weights_are_restored_without_the_hub(cache, hub, tmp_path):
    fetch(FetchPlan(models={tmp_path / "target": f"example/target@{COMMIT}"}, cache=cache), print)
    assert contents(tmp_path / "target") == TARGET
    assert hub.requests == []


def test_the_compile_of_a_target_on_the_hub_and_a_draft_in_s3_is_restored(cache, bucket, tmp_path):
    for name, body in DRAFT.items():
        bucket.put_object(Key=name, Body=body)
    identities = {TARGET_FOLDER: COMMIT, DRAFT_FOLDER: open_model(f"s3://{bucket.name}").identity}
    compiled = CompiledModel(folder=tmp_path / "compiled" / "model", shape=SHAPE)
    assert restore_compiled(compiled, cache, identities, print)
    assert contents(compiled.folder) == COMPILED


def test_both_entries_are_listed_as_complete(cache):
    result = CliRunner().invoke(app, ["cache", "list", str(cache), "--json"], catch_exceptions=False)
    compiled, weights = json.loads(result.stdout)["entries"]
    assert (weights["state"], weights["about"]) == ("complete", {"model": f"example/target@{COMMIT}"})
    assert (compiled["state"], compiled["lastUsed"]) == ("complete", "2026-12-25")
    assert compiled["about"] == SHAPE | {"target": f"example/target@{COMMIT}", "draft": "s3://models/draft"}


def test_each_marker_names_its_format():
    assert [json.loads(path.read_bytes())["formatVersion"] for path in SAMPLE.rglob("entry.json")] == [1, 1]
