"""One trial's counters give tokens per step at the other windows."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from specinference.api.methods import Method
from specinference.api.tuning import Measured
from specinference.api.workloads import Verdict
from specinference.replay.walk import runs_of_matches, tokens_per_step
from specinference.tuning.acceptance import curves_from_counters

WINDOWS = [1, 2, 3, 4, 6, 8]


def predicted(method, shares):
    measured = Measured(
        verdict=Verdict.FASTER, tokens_per_step=1 + sum(shares), acceptance_by_position=list(shares)
    )
    return curves_from_counters(method, {len(shares): measured}, WINDOWS, 500).mean(axis=0)


@pytest.mark.parametrize(("rate", "easy_share"), [(0.5, 0), (0.55, 0.35), (0.8, 0.1)])
def test_a_heads_curve_follows_its_shares_by_position(rate, easy_share):
    kept = np.array([easy_share * 0.96**place + (1 - easy_share) * rate**place for place in range(1, 9)])

    truth = [1 + kept[:window].sum() for window in WINDOWS]

    assert predicted(Method.EAGLE3, kept[:4]) == pytest.approx(truth, rel=0.04)


def test_a_plain_drafts_curve_counts_the_runs_that_outlast_a_window():
    random = np.random.default_rng(0)
    lengths = np.where(random.random(4000) < 0.2, random.geometric(0.07, 4000), random.geometric(0.45, 4000))
    runs = runs_of_matches([place < length - 1 for length in lengths for place in range(length)])
    kept, place = [], 1
    while place < len(runs):
        kept.append(min(runs[place], 8))
        place += kept[-1] + 1
    shares = [np.mean(np.array(kept) > position) for position in range(8)]

    truth = tokens_per_step([runs], WINDOWS)

    assert predicted(Method.DRAFT_MODEL, shares) == pytest.approx(truth, rel=0.03)
    assert 1 + sum(shares[:2]) < 0.95 * truth[1]  # so cutting the counters short would not do


@settings(max_examples=40, deadline=None)
@given(st.sampled_from(Method), st.lists(st.floats(0, 1), min_size=1, max_size=4))
def test_any_counters_give_a_finite_curve_through_what_was_counted(method, shares):
    curve = predicted(method, sorted(shares, reverse=True))

    assert np.isfinite(curve).all()
    assert curve.min() > 0
    assert curve[len(shares) - 1] == pytest.approx(1 + sum(shares))
