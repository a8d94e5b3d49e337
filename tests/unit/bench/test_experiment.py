import asyncio
import json
from contextlib import suppress

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from specinference.api.profiles import Method, Profile, Variant
from specinference.api.speculation import WindowRow
from specinference.api.workloads import Verdict
from specinference.bench.experiment import Experiment
from specinference.bench.load import watch
from specinference.bench.load.client import Client, open_session
from specinference.bench.load.replies import Reply
from specinference.bench.output.summary import summarise
from tests.harness.scripted_engine import Engine, Settings
from tests.unit.bench.samples import FAST, QUICK, SLOW, SPECULATING, plan, records, run, workload

STRANGER = {"model": "m", "messages": [{"role": "user", "content": "Someone else"}], "max_tokens": 3}


def ours(engine):
    return [body for body in engine.requests if "Confidential" in body["messages"][0]["content"]]


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110 (the engines are in another thread)
            await asyncio.sleep(0.002)


async def test_a_faster_arm_wins_with_every_figure_in_place(engine, tmp_path):
    cluster = {"profile": Profile.NEURON_FORK, "method": Method.DRAFT_MODEL, "window": 7, "hourly_price": 18}
    result = await run(engine(**SLOW), engine(**FAST), workload(count=10), folder=tmp_path, **cluster)
    (scenario,) = result.scenarios
    assert (result.verdict, result.speedup) == (Verdict.FASTER, scenario.speedup)
    assert (scenario.prompts, scenario.identical_outputs, scenario.speculation_ran) == (10, 1, True)
    assert (scenario.baseline.tokens_per_step, scenario.speculative.tokens_per_step) == (1, 4)
    assert scenario.speculative.acceptance_rate == 3 / 6
    arm = scenario.baseline
    assert arm.cost_per_million_tokens == pytest.approx(18e6 / 3600 / arm.output_tokens_per_second, rel=1e-3)
    assert sum(scenario.histograms.e2e.baseline) == arm.requests == 10
    assert (
        scenario.gained_most[0].speedup >= scenario.gained_most[2].speedup >= scenario.gained_least[2].speedup
    )
    assert result.settings.watched_for_foreign_traffic
    order = "".join(record["variant"][0] for record in records(tmp_path))
    assert order in ("bssb" * 5, "sbbs" * 5)


async def test_both_arms_get_the_same_requests_and_a_prompt_never_the_same_salt_twice(engine):
    baseline, speculative = engine(**QUICK, cache_salt=True), engine(**SPECULATING, cache_salt=True)
    chat = workload(count=3, temperature=0.7, max_tokens=15, extra_body={"top_p": 0.5})
    result = await run(baseline, speculative, chat, concurrency=[2])
    sent = [body for body in ours(baseline) if body["temperature"]]  # the rest is the probe
    assert sorted(map(json.dumps, ours(baseline))) == sorted(map(json.dumps, ours(speculative)))
    assert {(body["temperature"], body["top_p"], "seed" in body) for body in sent} == {(0.7, 0.5, True)}
    assert [body["max_tokens"] for body in sent[:5]] == [12, 12, 12, 12, 15]
    assert len({(str(body["messages"]), body["cache_salt"]) for body in sent[4:]}) == len(sent[4:])
    assert baseline.most_running <= 2
    assert result.scenarios[0].identical_outputs is None
    assert any("holds for those alone" in warning for warning in result.warnings)


async def test_a_salt_goes_to_neither_arm_unless_both_take_it(engine):
    baseline = engine(**QUICK, cache_salt=True)
    result = await run(baseline, engine(**SPECULATING, reply_seed=1))
    assert not any("cache_salt" in body for body in ours(baseline))
    assert (result.scenarios[0].speculative.errors, result.scenarios[0].identical_outputs) == (0, 0)


@pytest.mark.parametrize(
    ("tokenize", "counts", "tokens"), [(True, "tokenizer", 17), (False, "characters", 21)]
)
async def test_without_usage_both_arms_are_counted_in_one_way(engine, tokenize, counts, tokens):
    result = await run(
        engine(**QUICK), engine(**SPECULATING, usage="refused", tokenize=tokenize, metrics=False)
    )
    (scenario,) = result.scenarios
    assert result.settings.token_counts == counts
    assert scenario.baseline.mean_output_tokens == scenario.speculative.mean_output_tokens == tokens
    assert (scenario.speculation_ran, scenario.speculative.tokens_per_step) == (True, None)
    assert not result.settings.watched_for_foreign_traffic


@pytest.mark.parametrize("fault", ["status", "event", "truncate", "disconnect", "abort", "empty", "loop"])
async def test_a_broken_arm_never_wins_and_its_prompts_stay_private(engine, fault):
    broken = engine(**SPECULATING, fault=fault, fault_after=3, fault_every=2)
    result = await run(engine(**QUICK), broken, workload(max_tokens=24))
    assert (result.verdict, result.speedup, result.scenarios[0].speedup) == (Verdict.INVALID, None, None)
    assert "the speculative server" in result.reason
    assert "Confidential" not in result.model_dump_json()


async def test_a_failed_warm_up_voids_the_run_and_the_raw_records_have_the_whole_message(engine, tmp_path):
    result = await run(engine(**QUICK, fault="event", fault_after=1), engine(**SPECULATING), folder=tmp_path)
    assert result.verdict is Verdict.INVALID
    assert "2 of 2 requests to the baseline server failed" in result.reason
    assert "The engine failed on" in result.reason
    assert "failed on 'Confidential" in records(tmp_path)[0]["error"]["message"]


