"""The check of structure needs only the replies: it finds broken tool calls and JSON, and false counts."""

import math
from collections.abc import Sequence

from specinference.api.fidelity import CheckName, FidelityCheck, FidelityVerdict
from specinference.bench.judge.fidelity.answers import Answer, Answers, Flaw
from specinference.bench.judge.fidelity.tallies import FIDELITY_ALPHA, Tally
from specinference.bench.judge.statistics import MIN_UNITS, means_by, t_interval

DAMAGE = {Flaw.EMPTY: (2, 5), Flaw.INVALID_JSON: (2, 5), Flaw.BROKEN_TOOL_CALL: (3, 5)}
"""So many prompts prove a flaw that the baseline never has: at temperature 0, and above it."""
_ENOUGH_OF_ANOTHER_FLAW = 7
_COUNT_MARGIN = math.log(1.03)
_SAME_COUNT_TOKENS = 2
"""Engines may differ on whether the token that ends a reply counts, or one more."""


def check_structure(answers: Sequence[Answers]) -> FidelityCheck:
    verdict, reason = _judged([each for each in answers if not each.place.is_in_probe])
    return FidelityCheck(name=CheckName.STRUCTURE, verdict=verdict, reason=reason)


def _judged(answers: Sequence[Answers]) -> tuple[FidelityVerdict, str]:
    if not answers:
        return FidelityVerdict.UNKNOWN, "no prompt was answered by both servers"
    tallies = {flaw: _tally(answers, flaw) for flaw in Flaw}
    for flaw, tally in tallies.items():
        greedy, sampled = DAMAGE.get(flaw, (_ENOUGH_OF_ANOTHER_FLAW,) * 2)
        if tally.is_lopsided(greedy if answers[0].is_greedy else sampled):
            return FidelityVerdict.DIFFERS, f"the speculative reply {flaw.value} {tally}"
    if (factor := _false_count(answers)) is not None:
        reason = f"the speculative server counts {factor:.2f} times as many tokens for as much text"
        return FidelityVerdict.DIFFERS, reason
    if flaw_seen := next((flaw for flaw in DAMAGE if tallies[flaw].is_new), None):
        reason = f"the speculative reply {flaw_seen.value} {tallies[flaw_seen]}: more prompts would tell"
        return FidelityVerdict.UNKNOWN, reason
    return FidelityVerdict.SAME, "replies are alike in form, ending and token counts"


def _tally(answers: Sequence[Answers], flaw: Flaw) -> Tally:
    return Tally.of(
        (each.place.position, flaw in each.baseline.flaws, flaw in each.speculative.flaws) for each in answers
    )


def _false_count(answers: Sequence[Answers]) -> float | None:
    """Returns how many tokens the speculative server counts for one of the baseline's, if that is not one."""
    identical = [each for each in answers if each.differs_at is None]
    for sample in (identical, answers):  # equal text shows it exactly, and other text on average
        logs = means_by(
            (each.place.position, log)
            for each in sample
            if (log := _count_ratio(each.baseline, each.speculative)) is not None
        )
        interval = t_interval(logs, FIDELITY_ALPHA) if len(logs) >= MIN_UNITS else None
        if interval and abs(interval.mean) - interval.half_width > _COUNT_MARGIN:
            return math.exp(interval.mean)
    return None


def _count_ratio(baseline: Answer, speculative: Answer) -> float | None:
    if not (baseline.tokens and baseline.characters and speculative.tokens and speculative.characters):
        return None
    expected = baseline.tokens * speculative.characters / baseline.characters
    return (
        0
        if abs(speculative.tokens - expected) <= _SAME_COUNT_TOKENS
        else math.log(speculative.tokens / expected)
    )
