import pytest
from pydantic import ValidationError

from specinference.api.tuning import TuningSpec


def spec(**fields):
    return TuningSpec.model_validate({"inferenceRef": {"name": "pair"}, **fields})


def drafts(count):
    return [f"org/draft-{number}" for number in range(count)]


@pytest.mark.parametrize(
    ("field", "within", "past", "complaint"),
    [
        ("draftModels", drafts(8), drafts(9), "at most 8"),
        ("draftModels", drafts(1), drafts(1) * 2, "names org/draft-0 twice"),
        ("maxTrials", 10, 11, "10"),
        ("concurrency", 1024, 1025, "1024"),
        ("numSpeculativeTokens", {"max": 32}, {"max": 33}, "32"),
        ("numSpeculativeTokens", {"min": 1}, {"min": 0}, "1"),
        ("numSpeculativeTokens", {"min": 5, "max": 5}, {"min": 5, "max": 4}, "below min"),
    ],
)
def test_each_limit_holds(field, within, past, complaint):
    spec(**{field: within})
    with pytest.raises(ValidationError, match=complaint):
        spec(**{field: past})