@pytest.mark.parametrize(
    ("baseline", "speculative", "reason"), [(1, 1, "speculation is off"), (4, 1, "servers swapped")]
)
async def test_the_counters_must_show_speculation_on_the_right_arm(engine, baseline, speculative, reason):
    result = await run(
        engine(**QUICK, tokens_per_chunk=baseline), engine(**QUICK, tokens_per_chunk=speculative)
    )
    assert result.verdict is Verdict.INVALID
    assert reason in result.reason


async def test_a_load_at_which_the_table_switches_speculation_off_is_not_invalid(engine):
    table = [WindowRow(up_to=1, num_speculative_tokens=3), WindowRow(up_to=2, num_speculative_tokens=0)]
    settings = {"concurrency": [1, 2], "window_by_batch_size": table, "warnings": ["Mind the batch."]}

    result = await run(engine(**QUICK), engine(**QUICK), **settings)

    assert [scenario.verdict is Verdict.INVALID for scenario in result.scenarios] == [True, False]
    assert "Mind the batch." in result.warnings


@pytest.mark.parametrize(
    ("server", "settings", "remedy"),
    [
        ({"api_key": "right"}, {"api_key": "wrong"}, "HTTP 401, the API key was refused: set OPENAI_API_KEY"),
        ({"model": "qwen"}, {"model": "m"}, "it does not serve 'm': use 'qwen'"),
        ({"max_model_len": 20}, {}, "no prompt leaves room for a reply in the maximum context length of 20"),
    ],
)
async def test_a_mistake_ends_in_its_remedy(engine, server, settings, remedy):
    result = await run(engine(**QUICK), engine(**QUICK | server), **settings)
    assert result.verdict is Verdict.INVALID
    assert remedy in result.reason


async def test_a_greedy_only_profile_is_never_sent_a_temperature(engine):
    baseline, workloads = engine(**QUICK), [workload("greedy"), workload("warm", temperature=0.7)]
    result = await run(baseline, engine(**SPECULATING), *workloads, profile=Profile.NEURON_FORK)
    assert result.verdict is Verdict.INVALID
    assert result.reason.startswith("for warm at concurrency 1: NeuronFork compiles speculation greedy")
    assert {body["temperature"] for body in ours(baseline)} == {0}


async def test_an_endless_scenario_starves_no_other(engine):
    baseline = engine(**QUICK, token_ms_by_word={"endless": 60_000})
    workloads = [workload("endless", texts=["endless"]), workload("chat", count=5)]
    experiment = Experiment(plan(baseline, engine(**SPECULATING), *workloads, max_seconds=6))
    await experiment.run()
    endless, chat = summarise(experiment).scenarios
    assert (endless.verdict, endless.finished) == (Verdict.INCONCLUSIVE, False)
    assert "time ran out after 0 of" in endless.reason
    assert chat.blocks


async def test_scenarios_take_turns(engine, tmp_path):
    await run(engine(**QUICK), engine(**SPECULATING), workload("a", 19), workload("b", 19), folder=tmp_path)
    order = [record["workload"] for record in records(tmp_path)]
    assert order not in (sorted(order), sorted(order, reverse=True))


async def test_a_block_with_a_strangers_request_is_discarded_and_run_again(engine, tmp_path):
    baseline = engine(**QUICK, token_ms_by_word={"number0": 120})
    experiment = asyncio.create_task(run(baseline, engine(**SPECULATING), workload(count=5), folder=tmp_path))
    await until(lambda: len(ours(baseline)) == 3)
    async with open_session() as session:
        await Client(session, baseline.url).stream(STRANGER)
    baseline.settings.token_ms_by_word.clear()
    (scenario,) = (await experiment).scenarios
    assert (scenario.discarded_blocks, scenario.blocks, scenario.prompts) == (1, 5, 5)
    assert {record["position"] for record in records(tmp_path) if record["use"] == "discarded"} == {1}


async def test_an_engine_that_stays_busy_gets_none_of_our_prompts(engine):
    baseline = engine(**QUICK)
    baseline.running = 1
    experiment = Experiment(plan(baseline, engine(**SPECULATING)))
    running = asyncio.create_task(experiment.run())
    await until(lambda: experiment.evidence[0].discarded)
    running.cancel()
    with suppress(asyncio.CancelledError):
        await running
    result = summarise(experiment)
    assert (result.verdict, ours(baseline)) == (Verdict.INCONCLUSIVE, [])
    assert "discarded for foreign traffic" in result.reason


@pytest.mark.parametrize("stranger", [False, True])
async def test_a_gauge_that_is_only_stale_is_no_foreign_traffic(stranger):
    # Each scrape gets the next of these: the gauge, and the steps that were made since the last.
    scrapes = iter([(0, 0), (1, 9), (1, int(stranger)), (0, 0)])
    state = Engine(Settings())

    async def metrics(_):
        state.running, steps = next(scrapes)
        state.observe("time_per_output_token_seconds", 0.01, steps)
        return web.Response(text=state.exposition())

    app = web.Application()
    app.router.add_get("/metrics", metrics)
    async with TestServer(app) as server, open_session() as session:
        watcher = watch.Watch(Client(session, str(server.make_url(""))), None)
        await watcher.begin()
        if stranger:
            with pytest.raises(watch.ForeignTrafficError):
                await watcher.end([Reply()])
        else:
            assert (await watcher.end([Reply()])).decode_steps == 9


async def test_an_engine_whose_counters_go_backwards_is_named_in_a_warning(engine):
    speculative = engine(**SPECULATING, token_ms_by_word={"number0": 120})
    experiment = asyncio.create_task(run(engine(**QUICK), speculative, workload(count=5)))
    await until(lambda: len(ours(speculative)) == 3)
    speculative.observed.clear()
    warnings = (await experiment).warnings
    assert any(f"{Variant.SPECULATIVE} server" in each and "went backwards" in each for each in warnings)
