"""Whole searches against made-up engines, whose step costs bend in ways that the model does not know.

These are a few worlds of each kind. tests/benchmarks/search.py measures the rates against their targets.
"""

from statistics import fmean

import pytest

from specinference.api.profiles import Method
from specinference.tuning.forecast import forecast
from tests.unit.tuning.worlds import make_world, search

CLOSE = 0.03


def pick_is_close(world):
    recommendation, _ = search(world)
    return world.regret(recommendation.draft_model, recommendation.num_speculative_tokens) <= CLOSE


def prior_is_close(world):
    belief = forecast(world.replay, world.profile)
    favourite = belief.candidates[belief.mean.argmax()]
    return world.regret(favourite.draft.draft_model, favourite.window) <= CLOSE


def test_three_trials_come_within_three_percent_of_the_best_in_nine_runs_of_ten():
    assert fmean(pick_is_close(make_world(seed)) for seed in range(80)) >= 0.9


def test_the_prior_alone_falls_far_short_of_that():
    assert fmean(prior_is_close(make_world(seed)) for seed in range(80)) < 0.7


@pytest.mark.parametrize(
    ("kind", "share"),
    [({"bends": (0.1, 0.3)}, 0.8), ({"method": Method.EAGLE, "most_drafts": 2}, 0.85)],
    ids=["cliffs", "heads"],
)
def test_it_degrades_gently_with_steeper_jumps_or_without_a_replay(kind, share):
    assert fmean(pick_is_close(make_world(seed, **kind)) for seed in range(20)) >= share


def test_where_nothing_gains_it_keeps_the_baseline_and_often_stops_early():
    searches = [search(make_world(seed, gains=False)) for seed in range(100)]

    assert all(recommendation.keep_baseline for recommendation, _ in searches)
    assert fmean(len(trials) for _, trials in searches) < 2.5
