"""This module joins the three checks into one verdict."""

from collections.abc import Sequence

from specinference.api.fidelity import Fidelity, FidelityCheck, FidelityVerdict
from specinference.bench.judge.fidelity.answers import Answers
from specinference.bench.judge.fidelity.divergence import check_divergence
from specinference.bench.judge.fidelity.scoring import check_scoring
from specinference.bench.judge.fidelity.structure import check_structure

SAME, DIFFERS, UNKNOWN = FidelityVerdict.SAME, FidelityVerdict.DIFFERS, FidelityVerdict.UNKNOWN
_UNSEEN = "lossy verification, a wrong kernel or other weights could have gone unseen"


def assess(answers: Sequence[Answers], obstacle: str | None = None) -> Fidelity:
    """Judges one scenario's answers. `obstacle` says why the baseline scores nothing, if it does not."""
    measured = [each for each in answers if not each.place.is_in_probe]
    structure, scoring = check_structure(answers), check_scoring(answers, obstacle)
    divergence = check_divergence(answers)
    if divergence.verdict is not SAME and _scores_excuse_parting(answers, obstacle):
        divergence = divergence.but(verdict=SAME, reason="replies part early, but only at near-ties")
    checks = [structure, scoring, divergence]
    verdict, reason = _joined(checks, measured)
    return Fidelity(verdict=verdict, reason=reason, checks=checks)


def _scores_excuse_parting(answers: Sequence[Answers], obstacle: str | None) -> bool:
    greedy = [each for each in answers if each.is_greedy]
    return (
        any(each.differs_at is not None for each in greedy)
        and check_scoring(greedy, obstacle).verdict is SAME
    )


def _joined(checks: list[FidelityCheck], measured: Sequence[Answers]) -> tuple[FidelityVerdict, str]:
    structure, scoring, divergence = checks
    # Another text has other flaws too, so the checks of the text say best what is wrong.
    for check in (divergence, structure, scoring):
        if check.verdict is DIFFERS:
            return DIFFERS, check.reason
    if structure.verdict is UNKNOWN:
        return UNKNOWN, structure.reason
    if not any(each.needs_scores for each in measured):
        identical = f"all {len(measured)} replies are identical at temperature 0"
        return SAME, identical if scoring.verdict is SAME else f"{identical}; on other requests, {_UNSEEN}"
    return (
        (SAME, scoring.reason)
        if scoring.verdict is SAME
        else (UNKNOWN, f"{_UNSEEN}, because {scoring.reason}")
    )
