from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from specinference.api.profiles import Method, Variant
from specinference.api.workloads import Verdict
from specinference.bench.judge.evidence import Ending, Pair
from specinference.bench.judge.loops import is_loop
from specinference.bench.judge.overall import Judged, Overall
from specinference.bench.judge.schedule import Schedule
from specinference.bench.judge.verdicts import is_settled, judge
from specinference.bench.load.replies import Reply, RequestError
from specinference.telemetry.samples import Activity
from tests.unit.bench.samples import MARGIN, evidence, pairs, reply

FAILED = Pair(0, reply(0.03), Reply(error=RequestError("no")))
STALLED = pairs(3, 3, stall=3)


def judged(pairs, **settings):
    return judge(evidence(pairs, **settings), MARGIN, None)


@pytest.mark.parametrize(
    ("speedup", "spread", "verdict"),
    [(2, 0.1, "Faster"), (0.7, 0.1, "Slower"), (1.02, 0.01, "NoDifference"), (1.1, 0.2, "Inconclusive")],
)
def test_the_whole_interval_must_clear_the_margin(speedup, spread, verdict):
    assert judged(pairs(speedup, spread=spread)).verdict == verdict


def test_an_inconclusive_scenario_says_how_many_prompts_would_settle_it():
    assert "about 206 prompts" in judged(pairs(1.1, spread=0.2)).reason


def test_quick_tokens_after_a_long_wait_are_no_win():
    judgement = judged(pairs(2, ttft=5))
    assert judgement.verdict is Verdict.SLOWER
    assert "is worse" in judgement.reason


def test_a_gain_that_a_buffering_proxy_feigns_is_no_gain():
    buffered = [Pair(place, reply(0.03), reply(0.01, ttft=0.1 + 0.02 * 99)) for place in range(10)]
    quick = [Pair(place, reply(0.003), reply(0.001, ttft=0.1 + 0.002 * 99)) for place in range(10)]
    assert (judged(buffered).verdict, judged(quick).verdict) == (Verdict.SLOWER, Verdict.NO_DIFFERENCE)
    assert "whole replies come at only 1.00x" in judged(quick).reason


def test_a_long_reply_counts_for_its_length():
    short, long = (
        (reply(0.004, 20, 0), reply(0.004 / 3, 20, 0)),
        (reply(0.004, 400, 0), reply(0.0058, 400, 0)),
    )
    judgement = judged([Pair(place, *(short if place % 10 else long)) for place in range(100)])
    assert judgement.gains.itl.ratio.value == pytest.approx(2.59, abs=0.01)
    assert judgement.gains.e2e.ratio.value == pytest.approx(
        (9 * 76 + 1596) / (9 * 76 / 3 + 399 * 5.8), rel=1e-3
    )
    assert judgement.verdict is not Verdict.FASTER


def test_a_machine_that_stalls_both_arms_bars_no_win():
    stalled = [Pair(20 + place, reply(0.03, stall=3), reply(0.01)) for place in range(2)]
    others = [replace(pair, position=30 + place) for place, pair in enumerate(pairs(3, 60))]
    assert judged([*STALLED, *stalled, *others]).verdict is Verdict.FASTER


def test_longer_replies_bar_a_win_but_are_not_called_slower():
    assert judged(pairs(1.2, tokens=140)).verdict is Verdict.INCONCLUSIVE


def test_an_arm_that_cuts_its_replies_short_never_wins():
    judgement = judged(pairs(3, tokens=20))
    assert judgement.verdict is Verdict.INVALID
    assert "speculative server's replies are only 21% as long" in judgement.reason


def test_one_error_in_a_hundred_is_borne_and_no_more():
    assert judged([FAILED, *pairs(2, 99)]).verdict is Verdict.FASTER
    assert judged([FAILED, *pairs(2, 98)]).verdict is Verdict.INVALID


def test_a_scenario_with_an_early_error_goes_on_until_the_rate_is_known():
    def settled(first):
        return is_settled(
            replace(evidence([first, *pairs(2, 19)]), schedule=Schedule(400, 1, (20, 400))), MARGIN, None
        )

    assert settled(replace(FAILED, speculative=reply(0.015)))
    assert not settled(FAILED)


@pytest.mark.parametrize(
    ("speculative", "baseline", "verdict"), [(1, 0, "Faster"), (2, 2, "Faster"), (2, 0, "Invalid")]
)
def test_loops_void_a_scenario_when_one_arm_has_clearly_more(speculative, baseline, verdict):
    stuck = [Variant.SPECULATIVE] * speculative + [Variant.BASELINE] * baseline + [None] * 20
    assert (
        judged([replace(pair, looped=arm) for pair, arm in zip(pairs(2, 20), stuck, strict=False)]).verdict
        == verdict
    )


