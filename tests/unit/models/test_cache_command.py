"""`specinference cache list` and `cache prune`, on a folder and on a bucket."""

import json
import os
from datetime import UTC, datetime, timedelta

import pytest
from typer.testing import CliRunner

from specinference.api.errors import InputError
from specinference.cli.app import app
from tests.harness.tiny_models import write_model
from tests.unit.models.pods import Pod


def run(*arguments):
    result = CliRunner().invoke(app, ["cache", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0
    return result


def states(location):
    entries = json.loads(run("list", location, "--json").stdout)["entries"]
    return sorted((entry["about"].get("case", "?"), entry["state"]) for entry in entries)


@pytest.fixture
def cache(tmp_path, claim):
    write_model(claim / "target")
    cache = tmp_path / "cache"

    def add(case, days_old):
        before = set(cache.glob("specinference/*/*/*"))
        Pod(tmp_path, case, "pvc://models/target", cache, case=case).start()
        (copy,) = set(cache.glob("specinference/*/*/*")) - before
        written = datetime.now(UTC) - timedelta(days=days_old)
        return copy.rename(copy.with_name(f"{written:%Y%m%dT%H%M%SZ}-{copy.name[-8:]}"))

    add("recent", 29)
    add("unused", 31)
    add("in-use", 90)
    Pod(tmp_path, "user", "pvc://models/target", cache, case="in-use").start()
    os.truncate(add("truncated", 0) / "files" / "model.pt", 1)
    (add("being-written", 0) / "entry.json").unlink()
    (add("abandoned", 2) / "entry.json").unlink()
    (cache / "specinference" / "compiled" / "notes.txt").write_text("not ours")
    return cache


KEPT = [("?", "incomplete"), ("in-use", "complete"), ("recent", "complete")]
DUE = [("?", "incomplete"), ("truncated", "damaged"), ("unused", "complete")]


def test_prune_shows_and_deletes_nothing_until_told(cache):
    result = run("prune", cache)
    assert "case: unused" in result.stdout
    assert "case: recent" not in result.stdout
    assert "add --yes" in result.stderr
    assert states(cache) == sorted(KEPT + DUE)


def test_prune_deletes_the_unused_the_damaged_and_the_abandoned(cache):
    assert json.loads(run("prune", cache, "--yes", "--json").stdout)["deleted"]
    assert states(cache) == KEPT
    assert len(list((cache / "specinference" / "compiled").iterdir())) == len(KEPT) + len(["notes.txt"])
    run("prune", cache, "--yes", "--older-than", "7d")
    assert states(cache) == KEPT[:2]


def test_the_bucket_behind_a_volume_is_pruned_without_mounting_it(cache, bucket):
    for path in cache.rglob("*"):
        if path.is_file():
            bucket.put_object(Key=f"team/{path.relative_to(cache)}", Body=path.read_bytes())
    run("prune", f"s3://{bucket.name}/team/", "--yes")
    assert states(f"s3://{bucket.name}/team") == KEPT


def test_an_empty_volume_is_not_an_error(tmp_path):
    assert "Nothing is cached" in run("list", tmp_path).stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["list", "/no/folder"], "not a folder"),
        (["list", "s3://"], "s3://bucket"),
        (["prune", ".", "--older-than", "30"], "like 30d"),
        (["prune", ".", "--older-than=-1d"], "like 30d"),
    ],
)
def test_bad_usage_names_the_remedy(arguments, words):
    with pytest.raises(InputError, match=words):
        run(*arguments)
