"""The check of divergence asks how soon greedy replies part. It finds garbage, and little else."""

from collections.abc import Sequence

from scipy.special import bdtr

from specinference.api.fidelity import CheckName, FidelityCheck, FidelityVerdict
from specinference.bench.judge.fidelity.answers import Answers
from specinference.bench.judge.statistics import MIN_UNITS

_EARLY_TOKENS = 4
_SOUND_SHARE = 0.5
"""Rounding parts fewer replies than this so early: three in ten, even between two precisions."""
_ALPHA = 0.01
_CHARACTERS_PER_TOKEN = 4


def check_divergence(answers: Sequence[Answers]) -> FidelityCheck:
    verdict, reason = _judged([each for each in answers if each.is_greedy])
    return FidelityCheck(name=CheckName.DIVERGENCE, verdict=verdict, reason=reason)


def _judged(greedy: Sequence[Answers]) -> tuple[FidelityVerdict, str]:
    firsts = {each.place.position: each for each in reversed(greedy)}.values()
    early, prompts = sum(map(_parts_early, firsts)), len(firsts)
    found = f"{early} of {prompts} replies at temperature 0 part within their first {_EARLY_TOKENS} tokens"
    if prompts and bdtr(prompts - early, prompts, 1 - _SOUND_SHARE) <= _ALPHA:
        return FidelityVerdict.DIFFERS, found
    if prompts < MIN_UNITS or early > _SOUND_SHARE * prompts:
        return FidelityVerdict.UNKNOWN, f"{found}: more prompts would tell"
    return FidelityVerdict.SAME, found


def _parts_early(answers: Answers) -> bool:
    own = answers.baseline
    per_token = own.characters / own.tokens if own.characters and own.tokens else _CHARACTERS_PER_TOKEN
    return answers.differs_at is not None and answers.differs_at < _EARLY_TOKENS * per_token
