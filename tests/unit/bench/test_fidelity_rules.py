"""The checks of fidelity, on made-up answers whose truth is known."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from specinference.bench.judge.fidelity.answers import Answer, Answers, Flaw, Place, Score
from specinference.bench.judge.fidelity.assessment import assess
from specinference.bench.judge.fidelity.scoring import ALIKE, wants_more_scores
from specinference.bench.judge.fidelity.worst_pairs import worst_pairs
from specinference.bench.load.replies import Reply, ToolCall
from tests.unit.bench.samples import JSON, TOOLS

RUNS = 100
SOUND = Answer((), 400, 100)
ANSWER = st.builds(
    Answer, st.sets(st.sampled_from(Flaw)).map(tuple), st.integers(0, 99), st.none() | st.integers(0, 99)
)
SCORE = st.lists(st.floats(0, 9999), min_size=1, max_size=9).map(Score.of)
ANY_ANSWERS = st.builds(
    Answers,
    st.builds(Place, st.integers(1, 12), st.none() | st.just(1), st.just(1)),
    st.booleans(),
    ANSWER,
    ANSWER,
    st.none() | st.integers(0, 99),
    st.none() | st.tuples(SCORE, SCORE),
    st.none() | st.just("too long"),
)


def answers(number, *, greedy=True, baseline=SOUND, speculative=SOUND, differs_at=200, **more):
    return Answers(Place(number, 1, 1), greedy, baseline, speculative, differs_at, **more)


@pytest.mark.parametrize(
    ("reply", "fields", "flaw"),
    [
        (Reply(content=" \n"), {}, Flaw.EMPTY),
        (Reply(reasoning="Hm."), {}, None),
        (Reply(content='{"a": 1'), JSON, Flaw.INVALID_JSON),
        (Reply(content='{"a": 1', finish_reason="length"), JSON, None),
        (Reply(content="{"), {"guided_json": {"type": "object"}}, Flaw.INVALID_JSON),
        (Reply(content="{"), {"response_format": {"type": "text"}}, None),
        (Reply(tool_calls="x", calls=(ToolCall("look_up", ""),)), TOOLS | JSON, None),
        (Reply(tool_calls="x", calls=(ToolCall("look_up", "[1]"),)), TOOLS, Flaw.BROKEN_TOOL_CALL),
        (Reply(tool_calls="x", calls=(ToolCall("look_uplook_up", "{}"),)), TOOLS, Flaw.BROKEN_TOOL_CALL),
    ],
)
def test_what_counts_as_damage(reply, fields, flaw):
    damage = {Flaw.EMPTY, Flaw.INVALID_JSON, Flaw.BROKEN_TOOL_CALL}
    assert damage.intersection(Answer.of(reply, fields).flaws) == {flaw} - {None}


@given(st.lists(ANY_ANSWERS, max_size=30))
def test_any_answers_get_a_verdict_that_follows_from_its_checks(some):
    fidelity = assess(some)
    verdicts = [check.verdict for check in fidelity.checks]
    assert (fidelity.verdict == "Differs") is ("Differs" in verdicts)
    assert fidelity.verdict != "Same" or verdicts[0] == "Same"
    assert len({pair.position for pair in worst_pairs(some)}) == len(worst_pairs(some)) <= 3


@given(st.lists(ANY_ANSWERS, max_size=30))
def test_an_arm_never_differs_from_itself(some):
    mirrored = [
        replace(each, speculative=each.baseline, differs_at=None, scores=each.scores and each.scores[:1] * 2)
        for each in some
    ]
    assert assess(mirrored).verdict != "Differs"


def test_one_prompt_that_fails_again_and_again_is_one_case():
    empty = answers(1, speculative=Answer((Flaw.EMPTY,), 0, 1), differs_at=0)
    fidelity = assess([empty] * 9 + [answers(number, differs_at=None) for number in range(2, 20)])
    assert (fidelity.verdict, "more prompts would tell" in fidelity.reason) == ("Unknown", True)


@pytest.mark.parametrize("rate", [0.02, 0.05, 0.3])
@pytest.mark.parametrize("flaw", [Flaw.INVALID_JSON, Flaw.BROKEN_TOOL_CALL, Flaw.HIT_LIMIT])
def test_a_flaw_that_both_arms_have_equally_often_is_no_fault(flaw, rate):
    def verdict(seed):
        draws = np.random.default_rng(seed).random((100, 2)) < rate
        arms = ([replace(SOUND, flaws=(flaw,) * int(has_it)) for has_it in pair] for pair in draws)
        pairs = [answers(n, greedy=False, baseline=a, speculative=b) for n, (a, b) in enumerate(arms)]
        return assess(pairs).verdict

    assert Counter(map(verdict, range(RUNS)))["Differs"] <= 0.03 * RUNS


def sampled_run(seed, factor):
    """Each token's gap is 0 or exponential, with a mean of 0.63 on the baseline, as at temperature 0.8."""
    random, run = np.random.default_rng(seed), []
    while len(run) < 100 and wants_more_scores(run):
        openness = random.uniform(0.2, 0.5)
        gaps = (random.exponential(1.8, 48) * (random.random(48) < openness * each) for each in (1, factor))
        run.append(answers(len(run), greedy=False, scores=tuple(Score.of(each.tolist()) for each in gaps)))
    return assess(run).verdict


@pytest.mark.parametrize(("factor", "verdict"), [(1, "Same"), (0.5, "Differs"), (2, "Differs")])
def test_sampled_replies_may_score_neither_better_nor_worse_than_the_baselines(factor, verdict):
    assert Counter(sampled_run(seed, factor) for seed in range(RUNS))[verdict] >= 0.95 * RUNS


def test_a_large_sample_does_not_turn_rounding_into_a_fault():
    scores = Score(0, 0, 200), Score(0.01, 0.005, 200)
    assert assess([answers(number, scores=scores) for number in range(2000)]).verdict == "Same"


def test_the_same_at_zero_does_not_speak_for_a_higher_temperature():
    probe = [replace(answers(n, differs_at=None, scores=ALIKE), place=Place(n, None, 1)) for n in range(12)]
    sampled = [answers(number, greedy=False, unscorable="too long") for number in range(20)]
    assert assess(probe + sampled).verdict == "Unknown"


def test_identical_replies_do_not_vouch_for_those_that_could_not_be_scored():
    alike = [answers(number, differs_at=None, scores=ALIKE) for number in range(30)]
    assert assess([*alike, answers(31, unscorable="too long")]).verdict == "Unknown"


@pytest.mark.parametrize(
    ("rest", "obstacle", "verdict"),
    [
        ([{"unscorable": "too long"}] * 4, None, "Same"),
        ([{"unscorable": "too long"}] * 5, None, "Unknown"),
        ([{}] * 9, "it failed", "Unknown"),
    ],
)
def test_the_scored_replies_vouch_for_few_that_could_not_be_scored(rest, obstacle, verdict):
    fields = [{"scores": ALIKE}] * 40 + rest
    assert (
        assess([answers(number, **each) for number, each in enumerate(fields)], obstacle).verdict == verdict
    )
