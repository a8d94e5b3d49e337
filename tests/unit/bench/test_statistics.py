import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from specinference.api.profiles import Variant
from specinference.api.workloads import Verdict
from specinference.bench.judge.evidence import Ending, Evidence, Pair
from specinference.bench.judge.schedule import Schedule
from specinference.bench.judge.statistics import (
    ALPHA,
    MIN_UNITS,
    Difference,
    missable_share,
    paired_interval,
    t_interval,
    totals_interval,
)
from specinference.bench.judge.verdicts import is_settled, judge
from specinference.bench.load.replies import Reply, RequestError
from tests.unit.bench.samples import MARGIN, block, reply

SIMULATIONS = 1000
DIFFERENCES = st.lists(
    st.builds(Difference, st.integers(0, 9), st.integers(0, 9), st.floats(-3, 3)), min_size=2
)


def test_a_worked_example():
    ratio = t_interval([math.log(ratio) for ratio in (1.8, 2.0, 2.2, 1.9, 2.1)], ALPHA).ratio
    assert (ratio.value, ratio.low, ratio.high) == pytest.approx((1.995, 1.808, 2.201), abs=5e-4)


@given(DIFFERENCES)
def test_swapping_the_arms_mirrors_the_interval(differences):
    interval = paired_interval(differences, ALPHA)
    mirrored = paired_interval([each._replace(value=-each.value) for each in differences], ALPHA)
    assert (interval and (interval.low, interval.high)) == (mirrored and (-mirrored.high, -mirrored.low))


@given(st.lists(st.floats(-3, 3), min_size=MIN_UNITS, max_size=12), st.integers(2, 5))
def test_repeating_the_prompts_is_no_new_evidence(values, laps):
    def width(laps):
        repeated = enumerate(values * laps)
        return paired_interval(
            [Difference(n % len(values), n, value) for n, value in repeated], ALPHA
        ).half_width

    assert width(laps) == pytest.approx(width(1), abs=1e-9)


def test_noise_that_a_block_shares_widens_the_interval():
    differences = [Difference(prompt, prompt // 8, 0.2 * (-1) ** (prompt // 8)) for prompt in range(48)]
    by_prompt = t_interval([each.value for each in differences], ALPHA)
    assert paired_interval(differences, ALPHA).half_width > 3 * by_prompt.half_width


@given(st.integers(1, 3000), st.integers(1, 1024), st.integers(1, 500))
def test_a_schedule_sends_every_prompt_and_keeps_every_worker_busy(prompts, concurrency, min_prompts):
    schedule = Schedule.of(prompts, concurrency, min_prompts)
    assert schedule.blocks_to_win * schedule.block_size >= min(prompts, min_prompts)
    assert schedule.blocks_to_win <= schedule.looks[-1]
    sent = {index for number in range(schedule.looks[-1]) for _, index in schedule.block(number)}
    assert sent == set(range(prompts))
    assert concurrency == 1 or schedule.block_size >= 2 * concurrency
    assert list(schedule.looks) == sorted(set(schedule.looks))
    assert schedule.looks[0] >= MIN_UNITS


def simulate(seed, speedup, concurrency=1, prompts=40, bad=None, drift=0.02, **settings):
    """One scenario through the real stopping rule, on a machine that slows down and wanders as it runs."""
    random = np.random.default_rng(seed)
    noise = 0.2 * random.standard_t(3, prompts) / math.sqrt(3)
    evidence = Evidence("simulated", concurrency, Schedule.of(prompts, concurrency, **settings))
    evidence.first_errors[Variant.SPECULATIVE] = "HTTP 500"
    unlucky = set(random.permutation(prompts)[: prompts // 20]) if bad else ()
    slowdown, first = 0, random.integers(2)
    while not evidence.ending:
        number = len(evidence.blocks)
        earlier = slowdown = slowdown + random.normal(drift, 0.02)
        later = slowdown = slowdown + random.normal(drift, 0.02)
        baseline, speculative = (earlier, later) if (number + first) % 2 else (later, earlier)
        pairs = [
            Pair(
                index,
                reply(0.03 * math.exp(baseline)),
                bad if index in unlucky else reply(0.03 * math.exp(speculative - noise[index]) / speedup),
            )
            for _, index in evidence.schedule.block(number)
        ]
        evidence.blocks.append(block(pairs, concurrency))
        if is_settled(evidence, MARGIN, None):
            evidence.ending = Ending.SETTLED
    return judge(evidence, MARGIN, None), evidence


def rates(speedup, **scenario):
    """How often the verdict is Faster, and how often the interval holds the truth."""
    judgements = [simulate(seed, speedup, **scenario)[0] for seed in range(SIMULATIONS)]
    faster = sum(each.verdict is Verdict.FASTER for each in judgements)
    covered = sum(each.gains.itl.low <= math.log(speedup) <= each.gains.itl.high for each in judgements)
    return faster / SIMULATIONS, covered / SIMULATIONS


@pytest.mark.parametrize("concurrency", [1, 4])
def test_a_gain_of_just_the_margin_is_rarely_called_faster(concurrency):
    faster, covered = rates(1.05, concurrency=concurrency)
    assert faster <= 0.05
    assert covered >= 0.93


@pytest.mark.parametrize("concurrency", [1, 4])
def test_a_real_gain_is_nearly_always_found(concurrency):
    faster, covered = rates(1.3, concurrency=concurrency)
    assert faster >= 0.90
    assert covered >= 0.93


def test_eight_prompts_are_enough_for_a_large_gain():
    assert rates(2, prompts=8)[0] >= 0.97


@pytest.mark.parametrize(
    ("speedup", "settings", "verdict", "prompts"),
    [(2, {}, "Faster", 100), (2, {"min_prompts": 20}, "Faster", 20), (0.5, {}, "Slower", 20)],
)
def test_a_clear_loss_stops_at_once_and_a_clear_gain_at_min_prompts(speedup, settings, verdict, prompts):
    judgement, evidence = simulate(0, speedup, prompts=400, **settings)
    assert (judgement.verdict, evidence.prompts()) == (verdict, prompts)


@pytest.mark.parametrize(
    "bad", [Reply(error=RequestError("no")), reply(0.01, stall=3)], ids=["fails", "stalls"]
)
def test_one_bad_request_in_twenty_is_not_missed(bad):
    verdicts = [simulate(seed, 3, prompts=400, bad=bad, drift=0)[0].verdict for seed in range(100)]
    assert verdicts.count(Verdict.FASTER) <= 1


def test_a_hundred_prompts_could_miss_three_bad_ones_in_a_hundred():
    assert missable_share(100) == pytest.approx(0.0295, abs=1e-4)


def test_the_interval_of_totals_covers_the_truth_when_a_few_replies_hold_most_tokens():
    def covers(seed):
        random = np.random.default_rng(seed)
        is_long = random.random(100) < 0.1
        baseline = np.where(is_long, 20, 1) * random.lognormal(0, 0.2, 100)
        speculative = np.where(is_long, 16, 0.4) * random.lognormal(0, 0.2, 100)
        interval = totals_interval(list(zip(baseline, speculative, strict=True)), (1, -1), ALPHA)
        return interval.low <= math.log((2 + 0.9) / (1.6 + 0.36)) <= interval.high

    assert sum(map(covers, range(SIMULATIONS))) >= 0.92 * SIMULATIONS
