"""This module picks the pairs of replies that a person should read."""

from collections.abc import Sequence
from typing import NamedTuple

from specinference.api.results import WORST_PAIRS, WorstPair
from specinference.bench.judge.fidelity.answers import Answers
from specinference.bench.judge.fidelity.structure import DAMAGE

_PARTED, _SCORED_APART, _DAMAGED = range(3)


class _Badness(NamedTuple):
    kind: int
    size: float
    why: str


def worst_pairs(answers: Sequence[Answers]) -> list[WorstPair]:
    """Returns the worst first, and no prompt twice."""
    ranked = [(badness, each.place) for each in answers if (badness := _badness(each))]
    worst: dict[int, WorstPair] = {}
    for badness, place in sorted(ranked, key=lambda one: one[0], reverse=True):
        if len(worst) < WORST_PAIRS:
            worst.setdefault(place.position, WorstPair(**place._asdict(), why=badness.why))
    return list(worst.values())


def _badness(answers: Answers) -> _Badness | None:
    if answers.differs_at is None:
        return None
    for flaw in DAMAGE:
        if flaw in answers.speculative.flaws and flaw not in answers.baseline.flaws:
            return _Badness(_DAMAGED, 0, f"only the speculative reply {flaw.value}")
    if answers.scores:
        own, other = answers.scores
        if not answers.is_greedy:
            why = f"a mean gap of {other.mean_gap:.2f} against the baseline's {own.mean_gap:.2f}"
            return _Badness(_SCORED_APART, abs(other.mean_gap - own.mean_gap), why)
        if (excess := other.unlikely_share - own.unlikely_share) > 0:
            return _Badness(
                _SCORED_APART, excess, f"{other.unlikely_share:.0%} of the speculative tokens are unlikely"
            )
    if answers.is_greedy:
        return _Badness(_PARTED, -answers.differs_at, f"they part at character {answers.differs_at + 1}")
    return None
