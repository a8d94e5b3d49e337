"""Made-up engines whose true speed-ups are known, and a whole search run against one."""

import math
from dataclasses import dataclass

import numpy as np

from specinference.api.profiles import Method, Profile
from specinference.api.replay import ReplayedDraft, ReplayResult
from specinference.api.results import Ratio
from specinference.api.tuning import Measured, Predicted, Trial, TrialPhase
from specinference.api.workloads import Verdict
from specinference.tuning.choice import next_trial, recommend
from specinference.tuning.forecast import forecast

MARGIN = 0.05
COUNTED_STEPS = 1000
TARGET_PARAMETERS = 32 * 10**9


@dataclass
class World:
    replay: ReplayResult
    profile: Profile
    speedups: dict
    tokens_per_step: dict
    noise: float
    random: np.random.Generator
    mixes: dict

    def measure(self, key):
        value = self.speedups[key] * math.exp(self.random.normal(0, self.noise))
        low, high = value * math.exp(-1.96 * self.noise), value * math.exp(1.96 * self.noise)
        verdict = Verdict.FASTER if low > 1 + MARGIN else Verdict.NO_DIFFERENCE
        return Measured(
            verdict=Verdict.SLOWER if high < 1 - MARGIN else verdict,
            speedup=Ratio(value=value, low=low, high=high),
            tokens_per_step=self.tokens_per_step[key],
            acceptance_by_position=self._count_by_position(*key),
        )

    def _count_by_position(self, draft, window):
        """Draws the steps of a benchmark. NxD Inference has no such counters."""
        if self.profile.traits.uses_nxd:
            return None
        kept = np.diff(_curve(*self.mixes[draft], range(window + 1)))
        chances = np.random.default_rng([int(self.noise * 1e9), window]).random((COUNTED_STEPS, 1))
        return (chances < kept).mean(axis=0).tolist()

    def regret(self, draft, window):
        """How far a pick is below the best that there is, the baseline included."""
        return 1 - (self.speedups[draft, window] if draft else 1) / max(1, *self.speedups.values())


def _curve(rate, easy_share, guesses):
    """Text is a mix of easy stretches and ordinary ones, so acceptance is not one chance throughout."""
    return [sum(easy_share * 0.97**i + (1 - easy_share) * rate**i for i in range(n + 1)) for n in guesses]


def _bend(random, windows, sizes):
    """What the model's line does not have: nothing, a jump, a knee, or padding to a multiple of four."""
    at, size = random.choice(windows[1:]), random.uniform(*sizes)
    shapes = [0 * windows, size * (windows >= at), size / 5 * np.maximum(0, windows - at)]
    return 1 + [*shapes, size / 10 * (-windows % 4)][random.integers(4)]


def make_world(seed, *, gains=True, method=Method.DRAFT_MODEL, bends=(0.05, 0.2), most_drafts=3):
    random = np.random.default_rng(seed)
    profile = [Profile.NEURON_FORK, Profile.UPSTREAM][random.integers(2)]
    windows = np.arange(*[(5, 16), (2, 13), (2, 16)][random.integers(3)])
    guesses = [profile.guesses(window) for window in windows]
    sizes = np.cumprod([random.uniform(0.01, 0.05), *random.uniform(2, 3, random.integers(1, 3))])
    per_size, floor = np.exp(random.uniform(np.log([0.4, 0.01]), np.log([2.5, 0.12])))
    overhead, check = random.uniform(0, 0.3), random.uniform(0, 0.06)
    bend = _bend(random, windows, bends)
    misses, easy_share = random.uniform(0.08, 0.45), random.uniform(0, 0.4)

    drafts, speedups, tokens, mixes = [], {}, {}, {}
    for number, size in enumerate(sizes[:most_drafts]):
        name = f"org/draft-{number}"
        curve = np.array(_curve(1 - misses, easy_share, guesses))
        mixes[name] = 1 - misses, easy_share
        misses *= random.uniform(0.55, 0.95)
        cost = (1 + overhead + windows * (per_size * size + floor + check) * random.lognormal(0, 0.1)) * bend
        replayed = {"chat": list(1 + (curve - 1) * random.lognormal(0.02, 0.03))}
        drafts.append(
            ReplayedDraft(
                method=method,
                draft_model=name,
                parameters=int(size * TARGET_PARAMETERS),
                tokens_per_step=replayed if method is Method.DRAFT_MODEL else None,
            )
        )
        keys = [(name, int(window)) for window in windows]
        speedups |= zip(keys, curve / cost, strict=True)
        tokens |= zip(keys, curve, strict=True)
    if not gains:  # a load at which steps cost far more than the prior expects
        scale = random.uniform(0.6, 1) / max(speedups.values())
        speedups = {key: speedup * scale for key, speedup in speedups.items()}
    replay = ReplayResult(
        windows=windows.tolist(),
        weights={"chat": 1},
        replies=16,
        reply_tokens=4000,
        baseline_token_ms=random.uniform(12, 60),
        target_parameters=TARGET_PARAMETERS,
        drafts=drafts,
    )
    return World(replay, profile, speedups, tokens, random.uniform(0.005, 0.025), random, mixes)


def trial_of(candidate, **fields):
    return Trial(
        name="trial",
        method=candidate.draft.method,
        draft_model=candidate.draft.draft_model,
        num_speculative_tokens=candidate.window,
        predicted=Predicted(speedup=1, tokens_per_step=candidate.tokens_per_step),
        **{"phase": TrialPhase.COMPLETE, **fields},
    )


def search(world, max_trials=3):
    trials = []
    while True:
        belief = forecast(world.replay, world.profile, trials)
        index = next_trial(belief, trials, max_trials, MARGIN)
        if index is None:
            return recommend(belief, trials, MARGIN), trials
        candidate = belief.candidates[index]
        key = candidate.draft.draft_model, candidate.window
        trials.append(trial_of(candidate, measured=world.measure(key), held_out=world.measure(key)))
