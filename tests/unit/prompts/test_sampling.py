import gzip
import tracemalloc
from collections import Counter
from pathlib import Path

import pytest

from specinference.api.errors import InputError
from specinference.api.references import BuiltinRef, S3Ref
from specinference.api.workloads import PromptSubset
from specinference.bench.prompts import load_prompts, parse_source, workload_name
from tests.unit.prompts.formats import jsonl, table


def numbered(count):
    return [f"Prompt number {number}" for number in range(1, count + 1)]


def sample(path, limit=None, seed=0, subset=None):
    return [prompt.text for prompt in load_prompts(path, limit=limit, seed=seed, subset=subset).prompts]


def test_the_seed_decides_the_sample_and_a_smaller_one_is_the_start_of_a_larger(files):
    path = files.save("\n".join(numbered(200)))
    assert sample(path, 10) == sample(path, 50)[:10] == sample(path)[:10]
    assert sample(path, 10) != sample(path, 10, seed=1)
    assert sample(path) != numbered(200)
    assert sorted(sample(path)) == sorted(numbered(200))


def test_every_part_of_a_file_is_sampled_alike_and_positions_point_into_it(files):
    path = files.save("\n".join(numbered(100)))
    prompts = [prompt for seed in range(100) for prompt in load_prompts(path, limit=10, seed=seed).prompts]
    assert all(prompt.text == f"Prompt number {prompt.position}" for prompt in prompts)
    quarters = Counter((prompt.position - 1) // 25 for prompt in prompts)
    assert all(200 < quarters[quarter] < 300 for quarter in range(4))


def test_repeats_count_once(files):
    loaded = load_prompts(files.save("Same\n" * 50 + "Other\n"), limit=2, seed=0)
    assert loaded.total == 51
    assert {(prompt.position, prompt.text) for prompt in loaded.prompts} == {(1, "Same"), (51, "Other")}


def test_the_digest_follows_the_prompts_and_not_the_format_or_the_sample(files):
    def digest(content, limit=5, seed=0):
        return load_prompts(files.save(content), limit=limit, seed=seed).digest

    texts = numbered(20)
    assert digest(table(texts)) == digest(gzip.compress(jsonl(*texts).encode()), limit=3, seed=9)
    assert digest(table(texts)) != digest(table([*texts[:-1], "Changed"]))
    assert digest(table(texts)) != digest(table(texts[::-1]))


@pytest.mark.parametrize(("count", "slack"), [(2, 0), (3, 1), (10, 0), (41, 1), (6000, 150)])
def test_the_subsets_split_the_prompts_evenly_whatever_the_seed_and_the_limit(files, count, slack):
    path = files.save("\n".join(numbered(count) + numbered(count)[::-1]))
    selection = set(sample(path, seed=1, subset=PromptSubset.SELECTION))
    held_out = set(sample(path, seed=2, subset=PromptSubset.HELD_OUT))
    assert selection.isdisjoint(held_out)
    assert selection | held_out == set(numbered(count))
    assert abs(len(selection) - len(held_out)) <= slack
    assert set(sample(path, limit=3, seed=3, subset=PromptSubset.HELD_OUT)) <= held_out


def test_a_file_that_alternates_two_kinds_gives_both_to_each_subset(files):
    path = files.save("".join(f"Code {number}\nProse {number}\n" for number in range(40)))
    kinds = Counter(text.split()[0] for text in sample(path, subset=PromptSubset.HELD_OUT))
    assert min(kinds["Code"], kinds["Prose"]) >= 10


def test_one_prompt_cannot_be_split(files):
    path = files.save("Only\nOnly\n")
    with pytest.raises(InputError, match="one distinct prompt"):
        [sample(path, subset=subset) for subset in PromptSubset]


def test_huge_prompts_shrink_the_sample_and_the_user_is_told(files):
    path = files.save("".join(f"{number} {'x' * 2**20}\n" for number in range(40)))
    loaded = load_prompts(path, limit=1000, seed=0)
    assert len(loaded.prompts) == 31
    assert loaded.notes == ["sampled only 31 prompts, to stay within 32 Mi characters"]


def test_memory_does_not_follow_the_size_of_the_file(files):
    path = files.save("[" + ",".join(f'"{number} {"x" * 10_000}"' for number in range(2000)) + "]")
    tracemalloc.start()
    try:
        assert len(sample(path, 10)) == 10
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 5
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("argument", "source", "name"),
    [
        ("logs/chat.jsonl.gz", Path("logs/chat.jsonl.gz"), "chat"),
        ("../eval-v1.2.CSV", Path("../eval-v1.2.CSV"), "eval-v1.2"),
        (".prompts", Path(".prompts"), ".prompts"),
        ("builtin://open", BuiltinRef("open"), "open"),
        ("s3://logs/may/chat.jsonl", S3Ref("logs", "may/chat.jsonl"), "chat"),
    ],
)
def test_an_argument_is_a_path_or_a_reference_and_names_its_workload(argument, source, name):
    assert parse_source(argument) == source
    assert workload_name(source) == name


@pytest.mark.parametrize("argument", ["builtin://secret", "https://example.com/a.csv?signature=secret"])
def test_an_unknown_reference_is_refused_with_the_known_ones(argument):
    with pytest.raises(InputError, match="builtin://predictable") as caught:
        parse_source(argument)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("name", ["predictable", "open"])
def test_a_builtin_workload_has_forty_distinct_prompts_that_fit_a_small_context(name):
    texts = sample(BuiltinRef(name))
    assert len(texts) >= 40
    assert max(map(len, texts)) <= 512
