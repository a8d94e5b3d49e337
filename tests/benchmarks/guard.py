"""How often the guard withdraws a verdict on simulated traffic, above and below break-even.

A reply's length is log-normal. Each request has a rate of accepted guesses of its own, and in the bursty kind
a whole minute's requests share most of it, as when one client sends a batch. The window is 15 minutes.
"""

import sys
from typing import NamedTuple

import numpy as np

from specinference.controller.guard.judgement import SLICES, Counts, is_losing

BREAK_EVEN = 1.6
WEEK = 7 * 24 * 60
WEEKS = 300
MOST_FALSE_ALARMS = 0.01


class Traffic(NamedTuple):
    requests_a_minute: float
    spread_of_requests: float = 0.7
    spread_of_minutes: float = 0
    """Both spreads are the sigma of a log-normal factor on the guesses kept in a step."""


TRAFFIC = {
    "thin": Traffic(2.5),
    "light": Traffic(10),
    "busy": Traffic(100),
    "bursty": Traffic(30, 0.4, 0.5),
}


def minutes_of(traffic, tokens_per_step, count, chance):
    rate, *spreads = TRAFFIC[traffic]
    requests = chance.poisson(rate, count)
    minute = np.repeat(np.arange(count), requests)

    def factor(sigma, size):
        return chance.lognormal(-(sigma**2) / 2, sigma, size)

    steps = np.ceil(120 * factor(1, len(minute)))
    kept = (tokens_per_step - 1) * factor(spreads[0], len(minute)) * factor(spreads[1], count)[minute]
    totals = (np.bincount(minute, each, count) for each in (steps * (1 + kept), steps))
    return *totals, requests


def slices_until_withdrawn(traffic, tokens_per_step, count, chance):
    tokens, steps, requests = minutes_of(traffic, tokens_per_step, count, chance)
    slices = list(map(Counts, tokens.tolist(), steps.tolist(), requests.tolist()))
    # A window whose mean is over the bar needs no closer look.
    suspects = np.flatnonzero(np.convolve(tokens - BREAK_EVEN * steps, np.ones(SLICES), "valid") < 0)
    return next((at + SLICES for at in suspects if is_losing(slices[at : at + SLICES], BREAK_EVEN)), None)


def main():
    holds = True
    for seed, traffic in enumerate(TRAFFIC):
        chance = np.random.default_rng(seed)

        def runs(share, count, traffic=traffic, chance=chance):
            return [slices_until_withdrawn(traffic, share * BREAK_EVEN, count, chance) for _ in range(WEEKS)]

        alarms = sum(map(bool, runs(1.1, WEEK)))
        holds &= alarms <= MOST_FALSE_ALARMS * WEEKS
        found = {share: sum(map(bool, runs(share, 2 * SLICES))) / WEEKS for share in (0.9, 0.8, 0.7)}
        print(
            f"{traffic}: 10% above break-even, withdrawn in {alarms} of {WEEKS} weeks (target: at most 1%); "
            "within two windows at "
            + ", ".join(f"{1 - share:.0%} below {rate:.0%}" for share, rate in found.items()),
            flush=True,
        )
    return int(not holds)


if __name__ == "__main__":
    sys.exit(main())
