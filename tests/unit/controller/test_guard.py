"""The guard withdraws a verdict on traffic that does not pay, and on nothing else."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from specinference.api.inference import Traffic
from specinference.api.resources import SpeculativeBenchmark
from specinference.api.results import BenchmarkResult
from specinference.controller.benchmark.records import new_record
from specinference.controller.common.revision import Hashes
from specinference.controller.guard.judgement import SLICES, Counts, Reading, break_even, growth, is_losing
from specinference.controller.guard.sidecars import parse
from specinference.controller.inference import paying
from tests.benchmarks.guard import BREAK_EVEN, TRAFFIC, slices_until_withdrawn
from tests.harness import specs
from tests.unit.controller.pairs import NOON, SPECULATIVE, running

GUARDED = Traffic(variant="Auto", benchmark_ref={"name": "bench"}, guard={})
HASHES = running(SPECULATIVE).hashes
LOSING = Reading(HASHES, 1.1, is_losing=True)
POOR, GOOD, IDLE = Counts(1100, 1000, 10), Counts(3000, 1000, 10), Counts()


def record(result=None, **changes):
    result = BenchmarkResult.model_validate(result or specs.benchmark_result())
    return new_record(SpeculativeBenchmark.parse(specs.benchmark()), result, [], HASHES).but(**changes)


def with_scenarios(result, *rows):
    def scenario(load, speedup, tokens_per_step):
        return specs.benchmark_result("Faster", speedup, tokens_per_step)["scenarios"][0] | {
            "concurrency": load
        }

    return result | {"scenarios": [scenario(*row) for row in rows]}


def test_break_even_is_the_cost_of_a_step_at_the_load_of_the_verdict():
    rows = (1, 3, 3), (16, 2, 2), (16, 1.25, 5), (64, 1, 3)

    assert break_even(record()) == 1.5
    assert break_even(record(with_scenarios(specs.benchmark_result(), *rows))) == 3
    assert break_even(record(with_scenarios(specs.capacity_result(), *rows))) == 2


def test_a_result_that_cannot_give_a_break_even_gives_none():
    won_on_capacity = specs.capacity_result() | {"speedup": {"value": 0.9, "low": 0.8, "high": 1}}

    assert break_even(record(specs.benchmark_result(tokens_per_step=None))) is None
    assert break_even(record(won_on_capacity)) is None
    assert break_even(record(scenarios=[])) is None


@pytest.mark.parametrize(
    ("slices", "expected"),
    [
        ([POOR] * SLICES, True),
        ([POOR, POOR, IDLE] * 5, True),
        ([POOR] * (SLICES - 1), False),
        ([IDLE] * SLICES, False),
        ([POOR] * 9 + [IDLE] * 6, False),
        ([POOR] * 10 + [IDLE] * 5, False),
        ([Counts(300, 100, 10)] * 5 + [POOR] * 10, False),
        ([Counts(33, 30, 10)] * SLICES, False),
        ([Counts(1100, 1000, 1)] * SLICES, False),
        ([GOOD] * SLICES, False),
    ],
)
def test_it_takes_a_whole_busy_window_under_the_bar(slices, expected):
    assert is_losing(slices, 1.5) is expected


@pytest.mark.parametrize("traffic", TRAFFIC)
def test_a_day_just_above_break_even_withdraws_nothing(traffic):
    assert slices_until_withdrawn(traffic, 1.1 * BREAK_EVEN, 1440, np.random.default_rng(1)) is None


counts = st.builds(Counts, *[st.integers(0, 10**6)] * 3)


@given(st.dictionaries(st.sampled_from("abc"), counts), st.dictionaries(st.sampled_from("abc"), counts))
def test_a_pod_that_is_new_gone_silent_or_restarted_adds_nothing(before, now):
    steady = [pod for pod in now if pod in before and all(map(int.__le__, before[pod], now[pod]))]

    assert growth(before, now).steps == sum(now[pod].steps - before[pod].steps for pod in steady)
    assert min(growth(before, now)) >= 0


@given(st.binary(max_size=30))
def test_an_answer_is_three_sound_counters_or_nothing(value):
    names = b"decode_tokens_total", b"decode_steps_total", b"e2e_request_latency_seconds_count"

    def answer(text):
        return parse(
            b"".join(b'specinference_%b{variant="speculative"} %b\n' % (name, text) for name in names)
        )

    assert answer(b"1.5e+06") == Counts(1.5e6, 1.5e6, 1.5e6)
    assert [answer(bad) for bad in (b"NaN", b"-1", b"+Inf", b"x")] == [None] * 4
    assert all(0 <= each < 2**63 for each in answer(value) or ())


@pytest.mark.parametrize(
    ("traffic", "runs", "reading", "withdraws"),
    [
        (GUARDED, [record()], LOSING, True),
        (GUARDED, [record()], Reading(HASHES, 1.1), False),
        (GUARDED, [record()], Reading(Hashes("other", "pods"), 1.1, is_losing=True), False),
        (GUARDED, [record()], None, False),
        (GUARDED, [], LOSING, False),
        (GUARDED, [record(specs.benchmark_result("Slower", 0.8))], LOSING, False),
        (GUARDED.model_copy(update={"variant": "Speculative"}), [record()], LOSING, False),
    ],
)
def test_only_auto_withdraws_and_only_a_faster_on_the_pods_that_were_read(traffic, runs, reading, withdraws):
    assert bool(paying.withdrawal(traffic, running(SPECULATIVE), runs, reading, NOON)) is withdraws


@pytest.mark.parametrize(
    ("later", "is_lifted"),
    [
        (record(), False),
        (record(prompts=None), False),
        (record(prompts="of this week"), True),
        (record(was_requested=True), True),
        (record(was_requested=True, stored_at="2025-12-31T00:00:00Z"), False),
        (record(specs.benchmark_result("Slower", 0.8), was_requested=True), False),
        (record(specs.benchmark_result("Inconclusive"), prompts="of this week"), False),
    ],
)
def test_a_withdrawal_stands_until_a_run_that_can_tell_something_new_finds_faster(later, is_lifted):
    note = paying.withdrawal(GUARDED, running(SPECULATIVE), [record()], LOSING, NOON)
    withdrawn = running(SPECULATIVE, withdrawal=note)

    assert paying.withdrawal(GUARDED, withdrawn, [record(), later], None, NOON) == (
        None if is_lifted else note
    )


def test_other_settings_lift_a_withdrawal_once_they_have_won_and_so_does_removing_the_guard():
    note = paying.withdrawal(GUARDED, running(SPECULATIVE), [record()], LOSING, NOON)
    edited = running(SPECULATIVE, settings={"speculation": {"numSpeculativeTokens": 2}}, withdrawal=note)
    won = record(speculation_hash=edited.hashes.speculation)

    assert paying.withdrawal(GUARDED, edited, [record()], None, NOON) == note
    assert paying.withdrawal(GUARDED, edited, [record(), won], None, NOON) is None
    assert paying.withdrawal(Traffic(), edited, [record()], None, NOON) is None
