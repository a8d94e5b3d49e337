"""Tokens per step for every window: from the replay, or else from what trials have counted."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from specinference.api.profiles import Profile
from specinference.api.replay import ReplayedDraft, ReplayResult
from specinference.api.tuning import Trial
from specinference.tuning.weights import weighted

Floats = NDArray[np.float64]

_RATES = np.linspace(0, 1, 1001)
# Published EAGLE heads accept about two guesses in three. Few go below 0.4 or above 0.85.
_UNTRIED_RATE = (10, 5)


def independent_guesses(rates: Floats, guesses: Sequence[int]) -> Floats:
    """Tokens per step, by rate and window, if each guess is accepted with the same chance."""
    survival = rates[:, None] ** np.arange(max(guesses) + 1)
    return np.cumsum(survival, axis=1)[:, guesses]


def tokens_per_step(
    draft: ReplayedDraft,
    replay: ReplayResult,
    profile: Profile,
    trials: Sequence[Trial],
    random: np.random.Generator,
    count: int,
) -> Floats:
    """`count` plausible curves of tokens per step against window."""
    guesses = [profile.guesses(window) for window in replay.windows]
    if draft.tokens_per_step:
        rows = zip(*draft.tokens_per_step.values(), strict=True)
        by_window = (dict(zip(draft.tokens_per_step, row, strict=True)) for row in rows)
        return np.tile([weighted(figures, replay.weights) for figures in by_window], (count, 1))
    counted = [
        _rate(trial.measured.tokens_per_step, profile.guesses(trial.num_speculative_tokens))
        for trial in trials
        if trial.is_same_draft(draft) and trial.measured and trial.measured.tokens_per_step
    ]
    if not counted:
        return independent_guesses(random.beta(*_UNTRIED_RATE, count), guesses)
    return independent_guesses(np.clip(random.normal(fmean(counted), 0.02, count), 0, 1), guesses)


def _rate(tokens: float, guesses: int) -> float:
    return float(np.interp(tokens, independent_guesses(_RATES, [guesses])[:, 0], _RATES))
