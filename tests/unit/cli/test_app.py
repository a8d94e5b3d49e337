import subprocess
import sys

import pytest
import yaml

from specinference.cli.status_text import family_lines
from tests.harness import specs

HEAVY = {
    "aiohttp",
    "boto3",
    "huggingface_hub",
    "kopf",
    "kubernetes",
    "matplotlib",
    "numpy",
    "pydantic",
    "scipy",
    "torch",
}


def specinference(*arguments, flags=()):
    argv = [sys.executable, *flags, "-m", "specinference", *arguments]
    return subprocess.run(argv, capture_output=True, text=True, check=False)


def test_help_imports_no_heavy_library():
    result = specinference("--help", flags=["-X", "importtime"])

    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & HEAVY


def test_without_a_cluster_a_command_says_so_in_one_line():
    result = specinference("status", "pair")

    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "KUBECONFIG" in result.stderr


@pytest.mark.parametrize(
    ("recommendation", "patch"),
    [
        (
            {"method": "DraftModel", "draftModel": "acme/small", "numSpeculativeTokens": 7},
            {"speculation": {"method": "DraftModel", "draftModel": "acme/small", "numSpeculativeTokens": 7}},
        ),
        (
            {"method": "Ngram", "numSpeculativeTokens": 3},
            {"speculation": {"method": "Ngram", "draftModel": None, "numSpeculativeTokens": 3}},
        ),
        ({"keepBaseline": True}, {"traffic": {"variant": "Baseline"}, "replicas": {"speculative": 0}}),
    ],
)
def test_status_ends_with_the_recommendation_as_a_patch(recommendation, patch):
    stored = {"metadata": {"generation": 1}}
    pair = specs.merged(specs.inference(speculation={"method": "DraftModel"}), stored)
    tuning = specs.resource("SpeculativeTuning", "tune", {}) | {
        "status": {"recommendation": recommendation | {"message": "Do."}}
    }

    text = "\n".join(family_lines(pair, [], [specs.merged(tuning, stored)]))

    assert yaml.safe_load(text[text.index("# Commit") :]) == {"spec": patch}
