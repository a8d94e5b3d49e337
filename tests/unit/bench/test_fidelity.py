"""Faster means the same answers. These are whole runs, on servers whose faults are known."""

from dataclasses import replace

import pytest

from specinference.api.profiles import Profile
from specinference.bench.experiment import Experiment
from specinference.bench.load.scoring import MAX_SCORED_TOKENS
from specinference.bench.output.files import write_outputs
from specinference.bench.output.summary import summarise
from specinference.bench.records import Records
from tests.unit.bench.samples import JSON, QUICK, SPECULATING, TOOLS, plan, records, run, workload
from tests.unit.report.reading import sections

SCORING = QUICK | {"scores": True}


def checks(result):
    return {check.name: check.verdict for check in result.fidelity.checks}


@pytest.mark.parametrize(
    ("server", "fields", "check", "found"),
    [
        (
            {"reply_seed": 1},
            {},
            "Divergence",
            "20 of 20 replies at temperature 0 part within their first 4 tokens",
        ),
        ({"fault": "silent", "fault_every": 10}, {}, "Structure", "was empty on 2 of 20 prompts"),
        ({"fault": "cut"}, TOOLS, "Structure", "held a broken tool call on 20 of 20 prompts"),
        ({"fault": "cut", "fault_every": 10}, JSON, "Structure", "was not the JSON that was asked for"),
        ({"usage_factor": 1.4}, {}, "Structure", "counts 1.41 times as many tokens"),
    ],
)
async def test_other_answers_void_a_run_even_without_scores(engine, server, fields, check, found):
    result = await run(engine(**QUICK), engine(**SPECULATING | server), workload(count=20, extra_body=fields))

    assert (result.verdict, result.fidelity.verdict, checks(result)[check]) == (
        "Invalid",
        "Differs",
        "Differs",
    )
    assert found in result.reason
    assert "Confidential" not in result.model_dump_json()


@pytest.mark.parametrize("fields", [{}, TOOLS, JSON])
async def test_identical_replies_are_the_same_and_cost_no_scoring(engine, fields):
    baseline = engine(**SCORING)

    result = await run(baseline, engine(**SPECULATING), workload(extra_body=fields))

    assert (result.fidelity.verdict, set(checks(result).values())) == ("Same", {"Same"})
    assert len(baseline.scored) == 1, "only our own text, to learn that it can"


async def test_replies_that_part_at_near_ties_are_the_same_and_forty_are_scored(engine):
    baseline, chat = engine(**SCORING), workload(count=48)

    result = await run(baseline, engine(**SPECULATING, synonym_at=0), chat, margin_percent=0)

    (scenario,) = result.scenarios
    assert (scenario.identical_outputs, scenario.discarded_blocks, result.fidelity.verdict) == (0, 0, "Same")
    assert len(baseline.scored) == 1 + 2 * min(40, scenario.prompts)


async def test_scoring_finds_garbage_in_a_few_replies(engine):
    speculative = engine(**SPECULATING, fault="garbled", fault_every=6)

    result = await run(engine(**SCORING), speculative, workload(count=20))

    assert checks(result) == {"Structure": "Same", "Scoring": "Differs", "Divergence": "Same"}
    assert "full of unlikely tokens on 3 of 20 prompts, and the baseline's on none" in result.reason


@pytest.mark.parametrize(
    ("server", "settings", "remedy"),
    [
        ({}, {}, "it must serve /tokenize, and prompt_logprobs"),
        ({"scores": True}, {"profile": Profile.NEURON_NATIVE}, "run them once on a GPU or CPU"),
        ({"scores": True, "prefix_cache": True}, {}, "run once without prefix caching"),
        ({"scores": True, "metrics": False, "version": "0.9.1"}, {}, "only /metrics tells"),
    ],
)
async def test_without_scores_the_result_says_what_it_could_not_see(engine, server, settings, remedy):
    baseline = engine(**QUICK | server)

    result = await run(baseline, engine(**SPECULATING, synonym_at=9), **settings)

    assert (result.fidelity.verdict, baseline.scored) == ("Unknown", [])
    assert result.verdict != "Invalid"
    assert (
        "lossy verification, a wrong kernel or other weights could have gone unseen" in result.fidelity.reason
    )
    assert remedy in result.fidelity.reason


@pytest.mark.parametrize(("version", "verdict"), [("0.9.1", "Unknown"), ("0.32.0+cpu", "Same")])
async def test_tool_calls_are_scored_where_the_engine_gives_token_ids(engine, version, verdict):
    servers = engine(**SCORING, version=version), engine(**SPECULATING, synonym_at=9, version=version)

    result = await run(*servers, workload(extra_body=TOOLS))

    assert (result.fidelity.verdict, result.subject.engine_version) == (verdict, version)
    assert ("0.10.2" in result.fidelity.reason) is (verdict == "Unknown")


async def test_no_long_prompt_is_scored_since_that_could_exhaust_the_engines_memory(engine):
    baseline = engine(**SCORING)
    texts = [f"{number} " + "a " * (MAX_SCORED_TOKENS - 10 + 2 * number) for number in range(8)]

    result = await run(baseline, engine(**SPECULATING, synonym_at=9), workload(texts=texts))

    assert max(map(len, baseline.scored)) == MAX_SCORED_TOKENS - 1
    assert (result.fidelity.verdict, "shorter ones" in result.fidelity.reason) == ("Unknown", True)


async def test_a_baseline_that_fails_to_score_is_not_asked_again(engine):
    baseline = engine(**SCORING)
    experiment = Experiment(plan(baseline, engine(**SPECULATING, synonym_at=9)))
    experiment.on_progress = lambda _: setattr(baseline.settings, "scores", not baseline.scored)

    await experiment.run()

    assert sum(bool(each.unscorable) for each in experiment.evidence[0].answers) == 1
    assert "failed to score" in summarise(experiment).fidelity.reason


async def test_a_sampled_workload_gets_a_probe_at_zero_that_is_not_timed(engine, tmp_path):
    warm = workload(count=15, temperature=0.8)

    result = await run(engine(**QUICK), engine(**SPECULATING, reply_seed=1), warm, folder=tmp_path)

    assert checks(result) == {"Structure": "Same", "Scoring": "Unknown", "Divergence": "Differs"}
    assert sum(record["use"] == "probe" for record in records(tmp_path)) == 2 * 12
    assert result.scenarios[0].baseline.requests == 15


async def test_the_report_shows_the_worst_pairs_side_by_side(engine, tmp_path):
    speculative = engine(**SPECULATING, fault="cut", fault_every=2)
    chat = replace(workload(count=8, extra_body=JSON), max_tokens=40)
    experiment = Experiment(plan(engine(**QUICK), speculative, chat, concurrency=[2]), Records(tmp_path))
    await experiment.run()
    result = summarise(experiment)

    write_outputs(tmp_path, result, experiment)

    page = sections((tmp_path / "report.html").read_text())
    assert "Speculation changes the answers" in page["verdict"]
    assert page["pairs"].count("only the speculative reply was not the JSON") == 3
    assert page["pairs"].count('"} Speculative {"text"') == page["pairs"].count("(ends here)") == 3
    assert f"Confidential matter number{result.scenarios[0].worst_pairs[0].position - 1}" in page["pairs"]