@given(start=st.text(max_size=25), period=st.text(min_size=1, max_size=200))
def test_a_repeated_tail_is_a_loop(start, period):
    assert is_loop(start + period * max(4, 100 // len(period) + 1))


@pytest.mark.parametrize(
    "text", ["", "ha ha ha", ", ".join(map(str, range(99))), "A table of results:\n" * 3 + "-" * 40]
)
def test_sound_replies_are_no_loops(text):
    assert not is_loop(text)


def test_repetition_that_the_prompt_asked_for_counts_against_neither_arm():
    assert Pair.of(1, Reply(content="spam " * 50), Reply(content="spam " * 51)).looped is None


@pytest.mark.parametrize(
    ("method", "verdict"), [(Method.DRAFT_MODEL, "Invalid"), (Method.NGRAM, "NoDifference")]
)
def test_one_token_a_step_proves_speculation_off_unless_it_is_ngram(method, verdict):
    measured = evidence(pairs(1))
    measured.blocks[0].activity[Variant.SPECULATIVE] = Activity(
        finished_requests=1, output_tokens=100, decode_steps=99
    )
    assert judge(measured, MARGIN, method).verdict == verdict


@pytest.mark.parametrize(
    ("speedup", "verdict"), [(3, "NoDifference"), (1.04, "NoDifference"), (0.8, "Slower")]
)
def test_a_server_that_speculates_elsewhere_and_kept_no_guess_here_gains_nothing(speedup, verdict):
    measured = replace(evidence(pairs(speedup, spread=0.05)), speculates_elsewhere=True)
    measured.blocks[0].activity[Variant.SPECULATIVE] = Activity(
        finished_requests=1, output_tokens=100, decode_steps=99
    )
    judgement = judge(measured, MARGIN, None)
    twice = Overall([Judged(name, 1, 1, judgement) for name in "ab"], MARGIN)
    assert judgement.verdict == twice.judgement.verdict == verdict


@pytest.mark.parametrize(
    ("ending", "blocks", "verdict"),
    [
        (Ending.OUT_OF_TIME, 5, "Faster"),
        (Ending.OUT_OF_TIME, 4, "Inconclusive"),
        (Ending.INTERRUPTED, 9, "Inconclusive"),
    ],
)
def test_a_scenario_that_is_cut_off_gets_a_last_look_only_from_the_clock(ending, blocks, verdict):
    judgement = judged(pairs(2, blocks), ending=ending)
    assert (judgement.verdict, judgement.finished) == (verdict, verdict == "Faster")
    assert judgement.gains.itl.ratio.value == pytest.approx(2, rel=0.01)


KINDS = {
    "faster": judged(pairs(2)),
    "slower": judged(pairs(0.8)),
    "same": judged(pairs(1)),
    "unfinished": judged(pairs(2, 3), ending=Ending.OUT_OF_TIME),
    "invalid": judged([FAILED]),
}


def overall(*scenarios):
    return Overall(
        [Judged(name, level, weight, KINDS[kind]) for name, level, weight, kind in scenarios], MARGIN
    )


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        ("faster", "faster", "Faster"),
        ("faster", "same", "Faster"),
        ("faster", "slower", "Mixed"),
        ("faster", "unfinished", "Mixed"),
        ("faster", "invalid", "Invalid"),
        ("unfinished", "invalid", "Invalid"),
        ("same", "slower", "Slower"),
        ("same", "same", "NoDifference"),
        ("same", "unfinished", "Inconclusive"),
    ],
)
def test_two_workloads_make_one_verdict(first, second, verdict):
    assert overall(("a", 4, 1, first), ("b", 4, 1, second)).judgement.verdict == verdict


def test_the_speedup_weights_the_workloads_at_the_highest_concurrency():
    run = overall(("a", 1, 3, "same"), ("a", 4, 3, "faster"), ("b", 1, 1, "faster"), ("b", 4, 1, "same"))
    assert run.judgement.gains.itl.ratio.value == pytest.approx(2**0.75, rel=1e-3)


def test_a_mixed_run_says_which_workload_goes_where():
    run = overall(("a", 1, 1, "faster"), ("a", 4, 1, "faster"), ("b", 1, 1, "faster"), ("b", 4, 1, "slower"))
    assert (run.send_to("a"), run.send_to("b")) == (Variant.SPECULATIVE, Variant.BASELINE)
    assert run.advice("qwen3") == (
        "Set traffic.variant of qwen3 to Baseline, and serve a and b (at concurrency 1) "
        "from a second SpeculativeInference: nothing else gains."
    )
    assert run.advice(None).startswith("Send a and b (at concurrency 1) to the speculative server")


def test_advice_in_a_cluster_names_the_field_to_set():
    assert overall(("a", 1, 1, "faster")).advice("qwen3").startswith("Set traffic.variant of qwen3 to Spec")


@pytest.mark.parametrize("concurrency", [1, 8])
def test_no_scenario_makes_up_for_one_that_stalls(concurrency):
    stalling = judged([*pairs(3, 97), *(replace(pair, position=98 + n) for n, pair in enumerate(STALLED))])
    run = Overall([Judged("a", concurrency, 9, KINDS["faster"]), Judged("b", 1, 1, stalling)], MARGIN)
    assert run.judgement.verdict is Verdict.INCONCLUSIVE
    assert "3 of 100 requests stalled, against 0 on the baseline" in run.judgement.reason
