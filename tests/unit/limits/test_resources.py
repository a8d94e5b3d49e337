"""Names, windows, counts and `extraBody`: in resources, and in the options of `bench`."""

import json
import sys

import pytest
import yaml
from pydantic import ValidationError

from specinference.api.kinds import Kind
from specinference.api.problems import problems
from specinference.api.resources import SpeculativeBenchmark, SpeculativeInference, SpeculativeTuning
from tests.harness.bad_resources import BODY_LIMITS, LIMITS, body_of
from tests.harness.specs import inference
from tests.unit.bench.samples import QUICK
from tests.unit.limits.capped import KIB, MIB, RUN_SECONDS, call, command, refusal

EVERY_LIMIT = LIMITS | BODY_LIMITS


def parse_as_the_operator(resource):
    models = SpeculativeInference, SpeculativeBenchmark, SpeculativeTuning
    model = next(model for model in models if model.KIND is Kind.of(resource))
    try:
        print(model.parse(resource).name)
    except ValidationError as error:
        print(*problems(model, error), sep="; ", file=sys.stderr)
        sys.exit(2)


@pytest.mark.parametrize("case", EVERY_LIMIT)
def test_a_resource_is_taken_at_its_limit_and_refused_past_it(case, tmp_path):
    def read(resource):
        if Kind.of(resource) is not Kind.INFERENCE:  # no command reads the other kinds
            return call(parse_as_the_operator, resource)
        (tmp_path / "in.json").write_text(json.dumps(resource))
        return command("render", tmp_path / "in.json")

    limit = EVERY_LIMIT[case]
    taken = read(limit.at)
    assert (taken.code, taken.err) == (0, "")
    assert limit.at["metadata"]["name"] in taken.out
    assert limit.named in refusal(read(limit.past)).partition(f"{limit.field}: ")[2]


def test_the_children_of_the_longest_name_can_be_named(tmp_path):
    (tmp_path / "in.json").write_text(json.dumps(LIMITS["the length of a name"].at))
    children = yaml.safe_load_all(command("render", tmp_path / "in.json").out)
    assert max(len(child["metadata"]["name"]) for child in children) == 63


def test_a_manifest_may_hold_8_mib_and_not_a_byte_more(tmp_path):
    file, largest = tmp_path / "in.yaml", f"{json.dumps(inference())}\n".ljust(8 * MIB, "#")
    file.write_text(largest)
    assert "name: pair-baseline" in command("render", file, cpu_seconds=RUN_SECONDS).out
    file.write_text(f"{largest}#")
    assert "limit of 8 MiB" in refusal(command("render", file))


def prompt_files(folder, count):
    """All of one name."""
    files = [folder / str(number) / "chat.txt" for number in range(count)]
    for file in files:
        file.parent.mkdir()
        file.write_text("Hello\n")
    return [f"--prompts={file}" for file in files]


def test_bench_takes_16_workloads_at_8_concurrencies_up_to_1024(bench, tmp_path):
    result = bench(*prompt_files(tmp_path, 16), "--concurrency=1024, 1,2,3,4,5,6,7,1", "--max-duration=1s")
    scenarios = {(scenario["workload"], scenario["concurrency"]) for scenario in result["scenarios"]}
    assert len(scenarios) == 16 * 8
    assert ("chat-16", 1024) in scenarios


def test_bench_sends_a_body_of_16_kib(bench, engine, tmp_path):
    body, speculative = body_of(16 * KIB), engine(**QUICK)
    bench(*prompt_files(tmp_path, 1), f"--extra-body={json.dumps(body)}", speculative=speculative)
    assert body.items() <= speculative.requests[-1].items()


@pytest.mark.parametrize(
    ("files", "option", "named"),
    [
        (17, "--concurrency=1", "17 workloads, and the limit is 16"),
        (1, "--concurrency=1,2,3,4,5,6,7,8,9", "9 values, and the limit is 8"),
        (1, "--concurrency=1025", "from 1 to 1,024"),
        (1, f"--extra-body={json.dumps(body_of(16 * KIB + 1))}", "16,385 bytes, and the limit is 16 KiB"),
    ],
    ids=["workloads", "concurrencies", "concurrency", "body"],
)
def test_bench_refuses_more_before_it_sends_anything(engine, tmp_path, files, option, named):
    server = engine()
    places = (f"--baseline={server.url}", f"--speculative={server.url}", f"--out={tmp_path}/out")
    assert named in refusal(command("bench", *places, *prompt_files(tmp_path, files), option))
    assert server.requests == []
