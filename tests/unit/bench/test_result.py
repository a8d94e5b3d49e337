import json
import random
from dataclasses import replace
from pathlib import Path

from specinference.api.jobs import MAX_RESULT_BYTES, JobLine
from specinference.api.profiles import Profile, Variant
from specinference.api.results import MAX_REASON_LENGTH, BenchmarkResult
from specinference.api.workloads import MAX_CONCURRENCIES, MAX_WORKLOADS
from specinference.bench.experiment import Experiment
from specinference.bench.judge.evidence import Pair
from specinference.bench.judge.fidelity.answers import Answer, Answers, Place, Score
from specinference.bench.output.schema import result_schema
from specinference.bench.output.summary import summarise
from specinference.telemetry.samples import Activity
from tests.unit.bench.samples import evidence, plan, reply, workload

SCHEMA = Path(__file__).parents[3] / "docs/result.schema.json"


def test_the_published_schema_is_current():
    assert SCHEMA.read_text() == result_schema(), "run make generate"


def test_the_keys_that_users_read_keep_their_spelling():
    """Written out, because the schema follows the models wherever they go."""
    experiment = Experiment(plan("a", "b", workload("chat"), concurrency=[1]))
    pairs = [Pair(place, reply(0.02), reply(0.01), differs_at=None) for place in range(7)]
    experiment.evidence[0] = evidence(pairs, "chat", 1)

    result = json.loads(summarise(experiment, None).model_dump_json())

    [scenario] = result["scenarios"]
    assert result.keys() >= {"formatVersion", "verdict", "reason", "speedup"}
    assert scenario.keys() >= {"workload", "concurrency", "verdict", "reason", "prompts"}
    assert scenario.keys() >= {"identicalOutputs", "speculationRan"}
    assert result["fidelity"].keys() == scenario["fidelity"].keys() == {"verdict", "reason", "checks"}
    for ratio in ("speedup", "ttftSpeedup", "e2eSpeedup", "throughputSpeedup"):
        assert scenario[ratio].keys() == {"value", "low", "high"}
    for arm in (scenario["baseline"], scenario["speculative"]):
        assert arm.keys() >= {"requests", "errors", "outputTokensPerSecond", "costPerMillionTokens"}
        assert arm.keys() >= {"tokensPerStep", "acceptanceRate", "prefixCacheHitRate"}
        for latency in ("ttftMs", "itlMs", "e2eMs"):
            assert arm[latency].keys() == {"mean", "p50", "p90", "p95", "p99", "count"}


def test_the_largest_result_can_be_stored():
    draw = random.Random(0).uniform

    def noisy():
        return replace(reply(draw(0.01, 0.03), ttft=draw(0.1, 9)), first_content=draw(1, 9))

    workloads = [replace(workload(f"{number:063}"), source="s" * 1024) for number in range(MAX_WORKLOADS)]
    levels = list(range(1000, 1000 + MAX_CONCURRENCIES))
    cluster = {"hourly_price": 17.88, "profile": Profile.NEURON_FORK, "window": 8}
    experiment = Experiment(plan("a", "b", *workloads, concurrency=levels, **cluster))
    for index, each in enumerate(experiment.evidence):
        pairs = [Pair(99_999_000 + place, noisy(), noisy(), differs_at=12345) for place in range(7)]
        experiment.evidence[index] = each = evidence(pairs, each.workload, each.concurrency)
        each.blocks[0].activity[Variant.SPECULATIVE] = Activity(output_tokens=1000, decode_steps=333)
        scores, sound = (Score(0, 0, 99), Score(0.01, 0.009, 99)), Answer((), 400, 100)
        places = (Place(pair.position, 99_999, 4096) for pair in pairs)
        each.answers += [Answers(place, True, sound, sound, 12345, scores) for place in places]
    result = summarise(experiment, "s" * 1100).dump()
    for scenario in result["scenarios"]:
        assert len(scenario["gainedMost"]) == len(scenario["gainedLeast"]) == 3
        scenario["reason"] = "r" * MAX_REASON_LENGTH
        for histogram in scenario["histograms"].values():  # 100,000 requests, spread to take the most digits
            histogram["baseline"] = histogram["speculative"] = [10_000] * 9 + [1_000] * 11
    result["warnings"] = ["w" * 400] * (10 + 4 * MAX_WORKLOADS)
    line = JobLine(result=BenchmarkResult.model_validate(result).model_dump(mode="json")).model_dump_json()
    assert len(line.encode()) < MAX_RESULT_BYTES
