"""How often three trials pick within 3% of the best, in made-up engines. The tests use other seeds."""

import argparse
import sys
from statistics import fmean

from specinference.api.methods import Method
from tests.unit.tuning.test_simulations import pick_is_close
from tests.unit.tuning.worlds import make_world

HEADS = {"method": Method.EAGLE}
KINDS = {
    "plain drafts": ({}, 0.9),
    "plain drafts, bends of 10 to 30%": ({"bends": (0.1, 0.3)}, None),
    "one head": (HEADS | {"most_drafts": 1}, 0.9),
    "two heads": (HEADS | {"most_drafts": 2}, 0.9),
    "two or three heads": (HEADS, None),
}


def meets_its_target(name, seeds):
    kind, target = KINDS[name]
    worlds = [make_world(seed, **kind) for seed in seeds]
    close = [(world.profile.traits.uses_nxd, pick_is_close(world)) for world in worlds]
    share = fmean(is_close for _, is_close in close)
    counted, uncounted = (
        fmean(is_close for is_nxd, is_close in close if is_nxd is nxd) for nxd in (False, True)
    )
    aim = f"; target {target:.0%}" if target else ""
    print(f"{name}: {share:.1%} (Upstream {counted:.1%}, NeuronFork {uncounted:.1%}{aim})", flush=True)
    return share >= (target or 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=50_000)
    parser.add_argument("--runs", type=int, default=1000)
    given = parser.parse_args()
    met = [meets_its_target(name, range(given.first_seed, given.first_seed + given.runs)) for name in KINDS]
    sys.exit(0 if all(met) else "a target was missed")
