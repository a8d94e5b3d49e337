"""A search for several loads: the table that it recommends, or the one window where there can be no table."""

import pytest

from specinference.api.benchmark import BenchmarkStatus, ScenarioSummary
from specinference.api.resources import SpeculativeInference, SpeculativeTuning
from specinference.api.results import Ratio
from specinference.api.tuning import Measured, MeasuredLoad, TrialPhase
from specinference.api.workloads import Verdict
from specinference.controller.tuning import measurements
from specinference.controller.tuning.decisions import decide
from specinference.controller.tuning.record import Record
from tests.harness import specs
from tests.harness.bad_resources import NATIVE, tuning
from tests.unit.tuning.test_choice import draft, replay_of

LOADS = [1, 8, 64]
TOKENS = {window: (1 - 0.85 ** (window + 1)) / 0.15 for window in range(1, 10)}
REPLAY = replay_of(draft("org/good", list(TOKENS.values())), windows=list(TOKENS))
TODAY = specs.inference(engine={"version": "0.32"})


def speedup(window, load, per_token):
    """A checked token costs more, the fuller the batch."""
    return TOKENS[window] / (1.1 + window * (0.04 + per_token * load))


def ratio(value):
    return Ratio(value=value, low=value * 0.99, high=value * 1.01)


def measure(window, per_token):
    def at(load):
        value = speedup(window, load, per_token)
        verdict = Verdict.FASTER if value > 1.06 else Verdict.SLOWER
        return MeasuredLoad(concurrency=load, verdict=verdict, speedup=ratio(value))

    loads = [at(load) for load in LOADS]
    return Measured(verdict=Verdict.MIXED, speedup=loads[-1].speedup, loads=loads)


def search(pair, per_token=0.025):
    resource = SpeculativeTuning.parse(tuning(concurrencies=LOADS, maxTrials=4))
    parent = SpeculativeInference.parse(pair).spec
    record = Record(search="s", shared_hash="h", profile=parent.profile)
    while not (record := decide(resource, parent, record, REPLAY)).has_ended:
        figures = measure(record.open_trial.num_speculative_tokens, per_token)
        record = record.with_last_trial(
            record.open_trial.but(phase=TrialPhase.COMPLETE, measured=figures, held_out=figures)
        )
    return record


def test_each_load_gets_a_window_that_ran_and_is_near_its_best_or_else_none():
    record = search(TODAY)

    quiet, middling, busy = (each.num_speculative_tokens for each in record.recommendation.loads)
    assert quiet > middling > busy == 0
    assert {quiet, middling} <= {trial.num_speculative_tokens for trial in record.trials}
    for window, load in ((quiet, 1), (middling, 8)):
        assert speedup(window, load, 0.025) > 0.97 * max(speedup(each, load, 0.025) for each in TOKENS)


def test_the_patch_is_a_valid_table():
    advice = search(TODAY).recommendation

    patched = SpeculativeInference.parse(specs.merged(TODAY, advice.patch())).spec.speculation

    assert [row.up_to for row in patched.window_by_batch_size] == LOADS
    assert "at concurrency 64, nothing gained" in advice.message


def test_one_window_for_every_load_is_no_table_and_removes_the_one_that_is_there():
    pair = specs.merged(TODAY, {"spec": {"speculation": {"windowByBatchSize": specs.TABLE}}})

    patched = specs.merged(pair, search(pair, per_token=0).recommendation.patch())

    assert "windowByBatchSize" not in patched["spec"]["speculation"]


def test_where_no_load_gains_it_keeps_the_baseline():
    assert search(TODAY, per_token=2).recommendation.keep_baseline


@pytest.mark.parametrize(
    ("pair", "asks_for_the_release"),
    [
        (specs.with_method("Eagle3", engine=NATIVE), False),
        (specs.inference(engine={"version": "0.23"}), False),
        (specs.inference(), True),
    ],
)
def test_without_a_table_it_tunes_for_the_highest_load_and_says_where_each_window_stops_paying(
    pair, asks_for_the_release
):
    paying, losing = (search(pair, per_token).recommendation for per_token in (0.004, 0.025))

    best = max(speedup(each, 64, 0.004) for each in TOKENS)
    assert paying.window_by_batch_size is None
    assert speedup(paying.num_speculative_tokens, 64, 0.004) > 0.97 * best
    assert losing.keep_baseline
    assert "pays at concurrency 8, and no longer at 64" in losing.message
    assert ("engine.version" in paying.message) is asks_for_the_release


def test_a_benchmark_is_summed_up_by_load_over_its_weighted_workloads():
    workloads = [
        {"name": name, "prompts": "builtin://open", "weight": weight} for name, weight in (("a", 3), ("b", 1))
    ]
    figures = {("a", 1): 16, ("b", 1): 1, ("a", 8): 0.5, ("b", 8): 0.5}
    scenarios = [
        ScenarioSummary(
            workload=name,
            concurrency=load,
            verdict=Verdict.FASTER if value > 1 else Verdict.SLOWER,
            speedup=Ratio(value=value, low=value / 1.2, high=value * 1.2),
            acceptance_by_position=[0.8, 0.4] if name == "a" else [0.4, 0.0],
        )
        for (name, load), value in figures.items()
    ]

    summed = measurements.measured(
        BenchmarkStatus(scenarios=scenarios), SpeculativeTuning.parse(tuning(workloads=workloads)).spec
    )

    quiet, busy = summed.loads
    assert (quiet.verdict, quiet.speedup.value, busy.verdict, busy.speedup.value) == (
        "Mixed",
        8,
        "Slower",
        0.5,
    )
    assert 8 / 1.2 < quiet.speedup.low < 8 / 1.1
    assert summed.acceptance_by_position == [0.7, 0.3]
